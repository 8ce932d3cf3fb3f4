package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// FlagsError says that a table cannot be read without more flags, and guesses all of them.
type FlagsError struct {
	Problem string
	// Flags has each flag followed by its value.
	Flags []string
}

func (e *FlagsError) Error() string { return e.Problem + ": add " + ShellWords(e.Flags) }

var plainWord = regexp.MustCompile(`^[\pL\pN_./:=,@%+-]+$`)

// ShellWord quotes a text, if it must, so that a POSIX shell takes it for one word.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// ShellWords writes arguments as a command line.
func ShellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellWord(word)
	}
	return strings.Join(quoted, " ")
}

func (r *Reader) flagsError(problems, flags []string) error {
	return &FlagsError{Problem: r.errorAt(r.header.line, "%s", strings.Join(problems, "; ")).Error(), Flags: flags}
}

var (
	outcomeLike  = regexp.MustCompile(`^(actuals?|observ|obs$|truth|true|real|measured|ground_truth|target$|y_|label$|oracle)|_(actuals?|true|observed|obs)$`)
	forecastLike = regexp.MustCompile(`^(forecast|fcst|pred|y_?hat|y_pred|estimate|value$)|_(forecast|pred)$`)
	expertLike   = regexp.MustCompile(`^(model|expert|method|team|forecaster|algorithm|provider)(_?name)?$`)
	periodLike   = regexp.MustCompile(`^(\w+_)?(year|quarter|month|week|weekday|day|hour|minute|period|time|date)$`)
)

// guess collects the flags that a table seems to need.
type guess struct {
	// roles is a copy, in which the guesses are entered.
	roles
	problems, flags []string
	// The columns that have no role, by what they hold.
	dates, texts, numbers []int
}

// checkFlags fails with every flag that the first rows show to be missing.
func (r *rowReader) checkFlags() error {
	g := guess{roles: *r.roles}
	t, o := r.table, r.options
	for _, column := range slices.Concat(r.experts, r.unusedInLong()) {
		cells := r.cells(column)
		switch {
		case areDates(cells):
			g.dates = append(g.dates, column)
		case isText(cells) && !o.Labels:
			g.texts = append(g.texts, column)
		default:
			g.numbers = append(g.numbers, column)
			continue
		}
		if !r.isLong() && !o.Labels {
			g.problems = append(g.problems, fmt.Sprintf("column %s is no expert, since %s %s", r.name(column), quote(cells[0]), errNotNumber))
		}
	}
	lacksOutcome := r.outcome < 0 && r.outcomes == nil && !o.OptionalOutcome
	if lacksOutcome {
		g.problems = slices.Insert(g.problems, 0, t.lacks("outcome"))
	}
	if r.isLong() && (r.forecast < 0 || r.expert < 0 && r.folder == "") {
		g.problems = append(g.problems, "a long table needs a column that names the experts, and one of their forecasts")
	}
	if r.isLong() && r.time < 0 && len(g.dates) > 0 {
		g.problems = append(g.problems, "no column has a usual name for times")
	}
	if g.problems == nil {
		return nil
	}
	g.guessDates()
	g.guessLong()
	if lacksOutcome {
		g.guessOutcome(r.input.Name)
	}
	g.guessLabels()
	return t.flagsError(g.problems, g.flags)
}

// give enters a guess, unless the column is -1.
func (g *guess) give(role *int, flag string, column int) {
	if column < 0 {
		return
	}
	*role, g.flags = column, append(g.flags, flag, g.name(column))
	for _, list := range []*[]int{&g.dates, &g.texts, &g.numbers} {
		*list = slices.DeleteFunc(*list, func(c int) bool { return c == column })
	}
}

// named returns the first of the columns whose name has a pattern, or -1.
func (r *roles) named(pattern *regexp.Regexp, columns []int) int {
	for _, column := range columns {
		if pattern.MatchString(fold(r.name(column))) {
			return column
		}
	}
	return -1
}

func (g *guess) guessDates() {
	if g.cutoff < 0 {
		g.give(&g.cutoff, "--cutoff-column", g.named(cutoffLike, slices.Concat(g.dates, g.numbers)))
	}
	if len(g.dates) == 0 {
		return
	}
	if g.time < 0 && len(g.dates) > 1 && g.precedes(g.dates[0], g.dates[1]) {
		g.give(&g.time, "--time-column", g.dates[1])
	} else if g.time < 0 {
		g.give(&g.time, "--time-column", g.dates[0])
	}
	switch {
	case g.cutoff >= 0 || len(g.dates) == 0:
	case g.precedes(g.dates[0], g.time):
		g.give(&g.cutoff, "--cutoff-column", g.dates[0])
	case g.precedes(g.time, g.dates[0]):
		g.give(&g.cutoff, "--cutoff-column", g.time)
		g.give(&g.time, "--time-column", g.dates[0])
	}
}

func (g *guess) guessLong() {
	if g.expert < 0 && g.folder == "" {
		column := g.named(expertLike, g.texts)
		if column < 0 && g.forecast >= 0 && len(g.texts) > 0 {
			column = g.texts[len(g.texts)-1]
		}
		g.give(&g.expert, "--expert-column", column)
		if g.expert < 0 && g.forecast >= 0 {
			g.flags = append(g.flags, "--expert-column", "COLUMN")
		}
	}
	if g.isLong() && g.forecast < 0 {
		column := g.named(forecastLike, g.numbers)
		if column < 0 && len(g.numbers) > 0 {
			column = g.numbers[len(g.numbers)-1]
		}
		if column < 0 || g.name(column) != "value" {
			g.give(&g.forecast, "--forecast-column", column)
		} else {
			g.numbers = slices.DeleteFunc(g.numbers, func(c int) bool { return c == column })
		}
	}
}

// measures leaves out the columns that seem to label rows.
func (r *roles) measures(columns []int) []int {
	return slices.DeleteFunc(slices.Clone(columns), func(column int) bool {
		name := fold(r.name(column))
		return labelLike.MatchString(name) || horizonLike.MatchString(name) || isText(r.cells(column))
	})
}

// likelyOutcome names the column among these that most looks like the outcome.
func (r *roles) likelyOutcome(columns []int) string {
	columns = r.measures(columns)
	unlikeForecasts := slices.DeleteFunc(slices.Clone(columns), func(column int) bool {
		name := fold(r.name(column))
		return name != "value" && forecastLike.MatchString(name)
	})
	for _, column := range slices.Concat([]int{r.named(outcomeLike, unlikeForecasts)}, unlikeForecasts, columns) {
		if column >= 0 {
			return r.name(column)
		}
	}
	return "COLUMN"
}

func (g *guess) guessOutcome(path string) {
	if g.kind >= 0 || g.isLong() && len(g.measures(g.numbers)) == 0 {
		g.flags = append(g.flags, "--outcomes", hubOutcomes(path))
		return
	}
	name := g.likelyOutcome(g.numbers)
	g.flags = append(g.flags, "--outcome", name)
	g.numbers = slices.DeleteFunc(g.numbers, func(column int) bool { return g.name(column) == name })
}

// guessLabels finds the horizon, a time that is no date, and the key, and sets aside the other columns that are no experts.
func (g *guess) guessLabels() {
	if g.horizon < 0 {
		g.give(&g.horizon, "--horizon-column", g.named(horizonLike, g.numbers))
	}
	varying := slices.DeleteFunc(slices.Clone(g.texts), func(column int) bool {
		return len(slices.Compact(g.cells(column))) < 2 && !labelLike.MatchString(fold(g.name(column)))
	})
	if g.time < 0 {
		g.give(&g.time, "--time-column", g.named(periodLike, varying))
	}
	if g.time < 0 && len(varying) > 0 && g.isDistinct(varying[0]) {
		g.give(&g.time, "--time-column", varying[0])
	}
	varying = slices.DeleteFunc(varying, func(column int) bool {
		return g.isDistinct(column) || g.kind >= 0 || periodLike.MatchString(fold(g.name(column)))
	})
	if g.key < 0 && len(varying) > 0 {
		g.give(&g.key, "--key-column", varying[0])
	}
	if g.isLong() {
		return
	}
	for _, column := range slices.Concat(g.dates, g.texts) {
		g.flags = append(g.flags, "--ignore", listItem(g.name(column)))
	}
}

// isDistinct reports whether each row has a cell of its own, as it would not in a column of keys.
// Only a table that the sample covers can show that, since there may be more keys than the sample has rows.
func (r *roles) isDistinct(column int) bool {
	cells := r.cells(column)
	count := len(cells)
	slices.Sort(cells)
	return len(slices.Compact(cells)) == count && count == len(r.table.sample) && count > 2 && count < sampleRows-maxTitleRows
}

// listItem quotes a name for a flag whose value is a list with commas.
func listItem(name string) string {
	if strings.ContainsAny(name, `,"`) {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}
