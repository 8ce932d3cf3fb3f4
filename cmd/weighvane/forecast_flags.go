package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/table"
	"github.com/weighvane/weighvane/internal/tools/timeline"
)

// addForecastFlags adds the flags that say how to read a table of forecasts, and what was known when.
func addForecastFlags(command *cobra.Command, options *table.ForecastOptions, timing *timeline.Timing) {
	flags := command.Flags()
	flags.StringVar(&options.Outcome, "outcome", "", "the `column` that holds what happened (default outcome, y or actual)")
	flags.StringVar(&options.Time, "time-column", "", "the `column` of the times that were forecast (default time, date, ds or target_end_date)")
	flags.StringVar(&options.Key, "key-column", "", "the `column` that tells one series from another (default key, unique_id or location)")
	flags.StringVar(&options.Cutoff, "cutoff-column", "", "the `column` that says when a row's forecasts were made (default cutoff or reference_date)")
	flags.StringVar(&options.Horizon, "horizon-column", "", "the `column` that says how many steps ahead a row is (default horizon)")
	flags.IntVar(&timing.Block, "block", 0, "every this many `rows` of a key were forecast together, at horizons from 1")
	flags.IntVar(&timing.Delay, "delay", 0, "learn each outcome only after this many more `rounds`, blocks or cutoffs of its key")
	flags.StringSliceVar(&options.Experts, "experts", nil, "the `names` of the only experts")
	flags.StringSliceVar(&options.Ignore, "ignore", nil, "`columns` that are not experts")
	flags.StringVar(&options.Expert, "expert-column", "", "the `column` that names each row's expert, in a long table (default model_id)")
	flags.StringVar(&options.Forecast, "forecast-column", "", "the `column` of forecasts, in a long table (default value)")
	flags.StringVar(&options.Outcomes, "outcomes", "", "another `table` with the outcomes, joined on the columns that both have")
	flags.StringArrayVar(&options.Where, "where", nil, "read only the rows with `column=value`; may be repeated")
	addTableFlags(command, &options.Options)
}

// explainTableError marks misuse of the flags for a table, and turns missing ones into a whole command.
func explainTableError(err error) error {
	if missing, ok := errors.AsType[*table.FlagsError](err); ok {
		given := os.Args[1:]
		end := slices.Index(given, "--")
		if end < 0 {
			end = len(given)
		}
		command := table.ShellWords(slices.Concat([]string{"weighvane"}, given[:end], missing.Flags, given[end:]))
		return fmt.Errorf("%s.\nCheck that these flags describe the table, then run:\n  %s", missing.Problem, command)
	}
	if wrong, ok := errors.AsType[*model.SettingError](err); ok && slices.Contains([]string{"block", "delay"}, wrong.Path[0]) {
		return usageErrorf("--%w", wrong)
	}
	if errors.Is(err, table.ErrDecimal) || errors.Is(err, table.ErrWhere) {
		return usageError{err}
	}
	return err
}
