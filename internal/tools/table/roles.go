package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The usual names of columns. Where a table has several, the earliest in a list counts.
var (
	outcomeNames = []string{"outcome", "y", "actual"}
	timeNames    = []string{"time", "date", "timestamp", "datetime", "ds", "target_end_date"}
	keyNames     = []string{"key", "unique_id", "location"}
	cutoffNames  = []string{"cutoff", "reference_date"}
	noteNames    = []string{"note", "notes", "comment", "comments", "remark", "remarks"}
	// Nixtla's libraries write these beside a model's own column.
	boundName = regexp.MustCompile(`(?i)-(lo|hi)-\d+(\.\d+)?$`)
	twinName  = regexp.MustCompile(`(?i)-(median|q-\d+|ql\d+(\.\d+)?)$`)
)

// ErrWhere is wrapped by the error for a condition that is not well formed, which is a misuse of the command.
var ErrWhere = errors.New("write it as COLUMN=VALUE")

// roles says what each column of one file is for. A column that the file lacks is -1.
type roles struct {
	table *Reader

	time, key, cutoff, horizon, tau, outcome int
	// A long table has forecast, and either expert or folder. A hub's has kind too.
	expert, forecast, kind int
	folder                 string
	// experts are the columns of forecasts in a table that is not long.
	experts    []int
	conditions []condition
	// taken marks the columns that have a role, or that the options set aside.
	taken []bool
	// ignored are the columns that the options set aside.
	ignored []int
}

// condition accepts the rows that have one of its values in a column.
type condition struct {
	column int
	values []string
}

// expected lists the names that mark the header. It lacks y, which is as likely to be a key or a label.
func (o *ForecastOptions) expected() []string {
	return slices.Concat(o.Expected, timeNames, keyNames, cutoffNames,
		[]string{"outcome", "actual", "tau", "horizon", "model_id", o.Outcome, o.Time, o.Key, o.Cutoff, o.Horizon, o.Expert, o.Forecast})
}

// findRoles gives each column that labels rows its role. findExperts does the rest.
func findRoles(in *Input, t *Reader, o *ForecastOptions) (*roles, error) {
	r := &roles{table: t, taken: make([]bool, len(t.columns)), expert: -1, forecast: -1, kind: -1}
	outcome := o.Outcome
	if o.Outcomes != "" {
		outcome = "" // the option names a column of the other table
	}
	for _, named := range []struct {
		role       *int
		flag, name string
	}{
		{&r.outcome, "--outcome", outcome}, {&r.time, "--time-column", o.Time}, {&r.key, "--key-column", o.Key},
		{&r.cutoff, "--cutoff-column", o.Cutoff}, {&r.horizon, "--horizon-column", o.Horizon},
		{&r.expert, "--expert-column", o.Expert}, {&r.forecast, "--forecast-column", o.Forecast},
	} {
		*named.role = -1
		if named.name == "" {
			continue
		}
		column, err := t.Require(named.flag, named.name)
		if err != nil {
			return nil, err
		}
		*named.role, r.taken[column] = column, true
	}
	// These names keep their meaning even where --ignore lists them.
	r.seek(&r.outcome, nil, "outcome")
	r.seek(&r.time, nil, timeNames[:4]...)
	r.seek(&r.key, nil, "key")
	r.tau = -1
	r.seek(&r.tau, nil, "tau")
	for _, name := range o.Ignore {
		column, err := t.Require("--ignore", name)
		if err != nil {
			return nil, err
		}
		if !r.taken[column] {
			r.taken[column], r.ignored = true, append(r.ignored, column)
		}
	}
	if !o.OptionalOutcome { // among stocks, Y is a ticker
		r.seek(&r.outcome, o.Experts, outcomeNames...)
	}
	r.seek(&r.time, o.Experts, timeNames...)
	r.seek(&r.key, o.Experts, keyNames...)
	r.seek(&r.cutoff, o.Experts, cutoffNames...)
	r.seek(&r.horizon, o.Experts, "horizon")
	r.seek(&r.expert, o.Experts, "model_id")
	r.findLong(in)
	return r, nil
}

// seek gives a role that is still open to the first free column with one of the names.
func (r *roles) seek(role *int, experts []string, names ...string) {
	for _, name := range names {
		column := r.table.Column(name)
		if *role < 0 && column >= 0 && !r.taken[column] && countNames([]string{name}, experts) == 0 {
			*role, r.taken[column] = column, true
		}
	}
}

func (r *roles) findLong(in *Input) {
	t := r.table
	hub := t.Column("output_type") >= 0 && t.Column("output_type_id") >= 0
	if r.expert < 0 && (hub || r.forecast >= 0 && len(in.folders) > 0) {
		r.folder = in.teamName()
	}
	if r.expert < 0 && r.folder == "" {
		return
	}
	r.seek(&r.forecast, nil, "value")
	r.seek(&r.tau, nil, "quantile", "quantile_level")
	if hub {
		r.seek(&r.kind, nil, "output_type")
		r.seek(&r.tau, nil, "output_type_id")
	}
}

func (r *roles) isLong() bool { return r.expert >= 0 || r.forecast >= 0 || r.folder != "" }

func (r *roles) name(column int) string { return r.table.columns[column].name }

// findConditions binds those conditions whose column the file has, and returns the columns that it lacks.
// Conditions on one column are alternatives.
func (r *roles) findConditions(where []string) (lacking []string, err error) {
	for _, text := range where {
		name, value, wellFormed := strings.Cut(text, "=")
		if !wellFormed {
			return nil, fmt.Errorf("--where is %q: %w", text, ErrWhere)
		}
		column := r.table.Column(name)
		if column < 0 {
			lacking = append(lacking, name)
			continue
		}
		at := slices.IndexFunc(r.conditions, func(c condition) bool { return c.column == column })
		if at < 0 {
			at, r.conditions = len(r.conditions), append(r.conditions, condition{column: column})
		}
		r.conditions[at].values = append(r.conditions[at].values, strings.TrimSpace(value))
		r.taken[column] = true
	}
	return lacking, nil
}

// wanted reports whether the current row meets the conditions.
func (r *roles) wanted() bool {
	for _, c := range r.conditions {
		cell, _ := r.table.Text(c.column) // what is not UTF-8 equals no value
		if !slices.ContainsFunc(c.values, func(value string) bool { return sameValue(cell, value) }) {
			return false
		}
	}
	return true
}

// sameValue lets letter case differ, and the spelling of a number.
func sameValue(cell, value string) bool {
	if strings.EqualFold(cell, value) {
		return true
	}
	wanted, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return false
	}
	number, _, err := parseNumber(cell, point)
	return err == nil && (number == wanted || wanted > 0 && wanted < 1 && sameLevel(number, wanted))
}

// free returns the columns that have no role yet, notes aside.
func (r *roles) free() (columns []int) {
	for column, taken := range r.taken {
		if !taken && !slices.Contains(noteNames, fold(r.name(column))) {
			columns = append(columns, column)
		}
	}
	return columns
}

// findExperts takes the named columns for experts, or else every free one that is no bound or twin of another.
func (r *roles) findExperts(named []string) error {
	if r.isLong() {
		return nil
	}
	for _, name := range named {
		column, err := r.table.Require("--experts", name)
		if err != nil {
			return err
		}
		if r.taken[column] {
			return r.table.Errorf("--experts names the column %s, which has another use", r.name(column))
		}
		r.experts = append(r.experts, column)
	}
	slices.Sort(r.experts)
	r.experts = slices.Compact(r.experts)
	for _, column := range r.free() {
		name := r.name(column)
		model := twinName.ReplaceAllString(name, "")
		switch {
		case named != nil:
			if !slices.Contains(r.experts, column) {
				r.ignored = append(r.ignored, column)
			}
		case boundName.MatchString(name), model != name && r.table.Column(model) >= 0:
		default:
			r.experts = append(r.experts, column)
		}
	}
	return nil
}

func (r *roles) expertNames() (names []string) {
	for _, column := range r.experts {
		names = append(names, r.name(column))
	}
	return names
}
