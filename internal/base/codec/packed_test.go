package codec

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPackedListsKeepEveryBitAndAreAtMostAByteLonger(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	odd := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), 5e-324, 1 << 41, 1<<41 - 1, -(1 << 63), 0.1 + 0.2}
	kinds := []func() float64{
		random.Float64,
		func() float64 { return math.Float64frombits(random.Uint64()) },
		func() float64 { return float64(random.Int64N(2e6)-1e6) / math.Pow10(random.IntN(8)) },
		func() float64 { return odd[random.IntN(len(odd))] },
		func() float64 { return math.Pi },
	}
	for range 20_000 {
		values, kind := make([]float64, random.IntN(6)), random.IntN(len(kinds))
		for i := range values {
			values[i] = kinds[kind]()
		}
		var packed, plain, again Writer
		packed.Packed(values)
		plain.Floats(values)
		r := NewReader(packed)
		r.Packed(values)
		again.Floats(values)
		require.NoError(t, r.Close())
		require.Equal(t, plain, again)
		require.LessOrEqual(t, len(packed), len(plain)+1)
		if len(packed) > 0 {
			r = NewReader(packed[:len(packed)-1])
			r.Packed(values)
			require.ErrorIs(t, r.Close(), ErrDamaged)
		}
	}
}

func TestThePackedLayouts(t *testing.T) {
	var w Writer
	w.Packed([]float64{0.5, -0.25})
	assert.Equal(t, Writer{asDecimals + 2, 100, 49}, w)
	w = nil
	w.Packed([]float64{math.Float64frombits(0x3fd5555555550102), math.Float64frombits(0x3fd5555555550304)})
	assert.Equal(t, Writer{6, 2, 1, 0x55, 0x55, 0x55, 0x55, 0xd5, 0x3f, 4, 3}, w)
}
