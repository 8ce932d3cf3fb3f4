package aggregator

import (
	"fmt"

	"github.com/weighvane/weighvane/aggregator/convex"
	"github.com/weighvane/weighvane/internal/base/codec"
)

// convexRule plays the points of a convex learner as weights.
type convexRule struct {
	panel     // holds only scratch and the prior
	learner   convex.Learner
	selfTuned bool
	gate      outlierGate
	excess    float64 // what the mix lost beyond the mean of its experts
}

// convexBuilder makes one kind of learner.
type convexBuilder func(int, convex.Regularizer, convex.Domain, ...convex.Option) (convex.Learner, error)

func newDualAveraging(experts int, s *settings) (Rule, error) {
	return asRule(newConvexRule(experts, s, convex.NewDualAveraging))
}

func newMirrorDescent(experts int, s *settings) (Rule, error) {
	return asRule(newConvexRule(experts, s, convex.NewMirrorDescent))
}

// asRule keeps a nil pointer out of the interface.
func asRule(c *convexRule, err error) (Rule, error) {
	if err != nil {
		return nil, err
	}
	return c, nil
}

func newConvexRule(experts int, s *settings, build convexBuilder) (*convexRule, error) {
	domain, err := s.convexDomain()
	if err != nil {
		return nil, err
	}
	regularizer, err := s.convexRegularizer(experts)
	if err != nil {
		return nil, err
	}
	options, err := s.convexOptions()
	if err != nil {
		return nil, err
	}
	c := &convexRule{panel: newPanel(experts, 1, s), selfTuned: !s.has(optEta | optLambda | optMu)}
	// Off the simplex Ψ is least at 0, and weights of 0 would predict 0.
	if s.has(optPrior) || !s.simplex() {
		c.priorWeights(c.work(), nil)
		options = append(options, convex.WithStart(c.work()))
	}
	c.learner, err = build(experts, regularizer, domain, options...)
	return c, err
}

func (c *convexRule) Weights(dst []float64, _ []bool) { c.learner.Point(dst) }

func (c *convexRule) Update(round *Round) { c.learn(round, c.learner.Update) }

// learn passes the round's signal to update. The regret of a round that the gate or the learner
// refuses is counted instead.
func (c *convexRule) learn(round *Round, update func(signal []float64) error) {
	c.learner.Point(c.work())
	signal, mean, own := c.charge(round, c.work())
	size := largestRegret(signal, nil, own)
	if c.selfTuned && !c.gate.admits(size) {
		return
	}
	if update(signal) != nil {
		c.gate.skipped = min(c.gate.skipped+size, largestStored)
		return
	}
	c.excess += max(0, own-mean)
}

func (c *convexRule) Bound(expert int) (Bound, error) {
	if c.decay < 1 {
		return Bound{}, errForgets
	}
	corner := c.work()
	clear(corner)
	corner[expert] = 1
	proved, err := c.learner.Bound(corner)
	if err != nil {
		return Bound{}, fmt.Errorf("%w: %w", ErrNoBound, err)
	}
	return Bound{Proved: proved, Measured: c.excess + c.gate.skipped}, nil
}

func (c *convexRule) stored() []*float64 {
	return []*float64{&c.excess, &c.gate.largest, &c.gate.relief, &c.gate.skipped}
}

func (c *convexRule) AppendBinary(b []byte) ([]byte, error) {
	return c.appendWith(b, c.stored())
}

func (c *convexRule) UnmarshalBinary(data []byte) error { return c.restoreWith(data, c.stored()) }

// appendWith stores the learner, and then the panel with these numbers.
func (c *convexRule) appendWith(b []byte, numbers []*float64) ([]byte, error) {
	learned, err := c.learner.AppendBinary(nil)
	if err != nil {
		return nil, err
	}
	w := codec.Writer(b)
	w.Bytes(learned)
	w.Bytes(c.save(nil, numbers...))
	return w, nil
}

func (c *convexRule) restoreWith(data []byte, numbers []*float64) error {
	r := codec.NewReader(data)
	learned, own := r.Bytes(), r.Bytes()
	if err := r.Close(); err != nil {
		return err
	}
	if err := c.learner.UnmarshalBinary(learned); err != nil {
		return err
	}
	return c.load(own, numbers...)
}
