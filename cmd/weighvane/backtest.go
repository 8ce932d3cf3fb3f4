package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/backtest"
	"github.com/weighvane/weighvane/internal/tools/backtest/job"
)

// backtestMemory is no limit. Only the governor's pace is wanted, since Go's own would double a large table's memory.
const backtestMemory = 1 << 40

func newBacktestCommand() *cobra.Command {
	var (
		j        job.Job
		settings settingsFlags
	)
	command := &cobra.Command{
		Use:   "backtest FILE|FOLDER|-",
		Short: "See what a rule would have gained on a table of past forecasts",
		Long: `Backtest runs a CSV, TSV, xlsx or Parquet table, or a folder of them, through the engine that the
service uses. It compares the rule with the plain average, the best expert and the best fixed mix
in hindsight.

The table has a column "outcome" and one for each expert, where an empty cell means no forecast.
"time" labels the rows, "key" gives each series its own weights, and "tau" holds quantile levels.
With "cutoff", rows are taken in the order they were forecast, and each horizon has its own weights.
Nixtla's cross-validation frames and hubverse hubs are read as they are. With outcomes alone, the
built-in experts forecast. Model flags override those of --model.`,
		Example: `  weighvane backtest forecasts.csv
  weighvane backtest forecasts.csv --rule all
  weighvane backtest day-ahead.csv --block 24
  weighvane backtest hub --outcomes hub/target-data/time-series.csv
  weighvane backtest forecasts.xlsx --outcome actual --key-column region --delay 2 --report report.html
  weighvane backtest forecasts.csv --config weighvane.yaml --model load --out predictions.csv`,
		Args:              oneFile,
		ValidArgsFunction: completeFiles("csv", "tsv", "txt", "xlsx", "parquet"),
	}
	flags := command.Flags()
	flags.SortFlags = false
	addForecastFlags(command, &j.Table, &j.Timing)
	flags.BoolVar(&j.JSON, "json", false, "print the result as JSON")
	flags.StringVar(&j.Out, "out", "", "write each prediction and its weights to a CSV `file`")
	flags.StringVar(&j.Report, "report", "", "write charts and tables to an HTML `file`")
	settings.addConfig(command)
	flags.Lookup("config").Usage = "settings `file` (default $WEIGHVANE_CONFIG with --model, or none)"
	flags.StringVar(&j.Name, "model", "", "the model's `name`; with a settings file, the one to start from (default its only one)")
	_ = command.RegisterFlagCompletionFunc("model", settings.completeModels)
	overrides := addModelFlags(command)

	command.RunE = func(command *cobra.Command, args []string) (err error) {
		j.Input, j.Settings = args[0], settings.path()
		if settings.file != "" || j.Settings != "" && j.Name != "" {
			if j.Name, j.Model, err = chooseModel(&settings, j.Name); err != nil {
				return err
			}
		}
		overrides.apply(&j.Model)
		ctx, stop := untilSignal(command)
		defer stop()
		go memory.New(backtestMemory).Govern(ctx)
		err = j.Run(ctx, command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr())
		if wrong, ok := errors.AsType[*model.SettingError](err); ok {
			if flag := strings.ReplaceAll(wrong.Path[0], "_", "-"); flags.Lookup(flag) != nil {
				wrong.Path[0] = "--" + flag
			}
			return usageError{wrong}
		}
		return explainTableError(err)
	}
	completeFlag(command, "rule", append(ruleNames(), backtest.AllRules)...)
	return command
}

// chooseModel returns the model of this name, or the only one.
func chooseModel(flags *settingsFlags, name string) (string, model.Settings, error) {
	settings, err := flags.load()
	if err != nil {
		return "", model.Settings{}, err
	}
	names := settings.ModelNames()
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	chosen, found := settings.Models[name]
	if !found {
		return "", chosen, usageErrorf("--model: name one of the models in the settings: %s", strings.Join(names, ", "))
	}
	return name, chosen, nil
}
