package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/base/plural"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/service/intake"
	"github.com/weighvane/weighvane/internal/tools/feed"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/internal/tools/table"
)

func newSendCommand() *cobra.Command {
	var flags settingsFlags
	var options feed.Options
	command := &cobra.Command{
		Use:   "send FILE|FOLDER|-",
		Short: "Write JSON Lines or a table into the events topic",
		Long: `Send writes events into the events topic, each on its key's partition, and returns once
Kafka has them all.

The input is JSON Lines (a bare number is an outcome), or any table that backtest reads. With
the same flags for reading it, each key and horizon ends with the backtest's weights.`,
		Example: `  seq 100 | weighvane send --key s17 -
  weighvane send --model load forecasts.csv
  weighvane send --quiet history.csv    # learn from the past without publishing`,
		Args:              oneFile,
		ValidArgsFunction: completeFiles("jsonl", "ndjson", "json", "csv", "tsv", "xlsx", "parquet", "txt"),
		RunE: func(command *cobra.Command, args []string) error {
			return explainTableError(runSend(command, &flags, args[0], options))
		},
	}
	flags.addConnection(command)
	command.Flags().StringVar(&options.Model, "model", "", "the model's `name`, for events that give none")
	command.Flags().StringVar(&options.Key, "key", "", "the `key`, for events that give none")
	command.Flags().BoolVar(&options.Quiet, "quiet", false, "learn from the events without publishing anything")
	addForecastFlags(command, &options.Table, &options.Timing)
	_ = command.RegisterFlagCompletionFunc("model", flags.completeModels)
	return command
}

func runSend(command *cobra.Command, flags *settingsFlags, file string, options feed.Options) error {
	in, err := table.Open(file, command.InOrStdin())
	if err != nil {
		return err
	}
	defer in.Close()
	writer, err := flags.openWriter(command, options.Model)
	if err != nil {
		return err
	}
	defer writer.Close()
	options.Models = writer.Settings.Models
	s := sender{writer: writer, source: in.Name, log: command.ErrOrStderr()}
	options.Warn = func(warning string) { fmt.Fprintf(s.log, "Warning: %s.\n", warning) }
	err = feed.Read(command.Context(), in, options, func(lines []replay.Line) error { return s.send(command.Context(), lines) })
	if err == nil || s.sent > 0 {
		s.report()
	}
	if err == nil && s.oversized > 0 {
		return fmt.Errorf("left out %s over the limit of %d bytes", plural.Counted(s.oversized, "event"), input.MaxEventBytes)
	}
	return err
}

// maxWarnings is how many faulty lines are named.
const maxWarnings = 5

// sender writes events, and warns of those that the service will reject.
type sender struct {
	writer *service.Writer
	source string
	log    io.Writer

	sent, faulty, oversized, lastLine int
}

func (s *sender) send(ctx context.Context, lines []replay.Line) error {
	events := make([]intake.Event, 0, len(lines))
	for _, line := range lines {
		event := s.writer.Parse(line.Text)
		if event.Fault != nil && s.faulty+s.oversized < maxWarnings {
			fmt.Fprintf(s.log, "%s: line %d: %s: %s\n", s.source, line.Number, event.Fault.Reason, event.Fault.Detail)
		}
		if len(line.Text) > input.MaxEventBytes {
			s.oversized++ // it might not fit in a record
			continue
		}
		events = append(events, event)
		if event.Fault != nil {
			s.faulty++
		}
	}
	if len(events) == 0 {
		return nil
	}
	if err := s.writer.Write(ctx, events); err != nil {
		return err
	}
	s.sent, s.lastLine = s.sent+len(events), lines[len(lines)-1].Number
	return nil
}

func (s *sender) report() {
	fmt.Fprintf(s.log, "Sent %s to %s", plural.Counted(s.sent, "event"), s.writer.Settings.Kafka.Topics.Events)
	if s.sent > 0 {
		fmt.Fprintf(s.log, ", the last from line %d", s.lastLine)
	}
	if s.faulty > 0 {
		fmt.Fprintf(s.log, ". %d will be rejected: see `weighvane tail --topic rejected`", s.faulty)
	}
	fmt.Fprintln(s.log, ".")
}
