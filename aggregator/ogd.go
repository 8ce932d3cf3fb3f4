package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// ogd steps against the gradient and projects onto the simplex. Its step in round t is
// eta/t^alpha; without eta, 1/(B·t^alpha), where B is the largest norm of a gradient so far.
type ogd struct {
	panel
	eta, alpha  float64
	rounds      float64
	inverseStep float64
	peak        float64 // B
	travel      float64 // Σ step·‖g‖²/2
	excess      float64 // what the mix lost beyond the mean of its experts
	gate        outlierGate
}

func newOGD(experts int, s *settings) (Rule, error) {
	o := &ogd{panel: newPanel(experts, 2, s), eta: s.eta, alpha: 0.5}
	if s.has(optAlpha) {
		o.alpha = s.alpha
	}
	o.priorWeights(o.weights(), nil)
	return o, nil
}

func (o *ogd) weights() []float64 { return o.column(1) }

func (o *ogd) Weights(dst []float64, _ []bool) { copy(dst, o.weights()) }

func (o *ogd) Update(round *Round) {
	weights := o.weights()
	gradient, mean, own := o.charge(round, weights)
	norm := length(gradient, o.work())
	// No linear regret exceeds √2·norm.
	if o.eta == 0 && !o.gate.admits(float64(math.Sqrt2*norm)+max(0, own-mean)) {
		return
	}
	o.excess += max(0, own-mean)
	o.rounds = float64(o.decay*o.rounds) + 1
	o.peak = max(o.decay*o.peak, norm)
	scale := o.peak
	if o.eta > 0 {
		scale = 1 / o.eta
	}
	if scale == 0 {
		return
	}
	o.inverseStep = scale * vec.Pow(o.rounds, o.alpha)
	o.travel = min(o.travel+float64(norm/o.inverseStep*norm/2), largestStored)

	// The projection ignores a shift, and zeroes a weight that falls 2 further than another.
	least, _ := vec.Range(gradient)
	for i, g := range gradient {
		weights[i] -= min((g-least)/o.inverseStep, 2)
	}
	vec.ProjectSimplex(weights)
}

// length returns ‖x‖₂, however small x is.
func length(x, scratch []float64) float64 {
	scale := max(largestRegret(x, nil, 0), leastSquare)
	vec.Scale(scratch, x, 1/scale)
	return float64(scale * math.Sqrt(vec.Dot(scratch, scratch)))
}

// Bound is D²/(2·step) + Σ step·‖g‖²/2, and the simplex has D² = 2.
func (o *ogd) Bound(int) (Bound, error) {
	if o.decay < 1 {
		return Bound{}, errForgets
	}
	return Bound{Proved: o.inverseStep + o.travel, Measured: o.excess + o.gate.skipped}, nil
}

func (o *ogd) stored() []*float64 {
	return []*float64{&o.rounds, &o.inverseStep, &o.peak, &o.travel, &o.excess, &o.gate.largest, &o.gate.relief, &o.gate.skipped}
}

func (o *ogd) AppendBinary(b []byte) ([]byte, error) { return o.save(b, o.stored()...), nil }

func (o *ogd) UnmarshalBinary(data []byte) error {
	if err := o.load(data, o.stored()...); err != nil {
		return err
	}
	if !onSimplex(o.weights()) || o.rounds < 0 {
		return codec.ErrDamaged
	}
	return nil
}
