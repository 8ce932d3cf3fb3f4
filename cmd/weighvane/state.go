package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

func newStateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "state",
		Short: "Look at, move and repair what was learned",
		Long: `State looks at and rewrites what is stored. Reset and rebuild of one --model work beside a running
service; otherwise they need every instance stopped, as does import. They ask no questions, and can be
run again if they are interrupted.`,
		SuggestFor: []string{"show", "status", "export", "import", "reset", "rebuild"},
		Args:       cobra.NoArgs,
		RunE:       needSubcommand,
	}
	command.AddCommand(newShowCommand(), newExportCommand(), newImportCommand(), newResetCommand(), newRebuildCommand())
	return command
}

// printResult prints a value as JSON, or else its text.
func printResult[T any](command *cobra.Command, asJSON bool, value T, text string) error {
	if !asJSON {
		_, err := fmt.Fprintln(command.OutOrStdout(), text)
		return err
	}
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// fromFlag is the value of --from.
type fromFlag struct{ repair.From }

func (f *fromFlag) String() string { return string(f.From) }
func (f *fromFlag) Type() string   { return "earliest|latest" }

func (f *fromFlag) Set(text string) error {
	f.From = repair.From(strings.ToLower(text))
	if f.From != repair.Earliest && f.From != repair.Latest {
		return errors.New("must be earliest or latest")
	}
	return nil
}

func (f *fromFlag) add(command *cobra.Command, usage string) {
	command.Flags().Var(f, "from", usage)
	_ = command.RegisterFlagCompletionFunc("from", cobra.FixedCompletions([]string{"earliest", "latest"}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *settingsFlags) addModel(command *cobra.Command, model *string, usage string) {
	command.Flags().StringVar(model, "model", "", usage)
	_ = command.RegisterFlagCompletionFunc("model", f.completeModels)
	// A script's unset variable must not widen a command to every model.
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("model") && *model == "" {
			return usageErrorf("--model is empty")
		}
		return nil
	}
}

// needDataDir keeps a command that was run in the wrong place from making an empty data directory.
func needDataDir(options service.Options) error {
	if _, err := os.Stat(options.DataDir); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no data directory %s: give the service's --config or --data-dir", options.DataDir)
	}
	return nil
}

// readStore runs a command that only reads the store.
func (f *settingsFlags) readStore(command *cobra.Command, read func(context.Context, state.Store) error) error {
	ctx, stop := untilSignal(command)
	defer stop()
	options, err := f.options(command)
	if err != nil {
		return err
	}
	options.Memory = service.GovernMemory(ctx, options.Settings)
	if !options.Settings.Redis.Embedded() {
		settings, err := options.Settings.RedisConfig()
		if err != nil {
			return err
		}
		store, err := state.OpenRedis(settings)
		if err != nil {
			return err
		}
		defer store.Close()
		return read(ctx, store)
	}
	if err := needDataDir(options); err != nil {
		return err
	}
	connection, err := service.Connect(ctx, options)
	if errors.Is(err, state.ErrLocked) {
		return fmt.Errorf("%w. While it runs, its dashboard and GET /v1/models show the state", err)
	} else if err != nil {
		return err
	}
	defer connection.Close()
	return read(ctx, connection.Store)
}

// rewrite is a command that changes the stored state.
type rewrite struct {
	// replacesAll is set when it needs nothing of the old state, and starts when it can begin a deployment.
	replacesAll, starts bool
	run                 func(context.Context, *repair.Deployment) (repair.Report, error)
}

func (f *settingsFlags) rewriteStore(ctx context.Context, command *cobra.Command, r rewrite) error {
	options, err := f.options(command)
	if err != nil {
		return err
	}
	f.warnOfUnreadSettings(command)
	options.Memory = service.GovernMemory(ctx, options.Settings)
	kafka := &options.Settings.Kafka
	if !r.starts && (kafka.Embedded() || !r.replacesAll && options.Settings.Redis.Embedded()) {
		if err := needDataDir(options); err != nil {
			return err
		}
	}
	connection, err := service.Connect(ctx, options)
	if file, ok := errors.AsType[*fs.PathError](err); ok && r.replacesAll && errors.Is(err, state.ErrUnreadable) {
		options.Logger.Warn("setting the damaged store aside", "as", file.Path+".damaged")
		if err = os.Rename(file.Path, file.Path+".damaged"); err == nil {
			connection, err = service.Connect(ctx, options)
		}
	}
	if err != nil {
		return err
	}
	defer connection.Close()
	if _, err := connection.Client.Partitions(ctx, kafka.Topics.Events); errors.Is(err, stream.ErrUnknownTopic) && r.starts && kafka.CreateTopics {
		if err := connection.Client.CreateTopic(ctx, kafka.Topics.Events, kafka.Partitions); err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	deployment := repair.For(options.Settings, connection.Client, connection.Store)
	deployment.Logger = options.Logger
	report, err := r.run(ctx, deployment)
	if err == nil {
		_, err = fmt.Fprintln(command.OutOrStdout(), report)
	}
	return err
}
