package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/intake"
	"github.com/weighvane/weighvane/internal/tools/feed"
)

// controlEvent is the event that the command writes.
type controlEvent struct {
	Type   string    `json:"type"`
	Model  string    `json:"model"`
	Op     engine.Op `json:"op"`
	Key    string    `json:"key,omitempty"`
	All    bool      `json:"all,omitempty"`
	Expert string    `json:"expert,omitempty"`
	Now    bool      `json:"now,omitempty"`
}

func newControlCommand() *cobra.Command {
	var flags settingsFlags
	event := controlEvent{Type: "control"}
	var ops []string
	for _, op := range engine.Ops() {
		ops = append(ops, string(op))
	}
	ops = append(ops, string(admin.Drop))
	command := &cobra.Command{
		Use:   "control OP",
		Short: "Freeze, pin, retire or reset while the service runs",
		Long: `Control writes an order into the events topic, for one key or for all of a model's keys.
It takes effect in its place among the events. One that cannot be obeyed ends in the rejected topic.

  freeze, resume   stop learning, as during a bad feed, and start again; predictions go on
  pin, unpin       follow one expert or arm alone, and stop doing so
  retire, add      take an expert or arm out, and bring one in
  reset            forget what was learned
  watch            record one key's history for the dashboard
  drop             delete all that a model had stored, once it has left the settings`,
		Example: `  weighvane control freeze --model load --all
  weighvane control pin --model load --key s17 --expert gam
  weighvane control add --model button --all --expert d
  weighvane control retire --model button --all --expert b --now`,
		ValidArgs:  ops,
		SuggestFor: ops,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(ops, args[0]) {
				return usageErrorf("give one of %s", strings.Join(ops, ", "))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if args[0] == string(admin.Drop) {
				return dropModel(command, &flags, &event)
			}
			event.Op = engine.Op(args[0])
			if err := event.check(command.Flags().Changed("key")); err != nil {
				return err
			}
			return event.send(command, &flags)
		},
	}
	flags.addConnection(command)
	command.Flags().StringVar(&event.Model, "model", "", "the model's `name` (default the only one, or default)")
	command.Flags().StringVar(&event.Key, "key", "", "the `key` to act on; '' is that of events without one")
	command.Flags().BoolVar(&event.All, "all", false, "act on every key, on every partition")
	command.Flags().StringVar(&event.Expert, "expert", "", "the expert's or arm's `name`, for pin, retire and add")
	command.Flags().BoolVar(&event.Now, "now", false, "for a bandit's pin and retire: also move the users who already have an arm")
	_ = command.RegisterFlagCompletionFunc("model", flags.completeModels)
	return command
}

func (e *controlEvent) check(hasKey bool) error {
	switch {
	case hasKey == e.All:
		return usageErrorf("give either --key or --all")
	case e.Op == engine.Watch && e.All:
		return usageErrorf("watch is for one --key")
	case e.Now && e.Op != engine.Pin && e.Op != engine.Retire:
		return usageErrorf("--now is for pin and retire")
	case e.Op.NeedsExpert() && e.Expert == "":
		return usageErrorf("%s needs --expert", e.Op)
	case !e.Op.NeedsExpert() && e.Op != engine.Unpin && e.Expert != "":
		return usageErrorf("%s acts on every expert of a key, so it takes no --expert", e.Op)
	}
	return nil
}

func (e *controlEvent) send(command *cobra.Command, flags *settingsFlags) error {
	writer, err := flags.openWriter(command, e.Model)
	if err != nil {
		return err
	}
	defer writer.Close()
	switch names := writer.Settings.ModelNames(); {
	case e.Model != "":
	case slices.Contains(names, writer.Settings.Models.Fallback()):
		e.Model = writer.Settings.Models.Fallback()
	default:
		return usageErrorf("give --model: one of %s", strings.Join(names, ", "))
	}
	if err := feed.CheckModel(writer.Settings.Models, e.Model); err != nil {
		return err
	}
	if e.Now && writer.Settings.Models[e.Model].Arms == nil {
		return usageErrorf("--now is for bandits, and %s is not one", e.Model)
	}
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	// The look comes first, since the control itself would create a mistyped key.
	warning := e.doubt(command.Context(), writer)
	if err := writer.Write(command.Context(), []intake.Event{writer.Parse(text)}); err != nil {
		return err
	}
	fmt.Fprintf(command.ErrOrStderr(), "Sent %s\n", text)
	if warning != "" {
		fmt.Fprintf(command.ErrOrStderr(), "Warning: %s\n", warning)
	}
	if notice := e.keptArms(command.Context(), writer); notice != "" {
		fmt.Fprintln(command.ErrOrStderr(), notice)
	}
	return nil
}
