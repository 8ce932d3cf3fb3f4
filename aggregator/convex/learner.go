package convex

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// Learner picks a point each round, and then learns the gradient of that round's loss there.
// Only this package makes one, and later versions may add methods; to wrap a Learner, embed it.
type Learner interface {
	// Point writes the point for the next round to dst.
	Point(dst []float64)

	// Update ends the round. A gradient of the wrong length, or with a coordinate or a dual norm
	// beyond 1e140, is refused and changes nothing.
	Update(gradient []float64) error

	// Bound returns a limit, proved on the rounds so far, on the learner's total loss minus that of
	// a fixed point. It fails if that point is outside the domain or the learner has a half-life.
	Bound(comparator []float64) (float64, error)

	// The binary form restores into a learner made with the same arguments, except that it
	// brings its own start. Damaged bytes give an error and change nothing.
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler

	sealed()
}

const (
	largestGradient = 1e140
	// No sum of legal gradients, or of their squares, comes near largestStored.
	largestStored = 1e305
	format        = 1
)

// core is what all learners share: the geometry, the rate and the current point.
type core struct {
	space
	settings
	decay  float64
	reach  float64 // the diameter of the domain
	tuning float64 // a self-tuned β is tuning·√squares

	progress
	anchor   []float64 // ∇Ψ at the start
	point    []float64
	sum      []float64 // each learner says of what
	gradient []float64 // scratch: the round's centered gradient
}

type progress struct {
	beta      float64 // the weight of the regularizer against the summed losses: 1/η
	squares   float64 // the sum of the gradients' squared dual norms
	stability float64 // the part of the bound that is paid for moving
	floor     float64 // the least of Ψ(w) − ⟨anchor,w⟩ in the domain
}

func newCore(dimension int, r Regularizer, domain Domain, options []Option) (c core, err error) {
	if c.space, err = newSpace(dimension, r, domain); err != nil {
		return c, err
	}
	if c.settings, err = newSettings(options); err != nil {
		return c, err
	}
	c.decay, c.reach = c.settings.decay(), c.diameter(dimension)
	carve(dimension, &c.anchor, &c.point, &c.sum, &c.gradient)
	if c.start != nil {
		if len(c.start) != dimension || !allWithin(c.start, farthest) || (c.entropic() && slices.Min(c.start) <= 0) {
			return c, fmt.Errorf("the start must have %d coordinates, within ±%g and, under entropy, above 0", dimension, farthest)
		}
		r.Mirror(c.anchor, c.start)
		c.start = nil
	}
	copy(c.point, c.anchor)
	c.leader(c.point)
	c.floor = c.penalty(c.point)
	return c, nil
}

func (*core) sealed() {}

// Point writes the point for the next round to dst.
func (c *core) Point(dst []float64) { copy(dst, c.point) }

// penalty is the regularizer as seen from the start, where it is 0.
func (c *core) penalty(w []float64) float64 { return c.psi.Value(w) - vec.Dot(c.anchor, w) - c.floor }

// accept centers a gradient into c.gradient and returns its dual norm.
func (c *core) accept(gradient []float64) (norm float64, err error) {
	if len(gradient) != len(c.point) {
		return 0, fmt.Errorf("the gradient has %d coordinates, not %d", len(gradient), len(c.point))
	}
	if !allWithin(gradient, largestGradient) {
		return 0, errHugeGradient
	}
	copy(c.gradient, gradient)
	c.center(c.gradient)
	norm = c.psi.DualNorm(c.gradient)
	if !(norm <= largestGradient) {
		return 0, errHugeGradient
	}
	return norm, nil
}

var errHugeGradient = fmt.Errorf("the gradient is not a number or is larger than %g", largestGradient)

// retune sets β for a round whose gradient has this dual norm. Without a half-life it never falls.
func (c *core) retune(norm float64) {
	if c.eta > 0 {
		c.beta = 1 / c.eta
		return
	}
	if c.lipschitz > 0 {
		norm = c.lipschitz
	}
	c.squares = min(float64(c.decay*c.squares)+float64(norm*norm), largestStored)
	c.beta = max(c.tuning*math.Sqrt(c.squares), leastSetting)
}

// pay adds what a round can cost a learner that moves under the weight beta.
func (c *core) pay(norm, beta float64) {
	cost := norm * norm / (2 * c.psi.Modulus() * beta)
	if cost > norm*c.reach {
		cost = float64(norm * c.reach)
	}
	c.stability += cost
}

func (c *core) checkComparator(u []float64) error {
	if c.halfLife > 0 {
		return errors.New("a half-life forgets rounds that regret still counts")
	}
	if len(u) != len(c.point) || !c.contains(u) {
		return errors.New("the comparator is outside the domain")
	}
	return nil
}

func (c *core) write(b []byte) codec.Writer {
	w := codec.Writer(b)
	w.Uint(format)
	w.Floats([]float64{c.beta, c.squares, c.stability, c.floor})
	w.Floats(c.anchor)
	w.Floats(c.point)
	w.Floats(c.sum)
	return w
}

// read returns a copy of c with the stored state.
func (c *core) read(r *codec.Reader) core {
	next := *c
	r.Require(r.Uint() == format)
	for _, number := range [...]*float64{&next.beta, &next.squares, &next.stability} {
		*number = r.Float()
		r.Require(within(*number, 0, largestStored))
	}
	next.floor = r.Float()
	carve(len(c.point), &next.anchor, &next.point, &next.sum, &next.gradient)
	r.Floats(next.anchor)
	r.Floats(next.point)
	r.Floats(next.sum)
	r.Require(math.Abs(next.floor) <= largestDual && allWithin(next.anchor, largestDual) &&
		allWithin(next.sum, largestStored) && next.contains(next.point))
	return next
}

// adopt takes the state that read returned, if all of r was sound.
func (c *core) adopt(next core, r *codec.Reader) error {
	if err := r.Close(); err != nil {
		return err
	}
	*c = next
	return nil
}
