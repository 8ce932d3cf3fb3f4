package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/stream"
)

// errStopped ends a repair beside a service that is not there, or has gone.
var errStopped = errors.New("no instance is running")

// repairModel has the service repair one model or, if none is running, rewrites the store itself.
func (f *settingsFlags) repairModel(ctx context.Context, command *cobra.Command, what admin.Repair, stopped rewrite) error {
	report, err := f.repairOnline(ctx, command, what)
	if errors.Is(err, errStopped) {
		return f.rewriteStore(ctx, command, stopped)
	}
	if err == nil {
		_, err = fmt.Fprintln(command.OutOrStdout(), report)
	}
	return err
}

func (f *settingsFlags) repairOnline(ctx context.Context, command *cobra.Command, what admin.Repair) (repair.Report, error) {
	options, err := f.options(command)
	if err != nil {
		return nil, err
	}
	client, attached, err := service.AttachNow(ctx, options)
	if errors.Is(err, service.ErrNotRunning) {
		return nil, errStopped
	}
	if err != nil {
		return nil, err
	}
	defer client.Close()
	kafka := &attached.Kafka
	members, err := client.GroupMembers(ctx, kafka.Group)
	switch {
	case err != nil:
		return nil, err
	case members == 0 && !kafka.Embedded():
		return nil, errStopped
	}
	// Without a file the command knows no settings, and the model keeps those in force.
	if f.path() != "" {
		what.Settings = admin.Lookup(options.Settings.Models, what.Model)
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	if !kafka.Embedded() {
		go func() {
			awaitEmptyGroup(ctx, client, kafka.Group)
			giveUp(errStopped)
		}()
	}
	online := repair.Online{Log: client, Group: stream.Group{Name: kafka.Group, Topic: kafka.Topics.Events}, Logger: options.Logger}
	report, err := online.Repair(ctx, what)
	if err != nil && errors.Is(context.Cause(ctx), errStopped) {
		return nil, errStopped
	}
	return report, err
}

// awaitEmptyGroup returns when ctx ends, or the group has been empty for a few seconds. An instance
// that has crashed counts as a member until its session times out.
func awaitEmptyGroup(ctx context.Context, client *stream.Client, group string) {
	for empty := 0; empty < 3 && clock.Sleep(ctx, time.Second); {
		if members, err := client.GroupMembers(ctx, group); err == nil && members == 0 {
			empty++
		} else {
			empty = 0
		}
	}
}

// dropModel is `control drop`, which unlike the other controls is a repair.
func dropModel(command *cobra.Command, flags *settingsFlags, event *controlEvent) error {
	if event.Model == "" {
		return usageErrorf("drop needs --model")
	}
	if command.Flags().Changed("key") || event.Expert != "" {
		return usageErrorf("drop deletes a whole model, so it takes only --model. To forget one key, use reset")
	}
	ctx, stop := untilSignal(command)
	defer stop()
	return flags.repairModel(ctx, command, admin.Repair{Op: admin.Drop, Model: event.Model}, rewrite{
		run: func(ctx context.Context, d *repair.Deployment) (repair.Report, error) {
			if flags.path() == "" {
				return nil, errors.New("no instance is running, so give the service's --config to show that the model has left it")
			}
			return d.Drop(ctx, event.Model)
		},
	})
}
