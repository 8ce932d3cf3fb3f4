package timeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/weighvane/weighvane/internal/tools/table"
)

const (
	// A table that has had each key's rows together for streamBytes is trusted to go on so, and its keys
	// are emitted as they end. Any other is held whole, up to maxHeldBytes.
	streamBytes  = 256 << 20
	maxHeldBytes = 1 << 30
	// partRows is how many rows make a part worth starting.
	partRows = 8 << 10
	// What a heldRow takes, and a key and a distinct time with their places in maps.
	rowBytes, keyBytes, timeBytes = 32, 160, 96
)

// heldRow is a row without its numbers. Its file, time and cutoff are places in the table's texts.
type heldRow struct {
	index        int
	line, file   uint32
	time, cutoff uint32
	horizon      int32
}

// heldKey is all the rows of one key.
type heldKey struct {
	name string
	rows []heldRow
	// numbers has, for each row, its outcome and then its forecasts.
	numbers []float64
}

// texts is what held rows refer to. Its lists only grow, so a copy can be read while the table is.
type texts struct {
	files, times, labels table.Numbering
	instants             []table.Instant
}

// appendNumbers appends a round's outcome and then its forecasts, or the numbers of its labels.
func (t *texts) appendNumbers(numbers []float64, round *table.Round, labels bool) []float64 {
	if !labels {
		return append(append(numbers, round.Outcome), round.Advice...)
	}
	numbers = append(numbers, t.labels.LabelNumber(round.OutcomeLabel))
	for _, said := range round.Labels {
		numbers = append(numbers, t.labels.LabelNumber(said))
	}
	return numbers
}

func (t *texts) appendLabels(labels []string, numbers []float64) []string {
	for _, number := range numbers {
		labels = append(labels, t.labels.Label(number))
	}
	return labels
}

// gatherer reads a table into the rows of each key.
type gatherer struct {
	*Timeline
	texts
	names table.Numbering
	// keys holds those that have not been handed out, from the key numbered first.
	keys  []heldKey
	first int
	// scattered is set once a key has come back after another.
	scattered, streaming bool
	rows, heldRows       int
	read                 *table.Instants
	// firstSeen has, for each time that has not been read as an instant, the row that first had it.
	firstSeen []heldRow
}

func (t *Timeline) gather(ctx context.Context, yield func(Part, error) bool) {
	g := &gatherer{Timeline: t}
	g.read, _ = table.ReadInstants(nil)
	handOut := func(keys int) bool {
		for keys > 0 {
			part, taken, err := g.takePart(keys)
			if !yield(part, err) || err != nil {
				return false
			}
			keys -= taken
		}
		return true
	}
	for round := t.source.Next(); round != nil; round = t.source.Next() {
		if err := g.add(round); err != nil {
			yield(nil, err)
			return
		}
		if g.rows%1024 == 0 && ctx.Err() != nil {
			yield(nil, context.Cause(ctx))
			return
		}
		// The last key may have more rows to come.
		last := len(g.keys) - 1
		if g.streaming && g.heldRows-len(g.keys[last].rows) >= t.partRows && !handOut(last) {
			return
		}
	}
	if err := t.source.Err(); err != nil {
		yield(nil, err)
		return
	}
	handOut(len(g.keys))
}

func (g *gatherer) width() int { return 1 + len(g.source.Experts)*max(len(g.source.Taus), 1) }

func (g *gatherer) add(round *table.Round) error {
	row := heldRow{index: g.rows, line: uint32(round.Line), file: uint32(g.files.Number(round.File)), horizon: int32(round.Horizon)}
	k, err := g.keyOf(round, &row)
	if err != nil {
		return err
	}
	if g.Block > 0 {
		g.order.see(round)
	}
	if g.source.HasTime {
		row.time = g.timeNumber(round.Time, &row)
	}
	if last := len(k.rows) - 1; last >= 0 && g.source.HasCutoff && g.times.Texts[k.rows[last].cutoff] == round.Cutoff {
		row.cutoff = k.rows[last].cutoff
	} else if g.source.HasCutoff {
		row.cutoff = g.timeNumber(round.Cutoff, &row)
	}
	k.rows = append(k.rows, row)
	k.numbers = g.appendNumbers(k.numbers, round, g.source.Labels)
	g.rows++
	g.heldRows++
	held := g.heldRows*(rowBytes+8*g.width()) + len(g.keys)*keyBytes + len(g.times.Texts)*timeBytes
	g.streaming = g.streaming || held > g.streamBytes && !g.scattered
	switch {
	case held <= g.maxBytes:
		return nil
	case g.scattered:
		return g.errorAt(&row, "rows that are not sorted by key are held in memory, and these are over the limit of %d MiB: sort the table by key", g.maxBytes>>20)
	}
	return g.errorAt(&row, "a key's rows are held in memory, and those of %.60q are over the limit of %d MiB: use a shorter stretch of time, or fewer --experts", round.Key, g.maxBytes>>20)
}

func (g *gatherer) keyOf(round *table.Round, row *heldRow) (*heldKey, error) {
	number := g.names.Number(round.Key)
	place := number - g.first
	switch {
	case place == len(g.keys):
		k := heldKey{name: g.names.Texts[number]}
		if place > 0 && !g.scattered { // keys tend to be of one size
			rows := len(g.keys[place-1].rows)
			k.rows, k.numbers = make([]heldRow, 0, rows), make([]float64, 0, rows*g.width())
		}
		g.keys = append(g.keys, k)
	case place == len(g.keys)-1:
	case g.streaming:
		return nil, g.errorAt(row, "the key %.60q comes again, after more than %d MiB of rows in which each key's stood together: sort the table by key", round.Key, g.streamBytes>>20)
	default:
		g.scattered = true
	}
	return &g.keys[place], nil
}

func (g *gatherer) timeNumber(cell string, row *heldRow) uint32 {
	known := len(g.times.Texts)
	number := g.times.Number(cell)
	if number == known && g.Block == 0 {
		g.firstSeen = append(g.firstSeen, *row)
	}
	return uint32(number)
}

// takePart makes a part of the first keys, and at most of this many.
func (g *gatherer) takePart(most int) (part Part, taken int, err error) {
	if len(g.firstSeen) > 0 {
		err := g.read.Extend(g.times.Texts)
		if unreadable, ok := errors.AsType[*table.TimeError](err); ok {
			return nil, 0, g.errorAt(&g.firstSeen[unreadable.Cell-len(g.instants)], "%w", err)
		}
		g.instants, g.firstSeen = g.read.All, nil
	}
	rows := 0
	for taken < most && rows < g.partRows {
		rows += len(g.keys[taken].rows)
		taken++
	}
	keys, texts, t := append([]heldKey(nil), g.keys[:taken]...), g.texts, g.Timeline
	clear(g.keys[:taken])
	g.keys, g.first, g.heldRows = g.keys[taken:], g.first+taken, g.heldRows-rows
	return func(handler Handler) error {
		s := schedule{eventMaker: t.newEventMaker(), texts: texts, handler: handler}
		for i := range keys {
			if err := s.emit(&keys[i]); err != nil {
				return err
			}
		}
		return nil
	}, taken, nil
}

func (g *gatherer) errorAt(row *heldRow, format string, args ...any) error {
	return fmt.Errorf("%s: %w", g.place(g.source, row), fmt.Errorf(format, args...))
}

// place names a row's file and line.
func (t *texts) place(source *table.Forecasts, row *heldRow) string {
	return fmt.Sprintf("%s, line %d", cmp.Or(t.files.Texts[row.file], source.Name), row.line)
}
