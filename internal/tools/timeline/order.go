package timeline

import (
	"fmt"
	"strings"

	"github.com/weighvane/weighvane/internal/tools/table"
)

// remembered bounds the times that are kept to find one that comes back, or to be read only once.
const remembered = 32 << 10

// orderWatch looks for signs that a table taken in its own order is not in the order of time.
type orderWatch struct {
	keys   table.Numbering
	latest []latestRow
	// longestRun is the most rows of a key that had one time, one after another.
	longestRun int
	run        repeat
	// returned is the first time that came back after another.
	returned repeat
	seen     map[keyTime]int
	instants map[string]readings
	// These have an entry for the month first, and one for the day first.
	back     [2]string
	ruledOut [2]bool
}

type latestRow struct {
	date      string
	line, run int
}

type keyTime struct {
	key  int
	date string
}

type repeat struct {
	date  string
	lines [2]int
}

// readings are a cell's instants with the month first and with the day first.
type readings [2]struct {
	table.Instant
	ok bool
}

func (w *orderWatch) see(row *table.Round) {
	if row.Date == "" {
		return
	}
	key := w.keys.Number(row.Key)
	if key == len(w.latest) {
		w.latest = append(w.latest, latestRow{})
	}
	latest := &w.latest[key]
	if row.Date == latest.date {
		latest.run++
		if latest.run > w.longestRun {
			w.longestRun, w.run = latest.run, repeat{row.Date, [2]int{latest.line, row.Line}}
		}
		return
	}
	w.noteReturn(keyTime{key, row.Date}, row.Line)
	if latest.date != "" && !plainlyRises(latest.date, row.Date) {
		w.compare(latest.date, row)
	}
	*latest = latestRow{row.Date, row.Line, 1}
}

func (w *orderWatch) noteReturn(name keyTime, line int) {
	if w.returned.date != "" || len(w.seen) == remembered {
		return
	}
	if earlier, seen := w.seen[name]; seen {
		w.returned = repeat{name.date, [2]int{earlier, line}}
		return
	}
	if w.seen == nil {
		w.seen = map[keyTime]int{}
	}
	name.date = strings.Clone(name.date)
	w.seen[name] = line
}

// plainlyRises spares reading most times: those that sort as text, and later times of the same day.
func plainlyRises(from, to string) bool {
	if len(from) != len(to) || from > to {
		return false
	}
	digits := 0
	for digits < len(to) && to[digits]-'0' <= 9 && from[digits]-'0' <= 9 {
		digits++
	}
	if digits == len(to) || digits == 4 && to[4] == '-' && to[len(to)-1]-'0' <= 9 && to[5]-'0' <= 9 {
		return true
	}
	hour := strings.IndexByte(to, ':') - 2
	return hour > 0 && from[:hour] == to[:hour] && to[len(to)-1]-'0' <= 9
}

func (w *orderWatch) compare(before string, row *table.Round) {
	from, to := w.read(before), w.read(row.Date)
	for order := range to {
		if from[order].ok && to[order].ok && to[order].At < from[order].At && w.back[order] == "" {
			w.back[order] = fmt.Sprintf("time runs from %.40q back to %.40q on line %d, and rows are learned in the table's order: "+
				"sort them oldest first or, if forecasts overlap, name their cutoffs with --cutoff-column", before, row.Date, row.Line)
		}
	}
}

func (w *orderWatch) read(cell string) readings {
	r, seen := w.instants[cell]
	if seen {
		return r
	}
	r[0].Instant, r[0].ok = table.ParseInstant(cell, false)
	r[1].Instant, r[1].ok = table.ParseInstant(cell, true)
	if r[0].ok && !r[0].IsDate {
		return r
	}
	for order := range r {
		w.ruledOut[order] = w.ruledOut[order] || !r[order].ok && r[1-order].ok
	}
	if w.instants == nil || len(w.instants) == remembered {
		w.instants = map[string]readings{}
	}
	w.instants[strings.Clone(cell)] = r
	return r
}

// backwards warns unless some way to read the dates has them in order.
func (w *orderWatch) backwards() (warning string) {
	for order, back := range w.back {
		if w.ruledOut[order] && !w.ruledOut[1-order] {
			continue
		}
		if back == "" {
			return ""
		}
		warning = back
	}
	return warning
}

// repeats warns of rows with one time, unless the timing keeps each from knowing the others' outcomes.
func (w *orderWatch) repeats(timing Timing, source *table.Forecasts) string {
	found, remedy := w.returned, ""
	if found.date == "" && w.longestRun > max(timing.Block, 1)*(timing.Delay+1) {
		found = w.run
		if timing.Block == 0 && len(source.Experts) > 0 {
			remedy = fmt.Sprintf(", or hold outcomes back with --delay %d", w.longestRun-1)
		}
	}
	if found.date == "" {
		return ""
	}
	within := ""
	if source.HasKey {
		within = " within a key"
	}
	return fmt.Sprintf("the time %.40q repeats%s, on lines %d and %d, so a row may learn from an outcome that was not yet known: "+
		"name the column that tells such rows apart with --cutoff-column or --key-column%s", found.date, within, found.lines[0], found.lines[1], remedy)
}
