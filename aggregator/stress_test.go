package aggregator_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
)

// Settings at their limits, units that jump by a hundred orders of magnitude, and a changing panel, all at once.
func TestRulesSurviveWildSettingsAndRounds(t *testing.T) {
	for _, name := range append(selfTuning[:len(selfTuning):len(selfTuning)], aggregator.Auto, aggregator.Hedge, aggregator.Halving) {
		for seed := range uint64(60) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) { playWildly(t, name, rand.New(rand.NewPCG(seed, 1))) })
		}
	}
}

func playWildly(t *testing.T, name aggregator.Name, random *rand.Rand) {
	power := func(lowest, highest int) float64 { return math.Pow(10, float64(lowest+random.IntN(highest-lowest+1))) }
	eta := power(-149, 149)
	var options []aggregator.Option
	for _, option := range []aggregator.Option{
		aggregator.WithEta(eta), aggregator.WithLambda(power(-149, 149)), aggregator.WithAlpha(power(-140, -1)),
		aggregator.WithHalfLife(power(-4, 2)), aggregator.WithPrior([]float64{1, power(-14, 14), power(-14, 14)}),
	} {
		if _, err := aggregator.New(name, 3, option); err == nil && random.IntN(3) == 0 {
			options = append(options, option)
		}
	}
	l, unit := newLearner(t, name, 3, options...), power(-160, 48)
	l.gradient = name.UsesGradient() && name != aggregator.Auto // auto bounds the true regret only
	l.volume = 1e-148 + 1/eta                                   // a bound has terms in 1/η, and is rounded at their size
	for range 60 {
		switch draw := random.IntN(15); {
		case draw == 0:
			unit = power(-160, 48)
		case draw == 1 && l.elastic():
			l.join()
		case draw == 2 && l.elastic() && len(l.weights) > 1:
			l.remove(random.IntN(len(l.weights)))
		}
		forecasts, outcome := noisyForecasts(random, len(l.weights), 0, unit)
		var awake []bool
		if l.elastic() && random.IntN(2) == 0 {
			awake = someAwake(random, len(l.weights))
		}
		l.mix(forecasts, awake, outcome)
		checkWeights(variant{name: name}, l)
		l.checkBounds()
		require.NoError(t, l.rule.UnmarshalBinary(l.saved()))
	}
}
