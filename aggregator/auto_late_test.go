package aggregator_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// screen returns auto's prediction with its fence up.
func (l *learner) screen(forecasts []float64, awake []bool) float64 {
	l.rule.(aggregator.Screener).Screen(l.weights, forecasts, awake)
	return weighted(l.weights, forecasts)
}

// mixLate learns a round that was so late, at the rule's present weights.
func (l *learner) mixLate(forecasts []float64, awake []bool, outcome float64, delay int) float64 {
	prediction := l.screen(forecasts, awake)
	l.round.Observe(l.loss, forecasts, awake, prediction, outcome)
	l.round.Screened, l.round.Delay = true, delay
	l.settle(l.round.MixLoss, l.round.Losses)
	return prediction
}

// playLate returns the loss of each round of a stream without sleepers, whose outcomes come delay
// rounds late. The rule is told that they are as late as told.
func (s streamTable) playLate(l *learner, delay, told int) []float64 {
	losses := make([]float64, len(s.outcomes))
	for round, outcome := range s.outcomes {
		losses[round] = l.loss.Value(l.screen(s.forecasts[round], nil), outcome)
		if round >= delay {
			l.mixLate(s.forecasts[round-delay], nil, s.outcomes[round-delay], told)
		}
	}
	l.checkBounds()
	return losses
}

func TestAutoDoesNotChaseErrorsThatAreOverBeforeItHearsOfThem(t *testing.T) {
	// The experts are equally good, so no weights beat their average but by luck.
	family := streamFamily{"passing errors", atStart(func(w *streamWorld) {
		w.rounds, w.shared, w.memory, w.ownMemory = 4000, 2, 0.85, 0.85
		w.each(w.spread, func() float64 { return 1 })
	})}
	var told, untold ratios
	for seed := range uint64(6) {
		stream := family.table(heldOut + seed)
		average := make([]float64, len(stream.outcomes))
		for round, forecasts := range stream.forecasts {
			average[round] = squareLoss{}.Value(vec.Sum(forecasts)/float64(len(forecasts)), stream.outcomes[round])
		}
		told = append(told, rmseRatio(stream.playLate(stream.learner(t, aggregator.Auto), 23, 23), average))
		untold = append(untold, rmseRatio(stream.playLate(stream.learner(t, aggregator.Auto), 23, 0), average))
	}
	t.Logf("over the average: %.3f, and %.3f if the delay is not told", told.mean(), untold.mean())
	assert.Less(t, told.mean(), 1.01)
	assert.Greater(t, untold.mean(), 1.03, "the stream must be one that shows the fault")
}

func TestAutoStillFollowsASwitchWhenOutcomesAreLate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var stream streamTable
	for round := range 3300 {
		forecasts, outcome := noisyForecasts(random, 4, round/3000, 1)
		stream = streamTable{append(stream.forecasts, forecasts), append(stream.outcomes, outcome)}
	}
	l := stream.learner(t, aggregator.Auto)
	stream.playLate(l, 23, 23)
	assert.Greater(t, l.next()[1], 0.8)
}

func TestAutoKeepsItsBoundAndRestoresExactlyUnderAnyDelays(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 2))
		whole, restored := newLearner(t, aggregator.Auto, 4), newLearner(t, aggregator.Auto, 4)
		for round := range 500 {
			draw, place := random.IntN(30), random.IntN(len(whole.weights))
			for _, l := range []*learner{whole, restored} {
				if draw == 0 {
					l.join()
				} else if draw == 1 && len(l.weights) > 1 {
					l.remove(place)
				}
			}
			n := len(whole.weights)
			forecasts, outcome := noisyForecasts(random, n, 0, 1)
			if seed%2 == 1 {
				forecasts, outcome = randomVector(random, n, 0.05), math.Floor(0.03+random.Float64())
			}
			if draw < 5 {
				forecasts[random.IntN(n)] = 1e4
				outcome += float64(draw/4) * 1e4
			}
			awake, delay := someAwake(random, n), random.IntN([]int{40, 3, 1, 1, 1e6}[round/100])
			require.Equal(t, whole.mixLate(forecasts, awake, outcome, delay), restored.mixLate(forecasts, awake, outcome, delay))
			require.InDelta(t, 1, vec.Sum(whole.weights), 1e-9)
			whole.checkBounds()

			state := restored.saved()
			restored.rule = newLearner(t, aggregator.Auto, n).rule
			require.NoError(t, restored.rule.UnmarshalBinary(state))
		}
		require.Equal(t, whole.saved(), restored.saved())
	}
}

func TestAutoAllocatesNothingWhenLateAndForgetsADelayThatEnds(t *testing.T) {
	l, random := newLearner(t, aggregator.Auto, 8), rand.New(rand.NewPCG(1, 2))
	fresh := len(l.saved())
	forecasts, outcome := noisyForecasts(random, 8, 0, 1)
	play := func(delay int) {
		for range 300 {
			l.mixLate(forecasts, nil, outcome, delay)
		}
	}
	assert.Zero(t, testing.AllocsPerRun(1, func() { play(10) }))
	assert.Less(t, len(l.saved()), 2*fresh)
	play(0)
	assert.InDelta(t, fresh, len(l.saved()), 1)
}

func TestAutoDropsADeadModelWhenEventsAreRare(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 2))
		var stream streamTable
		best := 0.0
		for range 40_000 {
			chance := 0.002 * math.Exp(random.NormFloat64()-0.5)
			outcome := math.Floor(chance + random.Float64())
			best += experts.Log().Value(chance, outcome)
			stream = streamTable{append(stream.forecasts, []float64{chance, 0.002, 0.0001}), append(stream.outcomes, outcome)}
		}
		l := stream.learner(t, aggregator.Auto)
		l.loss = experts.Log()
		delay := int(seed%2) * 100
		ratio := vec.Sum(stream.playLate(l, delay, delay)) / best
		t.Logf("delay %d: %.4f of the best expert's loss", delay, ratio)
		assert.Less(t, ratio, 1.01)
		assert.Less(t, l.next()[2], 0.05)
		bound, err := l.rule.Bound(0)
		require.NoError(t, err)
		assert.Zero(t, bound.Measured, "no event was taken for a glitch")
	}
}

func TestAutoKeepsAnAbsurdNewcomerOutOfThePrediction(t *testing.T) {
	for _, incumbents := range []int{1, 2, 5} {
		for _, rounds := range []int{0, 1, 100} {
			if incumbents == 1 && rounds == 0 {
				continue // nothing tells which of the two is absurd
			}
			for _, outcome := range []float64{1, 1.25} {
				l, forecasts := newLearner(t, aggregator.Auto, incumbents), slices.Repeat([]float64{1}, incumbents)
				for range rounds {
					l.mixLate(forecasts, nil, outcome, 0)
				}
				l.join()
				for range 50 {
					require.InDelta(t, 1, l.mixLate(append(forecasts, 1000), nil, outcome, 0), 1e-12, "%d others, %d rounds", incumbents, rounds)
				}
				l.checkBounds()
			}
		}
	}
}

func TestAutoIsHardlyMovedByForecastsTenTimesTooLarge(t *testing.T) {
	var r ratios
	random := rand.New(rand.NewPCG(1, 2))
	for _, stream := range longStreams()[:len(streamFamilies)-1] { // all but the sleepers
		hit := stream.clone()
		for round := 50; round < len(hit.forecasts); round += 100 {
			hit.forecasts[round][random.IntN(len(hit.forecasts[round]))] *= 10
		}
		r = append(r, rmseRatio(hit.playLate(hit.learner(t, aggregator.Auto), 0, 0), stream.playLate(stream.learner(t, aggregator.Auto), 0, 0)))
	}
	t.Logf("mean %.3f, worst %.3f", r.mean(), r.worst())
	assert.Less(t, r.mean(), 1.02)
}

func TestAutoLetsThroughAnExpertThatAloneForeseesJumps(t *testing.T) {
	l, random := newLearner(t, aggregator.Auto, 3), rand.New(rand.NewPCG(1, 2))
	for round := 1; round <= 2000; round++ {
		forecasts, outcome := noisyForecasts(random, 3, 0, 1)
		jump := round%200 == 0
		if jump {
			forecasts[0], outcome = forecasts[0]+100, outcome+100
		}
		prediction := l.mixLate(forecasts, nil, outcome, 0)
		if jump && round > 200 {
			assert.InDelta(t, outcome, prediction, 25, "round %d", round)
		}
	}
	l.checkBounds()
}

func TestAutoOpensItsFirstFormatAndGoesOnAsBefore(t *testing.T) {
	var stored struct {
		State  []byte
		Sequel []struct {
			Forecasts, Weights []float64
			Outcome            float64
		}
	}
	data, err := os.ReadFile("testdata/auto-format-1.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &stored))
	require.NotEmpty(t, stored.Sequel)

	l := newLearner(t, aggregator.Auto, 3)
	l.mixLate([]float64{1, 2, 3}, nil, 2, 5) // what a rule held before must not show through
	require.NoError(t, l.rule.UnmarshalBinary(stored.State))
	for _, round := range stored.Sequel {
		l.mixLate(round.Forecasts, nil, round.Outcome, 0)
		assert.InDeltaSlice(t, round.Weights, l.weights, 1e-12)
		require.NoError(t, l.rule.UnmarshalBinary(l.saved()))
	}
}
