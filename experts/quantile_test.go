package experts_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/weighvane/weighvane/experts"
)

func TestQuantileCoversItsShareAtNearlyTheLeastLoss(t *testing.T) {
	const rounds, from = 6000, 200
	for _, glitch := range []int{0, 1, 100} {
		series := randomWalk.sample(rounds, 1)
		series[glitch] = 1e9
		for _, tau := range []float64{0.01, 0.1, 0.5, 0.9, 0.975} {
			loss := must(experts.Pinball(tau))
			made := forecasts(must(experts.Quantile(experts.Last(), tau)), series)
			var covered, lost, least float64
			for i := from; i < rounds; i++ {
				if series[i] <= made[i] {
					covered++
				}
				lost += loss.Value(made[i], series[i])
				least += loss.Value(series[i-1]+distuv.UnitNormal.Quantile(tau), series[i])
			}
			assert.InDelta(t, tau, covered/(rounds-from), 0.005, "tau %v", tau)
			assert.Less(t, lost/least, 1.12, "tau %v, glitch in round %d", tau, glitch)
		}
	}
}

func TestQuantileFindsRareSpikes(t *testing.T) {
	series := level.sample(4000, 1)
	for i, y := range series {
		series[i] = 50 * math.Min(1, math.Max(0, math.Ceil(y-101))) // about one round in six
	}
	for tau, want := range map[float64]float64{0.5: 0, 0.95: 50} {
		assert.InDelta(t, want, forecasts(must(experts.Quantile(experts.Constant(0), tau)), series)[len(series)], 8)
	}
}
