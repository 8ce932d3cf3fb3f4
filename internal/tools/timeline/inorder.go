package timeline

import (
	"iter"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// emitInOrder is for a table whose rows are already in the order in which they were forecast.
func (t *Timeline) emitInOrder(handler Handler) error { return t.newDelayer(handler).emitRest(0) }

func (t *Timeline) newDelayer(handler Handler) *delayer {
	return &delayer{eventMaker: t.newEventMaker(), handler: handler}
}

// emitRest reads the table to its end, from the round with this index.
func (d *delayer) emitRest(index int) error {
	err := d.emit(func(yield func(int, *table.Round) bool) {
		for round := range readAhead(d.source, d.order.see) {
			if !yield(index, round) {
				return
			}
			index++
		}
	})
	if err != nil {
		return err
	}
	if err := d.source.Err(); err != nil {
		return err
	}
	return d.finish()
}

// emit takes rounds with their indexes.
func (d *delayer) emit(rounds iter.Seq2[int, *table.Round]) error {
	var row Row
	for index, round := range rounds {
		value := d.valueOf(round)
		row.Round, row.Index, row.Known, row.Slot = *round, index, d.isKnown(value), -1
		var err error
		if d.Delay > 0 {
			err = d.postpone(&row, value)
		} else {
			event := d.predict(round, nil)
			if row.Known {
				event.Type, event.Value = engine.OutcomeEvent, value
			}
			err = d.handler.Forecast(&row, event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// delayer holds each outcome back until more rows of its key have been forecast.
type delayer struct {
	*eventMaker
	handler Handler
	keys    table.Numbering
	// queues has each key's outcomes, oldest first.
	queues [][]delayed
}

type delayed struct {
	slot, line int
	id         []byte
	value      input.Datum
}

func (d *delayer) postpone(row *Row, value input.Datum) error {
	key := d.keys.Number(row.Key)
	if key == len(d.queues) {
		d.queues = append(d.queues, nil)
	}
	id := appendRowID(make([]byte, 0, len(row.Time)+24), row)
	row.Slot = d.slots.take()
	d.queues[key] = append(d.queues[key], delayed{row.Slot, row.Line, id, value})
	err := d.handler.Forecast(row, d.predict(&row.Round, id))
	if err != nil || len(d.queues[key]) <= d.Delay {
		return err
	}
	return d.deliver(key)
}

func (d *delayer) deliver(key int) error {
	due := d.queues[key][0]
	d.queues[key] = d.queues[key][1:]
	return d.emitOutcome(d.handler, []int{due.slot}, due.line, d.outcome(d.keys.Texts[key], due.id, due.value))
}

// finish hands over the outcomes that are still held back when the table ends.
func (d *delayer) finish() error {
	for key := range d.queues {
		for len(d.queues[key]) > 0 {
			if err := d.deliver(key); err != nil {
				return err
			}
		}
	}
	return nil
}
