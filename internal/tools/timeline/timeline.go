// Package timeline turns a table's rows into events, in the order in which the forecasts were made
// and the outcomes became known. Both backtest and send use them, so they cannot disagree.
//
// A table without cutoffs, horizons or blocks is emitted as it is read. Any other is gathered and
// sorted key by key, which is enough because keys learn apart.
package timeline

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/weighvane/weighvane/internal/base/plural"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// MaxWaiting limits the rounds that await an outcome at one time.
const MaxWaiting = 1_000_000

// Timing says when outcomes became known, beyond what the table's columns say.
type Timing struct {
	// Block is how many rows of a key were forecast together, or 0.
	Block int
	// Delay is how many more of its key's rows, blocks or cutoffs are forecast before an outcome arrives.
	Delay int
}

// Options say what the events are for.
type Options struct {
	Timing
	// Key is for rows that have none.
	Model, Key string
	// NoOutcomes marks a loss that scores forecasts by themselves.
	NoOutcomes bool
	// SplitKeys lets a table of very many short keys come in parts, even if its rows are in order.
	SplitKeys bool
}

// Row is a round of the table at its turn to be forecast. Its outcome is that of its key and time,
// even where only another row holds it.
type Row struct {
	table.Round
	// Index counts the table's rounds from 0, in the order they were read.
	Index int
	// Known tells whether the row has an outcome, or needs none.
	Known bool
	// Slot stands for the row until its outcome is due, and is then used again. It is -1 where
	// nothing follows the row's event.
	Slot int
}

// Handler takes a table's events. What it is handed lasts only during the call.
type Handler interface {
	// Forecast gets a predict, or an outcome that brings its own advice. The event is nil for a row
	// whose horizon is below 0, which no learner has.
	Forecast(row *Row, event *engine.Event) error
	// Outcome gets the outcome of the rows in these slots, and the line of one of them. The event is
	// nil if the table lacks it.
	Outcome(slots []int, line int, event *engine.Event) error
}

// Part emits the events of all the rows of some keys. Different parts may run at the same time.
type Part func(Handler) error

// Timeline is the events of one table.
type Timeline struct {
	Options
	source      *table.Forecasts
	order       orderWatch
	rowWarnings rowWarnings
	// The limits are fields so that tests need no large tables.
	streamBytes, maxBytes, partRows, partKeys int
}

// ReadForecasts starts to read a table for a model with the named loss.
func ReadForecasts(in *table.Input, options table.ForecastOptions, lossName string) (*table.Forecasts, error) {
	loss := model.LossNamed(lossName)
	options.Labels, options.OptionalOutcome = loss.Labels, loss.PriceRatios
	return table.NewForecasts(in, options)
}

// KindFor returns the kind of model that a table's columns call for.
func KindFor(source *table.Forecasts) model.Kind {
	if len(source.Experts) == 0 {
		return model.Series
	}
	return model.Ensemble
}

// New returns an [*model.SettingError] if the timing does not suit the table.
func New(source *table.Forecasts, options Options) (*Timeline, error) {
	t := &Timeline{Options: options, source: source, streamBytes: streamBytes, maxBytes: maxHeldBytes, partRows: partRows, partKeys: partKeys}
	flagError := func(flag, reason string) error { return &model.SettingError{Path: []string{flag}, Reason: reason} }
	const builtIn = "needs columns of forecasts: built-in experts forecast the value that follows the last one seen"
	hasExperts := len(source.Experts) > 0
	switch {
	case t.Delay < 0 || t.Delay >= MaxWaiting:
		return nil, flagError("delay", fmt.Sprintf("must be from 0 to %d rounds", MaxWaiting-1))
	case t.Block < 0 || t.Block > input.MaxHorizons:
		return nil, flagError("block", fmt.Sprintf("must be from 1 to %d rows", input.MaxHorizons))
	case t.Block > 0 && source.HasCutoff:
		return nil, flagError("block", "the table's cutoffs already say which rows were forecast together: leave the flag out, or --ignore that column")
	case t.Delay > 0 && !hasExperts:
		return nil, flagError("delay", builtIn)
	case t.Block > 0 && !hasExperts:
		return nil, flagError("block", builtIn)
	case t.HasHorizons() && !hasExperts:
		return nil, fmt.Errorf("%s has cutoffs or horizons, but no column of forecasts: add those, or --ignore the cutoffs and horizons", source.Name)
	}
	return t, nil
}

// HasHorizons reports whether rows were forecast several steps ahead. Their rounds then have their time for an id.
func (t *Timeline) HasHorizons() bool {
	return t.Block > 0 || t.source.HasCutoff || t.source.HasHorizon
}

// Parts reads the table. Each part must be run, and an error ends them.
func (t *Timeline) Parts(ctx context.Context) iter.Seq2[Part, error] {
	if t.HasHorizons() {
		return func(yield func(Part, error) bool) { t.gather(ctx, yield) }
	}
	if t.SplitKeys && t.source.HasKey && t.source.Taus == nil {
		return t.splitShortKeys
	}
	return func(yield func(Part, error) bool) { yield(t.emitInOrder, nil) }
}

// Warnings name what is valid in the table but seldom meant. They are complete once every part has run.
func (t *Timeline) Warnings() []string {
	all := slices.Concat(t.source.Warnings(), []string{t.order.repeats(t.Timing, t.source), t.order.backwards()}, t.rowWarnings.texts())
	if t.HasHorizons() && !t.rowWarnings.informed.Load() {
		all = append(all, "every forecast was made before any outcome of its key was known, so none used learned weights: "+
			"give a table with more cutoffs or, if it has enough, check the units of its times, cutoffs and horizons")
	}
	return slices.DeleteFunc(all, func(warning string) bool { return warning == "" })
}

// Assumption says in one sentence what is taken to have been known when.
func (t *Timeline) Assumption() string {
	s, ofKey := t.source, ""
	if s.HasKey {
		ofKey = " of its key"
	}
	late := func(noun string) string {
		if t.Delay == 0 {
			return ""
		}
		return fmt.Sprintf(", and then held back for %s", plural.Counted(t.Delay, "more "+noun))
	}
	switch {
	case t.Block > 0:
		return fmt.Sprintf("Each block of %s is assumed to have been forecast together, with its outcomes known before the next block%s%s.", plural.Counted(t.Block, "row"), ofKey, late("block"))
	case s.HasCutoff && s.HasTime:
		return fmt.Sprintf("Each outcome is assumed to be known to every cutoff at or after its time, once its last forecast has been made%s.", late("cutoff"))
	case s.HasCutoff:
		return fmt.Sprintf("The outcome of a forecast at horizon h is assumed to be known h cutoffs later%s; if the table has the times forecast, name them with --time-column.", late("cutoff"))
	case s.HasHorizon:
		return fmt.Sprintf("A forecast at horizon h is assumed to have known only the outcomes from h or more of the table's times before its own%s; "+
			"if the table says when forecasts were made, name that with --cutoff-column.", late("time"))
	case t.Delay > 0:
		return fmt.Sprintf("Each outcome is assumed to be known only after %s%s had been forecast.", plural.Counted(t.Delay, "more row"), ofKey)
	case len(s.Experts) == 0:
		return fmt.Sprintf("Each outcome is assumed to be known before the next one%s is forecast.", ofKey)
	}
	return fmt.Sprintf("Each outcome is assumed to be known before the next row%s was forecast; "+
		"if it came later, the gain may be false, so say when with --delay, --block or --cutoff-column.", ofKey)
}
