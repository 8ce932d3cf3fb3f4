package experts_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/weighvane/weighvane/experts"
)

func TestAutoregressionApproachesWeightedLeastSquares(t *testing.T) {
	const rounds, forgetting = 3000, 0.999
	series := autoregressive(1.2, -0.6).sample(rounds, 1)
	x, y := mat.NewDense(rounds-2, 3, nil), mat.NewVecDense(rounds-2, nil)
	for i := range rounds - 2 {
		w := math.Pow(forgetting, float64(rounds-i)/2)
		x.SetRow(i, []float64{w, w * series[i+1], w * series[i]})
		y.SetVec(i, w*series[i+2])
	}
	var fit mat.VecDense
	require.NoError(t, fit.SolveVec(x, y))
	want := mat.Dot(&fit, mat.NewVecDense(3, []float64{1, series[rounds-1], series[rounds-2]}))
	assert.InDelta(t, want, forecasts(must(experts.Autoregression(2, forgetting)), series)[rounds], 0.02)
}

func TestAutoregressionIsExactWithoutNoise(t *testing.T) {
	for name, f := range map[string]func(t float64) float64{
		"line":   func(t float64) float64 { return 1e6 + 0.1*t },
		"wave":   func(t float64) float64 { return 50 + math.Sin(t) },
		"growth": func(t float64) float64 { return math.Pow(1.05, t) },
	} {
		series := make([]float64, 200)
		for i := range series {
			series[i] = f(float64(i))
		}
		for _, order := range []int{2, 6} {
			assert.Less(t, rmse(forecasts(must(experts.Autoregression(order, 0.99)), series), series, 30), 1e-5, "%s, order %d", name, order)
		}
	}
}

func TestAutoregressionDoesNotWindUpOnAFlatStretch(t *testing.T) {
	lively := autoregressive(-0.7).sample(300, 1)
	series := slices.Concat(lively, slices.Repeat([]float64{100}, 100_000), lively)
	made := forecasts(must(experts.Autoregression(3, 0.98)), series)
	assert.Less(t, rmse(made, series, len(series)-len(lively)), 1.2)
}

func TestAutoregressionRecoversFromAGlitch(t *testing.T) {
	for _, at := range []int{0, 1, 2, 5, 100} {
		for _, length := range []int{1, 2, 5} {
			series := autoregressive(-0.7).sample(400, 1)
			for i := range length {
				series[at+i] = 1e9
			}
			made := forecasts(must(experts.Autoregression(3, 1)), series)
			assert.Less(t, rmse(made, series, at+50), 1.1, "%d glitches from round %d", length, at)
		}
	}
}
