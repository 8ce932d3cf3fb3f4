package aggregator_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
)

// longStreams returns one stream of each family, cut to 400 rounds.
func longStreams() (streams []streamTable) {
	for i, family := range streamFamilies {
		for seed := uint64(heldOut + i); len(streams) == i; seed++ {
			if s := family.table(seed); len(s.outcomes) >= 400 {
				streams = append(streams, streamTable{s.forecasts[:400], s.outcomes[:400]})
			}
		}
	}
	return streams
}

func TestAutoShrugsOffAGlitch(t *testing.T) {
	var r ratios
	for k, stream := range longStreams() {
		clean := stream.squaredErrors(t, aggregator.Auto)
		for _, round := range []int{0, 1, 2, 5, 30, 200} {
			for _, glitch := range []float64{1e9, -1e50} {
				for place := range 3 {
					hit := stream.clone()
					*[]*float64{&hit.outcomes[round], &hit.forecasts[round][0], &hit.forecasts[round][1]}[place] = glitch
					l := hit.learner(t, aggregator.Auto)
					r = append(r, rmseRatio(hit.play(l)[round+50:], clean[round+50:]))
					assert.Less(t, r[len(r)-1], 1.1, "%s, round %d, place %d", streamFamilies[k].name, round, place)
					l.checkBounds()
				}
			}
		}
	}
	t.Logf("%d runs: mean %.3f, worst %.3f", len(r), r.mean(), r.worst())
}

func TestAutoFollowsALastingChangeOfScale(t *testing.T) {
	for _, factor := range []float64{1e-40, 1e-6, 1e-2, 1e2, 1e6, 1e40} {
		var r ratios
		for _, stream := range longStreams() {
			// From round 200 on the experts are in reverse order too, so old weights are of no use.
			changed := stream.mapped(func(round int, x float64) float64 { return x * []float64{1, factor}[round/200] })
			for _, forecasts := range changed.forecasts[200:] {
				slices.Reverse(forecasts)
			}
			fresh := streamTable{changed.forecasts[200:], changed.outcomes[200:]}
			l := changed.learner(t, aggregator.Auto)
			r = append(r, rmseRatio(changed.play(l)[260:], fresh.squaredErrors(t, aggregator.Auto)[60:]))
			l.checkBounds()
		}
		t.Logf("times %g: mean %.3f, worst %.3f", factor, r.mean(), r.worst())
		assert.Less(t, r.mean(), 1.05, "times %g", factor)
	}
}

func TestAutoBelievesRareEventsThatRecur(t *testing.T) {
	// One outcome in 500 is 1. Taking those for glitches would favour the expert that says never.
	l, random := newLearner(t, aggregator.Auto, 2), rand.New(rand.NewPCG(1, 2))
	predicted := 0.0
	for round := range 100_000 {
		prediction := l.mix([]float64{0, 0.002}, nil, math.Floor(0.002+random.Float64()))
		if round >= 50_000 {
			predicted += prediction / 50_000
		}
	}
	assert.Greater(t, predicted, 0.0005)
	l.checkBounds()
}

func TestAutoLearnsBesideAnAbsurdExpert(t *testing.T) {
	for _, absurd := range []float64{150, 300, 1e3, 1e4, 1e9, 1e50} {
		var r ratios
		for _, stream := range longStreams() {
			wider := stream.clone()
			for round := range wider.forecasts {
				wider.forecasts[round] = append(wider.forecasts[round], absurd)
			}
			r = append(r, rmseRatio(wider.squaredErrors(t, aggregator.Auto)[100:], stream.squaredErrors(t, aggregator.Auto)[100:]))
		}
		t.Logf("%g: mean %.3f, worst %.3f", absurd, r.mean(), r.worst())
		assert.Less(t, r.mean(), 1.1)
	}
}

func TestAutoIgnoresUnitAndShift(t *testing.T) {
	for _, stream := range longStreams() {
		// Rounding can grow from round to round, so only the first are compared.
		stream = streamTable{stream.forecasts[:60], stream.outcomes[:60]}
		want := stream.learner(t, aggregator.Auto)
		stream.play(want)
		for _, c := range []struct{ unit, shift float64 }{{1e-40, 0}, {1e40, 0}, {1, 1e5}, {-3, -100}} {
			got := stream.learner(t, aggregator.Auto)
			stream.mapped(func(_ int, x float64) float64 { return c.unit * (x + c.shift) }).play(got)
			assert.Less(t, farthest(want.next(), got.next()), 1e-6, "%+v", c)
		}
	}
}

func TestAutoFollowsASwitchAfterAnyReign(t *testing.T) {
	kinds := map[string]func(l *learner, random *rand.Rand, best int){
		"forecasts": func(l *learner, random *rand.Rand, best int) {
			forecasts, outcome := noisyForecasts(random, 4, best, 1)
			l.mix(forecasts, nil, outcome)
		},
		"mistakes": func(l *learner, random *rand.Rand, best int) {
			losses := randomVector(random, 4, 1)
			losses[best] -= 0.4
			for i, loss := range losses {
				losses[i] = math.Abs(math.Round(loss))
			}
			l.suffer(losses, nil)
		},
		"certain losses": func(l *learner, _ *rand.Rand, best int) {
			losses := []float64{1, 1, 1, 1}
			losses[best] = 0
			l.suffer(losses, nil)
		},
	}
	for kind, play := range kinds {
		for _, reign := range []int{300, 100_000} {
			for _, gradient := range []bool{true, false} {
				l, random := newLearner(t, aggregator.Auto, 4, aggregator.WithGradient(gradient)), rand.New(rand.NewPCG(3, 4))
				meanWeight := func(best, rounds int) (mean float64) {
					for range rounds {
						play(l, random, best)
						mean += l.weights[best] / float64(rounds)
					}
					return mean
				}
				meanWeight(0, reign-200)
				before := meanWeight(0, 200)
				during, after := meanWeight(2, 100), meanWeight(2, 200)
				t.Logf("%s, reign of %d, gradient %v: %.3f, then %.3f, then %.3f", kind, reign, gradient, before, during, after)
				assert.Greater(t, during, 0.7, "%s, reign of %d", kind, reign)
				assert.Greater(t, before, 0.9, "%s, reign of %d", kind, reign)
				assert.Greater(t, after, 0.9, "%s, reign of %d", kind, reign)
				l.checkBounds()
			}
		}
	}
}

// The bound is worked out from the data, so this checks it against the limit known in advance.
func TestAutoBoundGrowsLikeTheRootOfTheRounds(t *testing.T) {
	const experts, rounds = 4, 20_000
	sequences := map[string]func(weights, losses []float64, random *rand.Rand, round int){
		"the leader loses": func(weights, losses []float64, _ *rand.Rand, _ int) {
			losses[slices.Index(weights, slices.Max(weights))] = 1
		},
		"false dawns": func(weights, losses []float64, _ *rand.Rand, _ int) {
			// Expert 1 wins until it is trusted, and then loses more than it had won.
			copy(losses, []float64{0.1, 0, 1, 1})
			if weights[1] > 0.1 {
				losses[1] = 1
			}
		},
		"a slight edge": func(_, losses []float64, random *rand.Rand, _ int) {
			copy(losses, randomVector(random, experts, 1))
			losses[0] *= 0.9
		},
	}
	for name, fill := range sequences {
		l, random := newLearner(t, aggregator.Auto, experts), rand.New(rand.NewPCG(1, 2))
		for round := range rounds {
			losses := make([]float64, experts)
			fill(l.next(), losses, random, round)
			l.suffer(losses, nil)
		}
		l.checkBounds()
		bound, err := l.rule.Bound(0)
		require.NoError(t, err)
		assert.Zero(t, bound.Measured, name)
		assert.Less(t, bound.Proved, 3*math.Sqrt(rounds), name)
	}
}

func TestAutoStaysAgileAfterItsLeaderIsReplaced(t *testing.T) {
	l := newLearner(t, aggregator.Auto, 3)
	reign := func(best, rounds int) {
		losses := []float64{1, 1, 1}
		losses[best] = 0
		for range rounds {
			l.suffer(losses, nil)
		}
	}
	reign(0, 5000)
	l.remove(0)
	l.join()
	bound, err := l.rule.Bound(2)
	require.NoError(t, err)
	assert.Less(t, bound.Proved+bound.Measured, 10.0, "a newcomer starts with no regret")
	reign(2, 1000)
	reign(0, 30)
	assert.Greater(t, l.next()[0], 0.9)
	l.checkBounds()
}

func TestAutoTrustsARepairedExpert(t *testing.T) {
	l, random := newLearner(t, aggregator.Auto, 4), rand.New(rand.NewPCG(1, 2))
	for round := range 5100 {
		forecasts, outcome := noisyForecasts(random, 4, 0, 1)
		if round >= 100 && round < 5000 {
			forecasts[0] = 1e9
		}
		l.mix(forecasts, nil, outcome)
		if round >= 102 && round < 5000 {
			require.Zero(t, l.weights[0], "round %d", round)
		}
	}
	assert.Greater(t, l.next()[0], 0.8)
	l.checkBounds()
}

func TestAutoShrugsOffAGlitchWhileOneExpertIsAwake(t *testing.T) {
	for k, stream := range longStreams() {
		for _, round := range []int{0, 20} {
			alone := stream.clone()
			for i := range alone.forecasts[round] {
				alone.forecasts[round][i] = math.NaN()
			}
			alone.forecasts[round][0] = 100
			clean := alone.squaredErrors(t, aggregator.Auto)
			alone.outcomes[round] = 1e9
			ratio := rmseRatio(alone.squaredErrors(t, aggregator.Auto)[round+50:], clean[round+50:])
			assert.Less(t, ratio, 1.1, "%s, round %d", streamFamilies[k].name, round)
		}
	}
}

func TestAutoStartsFromItsPrior(t *testing.T) {
	l := newLearner(t, aggregator.Auto, 3, aggregator.WithPrior([]float64{7, 2, 1}))
	require.Less(t, farthest([]float64{0.7, 0.2, 0.1}, l.next()), 1e-12)
}

func TestAutoWithAHalfLifeForgetsSoonerAndHasNoBound(t *testing.T) {
	regretAfterSwitch := func(l *learner) (regret float64) {
		for round := range 540 {
			l.suffer([][]float64{{0, 1}, {0.1, 0}}[round/500], nil)
			regret += float64(round/500) * l.weights[0]
		}
		return regret
	}
	forgetful := newLearner(t, aggregator.Auto, 2, aggregator.WithHalfLife(3))
	assert.Less(t, regretAfterSwitch(forgetful), regretAfterSwitch(newLearner(t, aggregator.Auto, 2)))
	_, err := forgetful.rule.Bound(0)
	assert.ErrorIs(t, err, aggregator.ErrNoBound)
}

func TestAutoStateIsSmall(t *testing.T) {
	assert.LessOrEqual(t, len(newLearner(t, aggregator.Auto, 8).saved()), 1100)
}
