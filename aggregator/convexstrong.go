package aggregator

import (
	"github.com/weighvane/weighvane/aggregator/convex"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// ogdStrong descends the loss plus μ‖w − prior‖²/2, since the loss of a mix is not strongly convex
// by itself. Its logarithmic bound covers the penalized regret; the penalty's part is measured.
type ogdStrong struct {
	*convexRule
	mu        float64
	rounds    float64
	paid      float64 // Σ‖w − prior‖²/2 over the weights played
	penalized []float64
}

// steadyDescent is a convex.Learner whose losses all have the same strong convexity.
type steadyDescent struct {
	*convex.StrongDescent
	mu float64
}

func (s steadyDescent) Update(gradient []float64) error {
	return s.StrongDescent.Update(gradient, s.mu)
}

func newOGDStrong(experts int, s *settings) (Rule, error) {
	s.regularizer, s.given = "euclidean", s.given|optRegularizer
	if !s.has(optMu) {
		// A penalty μₜ = βₜ − βₜ₋₁ keeps plain regret at √T, and makes the steps those of mirror descent.
		return newMirrorDescent(experts, s)
	}
	c, err := newConvexRule(experts, s, func(n int, _ convex.Regularizer, d convex.Domain, options ...convex.Option) (convex.Learner, error) {
		descent, err := convex.NewStrongDescent(n, d, options...)
		return steadyDescent{descent, s.mu}, err
	})
	if err != nil {
		return nil, err
	}
	return &ogdStrong{convexRule: c, mu: s.mu, penalized: make([]float64, experts)}, nil
}

func (o *ogdStrong) Update(round *Round) {
	o.learn(round, func(signal []float64) error {
		o.learner.Point(o.penalized)
		penalty := o.departure(o.penalized)
		for i, g := range signal {
			o.penalized[i] = g + float64(o.mu*o.penalized[i])
		}
		if err := o.learner.Update(o.penalized); err != nil {
			return err
		}
		o.rounds, o.paid = o.rounds+1, o.paid+penalty
		return nil
	})
}

// departure subtracts the prior from w, and returns half the square of what is left.
func (o *ogdStrong) departure(w []float64) float64 {
	total := o.totalMass()
	for i := range w {
		w[i] -= o.mass(i) / total
	}
	return float64(vec.Dot(w, w) / 2)
}

func (o *ogdStrong) Bound(expert int) (Bound, error) {
	bound, err := o.convexRule.Bound(expert)
	if err != nil {
		return bound, err
	}
	clear(o.penalized)
	o.penalized[expert] = 1
	bound.Measured += float64(o.mu * max(0, float64(o.rounds*o.departure(o.penalized))-o.paid))
	return bound, nil
}

func (o *ogdStrong) stored() []*float64 { return append(o.convexRule.stored(), &o.rounds, &o.paid) }

func (o *ogdStrong) AppendBinary(b []byte) ([]byte, error) { return o.appendWith(b, o.stored()) }

func (o *ogdStrong) UnmarshalBinary(data []byte) error { return o.restoreWith(data, o.stored()) }
