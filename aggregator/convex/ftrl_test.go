package convex_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/weighvane/weighvane/aggregator/convex"
)

// An example is features, then a target.
func miss(point, example []float64) float64 {
	return floats.Dot(point, example[:len(point)]) - example[len(point)]
}

func squared(gradient, point, example []float64) float64 {
	e := miss(point, example)
	floats.ScaleTo(gradient, 2*e, example[:len(point)])
	return e * e
}

func absolute(gradient, point, example []float64) float64 {
	e := miss(point, example)
	floats.ScaleTo(gradient, math.Copysign(1, e), example[:len(point)])
	return math.Abs(e)
}

func (g geometry) example() []float64 {
	x := normal(g.random, dimension, 1)
	return append(x, 0.7*x[0]+0.4*x[1]-0.1*x[2]+0.3*g.random.NormFloat64())
}

func (g geometry) ftrl(loss convex.Loss, history int, options ...convex.Option) *convex.FTRL {
	return must(convex.NewFTRL(dimension, g.r, g.domain, loss, dimension+1, history, options...))
}

func total(loss convex.Loss, point []float64, examples [][]float64) (sum float64) {
	gradient := make([]float64, len(point))
	for _, example := range examples {
		sum += loss(gradient, point, example)
	}
	return sum
}

func TestFTRLOnSquaredLossIsRidgeRegression(t *testing.T) {
	for _, beta := range []float64{100, 1, 1e-3, 1e-9} {
		g := geometry{r: convex.Euclidean(), domain: convex.Free()}.reseeded()
		f := g.ftrl(squared, 100, convex.WithEta(1/beta))
		a, b := mat.NewSymDense(dimension, nil), mat.NewVecDense(dimension, nil)
		for i := range dimension {
			a.SetSym(i, i, beta/2)
		}
		worst := 0.0
		for round := range 60 {
			example := g.example()
			require.NoError(t, f.Observe(example))
			x := mat.NewVecDense(dimension, example[:dimension])
			a.SymRankOne(a, 1, x)
			b.AddScaledVec(b, example[dimension], x)
			var want mat.VecDense
			require.NoError(t, want.SolveVec(a, b))
			if round >= 2*dimension {
				worst = max(worst, floats.Distance(want.RawVector().Data, next(f), 2))
			}
		}
		assert.Less(t, worst, 1e-5, "beta %v", beta)
	}
}

func TestFTRLOnAbsoluteLossFindsTheMedian(t *testing.T) {
	f, w := must(convex.NewFTRL(1, convex.Euclidean(), convex.Free(), absolute, 2, 100, convex.WithEta(100))), []float64{0}
	targets := normal(geometry{}.reseeded().random, 41, 1)
	for _, target := range targets {
		require.NoError(t, f.Observe([]float64{1, target}))
	}
	slices.Sort(targets)
	f.Point(w)
	assert.InDelta(t, targets[20], w[0], 1e-6)
}

func TestFTRLFindsTheLeaderAndKeepsItsBound(t *testing.T) {
	eachGeometry(t, func(t *testing.T, g geometry) {
		for name, loss := range map[string]convex.Loss{"squared": squared, "absolute": absolute} {
			for _, beta := range []float64{5, 1e-6} {
				for _, history := range []int{3, 30} {
					f, lost := g.ftrl(loss, history, convex.WithEta(1/beta)), 0.0
					var examples [][]float64
					for range 30 {
						examples = append(examples, g.example())
						lost += total(loss, next(f), examples[len(examples)-1:])
						require.NoError(t, f.Observe(examples[len(examples)-1]))
						u := g.draw()
						require.LessOrEqual(t, lost-total(loss, u, examples), must(f.Bound(u))+1e-9)
					}
					if history < len(examples) {
						continue
					}
					objective := func(w []float64) float64 { return total(loss, w, examples) + beta*g.r.Value(w) }
					leader, excess := next(f), 0.0
					for i := range 300 {
						rival := minus(g.draw(), leader)
						floats.AddScaledTo(rival, leader, math.Pow(10, -float64(i%6)), rival)
						excess = max(excess, objective(leader)-objective(rival))
					}
					assert.LessOrEqual(t, excess, f.Gap()+1e-12, "%s, beta %v", name, beta)
					assert.Less(t, excess, 1e-4*objective(leader), "%s, beta %v", name, beta)
				}
			}
		}
	})
}

// The minimizer of the mean of m losses plus Ψ moves so little, when one loss is replaced, that
// no loss changes by more than 2G²/(αm).
func TestRegularizedLeaderIsStable(t *testing.T) {
	const m = 10
	eachGeometry(t, func(t *testing.T, g geometry) {
		for range 10 {
			one, other, lipschitz := g.ftrl(absolute, m, convex.WithEta(1.0/m)), g.ftrl(absolute, m, convex.WithEta(1.0/m)), 0.0
			for round := range m + 1 {
				example := g.example()
				lipschitz = max(lipschitz, g.r.DualNorm(example[:dimension]))
				if round != m-1 {
					require.NoError(t, one.Observe(example))
				}
				if round != m {
					require.NoError(t, other.Observe(example))
				}
			}
			require.LessOrEqual(t, g.r.Norm(minus(next(one), next(other))), 2*lipschitz/(g.r.Modulus()*m))
		}
	})
}

// Leaving out the last of m losses attains 2G²/(αm), so the constant cannot be improved.
func TestStabilityBoundIsTight(t *testing.T) {
	const m, lipschitz = 10, 3.0
	leader := func(gradients []float64) float64 {
		f, w := must(convex.NewFTRL(1, convex.Euclidean(), convex.Free(), absolute, 2, 1, convex.WithEta(1/float64(len(gradients))))), []float64{0}
		for _, gradient := range gradients {
			require.NoError(t, f.Update([]float64{gradient}))
		}
		f.Point(w)
		return w[0]
	}
	before := slices.Repeat([]float64{lipschitz}, m-1)
	assert.InDelta(t, 2*lipschitz*lipschitz/m, lipschitz*math.Abs(leader(append(before, -lipschitz))-leader(before)), 1e-12)
}

func TestFTRLRunsOnPastItsHistory(t *testing.T) {
	g := geometry{r: convex.Euclidean(), domain: convex.Free()}.reseeded()
	f, size := g.ftrl(squared, 10), 0
	for round := range 3000 {
		require.NoError(t, f.Observe(g.example()))
		if round == 9 {
			size = len(must(f.AppendBinary(nil)))
		}
	}
	assert.Len(t, must(f.AppendBinary(nil)), size)
	assert.InDeltaSlice(t, []float64{0.7, 0.4, -0.1, 0}, next(f), 0.05)
	example := g.example()
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = f.Observe(example) }))
}

func BenchmarkRound(b *testing.B) {
	g := geometry{r: convex.Entropy(), domain: convex.Simplex()}.reseeded()
	examples := make([][]float64, 1000)
	for i := range examples {
		examples[i] = g.example()
	}
	for name, l := range map[string]convex.Learner{
		"dual_averaging": must(convex.NewDualAveraging(dimension, g.r, g.domain)),
		"ftrl":           g.ftrl(squared, 256),
	} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if err := step(l, examples[i%len(examples)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
