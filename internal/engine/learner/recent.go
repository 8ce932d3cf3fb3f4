package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/input"
)

const recentLength = 100

// Recent holds a learner's last predictions and outcomes, for charts.
type Recent struct {
	// Count is the number of rounds that were added.
	Count uint64
	// pairs is a ring of prediction and outcome.
	pairs []float64
}

// Add counts a round, and keeps its prediction and outcome if both are numbers.
func (r *Recent) Add(prediction, outcome input.Datum) {
	switch {
	case prediction.Shape != input.Number || outcome.Shape != input.Number:
	case len(r.pairs) < 2*recentLength:
		r.pairs = append(r.pairs, prediction.Number, outcome.Number)
	default:
		copy(r.pairs[2*(r.Count%recentLength):], []float64{prediction.Number, outcome.Number})
	}
	r.Count++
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
