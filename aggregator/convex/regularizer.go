package convex

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// Regularizer is a strongly convex function Ψ, which sets how a learner measures distance.
// Vectors must have the same length, and dst may be the input.
type Regularizer interface {
	// Value returns Ψ(w).
	Value(w []float64) float64
	// Mirror writes the dual point ∇Ψ(w) to dst.
	Mirror(dst, w []float64)
	// Unmirror is the inverse of Mirror.
	Unmirror(dst, v []float64)
	// Modulus is the α for which Ψ is α-strongly convex in Norm.
	Modulus() float64
	// Norm measures points.
	Norm(w []float64) float64
	// DualNorm measures gradients.
	DualNorm(g []float64) float64

	// leadSimplex replaces v by the w in the simplex that maximizes ⟨v,w⟩ − Ψ(w).
	leadSimplex(v []float64)
	// simplexHeight is the largest Ψ on the simplex, kept above 0.
	simplexHeight(dimension int) float64
}

// Divergence returns the Bregman divergence of u from w: Ψ(u) − Ψ(w) − ⟨∇Ψ(w), u−w⟩.
func Divergence(r Regularizer, u, w []float64) float64 {
	slope := make([]float64, len(w))
	r.Mirror(slope, w)
	divergence := r.Value(u) - r.Value(w)
	for i := range w {
		if u[i] != w[i] { // entropy's slope at 0 is infinite
			divergence -= float64(slope[i] * (u[i] - w[i]))
		}
	}
	return max(divergence, 0)
}

// Euclidean is Ψ(w) = ½‖w‖₂², for which mirror descent is gradient descent.
func Euclidean() Regularizer { return euclidean{} }

type euclidean struct{}

func (euclidean) Value(w []float64) float64      { return float64(vec.Dot(w, w) / 2) }
func (euclidean) Mirror(dst, w []float64)        { copy(dst, w) }
func (euclidean) Unmirror(dst, v []float64)      { copy(dst, v) }
func (euclidean) Modulus() float64               { return 1 }
func (euclidean) Norm(w []float64) float64       { return math.Sqrt(vec.Dot(w, w)) }
func (e euclidean) DualNorm(g []float64) float64 { return e.Norm(g) }
func (euclidean) simplexHeight(int) float64      { return 0.5 }
func (euclidean) leadSimplex(v []float64)        { vec.ProjectSimplex(v) }

// Entropy is Ψ(w) = ln d + Σ w ln w, for the simplex only. Its learners multiply weights, and
// their regret grows with only the logarithm of the dimension d.
func Entropy() Regularizer { return entropy{} }

type entropy struct{}

func (entropy) Value(w []float64) float64 {
	sum := vec.Log(float64(len(w)))
	for _, x := range w {
		if x != 0 {
			sum += float64(x * vec.Log(x))
		}
	}
	return sum
}

func (entropy) Mirror(dst, w []float64) {
	for i, x := range w {
		dst[i] = vec.Log(x) + 1
	}
}

func (entropy) Unmirror(dst, v []float64) {
	for i, x := range v {
		dst[i] = vec.Exp(x - 1)
	}
}

func (entropy) Norm(w []float64) float64 {
	sum := 0.0
	for _, x := range w {
		sum += math.Abs(x)
	}
	return sum
}

func (entropy) Modulus() float64                    { return 1 }
func (entropy) DualNorm(g []float64) float64        { return largest(g) }
func (entropy) leadSimplex(v []float64)             { vec.Softmax(v, v) }
func (entropy) simplexHeight(dimension int) float64 { return vec.Log(float64(max(dimension, 2))) }
