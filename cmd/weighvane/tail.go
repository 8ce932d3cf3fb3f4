package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/tools/feed"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/internal/tools/tail"
	"github.com/weighvane/weighvane/stream"
)

// outputNames is in the order of config.Topics.Outputs.
var outputNames = []string{"predictions", "scores", "rejected"}

type tailFlags struct {
	settingsFlags
	events, exit   bool
	from           string
	outputs        []string
	model, key, id string
}

func newTailCommand() *cobra.Command {
	var flags tailFlags
	command := &cobra.Command{
		Use:   "tail",
		Short: "Print outputs, or the events topic's records, as they come",
		Long: `Tail prints what the output topics hold, one JSON object a line, and waits for more.
Each key's outputs are in order within a topic.

With --events it prints the events topic instead, with each record's partition, timestamp and
key, in the form that "weighvane replay" reads.

--model, --key and --id keep only the records about them, to explain one prediction.`,
		Example: `  weighvane tail
  weighvane tail --topic rejected --from latest
  weighvane tail --model load --key s17 --id 2026-01-05 --exit
  weighvane tail --events --exit > records.jsonl`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, _ []string) error { return flags.run(command) },
	}
	flags.addConnection(command)
	command.Flags().BoolVar(&flags.events, "events", false, "print the events topic's records")
	command.Flags().StringSliceVar(&flags.outputs, "topic", outputNames, "which `outputs` to print")
	command.Flags().StringVar(&flags.from, "from", "earliest", "`where` to start: earliest, or latest for only what is new")
	command.Flags().BoolVarP(&flags.exit, "exit", "e", false, "stop at the end of the log")
	command.Flags().StringVar(&flags.model, "model", "", "print only what is about the model of this `name`")
	command.Flags().StringVar(&flags.key, "key", "", "print only what is about this `key`; '' is that of events without one")
	command.Flags().StringVar(&flags.id, "id", "", "print only what is about the round with this `id`")
	_ = command.RegisterFlagCompletionFunc("model", flags.completeModels)
	command.MarkFlagsMutuallyExclusive("events", "topic")
	completeFlag(command, "topic", outputNames...)
	completeFlag(command, "from", "earliest", "latest")
	return command
}

func (f *tailFlags) check() error {
	for _, name := range f.outputs {
		if !slices.Contains(outputNames, name) {
			return usageErrorf("--topic %q is not predictions, scores or rejected (--events prints the events)", name)
		}
	}
	if f.from != "earliest" && f.from != "latest" {
		return usageErrorf("--from %q is not earliest or latest", f.from)
	}
	if f.from == "latest" && f.exit {
		return usageErrorf("--from latest with --exit would print nothing: keep one")
	}
	return nil
}

func (f *tailFlags) run(command *cobra.Command) error {
	if err := f.check(); err != nil {
		return err
	}
	options, err := f.options(command)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(command)
	defer stop()
	client, settings, err := service.Attach(ctx, options)
	if err != nil {
		return err
	}
	defer client.Close()
	filter, err := f.filter(command, settings.Models)
	if err != nil {
		return err
	}
	span := tail.Span{OnlyNew: f.from == "latest", UntilEnd: f.exit}
	err = tail.Read(ctx, client, f.topics(settings.Kafka.Topics), span, f.printer(command.OutOrStdout(), settings.Kafka.Partitioner, filter))
	if ctx.Err() != nil && !f.exit {
		return nil // Ctrl-C is the usual way to end
	}
	return err
}

func (f *tailFlags) filter(command *cobra.Command, models model.Models) (*tail.Filter, error) {
	given := func(flag string, value *string) *string {
		if command.Flags().Changed(flag) {
			return value
		}
		return nil
	}
	subject := tail.Subject{Model: given("model", &f.model), Key: given("key", &f.key), ID: given("id", &f.id)}
	if subject.Model != nil {
		// The topics may hold a model that has since left the settings.
		if err := feed.CheckModel(models, f.model); err != nil {
			fmt.Fprintf(command.ErrOrStderr(), "Warning: %v\n", err)
		}
	}
	return tail.NewFilter(subject, models)
}

func (f *tailFlags) topics(names config.Topics) (topics []string) {
	if f.events {
		return []string{names.Events}
	}
	for _, output := range f.outputs {
		topics = append(topics, names.Outputs()[slices.Index(outputNames, output)])
	}
	return topics
}

func (f *tailFlags) printer(w io.Writer, partitioner stream.Partitioner, filter *tail.Filter) tail.Visit {
	output := bufio.NewWriter(w)
	encoder := json.NewEncoder(output)
	return func(records []stream.Record, partitions int) error {
		for i := range records { // Flush reports a failure to write
			switch {
			case f.events && filter.Event(&records[i]):
				_ = replay.WriteRecord(encoder, &records[i], replay.Layout{Partitions: partitions, Partitioner: partitioner})
			case !f.events && filter.Output(&records[i]):
				_, _ = output.Write(records[i].Value)
				_ = output.WriteByte('\n')
			}
		}
		return output.Flush()
	}
}
