// Package ridge fits a small linear regression online, in any unit, with the same bits on every CPU.
package ridge

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
)

const (
	// MaxTerms is the most that a fit can have.
	MaxTerms = 11
	// largestTerm limits a row's numbers in units of its noise, which keeps the sums well conditioned.
	largestTerm = 1e3
	// largestSum is far beyond what such rows can add up to.
	largestSum = 1e24
)

// Fit holds the discounted sums of a regression through the origin. The zero value has learned nothing.
type Fit struct {
	// sums has a row for each term: its products with the terms up to itself, then with the target.
	sums []float64
}

func size(terms int) int { return terms * (terms + 3) / 2 }

// Learn multiplies the past by decay and adds a row, weighted by 1/noise². Every row of a fit has
// the same number of terms.
func (f *Fit) Learn(terms []float64, target, noise, decay float64) {
	noise = max(noise, math.Abs(target)/largestTerm)
	for _, term := range terms {
		noise = max(noise, math.Abs(term)/largestTerm)
	}
	if noise == 0 {
		return
	}
	if f.sums == nil {
		f.sums = make([]float64, size(len(terms)))
	}
	var scaled [MaxTerms]float64
	target /= noise
	for i, term := range terms {
		scaled[i] = term / noise
		row := f.sums[size(i):][:i+2]
		for j, other := range scaled[:i+1] {
			row[j] = float64(decay*row[j]) + float64(scaled[i]*other)
		}
		row[i+1] = float64(decay*row[i+1]) + float64(scaled[i]*target)
	}
}

// Solve writes the coefficients, one for each term. The penalty, at least 1, holds them near 0 as
// firmly as that many rows would whose terms are as large as their noise.
func (f *Fit) Solve(dst []float64, penalty float64) {
	clear(dst)
	if f.sums == nil {
		return
	}
	// The matrix is factored as L·D·Lᵀ, and the target is carried through L on the way.
	var lower [MaxTerms][MaxTerms]float64
	var inverse, scaled [MaxTerms]float64
	for i := range dst {
		row := f.sums[size(i):][:i+2]
		pivot, target := row[i]+penalty, row[i+1]
		for j := range i {
			sum := row[j]
			for k, factor := range lower[j][:j] {
				sum -= float64(scaled[k] * factor)
			}
			scaled[j] = sum
			lower[i][j] = sum * inverse[j]
			pivot -= float64(sum * lower[i][j])
			target -= float64(lower[i][j] * dst[j])
		}
		inverse[i] = 1 / max(pivot, penalty) // only rounding could make it less
		dst[i] = target
	}
	for i := len(dst) - 1; i >= 0; i-- {
		sum := float64(dst[i] * inverse[i])
		for j := i + 1; j < len(dst); j++ {
			sum -= float64(lower[j][i] * dst[j])
		}
		if !(math.Abs(sum) <= largestSum) {
			clear(dst)
			return
		}
		dst[i] = sum
	}
}

// Write appends the fit.
func (f *Fit) Write(w *codec.Writer) { w.List(f.sums) }

// Read restores a fit of so many terms.
func (f *Fit) Read(r *codec.Reader, terms int) {
	f.sums = r.List()
	r.Require(len(f.sums) == 0 || len(f.sums) == size(terms))
	for _, sum := range f.sums {
		r.Require(math.Abs(sum) <= largestSum)
	}
	if len(f.sums) != size(terms) {
		f.sums = nil
	}
}
