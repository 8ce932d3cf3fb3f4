package ridge_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/ridge"
)

func TestFitSolvesTheNormalEquationsInAnyUnit(t *testing.T) {
	const decay, penalty = 0.95, 3
	random := rand.New(rand.NewPCG(1, 2))
	for terms := 1; terms <= ridge.MaxTerms; terms++ {
		var fit ridge.Fit
		products, targets := mat.NewSymDense(terms, nil), mat.NewVecDense(terms, nil)
		for row := range 50 {
			x, scaled := make([]float64, terms), make([]float64, terms)
			unit, y := []float64{1e-40, 1, 1e40}[row%3], random.NormFloat64()
			for i := range x {
				x[i] = y + random.NormFloat64()
				scaled[i] = x[i] * unit
			}
			fit.Learn(scaled, y*unit, unit, decay)
			products.ScaleSym(decay, products)
			products.SymRankOne(products, 1, mat.NewVecDense(terms, x))
			targets.ScaleVec(decay, targets)
			targets.AddScaledVec(targets, y, mat.NewVecDense(terms, x))
		}
		for i := range terms {
			products.SetSym(i, i, products.At(i, i)+penalty)
		}
		var want mat.VecDense
		require.NoError(t, want.SolveVec(products, targets))

		var w codec.Writer
		var restored ridge.Fit
		fit.Write(&w)
		r := codec.NewReader(w)
		restored.Read(r, terms)
		require.NoError(t, r.Close())
		got := make([]float64, terms)
		restored.Solve(got, penalty)
		require.InDeltaSlice(t, want.RawVector().Data, got, 1e-10)
	}
}
