package aggregator_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
)

type squareLoss struct{}

func (squareLoss) Value(p, y float64) float64 { return (p - y) * (p - y) }
func (squareLoss) Slope(p, y float64) float64 { return 2 * (p - y) }

// learner drives a rule as a user would, and keeps its own count of the regret.
type learner struct {
	t        testing.TB
	rule     aggregator.Rule
	loss     aggregator.Loss
	gradient bool // count the regret on gradients
	round    aggregator.Round
	weights  []float64 // of the last round
	regrets  []float64
	volume   float64 // of all the losses, to judge rounding by
}

func newLearner(t testing.TB, name aggregator.Name, experts int, options ...aggregator.Option) *learner {
	t.Helper()
	rule, err := aggregator.New(name, experts, options...)
	require.NoError(t, err)
	return &learner{t: t, rule: rule, loss: squareLoss{}, weights: make([]float64, experts), regrets: make([]float64, experts)}
}

func (l *learner) elastic() bool {
	_, ok := l.rule.(aggregator.Elastic)
	return ok
}

func (l *learner) join() {
	l.rule.(aggregator.Elastic).Join()
	l.weights, l.regrets = append(l.weights, 0), append(l.regrets, 0)
}

func (l *learner) remove(expert int) {
	l.rule.(aggregator.Elastic).Remove(expert)
	l.weights, l.regrets = l.weights[1:], slices.Delete(l.regrets, expert, expert+1)
}

// next returns the weights for the next round, with everyone awake.
func (l *learner) next() []float64 {
	weights := make([]float64, len(l.weights))
	l.rule.Weights(weights, nil)
	return weights
}

// mix plays a round of forecasts, and returns the prediction.
func (l *learner) mix(forecasts []float64, awake []bool, outcome float64) float64 {
	l.rule.Weights(l.weights, awake)
	prediction := weighted(l.weights, forecasts)
	l.round.Observe(l.loss, forecasts, awake, prediction, outcome)
	if l.gradient {
		l.settle(weighted(l.weights, l.round.Gradient), l.round.Gradient)
	} else {
		l.settle(l.round.MixLoss, l.round.Losses)
	}
	return prediction
}

// suffer plays a round of bare losses.
func (l *learner) suffer(losses []float64, awake []bool) {
	l.rule.Weights(l.weights, awake)
	l.round = aggregator.Round{Losses: losses, Awake: awake}
	l.settle(weighted(l.weights, losses), losses)
}

func (l *learner) settle(own float64, losses []float64) {
	for i, loss := range losses {
		if l.round.Awake == nil || l.round.Awake[i] {
			l.regrets[i] += own - loss
			l.volume += math.Abs(loss)
		}
	}
	l.rule.Update(&l.round)
}

// checkBounds fails if a regret is over its bound, and reports whether there were bounds.
func (l *learner) checkBounds() bool {
	l.t.Helper()
	bounded := false
	for i, regret := range l.regrets {
		bound, err := l.rule.Bound(i)
		if errors.Is(err, aggregator.ErrNoBound) {
			continue
		}
		limit := bound.Proved + bound.Measured
		if err != nil || math.IsInf(limit, 0) || !(regret <= limit+1e-12*l.volume) {
			l.t.Fatalf("regret %g against expert %d, but bound %+v, error %v", regret, i, bound, err)
		}
		bounded = true
	}
	return bounded
}

func (l *learner) saved() []byte {
	state, err := l.rule.AppendBinary(nil)
	require.NoError(l.t, err)
	return state
}

func weighted(weights, values []float64) float64 {
	sum := 0.0
	for i, weight := range weights {
		sum += weight * values[i]
	}
	return sum
}

// farthest returns the largest difference between elements. A NaN is infinitely far.
func farthest(a, b []float64) float64 {
	distance := 0.0
	for i := range a {
		distance = max(distance, math.Abs(a[i]-b[i]))
	}
	if math.IsNaN(distance) {
		return math.Inf(1)
	}
	return distance
}

func randomVector(random *rand.Rand, n int, scale float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = scale * random.Float64()
	}
	return x
}

// noisyForecasts are of an outcome near 10·unit. Expert best is the closest; all are biased.
func noisyForecasts(random *rand.Rand, experts, best int, unit float64) (forecasts []float64, outcome float64) {
	level := 10 + random.NormFloat64()
	for i := range experts {
		miss := random.NormFloat64() + 1
		if i == best {
			miss /= 10
		}
		forecasts = append(forecasts, unit*(level+miss))
	}
	return forecasts, unit * level
}

// someAwake draws a set of experts that is never empty.
func someAwake(random *rand.Rand, experts int) []bool {
	awake := make([]bool, experts)
	for i := range awake {
		awake[i] = random.IntN(3) > 0
	}
	awake[random.IntN(experts)] = true
	return awake
}
