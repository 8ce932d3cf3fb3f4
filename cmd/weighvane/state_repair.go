package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/tools/repair"
)

func newResetCommand() *cobra.Command {
	var (
		flags            settingsFlags
		model            string
		all, keepLearned bool
		from             fromFlag
	)
	command := &cobra.Command{
		Use:   "reset --model NAME | --all | --keep-learned",
		Short: "Forget what was learned, or set where the service goes on",
		Long: `Reset forgets one model or everything, or keeps what was learned and ties it to the log as it is now.
With --model it works beside a running service. Otherwise every instance must be stopped.

Without --from, the service goes on where it had come, so nothing is published again.
--all --from earliest learns and publishes the whole log again. --from latest skips the backlog.
With --keep-learned, --from earliest moves only the partitions that have lost their place.`,
		Example: `  weighvane state reset --model load
  weighvane state reset --all
  weighvane state reset --keep-learned --from earliest`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case !all && !keepLearned && model == "":
				return usageErrorf("say what to reset: --model NAME, --all or --keep-learned")
			case model != "" && from.From != "":
				return usageErrorf("--from would move every model; to relearn one, use `weighvane state rebuild --model %s`", model)
			}
			ctx, stop := untilSignal(command)
			defer stop()
			stopped := rewrite{all, false, func(ctx context.Context, d *repair.Deployment) (repair.Report, error) {
				switch {
				case all:
					return d.ResetAll(ctx, from.From)
				case keepLearned:
					return d.KeepLearned(ctx, from.From)
				}
				return d.ResetModel(ctx, model)
			}}
			if model == "" {
				return flags.rewriteStore(ctx, command, stopped)
			}
			return flags.repairModel(ctx, command, admin.Repair{Op: admin.Reset, Model: model}, stopped)
		},
	}
	flags.addConnection(command)
	flags.addModel(command, &model, "forget the model with this `name`: its learners, open rounds and controls")
	command.Flags().BoolVar(&all, "all", false, "forget everything, even if it is damaged")
	command.Flags().BoolVar(&keepLearned, "keep-learned", false, "forget nothing, and only set where the service goes on")
	command.MarkFlagsMutuallyExclusive("model", "all", "keep-learned")
	from.add(command, "where the service goes on (default where it had come)")
	return command
}

func newRebuildCommand() *cobra.Command {
	var flags settingsFlags
	what := admin.Repair{Op: admin.Rebuild}
	command := &cobra.Command{
		Use:   "rebuild",
		Short: "Relearn from the log, leaving out bad stretches",
		Long: `Rebuild relearns from the events topic, up to where the service had come, and publishes nothing.
It follows the changes of settings that the log records. A model whose settings in the file are new is
relearned under those throughout. The old state stays until the new one is complete.

With --model it works beside a running service. Without, every instance must be stopped.
Later rebuilds leave out the same stretches. Ticks and controls apply even inside one.

Times are those of the Kafka records, and need a zone. Leave out a stretch's end to mean "from then on".`,
		Example: `  weighvane state rebuild
  weighvane state rebuild --model load --skip-time "2026-01-05 10:00..12:30 UTC"
  weighvane state rebuild --skip-offsets 0:1200..1350 --skip-offsets 3:980..1100`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(command)
			defer stop()
			stopped := rewrite{what.Model == "", false, func(ctx context.Context, d *repair.Deployment) (repair.Report, error) {
				if flags.path() == "" && what.Model == "" {
					if err := onlyKnownModels(ctx, d); err != nil {
						return nil, err
					}
				}
				return d.Rebuild(ctx, what)
			}}
			if what.Model == "" {
				return flags.rewriteStore(ctx, command, stopped)
			}
			return flags.repairModel(ctx, command, what, stopped)
		},
	}
	skip := func(parse func(string) (admin.Stretch, error)) func(string) error {
		return func(text string) error {
			stretch, err := parse(text)
			what.Skip = append(what.Skip, stretch)
			return err
		}
	}
	flags.addConnection(command)
	flags.addModel(command, &what.Model, "relearn only the model with this `name`")
	command.Flags().Func("skip-time", "leave out the records stamped in `FROM..UNTIL`; repeatable", skip(admin.ParseTimes))
	command.Flags().Func("skip-offsets", "leave out `PARTITION:FIRST..LAST`, both included; repeatable", skip(admin.ParseOffsets))
	command.Flags().StringSliceVar(&what.Withdraw, "withdraw", nil, "learn again from the stretch with this `id` in state show, or from all")
	command.Flags().BoolVar(&what.AllowPartial, "allow-partial", false, "go on even if the log no longer accounts for all that was learned")
	command.Flags().BoolVar(&what.PresentSettings, "present-settings", false, "relearn everything under the present settings, whatever was in force")
	return command
}

// onlyKnownModels keeps a rebuild whose --config was forgotten from replacing every model with the defaults.
func onlyKnownModels(ctx context.Context, d *repair.Deployment) error {
	overview, err := repair.Show(ctx, d.Store, "") // reports damage without failing
	if err != nil {
		return err
	}
	for name := range overview.Models {
		if _, known := d.Models[name]; !known {
			return fmt.Errorf("the state has the model %s, which a rebuild without settings would drop: give the service's --config", name)
		}
	}
	return nil
}
