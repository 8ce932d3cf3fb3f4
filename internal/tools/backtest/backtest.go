// Package backtest plays a table of forecasts through the engine, and sets the result beside the
// plain average and the best choices in hindsight.
package backtest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// AllRules as a model's rule plays the default rule and ranks every other beside it.
const AllRules = "all"

// Options say how to read a table and what to play it through.
type Options struct {
	Table table.ForecastOptions
	// Model may leave its kind and quantiles to the table. Name is its name in the settings.
	Model engine.Model
	Name  string
	// Delay is how many more of its key's rows are predicted before a row's outcome arrives.
	Delay int
	// Predictions, if set, gets a CSV row for each row of the table.
	Predictions io.Writer
	// Traced asks for the course of each key over time, in [Result.Trace].
	Traced bool
}

// Run plays the table. Settings that are wrong, or do not suit it, give an [*engine.SettingError].
func Run(ctx context.Context, in *table.Input, options Options) (*Result, error) {
	if in.IsJSON() {
		return nil, fmt.Errorf("%s holds JSON, not a table: run events through weighvane replay", in.Name)
	}
	options.Table.Labels = options.Model.Loss == "zero_one"
	options.Table.OptionalOutcome = options.Model.Loss == "log_wealth"
	source, err := table.NewForecasts(in, options.Table)
	if err != nil {
		return nil, err
	}
	plan, err := newPlan(source, options)
	if err != nil {
		return nil, err
	}
	p, err := newPlayer(plan, in.Name)
	if err != nil {
		return nil, err
	}
	var out *predictionFile
	if options.Predictions != nil {
		out = newPredictionFile(options.Predictions, plan)
	}
	for row := range readAhead(source) {
		if err := p.play(row); err != nil {
			return nil, err
		}
		if out != nil {
			if err := out.write(row, &p.answer); err != nil {
				return nil, err
			}
		}
		if p.rows%64 == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	if err := errors.Join(source.Err(), p.finish(), out.flush()); err != nil {
		return nil, err
	}
	return p.result(ctx)
}
