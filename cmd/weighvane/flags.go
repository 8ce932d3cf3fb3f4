package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// settingsFlags are the flags that say which deployment a command works on.
type settingsFlags struct {
	file, dataDir string
	overrides     config.Flags
}

// addConfig adds --config.
func (f *settingsFlags) addConfig(command *cobra.Command) {
	command.Flags().StringVarP(&f.file, "config", "c", "", "settings `file` (default $WEIGHVANE_CONFIG, or none)")
	_ = command.MarkFlagFilename("config", "yaml", "yml")
}

// addConnection adds --config, --data-dir and --brokers.
func (f *settingsFlags) addConnection(command *cobra.Command) {
	f.addConfig(command)
	command.Flags().StringVar(&f.dataDir, "data-dir", "weighvane-data", "`directory` of the embedded broker and store")
	_ = command.MarkFlagDirname("data-dir")
	command.Flags().StringSliceVar(&f.overrides.Brokers, "brokers", nil, "Kafka brokers as `host:port`, in place of kafka.brokers")
}

// path returns the name of the settings file, or "".
func (f *settingsFlags) path() string { return cmp.Or(f.file, os.Getenv("WEIGHVANE_CONFIG")) }

// load returns the checked settings.
func (f *settingsFlags) load() (*config.Settings, error) {
	return config.Load(f.path(), f.overrides)
}

// options returns what service.Connect and service.Dial need, with logs on standard error.
func (f *settingsFlags) options(command *cobra.Command) (service.Options, error) {
	settings, err := f.load()
	if err != nil {
		return service.Options{}, err
	}
	return service.Options{Settings: settings, DataDir: f.dataDir, Logger: settings.Log.Logger(command.ErrOrStderr())}, nil
}

// openWriter returns a way into the events topic.
func (f *settingsFlags) openWriter(command *cobra.Command, model string) (*service.Writer, error) {
	// A guessed model would become the Kafka key, which another model takes for a learner's key.
	if len(f.overrides.Brokers) > 0 && f.path() == "" && model == "" {
		return nil, usageErrorf("--brokers does not say which models the service has: give its --config or, if it has none, --model")
	}
	options, err := f.options(command)
	if err != nil {
		return nil, err
	}
	return service.OpenWriter(command.Context(), options)
}

// completeModels completes a flag with the names of the configured models.
func (f *settingsFlags) completeModels(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	settings, err := f.load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return settings.ModelNames(), cobra.ShellCompDirectiveNoFileComp
}

// addTableFlags adds --decimal and --sheet.
func addTableFlags(command *cobra.Command, options *table.Options) {
	command.Flags().StringVar(&options.Decimal, "decimal", "", "a table's decimal `mark`: point or comma (default judged from the numbers)")
	command.Flags().StringVar(&options.Sheet, "sheet", "", "the `name` of a workbook's sheet")
	completeFlag(command, "decimal", "point", "comma")
}

// completeFlag completes a flag with its possible values.
func completeFlag(command *cobra.Command, name string, values ...string) {
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// completeFiles completes an argument with the files that have one of the extensions.
func completeFiles(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

// oneFile accepts exactly one argument.
func oneFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usageErrorf("give one file, or - for standard input")
	}
	return nil
}

// untilSignal returns a context that ends on Ctrl-C or SIGTERM. A second signal
// ends the program at once.
func untilSignal(command *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
