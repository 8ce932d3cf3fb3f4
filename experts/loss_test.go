package experts_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weighvane/weighvane/experts"
)

var losses = map[string]experts.Loss{
	"squared":    experts.Squared(),
	"absolute":   experts.Absolute(),
	"percentage": experts.Percentage(),
	"pinball":    must(experts.Pinball(0.9)),
	"log":        experts.Log(),
	"log_wealth": experts.LogWealth(),
}

func TestLossesMatchTheirFormulas(t *testing.T) {
	for _, c := range []struct {
		loss                            string
		forecast, outcome, value, slope float64
	}{
		{"squared", 99.6, 100, 0.16, -0.8},
		{"absolute", 7, 4, 3, 1},
		{"absolute", 4, 4, 0, 0},
		{"percentage", -90, -100, 0.1, 0.01},
		{"percentage", 0, 0, 0, 0},
		{"pinball", 8, 10, 1.8, -0.9},
		{"pinball", 12, 10, 0.2, 0.1},
		{"pinball", 10, 10, 0, -0.9},
		{"log", 0.25, 1, math.Log(4), -4},
		{"log", 0.75, 0, math.Log(4), 4},
		{"log", 0.5, 0.5, math.Ln2, 0},
		{"log", 1, 1, 0, -1},
		{"log", 0, 1, 1 + 9*math.Ln10, -1e9},
		{"log_wealth", 2, 123, -math.Ln2, -0.5},
		{"log_wealth", 1, 0, 0, -1},
	} {
		value := losses[c.loss].Value(c.forecast, c.outcome)
		assert.InDelta(t, c.value, value, 1e-12, "%+v", c)
		assert.Equal(t, c.value < 0, math.Signbit(value), "a loss of 0 must not print as -0: %+v", c)
		assert.InDelta(t, c.slope, losses[c.loss].Slope(c.forecast, c.outcome), 1e-12*(1+math.Abs(c.slope)), "%+v", c)
	}
}

func TestLossesLieAboveTheirTangents(t *testing.T) {
	number := rapid.OneOf(rapid.Float64Range(-2, 2), rapid.Float64Range(0, 3e-9), rapid.Float64Range(-1e50, 1e50))
	for name, loss := range losses {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			a, b, y := number.Draw(t, "a"), number.Draw(t, "b"), number.Draw(t, "y")
			at, rise := loss.Value(a, y), loss.Slope(a, y)*(b-a)
			require.GreaterOrEqual(t, loss.Value(b, y)+1e-6*(1+math.Abs(at)+math.Abs(rise)), at+rise)
		}))
	}
}

func TestLossesAreFiniteAtTheLimits(t *testing.T) {
	edges := []float64{-1e50, -1, -5e-324, 0, 5e-324, 1e-60, 1, 1e50}
	for name, loss := range losses {
		for _, x := range edges {
			for _, y := range edges {
				assert.True(t, math.Abs(loss.Value(x, y))+math.Abs(loss.Slope(x, y)) < 1e101, "%s(%v, %v)", name, x, y)
			}
		}
	}
}

func TestBoundedDividesByTheLargestLoss(t *testing.T) {
	for _, c := range []struct {
		loss          string
		lo, hi, scale float64
	}{
		{"squared", -10, 10, 400},
		{"absolute", 5, 25, 20},
		{"pinball", 0, 10, 9},
		{"percentage", 10, 50, 4},
		{"percentage", -50, -10, 4},
		{"log", 0, 1, 1 + 9*math.Ln10},
		{"log_wealth", 0.5, 1, math.Ln2},
	} {
		raw := losses[c.loss]
		b := must(experts.NewBounded(raw, c.lo, c.hi))
		assert.InEpsilon(t, c.scale, b.Scale(), 1e-12, c.loss)
		assert.True(t, b.Convex(), c.loss)
		rapid.Check(t, func(t *rapid.T) {
			wider := rapid.Float64Range(c.lo-1, c.hi+1)
			x, y := min(max(wider.Draw(t, "x"), c.lo), c.hi), min(max(wider.Draw(t, "y"), c.lo), c.hi)
			require.InDelta(t, 0.5, b.Value(x, y), 0.5+1e-15)
			require.InDelta(t, raw.Value(x, y)/c.scale, b.Value(x, y), 1e-12)
			require.InDelta(t, raw.Slope(x, y)/c.scale, b.Slope(x, y), 1e-6)
		})
	}
}

func TestBoundedPercentageIsClippedAroundZero(t *testing.T) {
	b := must(experts.NewBounded(experts.Percentage(), 0, 1000))
	assert.False(t, b.Convex())
	assert.InDelta(t, 0.1, b.Value(110, 100), 1e-15)
	assert.Zero(t, b.Value(0, 0))
	assert.Equal(t, 1.0, b.Value(300, 0))
	assert.InDelta(t, 1.0/300, b.Slope(300, 0), 1e-15)
}

func TestBadLossSettingsNameTheirCause(t *testing.T) {
	for _, tau := range []float64{0, 1, 90, math.NaN()} {
		assert.ErrorContains(t, errorOf(experts.Pinball(tau)), "tau")
	}
	for _, r := range [][2]float64{{1, 1}, {2, 1}, {0, math.Inf(1)}, {math.NaN(), 1}, {0, 1e-200}} {
		assert.ErrorContains(t, errorOf(experts.NewBounded(experts.Squared(), r[0], r[1])), "range")
	}
	assert.ErrorContains(t, errorOf(experts.NewBounded(experts.LogWealth(), 0.5, 2)), "negative")
	assert.ErrorContains(t, errorOf(experts.NewBounded(nil, 0, 1)), "no loss")
}
