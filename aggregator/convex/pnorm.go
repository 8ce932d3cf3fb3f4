package convex

import (
	"fmt"
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// leastP keeps the dual exponent near 100, past which its powers lose too many digits.
const leastP = 1.01

// PNorm is Ψ(w) = ½‖w‖ₚ², for p from 1.01 to 2. A p near 1 favors sparse points.
func PNorm(p float64) (Regularizer, error) {
	if !within(p, leastP, 2) {
		return nil, refuse("p", fmt.Errorf("must be from %v to 2, not %v", leastP, p))
	}
	return pNorm{p: p, q: p / (p - 1)}, nil
}

// SparseP returns the p whose dual exponent is q = ln d, or 2 for a dimension d under 8. With
// it, [PNorm] stands in for the ℓ₁ norm at a cost of a factor e.
func SparseP(dimension int) float64 {
	q := max(vec.Log(float64(max(dimension, 1))), 2)
	return q / (q - 1)
}

type pNorm struct{ p, q float64 }

func (n pNorm) Value(w []float64) float64 {
	norm := n.Norm(w)
	return float64(norm * norm / 2)
}

func (n pNorm) Mirror(dst, w []float64)      { powerMap(dst, w, n.p) }
func (n pNorm) Unmirror(dst, v []float64)    { powerMap(dst, v, n.q) }
func (n pNorm) Modulus() float64             { return n.p - 1 }
func (n pNorm) Norm(w []float64) float64     { return powerNorm(w, n.p) }
func (n pNorm) DualNorm(g []float64) float64 { return powerNorm(g, n.q) }
func (pNorm) simplexHeight(int) float64      { return 0.5 }

// powerNorm divides by the largest coordinate first, so that no power overflows.
func powerNorm(x []float64, p float64) float64 {
	size := largest(x)
	if size == 0 {
		return 0
	}
	sum := 0.0
	for _, v := range x {
		sum += vec.Pow(math.Abs(v)/size, p)
	}
	return float64(size * vec.Pow(sum, 1/p))
}

// powerMap writes the gradient of ½‖x‖ₚ².
func powerMap(dst, x []float64, p float64) {
	norm := powerNorm(x, p)
	if norm == 0 {
		clear(dst)
		return
	}
	for i, v := range x {
		dst[i] = math.Copysign(norm*vec.Pow(math.Abs(v)/norm, p-1), v)
	}
}

// leadSimplex seeks the lift for which the mirror image of max(v + lift, 0) sums to 1. The sum
// rises with the lift, so Newton's steps are kept in a bracket, which is bisected when they leave it.
func (n pNorm) leadSimplex(v []float64) {
	const maxSteps, tolerance = 100, 1e-14
	shift(v, -vec.Max(v))
	lo, hi, lift := 0.0, 1.0, 1.0
	for range maxSteps {
		mass, slope := n.mass(v, lift)
		if math.Abs(mass-1) <= tolerance {
			break
		}
		if mass > 1 {
			hi = lift
		} else {
			lo = lift
		}
		lift -= (mass - 1) / slope
		if !(lift > lo && lift < hi) {
			lift = float64((lo + hi) / 2)
		}
	}
	for i, x := range v {
		v[i] = vec.Pow(max(x/lift+1, 0), n.q-1)
	}
	vec.Scale(v, v, 1/vec.Sum(v))
}

// mass returns the sum of the mirror image of max(v + lift, 0), and its derivative in the lift.
// The largest of v must be 0.
func (n pNorm) mass(v []float64, lift float64) (mass, slope float64) {
	var low, middle, high float64 // sums of the powers q−2, q−1 and q
	for _, x := range v {
		if u := x/lift + 1; u > 0 {
			power := vec.Pow(u, n.q-1)
			low, middle, high = low+power/u, middle+power, high+float64(power*u)
		}
	}
	factor := vec.Pow(high, 2/n.q-1)
	return float64(lift * factor * middle), factor * (float64((n.q-1)*low) - (n.q-2)*middle*middle/high)
}
