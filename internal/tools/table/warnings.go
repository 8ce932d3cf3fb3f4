package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Names that suggest a role, but too weakly for a column to be given it unasked.
var (
	cutoffLike = regexp.MustCompile(`^(cut_?off|origin|issued?|made|created|init|run|vintage|as_?of|reference|ref|train_end|last_observed)(_?(date|time|datetime|at|on|ds))?$|` +
		`^(forecast|fcst|prediction)_?(date|time|origin|made|issued)$`)
	horizonLike = regexp.MustCompile(`^(forecast_)?(horizon|h|steps?|lead|lead_?time|(steps|hours|days|weeks|months)_ahead|ahead)$`)
	boundLike   = regexp.MustCompile(`(^|[_.-])(lower|upper|lwr|upr|lo|hi)(_bound|[_.-]?\d+%?)?$`)
	labelLike   = regexp.MustCompile(`^(id|index|row|fold|window|split|year|quarter|month|week|day|weekday|hour|minute|period|t|ds|quantile|level|` +
		`key|location|series|store|item|sku|region|site|station|zone|meter|fips)$|_id$`)
)

// roleWarnings name the columns that seem to have another role than the one they were given.
func (r *rowReader) roleWarnings() (warnings []string) {
	if r.cutoff < 0 {
		for _, column := range slices.Concat(r.ignored, r.experts, r.unusedInLong()) {
			if r.looksLikeCutoff(column) {
				warnings = append(warnings, fmt.Sprintf("column %q looks like a cutoff, but is not read as one, so rows may learn from outcomes that were not yet known: "+
					"if it says when forecasts were made, give --cutoff-column %s", r.name(column), ShellWord(r.name(column))))
			}
		}
	}
	for _, column := range slices.Concat(r.ignored, r.experts) {
		name, isExpert := r.name(column), slices.Contains(r.experts, column)
		switch {
		case isExpert && r.options.Experts != nil:
		case horizonLike.MatchString(fold(name)) && r.horizon < 0 && (isExpert || r.cutoff < 0) && r.holdsWholeNumbers(column):
			warnings = append(warnings, fmt.Sprintf("column %q looks like a horizon, but is not read as one: if it is, give --horizon-column %s", name, ShellWord(name)))
		case isExpert && r.labelsRows(column):
			warnings = append(warnings, fmt.Sprintf("column %q is mixed as an expert, but looks like a label of the rows: if it is one, name it with "+
				"--key-column, --time-column, --horizon-column or --ignore; if not, list the experts with --experts", name))
		}
	}
	return append(warnings, r.boundsWarning())
}

// boundsWarning needs two such columns, since the bounds of an interval come in pairs.
func (r *rowReader) boundsWarning() string {
	var bounds []string
	for _, name := range r.expertNames() {
		if boundLike.MatchString(fold(name)) {
			bounds = append(bounds, listItem(name))
		}
	}
	if len(bounds) < 2 || r.options.Experts != nil {
		return ""
	}
	return "some columns are mixed as experts, but look like the bounds of intervals: if they are, give --ignore " + ShellWord(strings.Join(bounds, ","))
}

func (r *roles) unusedInLong() []int {
	if r.isLong() {
		return r.free()
	}
	return nil
}

func (r *roles) cells(column int) []string { return r.table.sampled(r.table.columns[column].place) }

func (r *roles) looksLikeCutoff(column int) bool {
	return cutoffLike.MatchString(fold(r.name(column))) || r.time >= 0 && areDates(r.cells(column)) && r.precedes(column, r.time)
}

// precedes reports whether in the first rows one column's dates are never after another's, and sometimes before.
func (r *roles) precedes(earlier, later int) bool {
	from, to := r.cells(earlier), r.cells(later)
	orders := DateOrders(slices.Concat(from, to))
	if len(from) != len(to) || orders == nil {
		return false
	}
	sometimes := false
	for i := range from {
		a, _ := ParseInstant(from[i], orders[0])
		b, _ := ParseInstant(to[i], orders[0])
		if a.At > b.At {
			return false
		}
		sometimes = sometimes || a.At < b.At
	}
	return sometimes
}

func areDates(cells []string) bool {
	return len(cells) > 0 && isText(cells) && DateOrders(cells) != nil
}

// isText reports whether most of the cells are no numbers. A few such are rather slips, each with its own error.
func isText(cells []string) bool {
	texts := 0
	for _, cell := range cells {
		_, _, err := parseNumber(cell, point)
		_, isWord := wordValue(cell)
		if errors.Is(err, errNotNumber) && !isWord {
			texts++
		}
	}
	return 2*texts > len(cells)
}

// findDates returns the place of a column of dates in a table that has no time column, or -1.
func (r *roles) findDates() int {
	if r.time >= 0 {
		return -1
	}
	var places []int
	if r.table.index >= 0 {
		places = append(places, r.table.index)
	}
	for _, column := range r.ignored {
		places = append(places, r.table.columns[column].place)
	}
	for _, place := range places {
		if place <= r.table.columns[len(r.table.columns)-1].place && areDates(r.table.sampled(place)) {
			return place
		}
	}
	return -1
}

func (r *roles) wholeNumbers(column int) (numbers []float64) {
	for _, cell := range r.cells(column) {
		number, err := strconv.ParseFloat(cell, 64)
		if err != nil || number != math.Trunc(number) {
			return nil
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func (r *roles) holdsWholeNumbers(column int) bool { return r.wholeNumbers(column) != nil }

// labelsRows goes by a column's name or, under any name, by numbers that count as the outcome does not.
func (r *roles) labelsRows(column int) bool {
	name := fold(r.name(column))
	if labelLike.MatchString(name) && (name == "quantile" || name == "level" || r.holdsWholeNumbers(column)) {
		return true
	}
	return isCount(r.wholeNumbers(column)) && (r.outcome < 0 || !isCount(r.wholeNumbers(r.outcome)))
}

// isCount reports whether numbers only stand still, rise by one fixed step or start again.
func isCount(numbers []float64) bool {
	const leastRises = 4
	if len(numbers) == 0 {
		return false
	}
	low, high := slices.Min(numbers), slices.Max(numbers)
	step, rises := 0.0, 0
	for i, number := range numbers[1:] {
		change := number - numbers[i]
		switch {
		case change > 0 && (step == 0 || change == step):
			step = change
			rises++
		case change != 0 && number != low:
			return false
		}
	}
	// Forecasts of 0 and 1 would pass for a count.
	return rises >= leastRises && high-low > step
}
