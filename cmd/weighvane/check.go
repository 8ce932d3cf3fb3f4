package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/tools/check"
)

func newCheckCommand() *cobra.Command {
	var flags settingsFlags
	var asJSON bool
	var topic string
	command := &cobra.Command{
		Use:   "check",
		Short: "Test the settings against Kafka, Redis and the stored state",
		Long: `Check tests the settings, the connections and permissions, the topics, the producers' partitioner,
the latest events, Redis's eviction policy and durability, and whether the stored state fits.
It shows a few records of each source beside the events that they would become.
With --topic it only proposes a source for that topic, from its latest records.

Each problem comes with its remedy. Check changes nothing, so it can run beside the service.
It exits with 1 if anything failed; warnings alone give 0.`,
		Example: "  weighvane check --config weighvane.yaml\n  weighvane check --brokers localhost:9092 --topic ml.forecasts",
		Args:    noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(command)
			defer stop()
			flags.warnOfUnreadSettings(command)
			var report *check.Report
			flags.overrides.KeepDrafts = true
			switch options, err := flags.options(command); {
			case err != nil:
				report = check.BadSettings(err)
			case topic != "":
				report = check.Propose(ctx, options, topic)
			default:
				report = check.Run(ctx, options)
			}
			return errors.Join(printResult(command, asJSON, report, report.String()), report.Err())
		},
	}
	flags.addConnection(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	command.Flags().StringVar(&topic, "topic", "", "propose a source for the `topic` of this name")
	return command
}
