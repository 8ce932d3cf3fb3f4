package backtest

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/table"
)

const (
	// The model's window spans this many ticks of the clock.
	generations = 2
	rowsPerTick = 1024
)

// clock makes the engine forget rounds that are settled or will never be, so that memory does not
// grow with rows. It has nothing to do with the table's time.
type clock struct {
	now int64
	// awaited counts the rounds of the last two ticks whose outcomes are yet to be handed over.
	awaited [generations]int
}

// tick moves the clock, unless that would close the window of a round that is still awaited.
func (p *player) tick() error {
	if p.awaited[(p.now+1)%generations] > 0 {
		return nil
	}
	p.now++
	return p.engine.Apply(&engine.Event{Type: engine.TickEvent, Time: p.now}, engine.Discard{})
}

// waitingRow is a row whose outcome is held back. One that was skipped has no id, but takes its turn.
type waitingRow struct {
	played
	line    int
	time    string
	id      []byte
	outcome engine.Datum
	opened  int64
}

// postpone queues the row that p.answer predicts, and hands over the outcome that is now due.
func (p *player) postpone(k *key, row *table.Round, outcome engine.Datum) error {
	var w waitingRow
	if a := &p.answer; a.fault.Reason == "" {
		said := played{slices.Clone(a.forecasts), slices.Clone(a.weights), slices.Clone(a.awake), slices.Clone(a.numbers)}
		w = waitingRow{said, row.Line, row.Time, slices.Clone(a.id), outcome, p.now}
		p.awaited[w.opened%generations]++
	} else if err := p.skip(row.Line, &a.fault); err != nil {
		return err
	}
	if k.waiting = append(k.waiting, w); len(k.waiting) > p.Delay {
		return p.deliver(k)
	}
	return nil
}

func (p *player) deliver(k *key) error {
	w := &k.waiting[0]
	if k.waiting = k.waiting[1:]; w.id == nil {
		return nil
	}
	p.awaited[w.opened%generations]--
	var v verdict
	if err := p.engine.Apply(p.events.answer(k, w.id, w.outcome), &v); err != nil {
		return err
	}
	return p.account(k, w.line, w.time, &w.played, &v)
}

// finish hands over the outcomes that are still held back when the table ends.
func (p *player) finish() error {
	for _, k := range p.keys {
		for len(k.waiting) > 0 {
			if err := p.deliver(k); err != nil {
				return err
			}
		}
	}
	return nil
}
