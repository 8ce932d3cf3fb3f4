package table

import (
	"fmt"
	"math"
	"slices"
	"strconv"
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
	// orders lists the values of dayFirst under which the file's times can be read.
	orders []bool
	// instants remembers one spelling for each time cell.
	instants map[string]string
	buffer   []byte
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
	o.names, o.own = names, newJoinSide(o.roles, columns)
	return nil
}

func newJoinSide(r *roles, columns []int) joinSide {
	side := joinSide{roles: r, columns: columns, instants: map[string]string{}}
	if r.time >= 0 {
		side.orders = DateOrders(r.table.sampled(r.table.columns[r.time].place))
	}
	return side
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
		if byInstant && column == s.time {
			cell = s.instant(cell)
		}
		s.buffer = append(append(s.buffer, cell...), 0)
	}
	return s.buffer, nil
}

func (s *joinSide) instant(cell string) string {
	if s.orders == nil {
		return cell
	}
	spelling, seen := s.instants[cell]
	if seen {
		return spelling
	}
	cell = strings.Clone(cell)
	one, oneOK := ParseInstant(cell, s.orders[0])
	other, otherOK := ParseInstant(cell, s.orders[len(s.orders)-1])
	spelling = cell
	if oneOK && otherOK && one == other {
		spelling = "\x01" + strconv.FormatFloat(one.At, 'g', -1, 64)
	}
	s.instants[cell] = spelling
	return spelling
}

func (o *outcomes) add(labels bool) error {
	value, err := o.ownOutcome(labels)
	if err != nil || !value.known() {
		return err
	}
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
			return outcome{}, forecasts.table.Errorf("lines %d and %d of %s give this row different outcomes: the two tables are joined on %q, "+
				"so choose among the other columns' values with --where", found.line, found.contradicted, o.input.Name, o.names)
		}
		if seen {
			return found.outcome, nil
		}
	}
	return outcome{number: math.NaN()}, nil
}
