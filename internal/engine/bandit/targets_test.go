package bandit

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConversionsLost(t *testing.T) {
	plain, forgetful := &Config{Floor: new(0.01)}, &Config{Floor: new(0.01), HalfLife: 20_000}
	assert.LessOrEqual(t, steady.meanLost(plain, 8), 0.12)
	assert.LessOrEqual(t, steadyDelayed.meanLost(plain, 8), 0.17)
	assert.LessOrEqual(t, swap.meanLost(plain, 8), 0.28)
	assert.LessOrEqual(t, swap.meanLost(forgetful, 8), 0.33)
	assert.LessOrEqual(t, swapDelayed.meanLost(forgetful, 8), 0.50)
}

var identicalArms = []scenario{
	{name: "AA_2_arms", rates: []float64{0.03, 0.03}, users: 50_000, batch: 50},
	{name: "AA_5_arms", rates: slices.Repeat([]float64{0.05}, 5), users: 50_000, batch: 50},
	{name: "AA_rare", rates: slices.Repeat([]float64{0.002}, 3), users: 50_000, batch: 50},
	{name: "AA_half", rates: slices.Repeat([]float64{0.5}, 3), users: 50_000, batch: 50},
	{name: "AA_amounts", rates: slices.Repeat([]float64{0.05}, 3), amount: 1, users: 50_000, batch: 50},
}

func TestWatchedIntervalsSeldomMiss(t *testing.T) {
	short := identicalArms[0]
	short.users = 10_000
	for _, rule := range []string{Auto, Thompson} {
		assert.LessOrEqual(t, short.missRate(&Config{Rule: rule}, 100, 100), 0.05, rule)
	}
}

// BenchmarkConversionsLost makes the tables of docs/allocation-methods.md. Its iterations are seeds.
func BenchmarkConversionsLost(b *testing.B) {
	measure := func(name string, s scenario, config Config) {
		b.Run(name+"/"+s.name, func(b *testing.B) { b.ReportMetric(100*s.meanLost(&config, b.N), "%lost") })
	}
	for _, rule := range rules {
		for _, s := range []scenario{steady, steadyDelayed, swap, swapDelayed} {
			measure(rule, s, Config{Rule: rule, Floor: new(0.01)})
			measure(rule+"_half_life", s, Config{Rule: rule, Floor: new(0.01), HalfLife: 20_000})
		}
		for _, s := range varied {
			measure(rule, s, Config{Rule: rule})
		}
		measure(rule+"_no_floor", steady, Config{Rule: rule, Floor: new(0.0)})
	}
}

// BenchmarkCoverage gives the share of watched runs in which any interval ever missed, or the
// sample-ratio warning was raised. Its iterations are runs.
func BenchmarkCoverage(b *testing.B) {
	for _, rule := range []string{Auto, Thompson} {
		for _, s := range append(slices.Clone(identicalArms), allHalve, swap) {
			b.Run(rule+"/"+s.name, func(b *testing.B) {
				b.ReportMetric(100*s.missRate(&Config{Rule: rule}, b.N, s.users/100), "%missed")
			})
		}
	}
}

// BenchmarkFollowingChange measures the rules with no setting but the floor. Its iterations are seeds.
func BenchmarkFollowingChange(b *testing.B) {
	for _, rule := range []string{Auto, Thompson} {
		for _, s := range changing {
			b.Run(rule+"/"+s.name, func(b *testing.B) {
				b.ReportMetric(100*s.meanLost(&Config{Rule: rule, Floor: new(0.01)}, b.N), "%lost")
			})
		}
	}
}
