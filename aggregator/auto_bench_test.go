package aggregator_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
)

// BenchmarkAutoRound reports a round of auto, Screen then Update, in rounds of Hedge.
func BenchmarkAutoRound(b *testing.B) {
	for _, experts := range []int{8, 64, 1024} {
		b.Run(fmt.Sprint(experts), func(b *testing.B) { benchmarkAutoRound(b, experts, 0) })
	}
}

// BenchmarkAutoWhenLate is the same with outcomes that come 23 rounds late.
func BenchmarkAutoWhenLate(b *testing.B) {
	for _, experts := range []int{8, 64, 1024} {
		b.Run(fmt.Sprint(experts), func(b *testing.B) { benchmarkAutoRound(b, experts, 23) })
	}
}

func benchmarkAutoRound(b *testing.B, experts, delay int) {
	// Rounds are recorded from auto itself, so each replay starts it afresh.
	recorder, random := newLearner(b, aggregator.Auto, experts), rand.New(rand.NewPCG(1, 2))
	fresh, rounds := recorder.saved(), make([]aggregator.Round, 256)
	for i := range rounds {
		forecasts, outcome := noisyForecasts(random, experts, 0, 1)
		recorder.mixLate(forecasts, nil, outcome+random.NormFloat64(), delay)
		rounds[i], recorder.round = recorder.round, aggregator.Round{}
	}
	size := len(recorder.saved())
	replay := func(l *learner) time.Duration {
		screener, screens := l.rule.(aggregator.Screener)
		start := time.Now()
		for i := range rounds {
			if screens {
				screener.Screen(l.weights, rounds[i].Forecasts, nil)
			} else {
				l.rule.Weights(l.weights, nil)
			}
			l.rule.Update(&rounds[i])
		}
		return time.Since(start)
	}
	fixed := newLearner(b, aggregator.Hedge, experts, aggregator.WithEta(1e-6))
	tuned := newLearner(b, aggregator.Hedge, experts)
	// The fastest replay of each is the one least disturbed by other work on the machine.
	auto, fixedHedge, tunedHedge := time.Hour, time.Hour, time.Hour
	for b.Loop() {
		require.NoError(b, recorder.rule.UnmarshalBinary(fresh))
		auto, fixedHedge, tunedHedge = min(auto, replay(recorder)), min(fixedHedge, replay(fixed)), min(tunedHedge, replay(tuned))
	}
	b.ReportMetric(float64(auto)/float64(len(rounds)), "ns/op")
	b.ReportMetric(float64(auto)/float64(fixedHedge), "fixed-hedges")
	b.ReportMetric(float64(auto)/float64(tunedHedge), "tuned-hedges")
	b.ReportMetric(float64(size), "state-bytes")
}
