package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/internal/tools/table"
)

func newReplayCommand() *cobra.Command {
	var flags settingsFlags
	command := &cobra.Command{
		Use:   "replay FILE|-",
		Short: "Run events from a file, without Kafka or Redis",
		Long: `Replay reads JSON Lines and prints every output, rejections too, as the service would publish it.

The lines are plain events, for which only ticks move the clock, or the records that
"weighvane tail --events" writes, which give the same bytes as the service did. Output is
flushed whenever the input pauses, so replay works as a filter. Nothing is stored.`,
		Example: `  seq 10 | weighvane replay -
  weighvane replay --config weighvane.yaml events.jsonl
  weighvane tail --events --exit | weighvane replay -`,
		Args:              oneFile,
		ValidArgsFunction: completeFiles("jsonl", "ndjson", "json", "txt"),
		RunE: func(command *cobra.Command, args []string) error {
			settings, err := flags.load()
			if err != nil {
				return err
			}
			flags.warnOfUnreadSettings(command)
			input, err := table.Open(args[0], command.InOrStdin())
			if err != nil {
				return err
			}
			defer input.Close()
			if err := replay.Run(settings.Models, input, command.OutOrStdout()); err != nil {
				return fmt.Errorf("%s: %w", input.Name, err)
			}
			return nil
		},
	}
	flags.addConfig(command)
	return command
}
