package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
)

const recentLength = 100

// Recent holds a learner's last predictions and outcomes, for charts.
type Recent struct {
	// Count is the number of rounds that were added.
	Count uint64
	// pairs is a ring of prediction and outcome.
	pairs []float64
	// intervals has those of each pair. It is nil until a pair has some.
	intervals [][]forecast.Interval
}

// Add counts a round, and keeps its prediction and outcome if both are numbers.
func (r *Recent) Add(prediction, outcome input.Datum, intervals []forecast.Interval) {
	switch {
	case prediction.Shape != input.Number || outcome.Shape != input.Number:
	case len(r.pairs) < 2*recentLength:
		r.keepIntervals(len(r.pairs)/2, intervals)
		r.pairs = append(r.pairs, prediction.Number, outcome.Number)
	default:
		r.keepIntervals(int(r.Count%recentLength), intervals)
		copy(r.pairs[2*(r.Count%recentLength):], []float64{prediction.Number, outcome.Number})
	}
	r.Count++
}

func (r *Recent) keepIntervals(place int, intervals []forecast.Interval) {
	if r.intervals == nil && len(intervals) > 0 {
		r.intervals = make([][]forecast.Interval, recentLength)
	}
	if r.intervals != nil {
		r.intervals[place] = append(r.intervals[place][:0], intervals...)
	}
}

func (r *Recent) hasIntervals() bool { return r != nil && r.intervals != nil }

// Band is one level's intervals, for each of the recent rounds. An end is nil where a round had none.
type Band struct {
	Low  []*float64 `json:"low"`
	High []*float64 `json:"high"`
}

// Bands returns the intervals by level, in the order of AppendTo.
func (r *Recent) Bands() map[string]Band {
	if r.intervals == nil {
		return nil
	}
	rounds, oldest := len(r.pairs)/2, 0
	if rounds == recentLength {
		oldest = int(r.Count % recentLength)
	}
	bands := map[string]Band{}
	for round := range rounds {
		for _, interval := range r.intervals[(oldest+round)%recentLength] {
			name := forecast.LevelName(interval.Level)
			if bands[name].Low == nil {
				bands[name] = Band{make([]*float64, rounds), make([]*float64, rounds)}
			}
			bands[name].Low[round], bands[name].High[round] = new(interval.Low), new(interval.High)
		}
	}
	return bands
}

func (r *Recent) encodeIntervals(w *codec.Writer) {
	w.Bool(r.intervals != nil)
	for _, intervals := range r.intervals {
		forecast.WriteIntervals(w, intervals)
	}
}

func (r *Recent) decodeIntervals(in *codec.Reader) {
	if in.Bool() {
		r.intervals = make([][]forecast.Interval, recentLength)
	}
	for place := range r.intervals {
		r.intervals[place] = forecast.ReadIntervals(in)
	}
}

// AppendTo adds the predictions and outcomes, oldest first.
func (r *Recent) AppendTo(predictions, outcomes []float64) (allPredictions, allOutcomes []float64) {
	pairs := r.pairs
	if len(pairs) == 2*recentLength {
		oldest := 2 * (r.Count % recentLength)
		pairs = slices.Concat(pairs[oldest:], pairs[:oldest])
	}
	for pair := range slices.Chunk(pairs, 2) {
		predictions = append(predictions, pair[0])
		outcomes = append(outcomes, pair[1])
	}
	return predictions, outcomes
}

func (r *Recent) encode(w *codec.Writer) {
	w.Uint(r.Count)
	w.List(r.pairs)
}

func (r *Recent) decode(in *codec.Reader) {
	r.Count = in.Uint()
	r.pairs = in.List()
	in.Require(len(r.pairs)%2 == 0 && len(r.pairs) <= 2*recentLength)
}
