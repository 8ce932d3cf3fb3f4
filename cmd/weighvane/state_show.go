package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/state"
)

func newShowCommand() *cobra.Command {
	var (
		flags      settingsFlags
		model, key string
		horizon    int
		asJSON     bool
	)
	command := &cobra.Command{
		Use:   "show",
		Short: "Show the stored partitions and models, or one learner",
		Long: `Show reads the last checkpoints. It needs no Kafka, and with Redis it can run beside the service.
With --key it shows one learner; --key "" is that of events without a key.`,
		Example: `  weighvane state show
  weighvane state show --model load --key s17 --json`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			given := command.Flags().Changed
			if !given("horizon") {
				horizon = -1
			}
			return flags.readStore(command, func(ctx context.Context, store state.Store) error {
				if given("key") || given("horizon") {
					learner, err := repair.ShowLearner(ctx, store, model, key, horizon)
					if err != nil {
						return err
					}
					return printResult(command, asJSON, learner, repair.DescribeLearner(learner))
				}
				overview, err := repair.Show(ctx, store, model)
				if err != nil {
					return err
				}
				return printResult(command, asJSON, overview, overview.String())
			})
		},
	}
	flags.addConnection(command)
	flags.addModel(command, &model, "show only the model with this `name`")
	command.Flags().StringVar(&key, "key", "", "show the learner of this `key`")
	command.Flags().IntVar(&horizon, "horizon", 0, "the learner's horizon (default the key's first)")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
