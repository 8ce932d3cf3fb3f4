package convex

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// NewDualAveraging follows the regularized leader of the linearized losses: after t rounds it
// plays the minimizer of ⟨Σg,w⟩ + βₜΨ(w).
//
// The weight is βₜ = tλₜ with λₜ = √(2G²/(αB²t)), where α is the regularizer's modulus and B² its
// largest value in the domain. G² is the mean squared dual norm of the gradients so far, unless
// [WithLipschitz] gives G or [WithEta] fixes β.
func NewDualAveraging(dimension int, r Regularizer, domain Domain, options ...Option) (Learner, error) {
	a, err := newAveraging(dimension, r, domain, options)
	if err != nil {
		return nil, err
	}
	return a, nil
}

// NewMirrorDescent steps in the dual from the projected point, where dual averaging keeps what
// the projection removed. So it leaves the domain's edge as soon as the gradients turn.
//
// Its rate ηₜ = 1/βₜ is set as in [NewDualAveraging]. As the rate falls, the dual point shrinks
// toward the start by the same factor. Without that, regret under entropy can grow linearly.
func NewMirrorDescent(dimension int, r Regularizer, domain Domain, options ...Option) (Learner, error) {
	a, err := newAveraging(dimension, r, domain, options)
	if err != nil {
		return nil, err
	}
	// Entropy's projection only shifts the dual point, and going through it would lose weights that underflow.
	a.greedy = !a.entropic()
	if a.greedy {
		a.psi.Mirror(a.anchor, a.point)
		a.floor += a.penalty(a.point)
	}
	return a, nil
}

// averaging plays the leader for the dual point anchor − sum/β, where sum adds up the gradients.
type averaging struct {
	core
	greedy bool // rewrite sum each round so that the dual point is the played point's own
}

func newAveraging(dimension int, r Regularizer, domain Domain, options []Option) (*averaging, error) {
	c, err := newCore(dimension, r, domain, options)
	if err != nil {
		return nil, err
	}
	c.tuning = math.Sqrt(2 / (r.Modulus() * c.height(dimension)))
	return &averaging{core: c}, nil
}

func (a *averaging) Update(gradient []float64) error {
	norm, err := a.accept(gradient)
	if err != nil {
		return err
	}
	a.add(norm)
	if a.greedy {
		a.psi.Mirror(a.sum, a.point)
		for i, dual := range a.sum {
			a.sum[i] = saturate(a.beta*(a.anchor[i]-dual), largestStored)
		}
	}
	return nil
}

// add learns the accepted gradient.
func (a *averaging) add(norm float64) {
	played, atStart := a.beta, largest(a.sum) == 0 && a.stability == 0
	a.retune(norm)
	if atStart { // the start leads under any weight
		played = a.beta
	}
	a.pay(norm, max(played, leastSetting))
	if a.decay < 1 {
		vec.Scale(a.sum, a.sum, a.decay)
	}
	addScaled(a.sum, a.sum, 1, a.gradient)
	a.follow(a.point, a.anchor, a.beta)
}

// follow writes the leader for the dual point anchor − sum/beta to dst.
func (a *averaging) follow(dst, anchor []float64, beta float64) {
	for i, sum := range a.sum {
		dst[i] = anchor[i] - saturate(sum/beta, largestStored)
	}
	a.leader(dst)
}

// Bound returns βΨ(comparator) + Σ‖g‖²/(2αβ), each round's term under the β that was played.
// See [Learner].
func (a *averaging) Bound(comparator []float64) (float64, error) {
	if err := a.checkComparator(comparator); err != nil {
		return 0, err
	}
	return float64(a.beta*max(a.penalty(comparator), 0)) + a.stability, nil
}

func (a *averaging) AppendBinary(b []byte) ([]byte, error) { return a.write(b), nil }

func (a *averaging) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data)
	return a.adopt(a.read(r), r)
}
