package convex_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/weighvane/weighvane/aggregator/convex"
)

const dimension = 4

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func normal(random *rand.Rand, n int, scale float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = scale * random.NormFloat64()
	}
	return x
}

// randomQ is AᵀA + I/10.
func randomQ(random *rand.Rand, n int) [][]float64 {
	a := mat.NewDense(n, n, normal(random, n*n, 1))
	var product mat.Dense
	product.Mul(a.T(), a)
	q := make([][]float64, n)
	for i := range q {
		q[i] = product.RawRowView(i)
		q[i][i] += 0.1
	}
	return q
}

type geometry struct {
	r      convex.Regularizer
	domain convex.Domain
	random *rand.Rand
}

const radius = 2

func eachGeometry(t *testing.T, check func(t *testing.T, g geometry)) {
	for name, r := range map[string]convex.Regularizer{
		"euclidean": convex.Euclidean(),
		"entropy":   convex.Entropy(),
		"pnorm":     must(convex.PNorm(1.3)),
		"qnorm":     must(convex.QNorm(randomQ(rand.New(rand.NewPCG(1, 1)), dimension))),
	} {
		for place, domain := range map[string]convex.Domain{"simplex": convex.Simplex(), "ball": must(convex.Ball(radius)), "free": convex.Free()} {
			if name != "entropy" || place == "simplex" {
				t.Run(name+"/"+place, func(t *testing.T) { check(t, geometry{r, domain, rand.New(rand.NewPCG(2, 2))}) })
			}
		}
	}
}

// draw returns a point of the domain, often near its edge.
func (g geometry) draw() []float64 {
	x := normal(g.random, dimension, 1.5)
	if g.domain == convex.Simplex() {
		for i := range x {
			x[i] = math.Exp(2 * x[i])
		}
		floats.Scale(1/floats.Sum(x), x)
	} else if g.domain != convex.Free() {
		floats.Scale(min(1, radius/g.r.Norm(x)), x)
	}
	return x
}

func (g geometry) requireInside(t *testing.T, w []float64) {
	if g.domain == convex.Simplex() {
		require.True(t, slices.Min(w) >= 0 && math.Abs(floats.Sum(w)-1) < 1e-9, "%v", w)
	} else if g.domain != convex.Free() {
		require.LessOrEqual(t, g.r.Norm(w), radius+1e-9)
	}
	require.Less(t, floats.Norm(w, 1), 1e50)
}

func minus(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }

func mirrored(r convex.Regularizer, w []float64) []float64 {
	v := make([]float64, len(w))
	r.Mirror(v, w)
	return v
}

func TestRegularizersMatchTheirFormulas(t *testing.T) {
	u, w := []float64{0.25, 0.75}, []float64{0.5, 0.5}
	q, p := must(convex.QNorm([][]float64{{2, 1}, {1, 3}})), must(convex.PNorm(1.5))
	kl := 0.25*math.Log(0.5) + 0.75*math.Log(1.5)
	assert.InDelta(t, 0.3125, convex.Euclidean().Value(u), 1e-15)
	assert.InDelta(t, 0.0625, convex.Divergence(convex.Euclidean(), u, w), 1e-15)
	assert.InDelta(t, kl, convex.Entropy().Value(u), 1e-15)
	assert.InDelta(t, kl, convex.Divergence(convex.Entropy(), u, w), 1e-15)
	assert.Zero(t, convex.Divergence(convex.Entropy(), []float64{0, 1}, []float64{0, 1}))
	assert.Equal(t, math.Inf(1), convex.Divergence(convex.Entropy(), u, []float64{0, 1}))
	assert.InDelta(t, 3.0/32, convex.Divergence(q, u, w), 1e-15)
	assert.InDelta(t, math.Sqrt(7.0/5), q.DualNorm([]float64{1, 2}), 1e-15)
	assert.InDelta(t, floats.Norm(u, 1.5), p.Norm(u), 1e-15)
	assert.InDelta(t, floats.Norm(u, 3), p.DualNorm(u), 1e-15)
	assert.Equal(t, []float64{0, 0}, mirrored(p, []float64{0, 0}))
	assert.Equal(t, 2.0, convex.SparseP(7))
	assert.InDelta(t, 1, 1/convex.SparseP(100)+1/math.Log(100), 1e-15)
}

func TestMirrorIsTheGradientAndUnmirrorItsInverse(t *testing.T) {
	eachGeometry(t, func(t *testing.T, g geometry) {
		for range 50 {
			w := g.draw()
			v := mirrored(g.r, w)
			for i := range w {
				above, below, h := slices.Clone(w), slices.Clone(w), 1e-4*w[i]
				above[i], below[i] = w[i]+h, w[i]-h
				require.InDelta(t, h*v[i], (g.r.Value(above)-g.r.Value(below))/2, 1e-11)
			}
			require.LessOrEqual(t, floats.Dot(v, w), g.r.DualNorm(v)*g.r.Norm(w)*(1+1e-12))
			g.r.Unmirror(v, v)
			require.InDeltaSlice(t, w, v, 1e-12)
		}
	})
}

func TestRegularizersAreStronglyConvex(t *testing.T) {
	eachGeometry(t, func(t *testing.T, g geometry) {
		least := next(must(convex.NewDualAveraging(dimension, g.r, g.domain)))
		for range 500 {
			u, w := g.draw(), g.draw()
			require.GreaterOrEqual(t, convex.Divergence(g.r, u, w)+1e-12, g.r.Modulus()/2*math.Pow(g.r.Norm(minus(u, w)), 2))
			require.GreaterOrEqual(t, g.r.Value(u)-g.r.Value(least)+1e-12, g.r.Modulus()/2*math.Pow(g.r.Norm(minus(u, least)), 2))
		}
	})
}

// The projection p of w is the point of the domain with D(u‖w) ≥ D(u‖p) + D(p‖w) for every u there.
func TestProjectionsObeyPythagoras(t *testing.T) {
	eachGeometry(t, func(t *testing.T, g geometry) {
		for round := range 200 {
			w, p := normal(g.random, dimension, math.Pow(10, float64(round%4-2))), make([]float64, dimension)
			if g.r == convex.Entropy() {
				floats.Mul(w, w)
			}
			require.NoError(t, convex.Project(p, g.r, g.domain, w))
			g.requireInside(t, p)
			for range 20 {
				u := g.draw()
				require.GreaterOrEqual(t, convex.Divergence(g.r, u, w)+1e-9, convex.Divergence(g.r, u, p)+convex.Divergence(g.r, p, w))
			}
		}
	})
}

func TestSimplexProjectionsAreOptimalInManyDimensions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, n := range []int{1, 2, 9, 60} {
		for _, r := range []convex.Regularizer{convex.Euclidean(), must(convex.PNorm(convex.SparseP(n))), must(convex.PNorm(1.01)), must(convex.QNorm(randomQ(random, n)))} {
			for round := range 30 {
				w, p := normal(random, n, math.Pow(10, float64(round%5-3))), make([]float64, n)
				require.NoError(t, convex.Project(p, r, convex.Simplex(), w))
				require.InDelta(t, 1, floats.Norm(p, 1), 1e-12)
				// No corner may be downhill from p. Where p has underflowed, its mirror image is lost.
				slope := minus(mirrored(r, p), mirrored(r, w))
				if r.Modulus() < 0.1 && slices.Contains(p, 0) {
					continue
				}
				require.InDelta(t, floats.Dot(slope, p), slices.Min(slope), 1e-9, "%T in %d dimensions", r, n)
			}
		}
	}
}

func TestBadGeometryNamesItsCause(t *testing.T) {
	two := []float64{1, 2}
	for cause, errs := range map[string][]error{
		"p must":            {errorOf(convex.PNorm(1)), errorOf(convex.PNorm(3)), errorOf(convex.PNorm(math.NaN()))},
		"radius":            {errorOf(convex.Ball(0)), errorOf(convex.Ball(math.Inf(1)))},
		"rows":              {errorOf(convex.QNorm(nil)), errorOf(convex.QNorm(make([][]float64, 257))), convex.Project(two, must(convex.QNorm([][]float64{{1}})), convex.Free(), two)},
		"square":            {errorOf(convex.QNorm([][]float64{{1, 0}, {0}}))},
		"symmetric":         {errorOf(convex.QNorm([][]float64{{2, 1}, {0, 2}}))},
		"positive definite": {errorOf(convex.QNorm([][]float64{{1, 2}, {2, 1}})), errorOf(convex.QNorm([][]float64{{1, 1}, {1, 1}}))},
		"diagonal":          {errorOf(convex.QNorm([][]float64{{-1}})), errorOf(convex.QNorm([][]float64{{math.NaN()}}))},
		"simplex":           {convex.Project(two, convex.Entropy(), convex.Free(), two)},
		"no regularizer":    {convex.Project(two, nil, convex.Free(), two)},
		"coordinates": {
			convex.Project(two, convex.Entropy(), convex.Simplex(), []float64{0, 0}),
			convex.Project(two, convex.Euclidean(), convex.Simplex(), []float64{0, math.NaN()}),
			convex.Project(nil, convex.Euclidean(), convex.Simplex(), two),
		},
	} {
		for _, err := range errs {
			assert.ErrorContains(t, err, cause)
		}
	}
}

func (g geometry) reseeded() geometry {
	g.random = rand.New(rand.NewPCG(4, 4))
	return g
}
