package wire

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

func TestNumbersAreSpelledAsByTheStandardLibrary(t *testing.T) {
	check := func(x float64) {
		for _, near := range []float64{x, -x, math.Nextafter(x, 0), math.Nextafter(x, math.Inf(1))} {
			want, _ := json.Marshal(near)
			if got := appendNumber(nil, near); string(got) != string(want) {
				t.Fatalf("%x gives %s, not %s", near, got, want)
			}
		}
	}
	for exponent := -30; exponent <= 70; exponent++ {
		check(math.Ldexp(1, exponent))
		check(math.Pow10(exponent))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		check(math.Ldexp(1+random.Float64(), random.IntN(80)-24))
		// Short decimals have zeros to trim, and short binary fractions can lie halfway between two decimals.
		check(float64(1+random.Int64N(1<<random.IntN(57))) / math.Pow10(random.IntN(20)))
		check(math.Ldexp(float64(1+random.Int64N(1<<random.IntN(54))), -random.IntN(40)))
	}
}

func TestTextsAreQuotedAsByTheLibrary(t *testing.T) {
	for c := range 256 {
		text := "a" + string([]byte{byte(c)}) + "z"
		want, _ := jsontext.AppendQuote([]byte("x"), text)
		require.Equal(t, string(want), string(appendText([]byte("x"), text)))
	}
}

func BenchmarkNumber(b *testing.B) {
	random, weights := rand.New(rand.NewPCG(1, 2)), make([]float64, 4096)
	for i := range weights {
		weights[i] = random.Float64() / 4
	}
	library := func(dst []byte, x float64) []byte { return jsontext.AppendFloat(dst, x, 64) }
	for name, encode := range map[string]func([]byte, float64) []byte{"ours": appendNumber, "library": library} {
		b.Run(name, func(b *testing.B) {
			var text []byte
			for i := 0; b.Loop(); i++ {
				text = encode(text[:0], weights[i%len(weights)])
			}
		})
	}
}
