package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
)

// outcome is a number or a label. With neither, the number is NaN.
type outcome struct {
	number float64
	label  string
}

func (o outcome) known() bool { return o.label != "" || !math.IsNaN(o.number) }

func (o outcome) differs(other outcome) bool {
	return o.known() && other.known() && (o.label != other.label || o.label == "" && o.number != other.number)
}

// outcomes is a table of what happened, which is joined to the forecasts.
type outcomes struct {
	files
	// names are the forecasts' names for the columns of the join. own and theirs are those columns in
	// the current file of each side.
	names       []string
	own, theirs joinSide
	byName      map[string]observation
	// asOf is the column in which a hub dates each revision of its outcomes, or -1. latest is its last value.
	asOf   int
	latest string
	// lackedKey names the forecasts' column of keys, if the outcomes have none.
	lackedKey string
	// keys has those of the outcomes, and then those of forecasts that found none.
	keys Numbering
}

// observation is an outcome with its line, and the line of another that contradicts it, if any.
type observation struct {
	outcome
	line, contradicted int
}

// joinSide makes the names by which a file's rows are joined.
type joinSide struct {
	*roles
	columns []int
	times   *timeReader
	buffer  []byte
}

func readOutcomes(forecasts *roles, options ForecastOptions) (*outcomes, error) {
	in, err := Open(options.Outcomes, strings.NewReader(""))
	if err != nil {
		return nil, fmt.Errorf("--outcomes: %w", err)
	}
	defer in.Close()
	own := ForecastOptions{Options: Options{Decimal: options.Decimal}, Outcome: options.Outcome, Where: options.Where}
	own.Expected = append(forecasts.table.Names(), "observation")
	o := &outcomes{files: files{input: in, options: &own}, byName: map[string]observation{}}
	o.prepare = func([]string) error { return o.findJoin(forecasts) }
	if err := o.start(); err != nil {
		return nil, err
	}
	for {
		found, err := o.advance()
		if !found {
			return o, err
		}
		if err := o.add(options.Labels); err != nil {
			return nil, err
		}
	}
}

// findJoin pairs the columns that have the same name, and those of times and of keys whatever their names.
func (o *outcomes) findJoin(forecasts *roles) error {
	t := o.table
	o.seek(&o.outcome, nil, "observation")
	if o.outcome < 0 {
		return t.flagsError([]string{t.lacks("outcome or observation")}, []string{"--outcome", o.likelyOutcome(o.free())})
	}
	var names []string
	var columns []int
	for theirs, name := range forecasts.table.Names() {
		column := t.Column(name)
		if column < 0 && theirs == forecasts.time {
			column = o.time
		} else if column < 0 && theirs == forecasts.key {
			column = o.key
		}
		unfit := []int{forecasts.outcome, forecasts.forecast, forecasts.tau}
		if column >= 0 && column != o.outcome && !slices.Contains(slices.Concat(unfit, forecasts.ignored), theirs) && !slices.Contains(noteNames, fold(name)) {
			names, columns = append(names, name), append(columns, column)
		}
	}
	switch {
	case forecasts.time >= 0 && !slices.Contains(names, forecasts.name(forecasts.time)):
		return t.Errorf("%s: to be joined to the forecasts, the outcomes need their column of times", t.lacks(forecasts.name(forecasts.time)))
	case names == nil:
		return t.Errorf("the columns %q have no name in common with those of the forecasts, so the two cannot be joined", t.Names())
	case o.names != nil && !slices.Equal(names, o.names):
		return t.Errorf("the columns are %q, but the tables in a folder need the same", t.Names())
	}
	at := slices.IndexFunc(names, func(name string) bool { return forecasts.table.Column(name) == forecasts.time })
	if at >= 0 {
		o.time = columns[at]
	}
	at = slices.IndexFunc(names, func(name string) bool { return forecasts.table.Column(name) == forecasts.key })
	if at >= 0 {
		o.key = columns[at]
	}
	o.asOf = t.Column("as_of")
	if forecasts.key >= 0 && at < 0 {
		o.lackedKey = forecasts.name(forecasts.key)
	}
	o.names, o.own = names, newJoinSide(o.roles, columns)
	return nil
}

func newJoinSide(r *roles, columns []int) joinSide {
	return joinSide{roles: r, columns: columns, times: newTimeReader(r)}
}

// rowName joins the current row's cells. With byInstant its time is spelled in one way, if it can be
// read in only one.
func (s *joinSide) rowName(byInstant bool) ([]byte, error) {
	s.buffer = s.buffer[:0]
	for _, column := range s.columns {
		cell, err := s.table.Name(column)
		if err != nil {
			return nil, err
		}
		if byInstant && (column == s.time || column == s.cutoff) {
			s.appendTime(cell)
		} else {
			s.buffer = append(s.buffer, cell...)
		}
		s.buffer = append(s.buffer, 0)
	}
	return s.buffer, nil
}

func (s *joinSide) appendTime(cell string) {
	instant, ok := s.times.read(cell)
	if ok {
		s.buffer = binary.LittleEndian.AppendUint64(append(s.buffer, 1), math.Float64bits(instant.At))
	} else {
		s.buffer = append(s.buffer, cell...)
	}
}

func (o *outcomes) add(labels bool) error {
	value, err := o.ownOutcome(labels)
	if err != nil || !value.known() {
		return err
	}
	revision, err := o.text(o.asOf)
	if err != nil {
		return err
	}
	o.latest = max(o.latest, revision)
	o.noteKey(o.roles)
	for _, byInstant := range []bool{false, true} {
		name, err := o.own.rowName(byInstant)
		if err != nil {
			return err
		}
		kept, seen := o.byName[string(name)]
		if !seen {
			kept = observation{outcome: value, line: o.table.Line()}
		} else if kept.differs(value) {
			kept.contradicted = o.table.Line()
		}
		o.byName[string(name)] = kept
	}
	return nil
}

// bind finds the columns of the join in a file of forecasts. They are then no experts.
func (o *outcomes) bind(forecasts *roles) error {
	var columns []int
	for _, name := range o.names {
		column := forecasts.table.Column(name)
		if column < 0 {
			return forecasts.table.Errorf("%s: the tables in a folder need the same columns", forecasts.table.lacks(name))
		}
		columns = append(columns, column)
		if !forecasts.isLong() {
			forecasts.taken[column] = true
		}
	}
	o.theirs = newJoinSide(forecasts, columns)
	return nil
}

// of returns the outcome of the forecasts' current row.
func (o *outcomes) of(forecasts *roles) (outcome, error) {
	for _, byInstant := range []bool{true, false} {
		name, err := o.theirs.rowName(byInstant)
		if err != nil {
			return outcome{}, err
		}
		found, seen := o.byName[string(name)]
		if found.contradicted > 0 {
			return outcome{}, o.contradiction(forecasts, found)
		}
		if seen {
			return found.outcome, nil
		}
	}
	o.noteKey(forecasts)
	return outcome{number: math.NaN()}, nil
}

func (o *outcomes) noteKey(side *roles) {
	key, _ := side.text(side.key) // the join reports a cell that cannot be read
	o.keys.Number(key)
}

func (o *outcomes) contradiction(forecasts *roles, found observation) error {
	problem := forecasts.table.Errorf("lines %d and %d of %s give this row different outcomes", found.line, found.contradicted, o.input.Name)
	switch {
	case o.lackedKey != "":
		return fmt.Errorf("%w: give its column of keys the name %s, as in the forecasts", problem, o.lackedKey)
	case o.asOf >= 0 && !o.taken[o.asOf]:
		return &FlagsError{Problem: problem.Error() + ", since it holds several revisions", Flags: []string{"--where", o.name(o.asOf) + "=" + o.latest}}
	}
	return fmt.Errorf("%w: the two tables are joined on %q, so choose among the other columns' values with --where", problem, o.names)
}

func (o *outcomes) warning() string {
	switch {
	case o == nil:
		return ""
	case o.lackedKey == "":
		return twins("keys", "do not share their outcomes", slices.Values(o.keys.Texts))
	}
	return fmt.Sprintf("%s has no column %q, so all keys are given the same outcomes", o.input.Name, o.lackedKey)
}
