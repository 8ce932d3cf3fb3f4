package backtest

import (
	"math"
	"slices"
	"strconv"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// eventMaker writes rows as the events that a producer would send. Each lasts until the next.
type eventMaker struct {
	event  engine.Event
	advice []engine.Named
	// columns gives the table's expert for each of advice, which is in the engine's order.
	columns []int
	levels  int
	labels  bool
}

func newEventMaker(p *plan) eventMaker {
	m := eventMaker{event: engine.Event{Model: []byte(p.Name)}, levels: len(p.source.Taus), labels: p.Table.Labels}
	for _, name := range slices.Sorted(slices.Values(p.source.Experts)) {
		m.advice = append(m.advice, engine.Named{Name: []byte(name)})
		m.columns = append(m.columns, slices.Index(p.source.Experts, name))
	}
	return m
}

// round is an event with a row's forecasts.
func (m *eventMaker) round(kind engine.EventType, k *key, row *table.Round, outcome engine.Datum) *engine.Event {
	for i, column := range m.columns {
		switch said := &m.advice[i].Datum; {
		case m.labels:
			*said = label(row.Labels[column])
		case m.levels > 0:
			if said.Shape, said.List = engine.List, row.Advice[column*m.levels:][:m.levels]; math.IsNaN(said.List[0]) {
				said.Shape, said.List = engine.Absent, nil
			}
		default:
			if said.Shape, said.Number = engine.Number, row.Advice[column]; math.IsNaN(said.Number) {
				said.Shape = engine.Absent
			}
		}
	}
	e := m.answer(k, nil, outcome)
	e.Type, e.Advice = kind, m.advice
	return e
}

// answer is an event with only an outcome.
func (m *eventMaker) answer(k *key, id []byte, outcome engine.Datum) *engine.Event {
	e := &m.event
	e.Type, e.Key, e.ID, e.Value, e.Advice = engine.OutcomeEvent, k.text, id, outcome, nil
	return e
}

func (m *eventMaker) outcome(row *table.Round) engine.Datum {
	switch {
	case m.labels:
		return label(row.OutcomeLabel)
	case math.IsNaN(row.Outcome):
		return engine.Datum{}
	}
	return engine.Datum{Shape: engine.Number, Number: row.Outcome}
}

// label reads a cell as an event's quoted value is read, so that 1 and 1.00 are one label.
func label(cell string) engine.Datum {
	if cell == "" {
		return engine.Datum{}
	}
	if number, err := strconv.ParseFloat(cell, 64); err == nil && math.Abs(number) <= math.MaxFloat64 {
		return engine.Datum{Shape: engine.Number, Number: number, Text: []byte(cell)}
	}
	return engine.Datum{Shape: engine.Text, Text: []byte(cell)}
}
