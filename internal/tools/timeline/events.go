package timeline

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// eventMaker writes rows as the events that a producer would send. Each lasts until the next.
type eventMaker struct {
	*Timeline
	event  engine.Event
	advice []input.Named
	// columns gives the table's expert for each of advice, which is in the engine's order.
	columns []int
	// plain has room for the advice as numbers.
	plain      input.Plain
	model, key []byte
	slots      slots
}

func (t *Timeline) newEventMaker() *eventMaker {
	m := &eventMaker{Timeline: t, model: []byte(t.Model)}
	for column := range t.source.Experts {
		m.columns = append(m.columns, column)
	}
	slices.SortFunc(m.columns, func(a, b int) int { return cmp.Compare(t.source.Experts[a], t.source.Experts[b]) })
	for _, column := range m.columns {
		m.advice = append(m.advice, input.Named{Name: []byte(t.source.Experts[column])})
	}
	m.plain = input.Plain{Order: input.NewNameOrder(), Numbers: make([]float64, len(m.advice))}
	return m
}

// predict is an event with a row's forecasts.
func (m *eventMaker) predict(row *table.Round, id []byte) *engine.Event {
	levels := len(m.source.Taus)
	isPlain := true
	for i, column := range m.columns {
		said := &m.advice[i].Datum
		switch {
		case m.source.Labels:
			*said = label(row.Labels[column])
		case math.IsNaN(row.Advice[column*max(levels, 1)]):
			*said = input.Datum{}
		case levels == 0:
			said.Shape, said.Number = input.Number, row.Advice[column]
		default:
			*said = input.Datum{Shape: input.List, List: row.Advice[column*levels:][:levels]}
		}
		m.plain.Numbers[i] = said.Number
		isPlain = isPlain && said.Shape == input.Number
	}
	e := m.outcome(row.Key, id, input.Datum{})
	e.Type, e.Advice, e.Horizon = engine.PredictEvent, m.advice, row.Horizon
	if isPlain {
		e.PlainAdvice = m.plain
	}
	return e
}

// outcome is an event with only an outcome.
func (m *eventMaker) outcome(key string, id []byte, value input.Datum) *engine.Event {
	m.key = append(m.key[:0], cmp.Or(key, m.Key)...)
	e := &m.event
	e.Type, e.Model, e.Key, e.ID = engine.OutcomeEvent, m.model, m.key, id
	e.Value, e.Advice, e.Horizon = value, nil, 0
	e.PlainAdvice = input.Plain{}
	return e
}

func (m *eventMaker) valueOf(row *table.Round) input.Datum {
	if m.source.Labels {
		return label(row.OutcomeLabel)
	}
	return number(row.Outcome)
}

func (m *eventMaker) isKnown(value input.Datum) bool {
	return value.Shape != input.Absent || m.NoOutcomes
}

func number(x float64) input.Datum {
	if math.IsNaN(x) {
		return input.Datum{}
	}
	return input.Datum{Shape: input.Number, Number: x}
}

// label reads a cell as an event's quoted value is read, so that 1 and 1.00 are one label.
func label(cell string) input.Datum {
	if cell == "" {
		return input.Datum{}
	}
	x, err := strconv.ParseFloat(cell, 64)
	if err == nil && math.Abs(x) <= math.MaxFloat64 {
		return input.Datum{Shape: input.Number, Number: x, Text: []byte(cell)}
	}
	return input.Datum{Shape: input.Text, Text: []byte(cell)}
}

// appendRowID names a round that its time does not. The forecasts go into the name, so that it differs
// from that of the same row of another table, which may be sent to the same learner.
func appendRowID(id []byte, row *Row) []byte {
	var digest xxhash.Digest
	digest.Reset()
	var bits [8]byte
	for _, forecast := range row.Advice {
		binary.LittleEndian.PutUint64(bits[:], math.Float64bits(forecast))
		_, _ = digest.Write(bits[:]) // a digest takes everything
	}
	for _, said := range row.Labels {
		_, _ = digest.WriteString(said)
	}
	id = append(append(id, row.Time...), '@')
	id = append(strconv.AppendInt(id, int64(row.Index), 10), '-')
	return strconv.AppendUint(id, digest.Sum64()>>32, 36)
}

// slots hands out small numbers, and takes them back.
type slots struct {
	used int
	free []int
}

func (s *slots) take() int {
	if len(s.free) == 0 {
		s.used++
		return s.used - 1
	}
	slot := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	return slot
}

// emitOutcome hands over an outcome, and frees the slots of its rows.
func (m *eventMaker) emitOutcome(handler Handler, slots []int, line int, event *engine.Event) error {
	m.slots.free = append(m.slots.free, slots...)
	if !m.isKnown(event.Value) {
		event = nil
	}
	return handler.Outcome(slots, line, event)
}
