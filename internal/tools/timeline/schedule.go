package timeline

import (
	"math"
	"strconv"

	"github.com/weighvane/weighvane/internal/engine/input"
)

// schedule emits the events of one key after another, reusing its memory.
type schedule struct {
	*eventMaker
	texts
	handler Handler
	key     *heldKey
	// forecasts are in the order they were made, and cutoffs has the distinct values of their made.
	forecasts []forecast
	cutoffs   []float64
	// rounds are in the order in which their outcomes arrive. members lists the places in forecasts
	// of one round after another.
	rounds  []round
	members []int32

	row Row
	id  []byte
	due []int
}

// forecast is a row with the moments at which it was made and came due: instants, or counts of steps.
type forecast struct {
	made, due float64
	row       int32
	horizon   int32
	round     int32
	slot      int32
}

// round is the forecasts that one outcome scores.
type round struct {
	// Its forecasts are members[start:end].
	start, end int32
	// known is the place in cutoffs of the first that knows the outcome.
	known int32
	// named marks a round that has its time for an id.
	named   bool
	outcome float64
}

func (s *schedule) emit(k *heldKey) error {
	s.key = k
	s.placeForecasts()
	if err := s.checkRepeats(); err != nil {
		return err
	}
	s.formRounds()
	next, cutoff := 0, 0
	for i := range s.forecasts {
		f := &s.forecasts[i]
		if f.made != s.cutoffs[cutoff] {
			cutoff++
		}
		for ; next < len(s.rounds) && int(s.rounds[next].known) <= cutoff; next++ {
			if err := s.deliver(&s.rounds[next]); err != nil {
				return err
			}
		}
		if err := s.forecast(f); err != nil {
			return err
		}
	}
	if next > 0 {
		s.rowWarnings.informed.Store(true)
	}
	for ; next < len(s.rounds); next++ {
		if err := s.deliver(&s.rounds[next]); err != nil {
			return err
		}
	}
	return nil
}

func (s *schedule) numbersOf(f *forecast) []float64 {
	width := len(s.key.numbers) / len(s.key.rows)
	return s.key.numbers[int(f.row)*width:][:width]
}

func (s *schedule) forecast(f *forecast) error {
	r := &s.rounds[f.round]
	id := s.idOf(r)
	row := s.fill(f)
	row.Outcome, row.OutcomeLabel = r.outcome, ""
	if s.source.Labels {
		row.Outcome, row.OutcomeLabel = math.NaN(), s.labels.Label(r.outcome)
	}
	row.Known, row.Slot = !math.IsNaN(r.outcome) || s.NoOutcomes, -1
	if f.horizon < 0 {
		return s.handler.Forecast(row, nil)
	}
	row.Slot = s.slots.take()
	f.slot = int32(row.Slot)
	return s.handler.Forecast(row, s.predict(&row.Round, id))
}

// fill gives a forecast's row, but for its outcome.
func (s *schedule) fill(f *forecast) *Row {
	held, row := &s.key.rows[f.row], &s.row
	row.Index, row.File, row.Line = held.index, s.files.Texts[held.file], int(held.line)
	row.Key, row.Horizon, row.Advice = s.key.name, int(f.horizon), s.numbersOf(f)[1:]
	if s.source.HasTime {
		row.Time = s.times.Texts[held.time]
	}
	if s.source.HasCutoff {
		row.Cutoff = s.times.Texts[held.cutoff]
	}
	if s.source.Labels {
		row.Labels = s.appendLabels(row.Labels[:0], row.Advice)
	}
	return row
}

func (s *schedule) idOf(r *round) []byte {
	first := &s.forecasts[s.members[r.start]]
	held := &s.key.rows[first.row]
	switch {
	case r.named:
		s.id = append(s.id[:0], s.times.Texts[held.time]...)
	case s.source.HasCutoff && !s.source.HasTime:
		s.id = append(append(s.id[:0], s.times.Texts[held.cutoff]...), '+')
		s.id = strconv.AppendInt(s.id, int64(first.horizon), 10)
	default:
		s.id = appendRowID(s.id[:0], s.fill(first))
	}
	return s.id
}

func (s *schedule) deliver(r *round) error {
	s.due = s.due[:0]
	line := 0
	for _, member := range s.members[r.start:r.end] {
		f := &s.forecasts[member]
		if f.horizon >= 0 {
			s.due, line = append(s.due, int(f.slot)), int(s.key.rows[f.row].line)
		}
	}
	if len(s.due) == 0 {
		return nil
	}
	var value input.Datum
	if s.source.Labels {
		value = label(s.labels.Label(r.outcome))
	} else {
		value = number(r.outcome)
	}
	return s.emitOutcome(s.handler, s.due, line, s.outcome(s.key.name, s.idOf(r), value))
}
