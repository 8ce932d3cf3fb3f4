package table

import (
	"cmp"
	"slices"
)

// ForecastOptions describe a table of forecasts. A column that they do not name is sought under its
// usual names.
type ForecastOptions struct {
	Options
	Outcome, Time, Key, Cutoff, Horizon string
	// Expert and Forecast are the columns of a long table, which has a row for each expert's forecast.
	Expert, Forecast string
	Outcomes         string   // the path of another table that holds the outcomes
	Where            []string // conditions such as target=deaths, which choose the rows
	Experts          []string // the only experts, if any are given
	Ignore           []string // columns that are not experts
	OptionalOutcome  bool     // accept a table without one, unless Outcome names it
	Labels           bool     // forecasts and outcomes are labels, not numbers
}

// Round is what the experts forecast for one key and time, from one cutoff. It is one row of the
// table, or several where experts or quantile levels have a row each.
type Round struct {
	File              string // empty unless the input is a folder
	Line              int    // of its first row
	Lines             []int  // the line of each level, where they are known
	Time, Key, Cutoff string
	// Date is Time or, in a table without a time column, the cell of another column of dates.
	Date    string
	Horizon int
	Outcome float64 // NaN when empty
	// Advice has each expert's forecast, NaN when asleep. With quantiles, expert e's
	// forecasts are Advice[e*len(Taus):][:len(Taus)].
	Advice []float64
	// With the Labels option these replace Outcome and Advice. Empty is asleep.
	OutcomeLabel string
	Labels       []string
}

// Forecasts reads the rounds of a table, or of a folder of tables.
type Forecasts struct {
	Name    string // for messages
	Experts []string
	Taus    []float64 // quantile levels, rising; nil without a column of them
	Labels  bool

	HasTime, HasKey, HasCutoff, HasHorizon bool

	rows      *rowReader
	next      func() (found bool, err error)
	round     Round
	quantiles quantiles
	warnings  []string
	err       error
}

// NewForecasts stops before the first round. Of a long table it has then read all the rows.
// Where options are lacking, the error is a [*FlagsError].
func NewForecasts(in *Input, options ForecastOptions) (*Forecasts, error) {
	rows, err := newRowReader(in, options)
	if err != nil {
		return nil, err
	}
	f := &Forecasts{
		Name: in.Name, Experts: rows.expertNames(), Labels: options.Labels, rows: rows, warnings: rows.roleWarnings(),
		HasTime: rows.time >= 0, HasKey: rows.key >= 0, HasCutoff: rows.cutoff >= 0, HasHorizon: rows.horizon >= 0,
	}
	switch placed := f.HasTime || f.HasCutoff; {
	case rows.tau >= 0 && (!placed || f.Labels):
		err = rows.table.Errorf("a tau column needs numeric forecasts, and a time column to tell which rows form a round")
	case rows.isLong() && !placed:
		err = rows.table.Errorf("a long table needs a time column to tell which rows form a round: name it with --time-column")
	case rows.isLong() || rows.tau >= 0 && (f.HasCutoff || f.HasHorizon):
		err = f.startPivot()
	case rows.tau >= 0:
		f.next = f.nextQuantiles
		err = f.startQuantiles()
	default:
		f.next = func() (bool, error) { return rows.read(&f.round) }
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Next returns the next round, which it overwrites when called again. After nil, see Err.
func (f *Forecasts) Next() *Round {
	var found bool
	if f.err == nil {
		found, f.err = f.next()
	}
	if !found || f.err != nil {
		return nil
	}
	return &f.round
}

// Err returns the error that ended the rounds, or nil at the end of the table.
func (f *Forecasts) Err() error { return f.err }

// Warnings name what is valid in the rows read so far, but seldom meant.
func (f *Forecasts) Warnings() []string {
	all := append(slices.Clone(f.warnings), cmp.Or(f.rows.sideNote, f.rows.table.sideNote), f.rows.outcomes.warning(), f.rows.leftOut)
	return slices.DeleteFunc(all, func(warning string) bool { return warning == "" })
}
