package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/backtest"
	"github.com/weighvane/weighvane/internal/tools/backtest/job"
	"github.com/weighvane/weighvane/internal/tools/table"
)

func newBacktestCommand() *cobra.Command {
	var (
		j        job.Job
		settings settingsFlags
	)
	command := &cobra.Command{
		Use:   "backtest FILE|-",
		Short: "See what a rule would have gained on a table of past forecasts",
		Long: `Backtest plays a CSV, TSV or xlsx table through the engine that the service uses, and compares
the rule with the plain average, the best expert and the best fixed mix in hindsight.

The table has a column "outcome" and one for each expert, where an empty cell means no forecast.
"time" labels the rows, "key" gives each series its own weights, and "tau" holds quantile levels.
With outcomes alone, the built-in experts forecast. Model flags override those of --model.`,
		Example: `  weighvane backtest forecasts.csv
  weighvane backtest forecasts.csv --rule all
  weighvane backtest forecasts.xlsx --outcome actual --key-column region --delay 2 --report report.html
  weighvane backtest forecasts.csv --config weighvane.yaml --model load --out predictions.csv`,
		Args:              oneFile,
		ValidArgsFunction: completeFiles("csv", "tsv", "txt", "xlsx"),
	}
	flags := command.Flags()
	flags.SortFlags = false
	addForecastFlags(command, &j.Table)
	flags.IntVar(&j.Delay, "delay", 0, "learn each outcome only after this many more `rounds` of its key")
	flags.BoolVar(&j.JSON, "json", false, "print the result as JSON")
	flags.StringVar(&j.Out, "out", "", "write each prediction and its weights to a CSV `file`")
	flags.StringVar(&j.Report, "report", "", "write charts and tables to an HTML `file`")
	settings.addConfig(command)
	flags.Lookup("config").Usage = "settings `file` (default $WEIGHVANE_CONFIG with --model, or none)"
	flags.StringVar(&j.Name, "model", "", "the model's `name`; with a settings file, the one to start from (default its only one)")
	_ = command.RegisterFlagCompletionFunc("model", settings.completeModels)
	model := addModelFlags(command)

	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if j.Input, j.Settings = args[0], settings.path(); settings.file != "" || j.Settings != "" && j.Name != "" {
			if j.Name, j.Model, err = chooseModel(&settings, j.Name); err != nil {
				return err
			}
		}
		model.apply(&j.Model)
		ctx, stop := untilSignal(command)
		defer stop()
		err = j.Run(ctx, command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr())
		if wrong, ok := errors.AsType[*engine.SettingError](err); ok {
			if flag := strings.ReplaceAll(wrong.Path[0], "_", "-"); flags.Lookup(flag) != nil {
				wrong.Path[0] = "--" + flag
			}
			return usageError{wrong}
		}
		if errors.Is(err, table.ErrDecimal) {
			return usageError{err}
		}
		return err
	}
	completeFlag(command, "rule", append(ruleNames(), backtest.AllRules)...)
	return command
}

// chooseModel returns the model of this name, or the only one.
func chooseModel(flags *settingsFlags, name string) (string, engine.Model, error) {
	settings, err := flags.load()
	if err != nil {
		return "", engine.Model{}, err
	}
	names := settings.ModelNames()
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	model, found := settings.Models[name]
	if !found {
		return "", model, usageErrorf("--model: name one of the models in the settings: %s", strings.Join(names, ", "))
	}
	return name, model, nil
}
