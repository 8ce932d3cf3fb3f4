package timeline

import (
	"iter"
	"math"

	"github.com/weighvane/weighvane/internal/tools/table"
)

const (
	// A learner takes about as much memory as this many held rows.
	rowsPerLearner = 32
	// partKeys is how many short keys make a part.
	partKeys = 4 << 10
)

// shortKeys holds the start of a table that is in order, for as long as its rows take less memory than
// its keys' learners would. If the table ends by then, a few keys at a time are enough to keep.
type shortKeys struct {
	*Timeline
	texts
	names table.Numbering
	rows  []shortRow
	// numbers has, for each row, its outcome and then its forecasts.
	numbers []float64
}

type shortRow struct{ line, file, time, key uint32 }

func (t *Timeline) splitShortKeys(yield func(Part, error) bool) {
	s := &shortKeys{Timeline: t}
	ended := s.read()
	var parts [][]int32
	for i, row := range s.rows {
		part := 0
		if ended {
			part = int(row.key) / t.partKeys
		}
		if part == len(parts) {
			parts = append(parts, nil)
		}
		parts[part] = append(parts[part], int32(i))
	}
	for _, indexes := range parts {
		if !yield(s.part(indexes, ended), nil) {
			return
		}
	}
	if parts == nil {
		yield(s.part(nil, ended), nil)
	}
}

// read reports whether it came to the table's end.
func (s *shortKeys) read() (ended bool) {
	for round := s.source.Next(); round != nil; round = s.source.Next() {
		s.order.see(round)
		s.rows = append(s.rows, shortRow{
			line: uint32(round.Line), file: uint32(s.files.Number(round.File)), time: uint32(s.times.Number(round.Time)), key: uint32(s.names.Number(round.Key)),
		})
		s.numbers = s.appendNumbers(s.numbers, round, s.source.Labels)
		held := len(s.rows)*rowBytes + 8*len(s.numbers) + len(s.times.Texts)*timeBytes
		if len(s.rows) > rowsPerLearner*len(s.names.Texts) || held > s.streamBytes {
			return false
		}
	}
	return s.source.Err() == nil
}

// part emits the held rows with these indexes and, unless the table has ended, all that follow them.
func (s *shortKeys) part(indexes []int32, ended bool) Part {
	return func(handler Handler) error {
		d := s.newDelayer(handler)
		if err := d.emit(s.held(indexes)); err != nil {
			return err
		}
		if ended {
			return d.finish()
		}
		s.rows, s.numbers = nil, nil
		return d.emitRest(len(indexes))
	}
}

func (s *shortKeys) held(indexes []int32) iter.Seq2[int, *table.Round] {
	return func(yield func(int, *table.Round) bool) {
		var round table.Round
		width := 1 + len(s.source.Experts)
		for _, index := range indexes {
			row, numbers := s.rows[index], s.numbers[int(index)*width:][:width]
			round.File, round.Line, round.Time, round.Key = s.files.Texts[row.file], int(row.line), s.times.Texts[row.time], s.names.Texts[row.key]
			if s.source.Labels {
				round.Outcome, round.OutcomeLabel = math.NaN(), s.labels.Label(numbers[0])
				round.Labels = s.appendLabels(round.Labels[:0], numbers[1:])
			} else {
				round.Outcome, round.Advice = numbers[0], numbers[1:]
			}
			if !yield(int(index), &round) {
				return
			}
		}
	}
}
