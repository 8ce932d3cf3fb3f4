package formula

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var input = Input{
	Features: map[string]any{"temp": -3.0, "day": "sat", "lags": []float64{1, 3}},
	History:  []float64{10, 20, 60},
	Horizon:  24,
}

func TestFormulasSeeFeaturesAndHistory(t *testing.T) {
	for source, want := range map[string]float64{
		"last":                 60,
		"2*last - history[-2]": 100,
		"mean(history[-2:])":   40,
		"features.temp ^ 2 + features.temp**-1*3": 8,
		"features.day == 'sat' ? 1 : 0":           1,
		"features.wind ?? 7":                      7,
		"sum(features.lags) + horizon":            28,
		"log(exp(2)) + sqrt(16) + pow(2, 0.5)":    6 + math.Sqrt2,
		"last > 50":                               1,
	} {
		f, err := Compile(source)
		require.NoError(t, err, source)
		got, err := f.Run(input)
		require.NoError(t, err, source)
		require.InDeltaSlice(t, []float64{want}, got.Numbers, 1e-12, source)
	}
}

func TestFormulasGiveListsLabelsOrNothing(t *testing.T) {
	for source, want := range map[string]Result{
		"[last - 5, last, 70]":     {Numbers: []float64{55, 60, 70}, IsList: true},
		"features.day":             {Label: "sat"},
		"horizon > 1 ? nil : last": {},
	} {
		f, err := Compile(source)
		require.NoError(t, err, source)
		got, err := f.Run(input)
		require.NoError(t, err, source)
		require.Equal(t, want, got, source)
	}
}

func TestMissingInputFails(t *testing.T) {
	for _, source := range []string{"last", "features.wind * 2", "pow(2)"} {
		f, err := Compile(source)
		require.NoError(t, err, source)
		_, err = f.Run(Input{})
		require.Error(t, err, source)
	}
}

func TestUnboundedOrUnrepeatableFormulasAreRefused(t *testing.T) {
	for _, source := range []string{
		"now()", "sum(1..1000000000)", "map(history, # * 2)", "repeat('a', 1000000000)", "let a = 'x'; a + a",
		"keys(features)", "features.day matches 'a*'", "tempp", strings.Repeat("1+", 600) + "1",
	} {
		_, err := Compile(source)
		require.Error(t, err, source)
	}
}

func TestNestingThatDoublesTheWorkIsRefusedOnlyWhenDeep(t *testing.T) {
	for _, level := range []string{"(0<X<2?1:0)", "(X?:false)"} {
		nest := func(depth int) string {
			source := "(last > 1 ? 1 : 0)"
			if strings.Contains(level, "?:") {
				source = "(last > 1)"
			}
			for range depth {
				source = strings.Replace(level, "X", source, 1)
			}
			return source
		}
		f, err := Compile(nest(6))
		require.NoError(t, err, level)
		got, err := f.Run(input)
		require.NoError(t, err, level)
		require.Equal(t, []float64{1}, got.Numbers, level)

		_, err = Compile(nest(60))
		require.ErrorContains(t, err, "over 5000 terms", level)
	}
}
