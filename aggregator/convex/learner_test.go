package convex_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/aggregator/convex"
)

func next(l interface{ Point([]float64) }) []float64 {
	w := make([]float64, dimension)
	l.Point(w)
	return w
}

type maker func(options ...convex.Option) convex.Learner

func eachLearner(t *testing.T, check func(t *testing.T, g geometry, fresh maker)) {
	eachGeometry(t, func(t *testing.T, g geometry) {
		makers := map[string]maker{
			"dual_averaging": func(o ...convex.Option) convex.Learner {
				return must(convex.NewDualAveraging(dimension, g.r, g.domain, o...))
			},
			"mirror_descent": func(o ...convex.Option) convex.Learner {
				return must(convex.NewMirrorDescent(dimension, g.r, g.domain, o...))
			},
			"ftrl": func(o ...convex.Option) convex.Learner { return g.ftrl(squared, 8, o...) },
		}
		if g.r == convex.Euclidean() {
			makers["gradient_descent"] = func(o ...convex.Option) convex.Learner {
				return must(convex.NewGradientDescent(dimension, g.domain, o...))
			}
		}
		for name, fresh := range makers {
			t.Run(name, func(t *testing.T) { check(t, g.reseeded(), fresh) })
		}
	})
}

// step plays a round of squared loss, in which FTRL keeps the example.
func step(l convex.Learner, example []float64) error {
	if f, ok := l.(*convex.FTRL); ok {
		return f.Observe(example)
	}
	gradient := make([]float64, dimension)
	squared(gradient, next(l), example)
	return l.Update(gradient)
}

func TestLearnersKeepTheirBounds(t *testing.T) {
	eachLearner(t, func(t *testing.T, g geometry, fresh maker) {
		sequences := []func(round int, w []float64) []float64{
			func(int, []float64) []float64 { return normal(g.random, dimension, 1) },
			func(_ int, w []float64) []float64 { return mirrored(convex.Entropy(), softened(w)) }, // punishes the point played
			func(round int, _ []float64) []float64 { return []float64{float64(round/40*2 - 1), 0, 0, 0} },
			func(round int, _ []float64) []float64 {
				return normal(g.random, dimension, math.Pow(10, float64(round-60)))
			},
		}
		for _, option := range [][]convex.Option{nil, {convex.WithEta(0.2)}, {convex.WithLipschitz(1)}, {convex.WithStart(g.draw())}} {
			for _, gradientAt := range sequences {
				l, lost, volume, sum := fresh(option...), 0.0, 0.0, make([]float64, dimension)
				for round := range 120 {
					w := next(l)
					g.requireInside(t, w)
					gradient := gradientAt(round, w)
					require.NoError(t, l.Update(gradient))
					floats.Add(sum, gradient)
					lost, volume = lost+floats.Dot(gradient, w), volume+floats.Norm(gradient, 2)*(1+floats.Norm(w, 2))
					u := g.draw()
					require.LessOrEqual(t, lost-floats.Dot(sum, u), must(l.Bound(u))+1e-12*volume)
				}
			}
		}
	})
}

func softened(w []float64) []float64 {
	soft := make([]float64, len(w))
	for i, x := range w {
		soft[i] = 1 / (1 + math.Exp(-max(x, -5)))
	}
	return soft
}

func TestKnownLipschitzConstantGivesTheTextbookBounds(t *testing.T) {
	const rounds, d = 2000, 64
	q := math.Log(d)
	for name, c := range map[string]struct {
		l     convex.Learner
		limit float64
	}{
		"entropy: 3GB√(T/2α)": {must(convex.NewDualAveraging(d, convex.Entropy(), convex.Simplex(), convex.WithLipschitz(1))), 3 * math.Sqrt(q*rounds/2)},
		"q = ln d: eG√((q−1)T)": {
			must(convex.NewDualAveraging(d, must(convex.PNorm(convex.SparseP(d))), must(convex.Ball(1)), convex.WithEta(1/(math.E*math.Sqrt(rounds*(q-1)))))),
			math.E * math.Sqrt((q-1)*rounds),
		},
		"descent: 1.5DG√T": {must(convex.NewGradientDescent(d, convex.Simplex(), convex.WithLipschitz(8))), 1.5 * math.Sqrt2 * 8 * math.Sqrt(rounds)},
	} {
		g, lost, sum, w := geometry{}.reseeded(), 0.0, make([]float64, d), make([]float64, d)
		for range rounds {
			c.l.Point(w)
			gradient := normal(g.random, d, 1)
			for i := range gradient {
				gradient[i] = math.Copysign(1, gradient[i])
			}
			require.NoError(t, c.l.Update(gradient))
			floats.Add(sum, gradient)
			lost += floats.Dot(gradient, w)
		}
		clear(w)
		w[floats.MinIdx(sum)] = 1
		bound := must(c.l.Bound(w))
		assert.LessOrEqual(t, lost-slices.Min(sum), bound, name)
		assert.LessOrEqual(t, bound, c.limit*(1+1e-9), name)
	}
}

func TestDualAveragingFollowsItsFormula(t *testing.T) {
	eachGeometry(t, func(t *testing.T, g geometry) {
		height := 0.5
		if g.domain == convex.Simplex() {
			height = max(g.r.Value([]float64{1, 0, 0, 0}), g.r.Value([]float64{0, 1, 0, 0}), g.r.Value([]float64{0, 0, 1, 0}), g.r.Value([]float64{0, 0, 0, 1}))
		} else if g.domain != convex.Free() {
			height = radius * radius / 2
		}
		l, sum := must(convex.NewDualAveraging(dimension, g.r, g.domain, convex.WithLipschitz(0.3))), make([]float64, dimension)
		for round := 1.0; round <= 50; round++ {
			gradient := normal(g.random, dimension, 1)
			require.NoError(t, l.Update(gradient))
			floats.Add(sum, gradient)
			lambda := math.Sqrt(2 * 0.3 * 0.3 / (g.r.Modulus() * height * round))
			want := floats.ScaleTo(make([]float64, dimension), -1/(lambda*round), sum)
			g.r.Unmirror(want, want)
			require.NoError(t, convex.Project(want, g.r, g.domain, want))
			require.InDeltaSlice(t, want, next(l), 1e-9)
		}
	})
}

func TestDescentAtAFixedRateFollowsItsFormula(t *testing.T) {
	eachGeometry(t, func(t *testing.T, g geometry) {
		learners := []convex.Learner{must(convex.NewMirrorDescent(dimension, g.r, g.domain, convex.WithEta(0.4)))}
		if g.r == convex.Euclidean() {
			learners = append(learners, must(convex.NewGradientDescent(dimension, g.domain, convex.WithEta(0.4))))
		}
		want := next(learners[0])
		for range 50 {
			gradient := normal(g.random, dimension, 1)
			g.r.Mirror(want, want)
			floats.AddScaled(want, -0.4, gradient)
			g.r.Unmirror(want, want)
			require.NoError(t, convex.Project(want, g.r, g.domain, want))
			for _, l := range learners {
				require.NoError(t, l.Update(gradient))
				require.InDeltaSlice(t, want, next(l), 1e-9)
			}
		}
	})
}

// A falling rate applied to stored log-weights has a regret of a third of the rounds here.
func TestEntropicMirrorDescentSurvivesASwitch(t *testing.T) {
	const rounds = 30_000
	l, lost, w := must(convex.NewMirrorDescent(2, convex.Entropy(), convex.Simplex())), 0.0, make([]float64, 2)
	for round := range rounds {
		losses := []float64{1, 0}
		if round < rounds/3 {
			slices.Reverse(losses)
		}
		l.Point(w)
		lost += floats.Dot(w, losses)
		require.NoError(t, l.Update(losses))
	}
	assert.Less(t, lost-rounds/3, 10.0)
}

func TestStrongDescentHasLogarithmicRegret(t *testing.T) {
	const mu, rounds = 3.0, 20_000
	const lipschitz = 2 * radius * mu
	g := geometry{convex.Euclidean(), must(convex.Ball(radius)), nil}.reseeded()
	l := must(convex.NewStrongDescent(dimension, g.domain))
	lost, squares, sum := 0.0, 0.0, make([]float64, dimension)
	for round := 1.0; round <= rounds; round++ {
		target := g.draw()
		gradient := minus(next(l), target) // of μ‖w − target‖²/2, whose leader is the mean target
		lost, squares = lost+mu/2*floats.Dot(gradient, gradient), squares+floats.Dot(target, target)
		floats.Add(sum, target)
		floats.Scale(mu, gradient)
		require.NoError(t, l.Update(gradient, mu))
		mean := floats.ScaleTo(target, 1/round, sum)
		require.Less(t, floats.Distance(mean, next(l), 2), 1e-12)
		regret, bound := lost-mu/2*(squares-round*floats.Dot(mean, mean)), must(l.Bound(mean))
		require.LessOrEqual(t, regret, bound+1e-6)
		require.LessOrEqual(t, bound, lipschitz*lipschitz*(1+math.Log(round))/(2*mu))
	}
}

func TestSelfTunedLearnersWorkInAnyUnit(t *testing.T) {
	eachLearner(t, func(t *testing.T, g geometry, fresh maker) {
		plain, small, large := fresh(), fresh(), fresh()
		for range 15 {
			example := g.example()
			for l, unit := range map[convex.Learner]float64{plain: 1, small: 1e-30, large: 1e30} {
				require.NoError(t, step(l, floats.ScaleTo(make([]float64, len(example)), unit, example)))
			}
		}
		require.InDeltaSlice(t, next(plain), next(small), 1e-5)
		require.InDeltaSlice(t, next(plain), next(large), 1e-5)
	})
}

func TestHalfLifeForgetsALongReign(t *testing.T) {
	eachLearner(t, func(t *testing.T, g geometry, fresh maker) {
		l := fresh(convex.WithHalfLife(10))
		for round := range 560 {
			require.NoError(t, l.Update([]float64{float64(round/500*2 - 1), 0, 0, 0}))
		}
		if g.domain != convex.Free() {
			assert.Less(t, next(l)[0], 0.1)
		}
		assert.ErrorContains(t, errorOf(l.Bound(g.draw())), "half-life")
	})
}

func TestRestoredLearnerContinuesTheSameWayAndDamageIsHarmless(t *testing.T) {
	eachLearner(t, func(t *testing.T, g geometry, fresh maker) {
		whole := fresh(convex.WithStart(g.draw()))
		for range 12 {
			restored, example, u := fresh(), g.example(), g.draw()
			require.NoError(t, restored.UnmarshalBinary(must(whole.AppendBinary(nil))))
			require.NoError(t, step(whole, example))
			require.NoError(t, step(restored, example))
			require.Equal(t, next(whole), next(restored))
			require.Equal(t, must(whole.Bound(u)), must(restored.Bound(u)))
		}
		stored := must(whole.AppendBinary(nil))
		for at := range min(len(stored), 260) {
			require.Error(t, whole.UnmarshalBinary(stored[:at]))
			damaged, victim := slices.Clone(stored), fresh()
			damaged[at] ^= byte(1 + g.random.IntN(255))
			if victim.UnmarshalBinary(damaged) == nil && at%8 == 0 {
				_ = step(victim, g.example())
				g.requireInside(t, next(victim))
			}
		}
		require.Equal(t, stored, must(whole.AppendBinary(nil)))
	})
}

func TestExtremeGradientsAreLearnedOrRefused(t *testing.T) {
	eachLearner(t, func(t *testing.T, g geometry, fresh maker) {
		for _, option := range [][]convex.Option{nil, {convex.WithEta(1e150)}, {convex.WithEta(1e-150)}} {
			l := fresh(option...)
			for range 100 {
				require.NoError(t, l.Update(normal(g.random, dimension, math.Pow(10, float64(g.random.IntN(450)-320)))))
				g.requireInside(t, next(l))
				require.Less(t, must(l.Bound(g.draw())), math.Inf(1))
			}
			stored := must(l.AppendBinary(nil))
			for _, bad := range [][]float64{{1}, {0, math.NaN(), 0, 0}, {1e200, 0, 0, 0}} {
				require.ErrorContains(t, l.Update(bad), "gradient")
			}
			require.Equal(t, stored, must(l.AppendBinary(nil)))
			require.NoError(t, l.UnmarshalBinary(stored))
		}
	})
}

func TestBadLearnerSettingsNameTheirCause(t *testing.T) {
	with := func(options ...convex.Option) error {
		return errorOf(convex.NewDualAveraging(2, convex.Entropy(), convex.Simplex(), options...))
	}
	strong := must(convex.NewStrongDescent(1, convex.Simplex()))
	for cause, errs := range map[string][]error{
		"eta":       {with(convex.WithEta(0)), with(convex.WithEta(1), convex.WithLipschitz(1)), errorOf(convex.NewStrongDescent(2, convex.Free(), convex.WithEta(1)))},
		"Lipschitz": {with(convex.WithLipschitz(math.NaN()))},
		"half-life": {with(convex.WithHalfLife(-1))},
		"start":     {with(convex.WithStart([]float64{1})), with(convex.WithStart([]float64{1, 0}))},
		"dimension": {errorOf(convex.NewGradientDescent(0, convex.Free()))},
		"mu":        {strong.Update([]float64{1}, 0)},
		"outside":   {errorOf(strong.Bound([]float64{2})), errorOf(strong.Bound(nil))},
		"history":   {errorOf(convex.NewFTRL(2, convex.Euclidean(), convex.Free(), squared, 3, 0))},
		"loss":      {errorOf(convex.NewFTRL(2, convex.Euclidean(), convex.Free(), nil, 3, 10))},
		"example":   {must(convex.NewFTRL(2, convex.Euclidean(), convex.Free(), squared, 3, 10)).Observe([]float64{1})},
	} {
		for _, err := range errs {
			assert.ErrorContains(t, err, cause)
		}
	}
}
