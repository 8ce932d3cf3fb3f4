package main

import (
	"fmt"
	"io"
	"os"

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
"weighvane tail --events" writes, which give the same bytes as the service did, through
any changes of settings that they record. Output is flushed whenever the input pauses, so replay works as a filter. Nothing is stored.`,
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
			options := replay.Options{Models: settings.Models, Group: settings.Kafka.Group, Warn: func(text string) {
				fmt.Fprintf(command.ErrOrStderr(), "Warning: %s.\n", text)
			}}
			if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() && args[0] != "-" {
				options.Again = func(read func(io.Reader)) error {
					again, err := table.Open(args[0], nil)
					if err == nil {
						read(again)
						again.Close()
					}
					return err
				}
			}
			if err := options.Run(input, command.OutOrStdout()); err != nil {
				return fmt.Errorf("%s: %w", input.Name, err)
			}
			return nil
		},
	}
	flags.addConfig(command)
	return command
}
