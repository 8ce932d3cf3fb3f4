package convex

import (
	"errors"
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// NewGradientDescent is projected online gradient descent: it steps against the gradient and takes
// the nearest point of the domain.
//
// The rate is D/(G√t), where D is the domain's diameter, or 2 for the free domain. G² is the mean
// squared norm of the gradients so far, unless [WithLipschitz] gives G or [WithEta] fixes the rate.
func NewGradientDescent(dimension int, domain Domain, options ...Option) (Learner, error) {
	c, err := newCore(dimension, Euclidean(), domain, options)
	if err != nil {
		return nil, err
	}
	c.tuning = 1 / math.Sqrt(8*c.height(dimension))
	if domain.shape == simplex {
		c.tuning = 1 / math.Sqrt2
	}
	return &gradientDescent{core: c}, nil
}

// gradientDescent owes a comparator u the sum of Δβ·‖u−w‖²/2 over the rounds, where Δβ is that
// round's rise in β. To give it for any u, core's sum holds ΣΔβ·w, and moment ΣΔβ·‖w‖²/2.
type gradientDescent struct {
	core
	moment float64
}

func (d *gradientDescent) Update(gradient []float64) error {
	norm, err := d.accept(gradient)
	if err != nil {
		return err
	}
	before := d.beta
	d.retune(norm)
	if rise := d.beta - before; rise > 0 {
		addScaled(d.sum, d.sum, rise, d.point)
		d.moment += float64(rise * d.psi.Value(d.point))
	}
	d.descend(norm)
	return nil
}

// descend takes a projected step against the accepted gradient.
func (c *core) descend(norm float64) {
	c.pay(norm, c.beta)
	addScaled(c.point, c.point, -1/c.beta, c.gradient)
	c.leader(c.point)
}

func (d *gradientDescent) Bound(comparator []float64) (float64, error) {
	if err := d.checkComparator(comparator); err != nil {
		return 0, err
	}
	distance := float64(d.beta*d.psi.Value(comparator)) - vec.Dot(comparator, d.sum) + d.moment
	return max(distance, 0) + d.stability, nil
}

func (d *gradientDescent) AppendBinary(b []byte) ([]byte, error) {
	w := d.write(b)
	w.Float(d.moment)
	return w, nil
}

func (d *gradientDescent) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data)
	next, moment := d.read(r), r.Float()
	r.Require(within(moment, 0, largestStored))
	if err := d.adopt(next, r); err != nil {
		return err
	}
	d.moment = moment
	return nil
}

// StrongDescent is projected gradient descent for strongly convex losses. Its rate is 1/Σμ, and
// its regret grows only with the logarithm of the rounds.
type StrongDescent struct{ core core }

// NewStrongDescent makes a StrongDescent. It takes no option that sets a rate.
func NewStrongDescent(dimension int, domain Domain, options ...Option) (*StrongDescent, error) {
	c, err := newCore(dimension, Euclidean(), domain, options)
	if err != nil {
		return nil, err
	}
	if c.eta > 0 || c.lipschitz > 0 {
		return nil, errors.New("strong descent takes its rate from mu, not from eta or a Lipschitz constant")
	}
	return &StrongDescent{c}, nil
}

// sealed lets package aggregator make a Learner of it, by fixing mu.
func (*StrongDescent) sealed() {} //nolint:unused // Used from that package.

// Point writes the point for the next round to dst.
func (s *StrongDescent) Point(dst []float64) { s.core.Point(dst) }

// Update ends a round whose loss was mu-strongly convex in the Euclidean norm. It refuses what
// [Learner] does, and a mu that is not positive.
func (s *StrongDescent) Update(gradient []float64, mu float64) error {
	if err := setPositive(&mu, "mu", mu); err != nil {
		return err
	}
	norm, err := s.core.accept(gradient)
	if err != nil {
		return err
	}
	s.core.beta = float64(s.core.decay*s.core.beta) + mu
	s.core.descend(norm)
	return nil
}

// Bound returns Σηₜ‖gₜ‖²/2, which holds if every loss was as strongly convex as declared. See [Learner].
func (s *StrongDescent) Bound(comparator []float64) (float64, error) {
	if err := s.core.checkComparator(comparator); err != nil {
		return 0, err
	}
	return s.core.stability, nil
}

// AppendBinary appends all that was learned. See [Learner].
func (s *StrongDescent) AppendBinary(b []byte) ([]byte, error) { return s.core.write(b), nil }

// UnmarshalBinary restores what AppendBinary wrote.
func (s *StrongDescent) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data)
	return s.core.adopt(s.core.read(r), r)
}
