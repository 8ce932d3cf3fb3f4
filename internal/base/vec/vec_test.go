package vec

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/base/codec"
)

func TestScalarsAreAccurate(t *testing.T) {
	const ulp = 0x1p-52
	random := rand.New(rand.NewPCG(1, 1))
	near := func(name string, x, got, want, ulps float64) {
		if !(math.Abs(got-want) <= ulps*ulp*math.Abs(want)) {
			t.Fatalf("%s(%g) = %g, want %g", name, x, got, want)
		}
	}
	for range 100_000 {
		x := (2*random.Float64() - 1) * math.Ldexp(708, -random.IntN(40))
		near("Exp", x, Exp(x), math.Exp(x), 3)
		positive := math.Exp(x)
		near("Log", positive, Log(positive), math.Log(positive), 2)
		near("Log1p", x/709, Log1p(x/709), math.Log1p(x/709), 3)
		near("Log1p", positive, Log1p(positive), math.Log1p(positive), 3)
		near("Pow", positive, Pow(positive, 0.3), math.Pow(positive, 0.3), 4+math.Abs(x))
	}
}

func TestScalarEdges(t *testing.T) {
	inf := math.Inf(1)
	for i, c := range [][2]float64{
		{Exp(0), 1}, {Exp(-inf), 0}, {Exp(inf), inf}, {Exp(710), inf}, {Exp(-746), 0}, {Exp(-745), 5e-324},
		{Log(1), 0}, {Log(0), -inf}, {Log(inf), inf}, {Log(5e-324), -1074 * math.Ln2},
		{Log1p(-1), -inf}, {Log1p(1e-300), 1e-300}, {Log1p(inf), inf},
		{Pow(0, 2), 0}, {Pow(0, 0), 1}, {Pow(0, -1), inf}, {Pow(9, 0.5), 3}, {Pow(7, 1), 7},
	} {
		require.Equal(t, c[1], c[0], "case %d", i)
	}
	require.InEpsilon(t, 1.3549863193146328e308, Exp(709.5), 1e-15)
	for _, nan := range []float64{Exp(math.NaN()), Log(math.NaN()), Log(-1), Log1p(-2), Pow(-1, 0.3)} {
		require.True(t, math.IsNaN(nan))
	}
}

func TestKernelsOnSmallInput(t *testing.T) {
	x := []float64{1, -2, 3, 5, 4}
	require.Equal(t, []float64{11, 55, 5}, []float64{Sum(x), Dot(x, x), Max(x)})
	require.Zero(t, Sum(nil)+Dot(nil, nil))

	weights := make([]float64, 3)
	Softmax(weights, []float64{1000, math.Inf(-1), 1000 + math.Log(3)})
	require.InDeltaSlice(t, []float64{0.25, 0, 0.75}, weights, 1e-13)

	scores := []float64{-1, -3, 0}
	mean, best := HedgeRound(weights, scores, []float64{4, 1, 8}, math.Ln2)
	require.InDeltaSlice(t, []float64{7, 4}, []float64{mean, best}, 1e-12)
	require.Equal(t, []float64{-1, 0, -4}, scores)
	require.InDeltaSlice(t, []float64{8.0 / 25, 16.0 / 25, 1.0 / 25}, weights, 1e-15)
}

// kernels is either set of vector functions.
type kernels struct {
	sum        func([]float64) float64
	extremes   func([]float64) (float64, float64)
	dot        func(a, b []float64) float64
	scale      func(dst, x []float64, factor float64)
	expBelow   func(dst, x []float64, top, rate float64) float64
	hedgeRound func(weights, scores, losses []float64, eta float64) (float64, float64)
}

var (
	selected = kernels{Sum, Range, Dot, Scale, ExpBelow, HedgeRound}
	portable = kernels{sumGo, rangeGo, dotGo, scaleGo, expBelowGo, hedgeRoundGo}
)

// transcript runs every kernel on vectors of length n, and returns all results with all the
// memory around them. That memory is NaN, so a stray read shows as well as a stray write.
func (k kernels) transcript(seed uint64, n int) []byte {
	random := rand.New(rand.NewPCG(seed, uint64(n)))
	memory := slices.Repeat([]float64{math.NaN()}, 3*(n+12))
	scale := []float64{1e-310, 1, 50, 2000, 1e100}[seed%5]
	vector := func(at int) []float64 {
		x := memory[at*(n+12)+4+random.IntN(4):][:n]
		for i := range x {
			x[i] = float64(random.Int64N(1<<53)-1<<52) / (1 << 52) * scale
			if random.IntN(8) == 0 || seed%7 == 6 {
				x[i] = math.Copysign(0, x[i])
			}
		}
		return x
	}
	a, b, c := vector(0), vector(1), vector(2)
	var w codec.Writer
	record := func(results ...float64) {
		w.Floats(results)
		w.Floats(memory)
	}
	record(k.sum(a), k.dot(a, b))
	record(k.extremes(a))
	record(k.hedgeRound(a, b, c, 0.7))
	k.scale(a, c, 0.3)
	record()
	if n > 1 {
		c[random.IntN(n)] = math.Inf(-1)
	}
	record(k.expBelow(a, c, slices.Max(c), 1.3))
	record(k.expBelow(c, c, slices.Max(c), 1e300))
	return w
}

func TestSelectedKernelsMatchPortableOnesAndStayInBounds(t *testing.T) {
	t.Log("AVX2 in use:", useAVX2)
	for n := 1; n < 1100; n += 1 + n/40*37 {
		for seed := range uint64(35) {
			require.True(t, slices.Equal(portable.transcript(seed, n), selected.transcript(seed, n)), "length %d, seed %d", n, seed)
		}
	}
}

// Stored learners replay to the same bytes only while these bits hold, on every CPU.
func TestBitsArePinned(t *testing.T) {
	var w codec.Writer
	for i := range 2000 {
		x := float64(i+1) / 97
		w.Floats([]float64{Exp(x), Exp(-30 * x), Log(x), Log1p(x / 1000), Pow(x, 1.7)})
		w.Bytes(selected.transcript(uint64(i), 1+i%23))
	}
	hash := fnv.New64a()
	hash.Write(w)
	require.Equal(t, uint64(0x3501bf7ba41e090c), hash.Sum64())
}
