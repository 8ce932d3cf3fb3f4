package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

var (
	timeNames = []string{"time", "date", "timestamp", "datetime"}
	noteNames = []string{"note", "notes", "comment", "comments", "remark", "remarks"}
)

// ForecastOptions describe a table of forecasts.
type ForecastOptions struct {
	Options
	Outcome         string   // the outcome's column; empty for "outcome"
	Time, Key       string   // the columns of these, where they lack the usual names
	OptionalOutcome bool     // accept a table without one, unless Outcome names it
	Ignore          []string // columns that are not experts
	Labels          bool     // forecasts and outcomes are labels, not numbers
}

// Round is one row of forecasts or, with a tau column, the rows that share a time and key.
type Round struct {
	Line      int   // of its first row
	Lines     []int // with quantiles, the line of each level
	Time, Key string
	Outcome   float64 // NaN when empty
	// Advice has each expert's forecast, NaN when asleep. With quantiles, expert e's
	// forecasts are Advice[e*len(Taus):][:len(Taus)].
	Advice []float64
	// With the Labels option these replace Outcome and Advice. Empty is asleep.
	OutcomeLabel string
	Labels       []string
}

// Forecasts reads a table with the optional columns time, key, tau and outcome, in which
// every other column, notes aside, is an expert.
type Forecasts struct {
	Experts                     []string
	Taus                        []float64 // quantile levels, rising; nil without a tau column
	HasTime, HasKey, HasOutcome bool

	table                   *Reader
	time, key, tau, outcome int // -1 when absent
	experts                 []int
	labels                  bool
	round                   Round
	quantiles               quantiles
	err                     error
}

// NewForecasts reads the header and stops before the first round.
func NewForecasts(in *Input, options ForecastOptions) (*Forecasts, error) {
	outcome := cmp.Or(options.Outcome, "outcome")
	options.Expected = slices.Concat(options.Expected, timeNames, []string{outcome, "key", "tau", options.Time, options.Key})
	t, err := NewReader(in, options.Options)
	if err != nil {
		return nil, err
	}
	f := &Forecasts{table: t, labels: options.Labels, time: t.Column(timeNames...), key: t.Column("key"), tau: t.Column("tau")}
	if f.outcome, err = t.Require("--outcome", outcome); err != nil && (options.Outcome != "" || !options.OptionalOutcome) {
		return nil, err
	}
	if options.Time != "" {
		if f.time, err = t.Require("--time-column", options.Time); err != nil {
			return nil, err
		}
	}
	if options.Key != "" {
		if f.key, err = t.Require("--key-column", options.Key); err != nil {
			return nil, err
		}
	}
	taken := []int{f.time, f.key, f.tau, f.outcome}
	for _, name := range options.Ignore {
		column, err := t.Require("--ignore", name)
		if err != nil {
			return nil, err
		}
		taken = append(taken, column)
	}
	for column, name := range t.Names() {
		if !slices.Contains(taken, column) && !slices.Contains(noteNames, fold(name)) {
			f.Experts, f.experts = append(f.Experts, name), append(f.experts, column)
		}
	}
	f.HasTime, f.HasKey, f.HasOutcome = f.time >= 0, f.key >= 0, f.outcome >= 0
	if f.tau >= 0 {
		if err := f.startQuantiles(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Next returns the next round, which it overwrites when called again. After nil, see Err.
func (f *Forecasts) Next() *Round {
	var found bool
	switch {
	case f.err != nil:
	case f.tau >= 0:
		found, f.err = f.nextQuantiles()
	default:
		found, f.err = f.readRow(&f.round)
	}
	if !found || f.err != nil {
		return nil
	}
	return &f.round
}

// Err returns the error that ended the rounds, or nil at the end of the table.
func (f *Forecasts) Err() error { return f.err }

func (f *Forecasts) readRow(row *Round) (found bool, err error) {
	if !f.table.Next() {
		return false, f.table.Err()
	}
	row.Line, row.Outcome, row.Advice, row.Labels = f.table.Line(), math.NaN(), row.Advice[:0], row.Labels[:0]
	if row.Time, err = f.text(f.time); err != nil {
		return false, err
	}
	if strings.EqualFold(row.Time, "total") {
		return false, f.table.CellErrorf(f.time, "a row of totals is not a round: remove it")
	}
	if row.Key, err = f.text(f.key); err != nil {
		return false, err
	}
	if f.labels {
		return true, f.readLabels(row)
	}
	return true, f.readNumbers(row)
}

func (f *Forecasts) readNumbers(row *Round) (err error) {
	if f.HasOutcome {
		if row.Outcome, err = f.table.Number(f.outcome); err != nil {
			return err
		}
	}
	for _, column := range f.experts {
		value, err := f.table.Number(column)
		if errors.Is(err, errNotNumber) {
			return fmt.Errorf("%w: leave the cell empty where there is no forecast, or --ignore a column that is not an expert "+
				"(--time-column and --key-column name those of times and keys)", err)
		} else if err != nil {
			return err
		}
		row.Advice = append(row.Advice, value)
	}
	return nil
}

func (f *Forecasts) readLabels(row *Round) (err error) {
	if row.OutcomeLabel, err = f.label(f.outcome); err != nil {
		return err
	}
	for _, column := range f.experts {
		label, err := f.label(column)
		if err != nil {
			return err
		}
		row.Labels = append(row.Labels, label)
	}
	return nil
}

func (f *Forecasts) label(column int) (string, error) {
	label, err := f.text(column)
	if isMissing(label) && !strings.EqualFold(label, "none") { // a usual name for a class
		return "", err
	}
	return label, err
}

func (f *Forecasts) text(column int) (string, error) {
	if column < 0 {
		return "", nil
	}
	return f.table.Name(column)
}
