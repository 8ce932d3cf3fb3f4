package bandit

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	reach       = 4.5   // standard deviations beyond which a belief has no mass
	stride      = 0.5   // width of an integration cell, in standard deviations
	leastSpread = 1e-12 // so that a stride always moves a number of size 1
	normalCells = 288
)

// belief is a normal distribution.
type belief struct {
	centre, spread float64
	below, claim   float64 // scratch for chances
}

// contest is a set of independent beliefs.
type contest []belief

// chances adds to dst the probability that each eligible belief draws the largest value.
//
// It integrates upward from the lowest value that can win. Cells are as wide as the narrowest
// belief still in reach allows, so a few dozen suffice however much the spreads differ.
func (c contest) chances(dst []float64, eligible []bool) {
	x := math.Inf(-1)
	for i := range c {
		c[i].below, c[i].claim = 1, 0
		if allows(eligible, i) {
			c[i].below = 0
			x = max(x, c[i].centre-float64(reach*c[i].spread))
		}
	}
	if math.IsInf(x, -1) {
		return
	}
	allBelow, narrowest, _ := c.advance(x)
	for !math.IsInf(narrowest, 1) {
		x += float64(stride * narrowest)
		before, claims := allBelow, 0.0
		allBelow, narrowest, claims = c.advance(x)
		scale := (allBelow - before) / max(claims, leastShare)
		for i := range c {
			dst[i] += float64(scale * c[i].claim)
		}
	}
}

// advance moves every belief's cumulative probability up to x. The chance that the largest
// value fell in the cell just crossed is shared in proportion to the claims.
func (c contest) advance(x float64) (allBelow, narrowest, claims float64) {
	allBelow, narrowest = 1, math.Inf(1)
	for i := range c {
		b := &c[i]
		b.claim = 0
		if b.below == 1 {
			continue
		}
		below := normalBelow((x - b.centre) / b.spread)
		b.claim = (below - b.below) / (below + b.below + leastShare)
		b.below = below
		claims += b.claim
		allBelow *= below
		if below < 1 && b.spread < narrowest {
			narrowest = b.spread
		}
	}
	return allBelow, narrowest, claims
}

// normalBelow is the standard normal distribution function, cut off at reach.
func normalBelow(z float64) float64 {
	at := float64((z + reach) * (normalCells / (2 * reach)))
	if at <= 0 {
		return 0
	}
	if at >= normalCells {
		return 1
	}
	cell := int(at)
	return normalTable[cell] + float64((at-float64(cell))*(normalTable[cell+1]-normalTable[cell]))
}

var normalTable = func() (table [normalCells + 1]float64) {
	for i := range normalCells {
		z := float64((float64(i)+0.5)*(2*reach/normalCells)) - reach
		table[i+1] = table[i] + vec.Exp(-z*z/2)
	}
	for i := range table {
		table[i] /= table[normalCells]
	}
	return table
}()
