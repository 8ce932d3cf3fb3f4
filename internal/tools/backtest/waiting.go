package backtest

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/timeline"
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
	// awaited counts the rows of the last two ticks whose outcomes are yet to be handed over.
	awaited [generations]int
}

// tick moves the clock, unless that would close the window of a round that is still awaited.
func (p *evaluator) tick() error {
	if p.awaited[(p.now+1)%generations] > 0 {
		return nil
	}
	p.now++
	return p.engine.Apply(&engine.Event{Type: engine.TickEvent, Time: p.now}, engine.Discard{})
}

// waitingRow is a row whose outcome is yet to come. One that could not be predicted has no learner.
type waitingRow struct {
	prediction
	origin
	learner *account
	id      []byte
	opened  int64
}

// await keeps the row that p.answer predicts in its slot.
func (p *evaluator) await(row *timeline.Row, from origin) error {
	if row.Slot >= len(p.waiting) {
		p.waiting = slices.Grow(p.waiting, 1)[:row.Slot+1]
	}
	w, a := &p.waiting[row.Slot], &p.answer
	w.origin, w.learner = from, nil
	if a.predicted {
		w.learner, w.opened, w.id = p.learner(row.Key, row.Horizon), p.now, append(w.id[:0], a.id...)
		p.awaited[w.opened%generations]++
		w.forecasts, w.weights = append(w.forecasts[:0], a.forecasts...), append(w.weights[:0], a.weights...)
		w.awake, w.numbers = append(w.awake[:0], a.awake...), append(w.numbers[:0], a.numbers...)
		w.intervals = append(w.intervals[:0], a.intervals...)
	}
	if a.fault.Reason != "" {
		return p.skip(from, &a.fault)
	}
	return nil
}

// Outcome scores the rows that were waiting for it.
func (p *evaluator) Outcome(slots []int, _ int, event *engine.Event) error {
	var id []byte
	for _, slot := range slots {
		w := &p.waiting[slot]
		if w.learner != nil {
			id = w.id
			p.awaited[w.opened%generations]--
		}
	}
	if event == nil || id == nil {
		return nil
	}
	v := &p.answer.scoreSink
	v.reset()
	event.ID = id
	if err := p.engine.Apply(event, v); err != nil {
		return err
	}
	for _, slot := range slots {
		w := &p.waiting[slot]
		if w.learner == nil {
			continue
		}
		if err := p.enter(w.learner, w.origin, &w.prediction, v); err != nil {
			return err
		}
	}
	return nil
}
