package hindsight

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
)

var everyone = []bool{true, true, true}

var naiveLosses = map[string]func(p, y float64) float64{
	"squared":    func(p, y float64) float64 { return (p - y) * (p - y) },
	"absolute":   func(p, y float64) float64 { return math.Abs(p - y) },
	"percentage": func(p, y float64) float64 { return math.Abs(p-y) / y },
	"pinball":    func(p, y float64) float64 { return max(0.8*(y-p), 0.2*(p-y)) },
	"log":        func(p, y float64) float64 { return -y*math.Log(p) - (1-y)*math.Log(1-p) },
	"log_wealth": func(p, _ float64) float64 { return -math.Log(p) },
}

// narrow finds the least value of a convex function on [0, high] by golden sections.
func narrow(high float64, f func(float64) float64) float64 {
	low := 0.0
	for range 45 {
		if step := (high - low) / math.Phi; f(high-step) < f(low+step) {
			high = low + step
		} else {
			low = high - step
		}
	}
	return f(low)
}

func TestBestMixMatchesNaiveSearch(t *testing.T) {
	for name, loss := range naiveLosses {
		for seed := range uint64(8) {
			random, history := rand.New(rand.NewPCG(seed, 1)), NewSolver(model.LossNamed(name), []float64{0.8}, 3).Open()
			var rounds [][4]float64
			for range 1 + 7*seed {
				y := 0.3 + 0.4*random.Float64()
				r := [4]float64{y + 0.2*random.Float64(), y - 0.25*random.Float64(), 0.1 + 0.8*random.Float64(), y}
				asleep := random.IntN(4) == 0
				history.Add(r[:3], []bool{true, true, !asleep}, y)
				if asleep {
					r[2] = (r[0] + r[1]) / 2
				}
				rounds = append(rounds, r)
			}
			total := func(a, b float64) (sum float64) {
				for _, r := range rounds {
					sum += loss(a*r[0]+b*r[1]+(1-a-b)*r[2], r[3])
				}
				return sum
			}
			want := narrow(1, func(a float64) float64 { return narrow(1-a, func(b float64) float64 { return total(a, b) }) })
			mix := history.BestMix()
			assert.InDelta(t, want, mix.Loss, 1e-7*(want+0.1), "%s, seed %d", name, seed)
			assert.InDelta(t, want, total(mix.Weights[0], mix.Weights[1]), 1e-6*(want+0.1), "%s, seed %d", name, seed)
			assert.InEpsilon(t, min(total(1, 0), total(0, 1), total(0, 0)), history.BestExpert().Loss, 1e-12, name)
		}
	}
}

func TestBestMixInAnyUnitAndAfterAGlitch(t *testing.T) {
	for _, name := range []string{"squared", "absolute"} {
		for _, unit := range []float64{1e-30, 1, 1e30} {
			// Three parts of the first expert and one of the second leave errors of ±1.
			history := NewSolver(model.LossNamed(name), nil, 3).Open()
			for _, errors := range [][3]float64{{5, -11, 1e15}, {3, -13, 50}, {-3, 13, 50}, {-5, 11, 50}, {1, 1, 50}, {-1, -1, 50}} {
				history.Add([]float64{errors[0] * unit, errors[1] * unit, errors[2] * unit}, everyone, 0)
			}
			mix := history.BestMix()
			assert.LessOrEqual(t, mix.Loss, 6.000001*naiveLosses[name](unit, 0), "%s in units of %g", name, unit)
			assert.InDelta(t, 0.75, mix.Weights[0], 0.07)
		}
	}
}

func TestIdenticalExpertsShareTheirWeight(t *testing.T) {
	history := NewSolver(model.LossNamed("squared"), nil, 3).Open()
	history.Add([]float64{1, 1, -1}, everyone, 0)
	history.Add([]float64{2, 2, 2}, everyone, 0)
	assert.InDeltaSlice(t, []float64{0.25, 0.25, 0.5}, history.BestMix().Weights, 1e-5)
}

func TestOnlyOtherLossesRunOutOfRoom(t *testing.T) {
	for name, fits := range map[string]bool{"squared": true, "absolute": false} {
		solver := NewSolver(model.LossNamed(name), nil, 3)
		solver.room = 1000
		history := solver.Open()
		for range 1000 {
			history.Add([]float64{1, 2, 3}, everyone, 0)
		}
		assert.Equal(t, fits, solver.NoMix == "", name)
		assert.InDelta(t, 1000, slices.Min(history.ExpertLosses()), 0)
	}
	require.Contains(t, NewSolver(model.LossNamed("squared"), nil, maxExperts+1).NoMix, "500 experts")
}
