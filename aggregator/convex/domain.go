package convex

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// farthest is the radius of even the free domain, so that a rate too high for it diverges to
	// a finite point.
	farthest = 1e30
	// slack is the rounding error allowed of a point in a domain.
	slack = 1e-9
)

type shape uint8

const (
	simplex shape = iota
	ball
	free
)

// Domain is the convex set from which a learner picks its points. The zero value is the simplex.
type Domain struct {
	shape  shape
	radius float64
}

// Simplex holds the points whose coordinates are at least 0 and sum to 1.
func Simplex() Domain { return Domain{} }

// Ball holds the points within radius of 0, in the regularizer's own norm. The radius is from 1e-30 to 1e30.
func Ball(radius float64) (Domain, error) {
	if !within(radius, 1/farthest, farthest) {
		return Domain{}, refuse("radius", fmt.Errorf("must be from %g to %g, not %v", 1/farthest, farthest, radius))
	}
	return Domain{ball, radius}, nil
}

// Free holds every point, up to a norm of 1e30. Self-tuned rates expect the best one to have a norm near 1.
func Free() Domain { return Domain{free, farthest} }

// Project writes to dst, which may be w, the point of the domain with the least [Divergence] from w.
func Project(dst []float64, r Regularizer, domain Domain, w []float64) error {
	s, err := newSpace(len(w), r, domain)
	if err != nil {
		return err
	}
	if len(dst) != len(w) {
		return fmt.Errorf("dst has %d coordinates and the point has %d", len(dst), len(w))
	}
	if !allWithin(w, largestDual) || (s.entropic() && (slices.Min(w) < 0 || vec.Max(w) == 0)) {
		return fmt.Errorf("coordinates must be within ±%g and, under entropy, at least 0 and not all 0", largestDual)
	}
	r.Mirror(dst, w)
	s.leader(dst)
	return nil
}

// space is a domain seen through a regularizer.
type space struct {
	psi    Regularizer
	domain Domain
}

func newSpace(dimension int, r Regularizer, domain Domain) (space, error) {
	s := space{r, domain}
	if r == nil {
		return s, errors.New("there is no regularizer")
	}
	if dimension < 1 {
		return s, fmt.Errorf("dimension must be at least 1, not %d", dimension)
	}
	if q, ok := r.(*qNorm); ok && len(q.matrix) != dimension {
		return s, fmt.Errorf("q has %d rows for %d dimensions", len(q.matrix), dimension)
	}
	if s.entropic() && domain.shape != simplex {
		return s, errors.New("entropy is strongly convex only on the simplex")
	}
	return s, nil
}

func (s space) entropic() bool { return s.psi == Entropy() }

// largestDual keeps the squares of dual points finite. One this long is far outside any domain.
const largestDual = 1e100

// leader replaces the dual point v by the w in the domain that maximizes ⟨v,w⟩ − Ψ(w). That is
// the projection of v's mirror image, found without forming the image, which may overflow.
func (s space) leader(v []float64) {
	if s.domain.shape == simplex {
		s.psi.leadSimplex(v)
		return
	}
	if size := largest(v); size > largestDual {
		vec.Scale(v, v, largestDual/size)
	}
	if norm := s.psi.DualNorm(v); norm > s.domain.radius {
		vec.Scale(v, v, s.domain.radius/norm)
	}
	s.psi.Unmirror(v, v)
}

func (s space) contains(w []float64) bool {
	if !allWithin(w, largestDual) {
		return false
	}
	if s.domain.shape == simplex {
		return slices.Min(w) >= 0 && math.Abs(vec.Sum(w)-1) <= slack
	}
	return s.psi.Norm(w) <= s.domain.radius*(1+slack)
}

// height is the B² to which rates are tuned: the largest Ψ in the domain.
func (s space) height(dimension int) float64 {
	switch s.domain.shape {
	case simplex:
		return s.psi.simplexHeight(dimension)
	case ball:
		return s.domain.radius * s.domain.radius / 2
	}
	return 0.5
}

// diameter is at least the distance between any two points of the domain.
func (s space) diameter(dimension int) float64 {
	switch {
	case s.domain.shape != simplex:
		return 2 * s.domain.radius
	case s.entropic():
		return 2
	}
	return math.Sqrt(8 * s.psi.simplexHeight(dimension))
}

// center removes from a gradient what cannot tell points of the domain apart: on the simplex, a
// constant. Forecasts that are large and close together would otherwise inflate its norm.
func (s space) center(gradient []float64) {
	if s.domain.shape != simplex {
		return
	}
	shift(gradient, -gradient[0]) // exact where all are equal
	if s.entropic() {
		shift(gradient, -(slices.Min(gradient)+vec.Max(gradient))*0.5)
	} else {
		shift(gradient, -vec.Sum(gradient)/float64(len(gradient)))
	}
}
