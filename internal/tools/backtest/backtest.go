// Package backtest runs a table of forecasts through the engine, and sets the result beside the
// plain average and the best choices in hindsight.
package backtest

import (
	"context"
	"fmt"
	"io"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/table"
	"github.com/weighvane/weighvane/internal/tools/timeline"
)

// AllRules as a model's rule runs the default rule and ranks every other beside it.
const AllRules = "all"

// Options say how to read a table and what to run it through.
type Options struct {
	Table table.ForecastOptions
	// Model may leave its kind and quantiles to the table. Name is its name in the settings.
	Model model.Settings
	Name  string
	timeline.Timing
	// Predictions, if set, gets a CSV row for each row of the table.
	Predictions io.Writer
	// Traced asks for the course of each key over time, in [Result.Trace].
	Traced bool
}

// Run evaluates the model on the table. Settings that are wrong, or do not suit it, give an [*model.SettingError].
func Run(ctx context.Context, in *table.Input, options Options) (*Result, error) {
	if in.IsJSON() {
		return nil, fmt.Errorf("%s holds JSON, not a table: run events through weighvane replay", in.Name)
	}
	source, err := timeline.ReadForecasts(in, options.Table, options.Model.Loss)
	if err != nil {
		return nil, err
	}
	plan, err := newPlan(source, options)
	if err != nil {
		return nil, err
	}
	found, err := plan.evaluate(ctx)
	if err != nil {
		return nil, err
	}
	return plan.result(found)
}
