package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// maxHorizon is the largest horizon that an event can have.
const maxHorizon = 1_000_000_000

// rowReader reads rows of forecasts, each with its outcome.
type rowReader struct {
	files
	// first has the roles of the first file, with which the others must agree.
	first    *roles
	outcomes *outcomes
	// datePlace is where a table without a time column has dates, or -1.
	datePlace int
	started   bool
}

func newRowReader(in *Input, options ForecastOptions) (*rowReader, error) {
	r := &rowReader{files: files{input: in, options: &options}}
	r.prepare = r.prepareFile
	return r, r.start()
}

func (r *rowReader) prepareFile(lackedConditions []string) (err error) {
	o := r.options
	if o.Outcomes != "" && r.outcomes == nil {
		r.outcomes, err = readOutcomes(r.roles, *o)
		if err != nil {
			return err
		}
	}
	for _, name := range lackedConditions {
		if r.outcomes == nil || r.outcomes.table.Column(name) < 0 {
			_, err := r.table.Require("--where", name)
			return err
		}
	}
	if r.outcomes != nil {
		if err := r.outcomes.bind(r.roles); err != nil {
			return err
		}
	}
	if err := r.findExperts(o.Experts); err != nil {
		return err
	}
	r.datePlace = r.findDates()
	if r.first != nil {
		return r.matchFirst()
	}
	r.first = r.roles
	return r.checkFlags()
}

// matchFirst checks that a later file of a folder has the first one's columns, and puts its experts in that order.
func (r *rowReader) matchFirst() error {
	f := r.first
	present := func(r *roles) (has []bool) {
		for _, column := range []int{r.time, r.key, r.cutoff, r.horizon, r.tau, r.outcome, r.forecast, r.kind} {
			has = append(has, column >= 0)
		}
		return append(has, r.expert >= 0 || r.folder != "")
	}
	var experts []int
	for _, name := range f.expertNames() {
		experts = append(experts, r.table.Column(name))
	}
	if !slices.Equal(present(f), present(r.roles)) || !slices.Equal(r.experts, slices.Sorted(slices.Values(experts))) {
		return r.table.Errorf("the columns are %q, but those of %s are %q: the tables in a folder need the same", r.table.Names(), f.table.name, f.table.Names())
	}
	r.experts = experts
	return nil
}

// advance also fails when the conditions leave no row at all.
func (r *rowReader) advance() (found bool, err error) {
	found, err = r.files.advance()
	if !found && err == nil && !r.started && len(r.options.Where) > 0 {
		err = fmt.Errorf("%s has no row with %s: check --where", r.input.Name, strings.Join(r.options.Where, " and "))
	}
	r.started = true
	return found, err
}

func (r *rowReader) read(row *Round) (found bool, err error) {
	found, err = r.advance()
	if !found {
		return false, err
	}
	return true, r.fill(row)
}

// fill reads the current row. In a long table it has one forecast.
func (r *rowReader) fill(row *Round) error {
	if err := r.readPlace(row); err != nil {
		return err
	}
	if err := r.readOutcome(row); err != nil {
		return err
	}
	row.Advice, row.Labels = row.Advice[:0], row.Labels[:0]
	columns := r.experts
	if r.forecast >= 0 {
		columns = []int{r.forecast}
	}
	for _, column := range columns {
		if r.options.Labels {
			label, err := r.label(column)
			if err != nil {
				return err
			}
			row.Labels = append(row.Labels, label)
			continue
		}
		value, err := r.table.Number(column)
		if err != nil {
			return withRemedy(err)
		}
		row.Advice = append(row.Advice, value)
	}
	return nil
}

func withRemedy(err error) error {
	if !errors.Is(err, errNotNumber) {
		return err
	}
	return fmt.Errorf("%w: leave the cell empty where there is no forecast, or --ignore a column that is not an expert "+
		"(--time-column and --key-column name those of times and keys)", err)
}

// readPlace reads the cells that say what a row is a forecast of.
func (r *rowReader) readPlace(row *Round) (err error) {
	row.File, row.Line = r.file, r.table.Line()
	if row.Time, err = r.text(r.time); err != nil {
		return err
	}
	if strings.EqualFold(row.Time, "total") {
		return r.table.CellErrorf(r.time, "a row of totals is not a round: remove it")
	}
	row.Date = row.Time
	if r.datePlace >= 0 {
		row.Date = strings.TrimSpace(r.table.row.cells[r.datePlace])
	}
	if row.Key, err = r.text(r.key); err != nil {
		return err
	}
	if row.Cutoff, err = r.text(r.cutoff); err != nil {
		return err
	}
	row.Horizon, err = r.readHorizon()
	return err
}

// readHorizon takes an empty cell for 0, as events do.
func (r *rowReader) readHorizon() (int, error) {
	if r.horizon < 0 {
		return 0, nil
	}
	steps, err := r.table.Number(r.horizon)
	switch {
	case math.IsNaN(steps):
		return 0, nil
	case err != nil || steps != math.Trunc(steps) || math.Abs(steps) > maxHorizon:
		cell, _ := r.table.Text(r.horizon)
		return 0, r.table.CellErrorf(r.horizon, "%s is not a whole number of steps up to %d: write it as one, or --ignore the column", quote(cell), maxHorizon)
	}
	return int(steps), nil
}

func (r *rowReader) readOutcome(row *Round) error {
	var found outcome
	var err error
	if r.outcomes != nil {
		found, err = r.outcomes.of(r.roles)
	} else {
		found, err = r.ownOutcome(r.options.Labels)
	}
	row.Outcome, row.OutcomeLabel = found.number, found.label
	return err
}

func (r *roles) ownOutcome(labels bool) (found outcome, err error) {
	found.number = math.NaN()
	if labels {
		found.label, err = r.label(r.outcome)
	} else if r.outcome >= 0 {
		found.number, err = r.table.Number(r.outcome)
	}
	return found, err
}

func (r *roles) label(column int) (string, error) {
	label, err := r.text(column)
	if isMissing(label) && !strings.EqualFold(label, "none") { // a usual name for a class
		return "", err
	}
	return label, err
}

func (r *roles) text(column int) (string, error) {
	if column < 0 {
		return "", nil
	}
	return r.table.Name(column)
}
