package aggregator

import (
	"encoding"
	"errors"
)

// Rule keeps a weight for each of a number of experts and moves the weights as rounds end.
// It is not safe for concurrent use. Only [New] makes one, and later versions may add methods;
// to wrap a Rule, embed it.
type Rule interface {
	// Weights writes the weights for the next round to dst, which has one place per expert.
	// Experts that are not awake get 0; a nil awake means that all are. It does not change
	// what the rule has learned.
	Weights(dst []float64, awake []bool)

	// Update learns from one round. It neither changes nor keeps the round's slices. Nor does
	// it check them: see [Round] for what must hold.
	Update(round *Round)

	// Bound returns what the rule has proved, on the rounds so far, about its regret against
	// one expert. Where it has proved nothing, the error wraps [ErrNoBound] and says why.
	Bound(expert int) (Bound, error)

	// The binary form holds all that was learned. It restores into a rule made with the same
	// name, number of experts and options, except that it brings its own prior. It does not
	// record those, so store them beside it. After an error from UnmarshalBinary, discard the rule.
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler

	sealed()
}

// Elastic is a Rule whose experts may sleep, join and leave. A Rule that is not Elastic
// needs every expert awake in every round. [Auto], [Hedge], [EG], [AdaHedge], [FixedShare],
// [Halving], [MLPol], [BOA] and [MLProd] are Elastic.
type Elastic interface {
	Rule

	// Join adds an expert after the last one. The others keep the ratios of their weights.
	Join()

	// Remove drops an expert, which must not be the only one. Those after it move down a place.
	Remove(expert int)
}

// Screener is a Rule that can look at a round's forecasts before it weighs them. [Auto] is one.
type Screener interface {
	Rule

	// Screen is Weights for a round in which each forecast is one number, except that an expert
	// whose forecast is absurd beside the others' gets 0. Set [Round.Screened] when the round ends.
	Screen(dst, forecasts []float64, awake []bool)
}

// Bound limits regret: the rule's total loss minus an expert's, over the rounds in which that
// expert was awake. Regret is at most Proved + Measured.
type Bound struct {
	// Proved is the rule's own guarantee on the data so far.
	Proved float64
	// Measured is regret that the rule chose not to learn from, such as the part of a
	// glitch that it shrank away. It is counted, not promised.
	Measured float64
}

// sealed makes a Rule of every type that embeds a panel, and of no other.
func (*panel) sealed() {}

// ErrNoBound is wrapped by the error of [Rule.Bound] when no bound holds.
var ErrNoBound = errors.New("no regret bound")

// Loss is a loss that is convex in the forecast. Package experts has the usual ones.
// You may write your own: the interface will not grow.
type Loss interface {
	Value(forecast, outcome float64) float64
	// Slope is a subgradient of Value with respect to the forecast.
	Slope(forecast, outcome float64) float64
}

// Round is what became known when a round ended. Losses alone is enough for every rule but
// [Ridge]; [Round.Observe] fills in everything for a mix of numbers.
//
// Each slice that is set has one place per expert, and at least one expert is awake. All values
// must be finite, sleepers' included: one NaN can spoil a rule for good.
type Round struct {
	// Losses is each expert's own loss, the vector φ(z).
	Losses []float64
	// Awake marks the experts that took part; nil means all.
	Awake []bool

	// Gradient is the gradient of the mix's loss with respect to the weights. It is nil when
	// nothing was mixed: the rule's loss is then the weighted mean of Losses.
	Gradient []float64
	// MixLoss is the loss of the mixed forecast. It is read only when Gradient is set.
	MixLoss float64

	// Forecasts and Outcome are set when each forecast is one number.
	Forecasts []float64
	Outcome   float64

	// Screened says that the weights came from [Screener.Screen]. Forecasts must then be set.
	Screened bool
	// Delay is the number of other rounds that ended between this one's prediction and its
	// outcome. Only [Auto] reads it. Describe a late round at the weights that the rule has now.
	Delay int
}

// Observe describes a round in which forecasts were mixed into prediction, reusing the
// round's memory. A sleeper's forecast is ignored, but must be finite.
func (r *Round) Observe(loss Loss, forecasts []float64, awake []bool, prediction, outcome float64) {
	n := len(forecasts)
	if cap(r.Losses) < n || cap(r.Gradient) < n {
		r.Losses, r.Gradient = make([]float64, n), make([]float64, n)
	}
	r.Losses, r.Gradient = r.Losses[:n], r.Gradient[:n]
	r.Awake, r.Forecasts, r.Outcome = awake, forecasts, outcome
	r.MixLoss = loss.Value(prediction, outcome)
	slope := loss.Slope(prediction, outcome)
	for i, x := range forecasts {
		if awake != nil && !awake[i] {
			r.Losses[i], r.Gradient[i] = 0, 0
			continue
		}
		r.Losses[i], r.Gradient[i] = loss.Value(x, outcome), slope*x
	}
}
