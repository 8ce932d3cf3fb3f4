package backtest

import (
	"math"
	"slices"
	"sort"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// prediction keeps what was predicted and what it was made from, in the order of the plan's experts, level after level.
type prediction struct {
	forecasts, weights []float64
	awake              []bool
	// numbers holds the prediction itself, one for each level; NaN for a label.
	numbers   []float64
	intervals []forecast.Interval
}

// score is what became of one prediction.
type score struct {
	horizon       int
	outcome, loss float64
	// mixLoss and correctedLoss are the loss without and with a correction.
	mixLoss, correctedLoss float64
	losses                 []float64
}

// scoreSink is a sink that keeps what became of an outcome.
type scoreSink struct {
	engine.Discard
	// scores has the shortest horizon first.
	scores []score
	fault  input.Fault
}

func (v *scoreSink) reset() { v.scores, v.fault = v.scores[:0], input.Fault{} }

func (v *scoreSink) Score(s *engine.Score) {
	v.scores = slices.Grow(v.scores, 1)[:len(v.scores)+1]
	kept := &v.scores[len(v.scores)-1]
	*kept = score{s.Horizon, s.Outcome.Number, s.Loss, s.MixLoss, s.CorrectedLoss, append(kept.losses[:0], s.Losses.Values...)}
}

func (v *scoreSink) Rejection(r *engine.Rejection) { v.fault = r.Fault }

// at returns the score of a horizon, or nil.
func (v *scoreSink) at(horizon int) *score {
	place, found := sort.Find(len(v.scores), func(i int) int { return horizon - v.scores[i].horizon })
	if !found {
		return nil
	}
	return &v.scores[place]
}

// predictionSink is a sink that also keeps the prediction.
type predictionSink struct {
	scoreSink
	prediction
	predicted bool
	id        []byte
	label     []byte
}

func (a *predictionSink) reset() {
	a.scoreSink.reset()
	a.predicted = false
}

func (a *predictionSink) Prediction(made *engine.Prediction) {
	said := made.Forecasts
	a.predicted, a.id, a.label = true, append(a.id[:0], made.ID...), append(a.label[:0], made.Value.Text...)
	a.forecasts, a.weights = append(a.forecasts[:0], said.Values...), append(a.weights[:0], made.Weights.Values...)
	a.awake = append(a.awake[:0], said.Awake...)
	a.intervals = append(a.intervals[:0], made.Intervals...)
	a.numbers = a.numbers[:0]
	switch made.Value.Shape {
	case input.Number:
		a.numbers = append(a.numbers, made.Value.Number)
	case input.List:
		a.numbers = append(a.numbers, made.Value.List...)
	default:
		a.numbers = append(a.numbers, math.NaN())
	}
}
