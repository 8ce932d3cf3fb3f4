package aggregator

import (
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// fixedShare takes a Hedge step and then hands a share alpha of the weight back to the prior.
// That floor keeps weights from underflowing, so they are stored as they are.
type fixedShare struct {
	panel
	alpha       float64 // 0 stands for 1/(t+1) in round t
	tuned       bool
	temperature float64 // 1/η
	rounds      float64
	cost        float64 // the part of the bound that all experts have in common
	gate        outlierGate
}

func newFixedShare(experts int, s *settings) (Rule, error) {
	switch {
	case s.has(optAlpha) && s.alpha < leastSetting:
		return newHedge(experts, s)
	case s.alpha == 1:
		return nil, optAlpha.refuse("must be under 1 for rule fixed_share, or nothing is learned")
	}
	f := &fixedShare{panel: newPanel(experts, 3, s), alpha: s.alpha, tuned: !s.has(optEta), temperature: 1 / steepestRate}
	if !f.tuned {
		f.temperature = 1 / s.eta
	}
	f.priorWeights(f.weights(), nil)
	copy(f.lowest(), f.weights())
	return f, nil
}

func (f *fixedShare) weights() []float64 { return f.column(1) }

// lowest is each expert's least weight at any time that the temperature rose or the expert joined.
func (f *fixedShare) lowest() []float64 { return f.column(2) }

func (f *fixedShare) Weights(dst []float64, awake []bool) { awakeWeights(dst, f.weights(), awake) }

func (f *fixedShare) Update(round *Round) {
	weights, work, awake := f.weights(), f.work(), round.Awake
	awakeShare := awakeWeights(work, weights, awake)
	losses, mean, own := f.charge(round, work)
	size := largestRegret(losses, awake, own)
	if f.tuned && !f.gate.admits(size) {
		return
	}
	f.rounds = float64(f.decay*f.rounds) + 1
	alpha := f.alpha
	if alpha == 0 {
		alpha = 1 / (f.rounds + 1)
	}
	if f.tuned {
		// Keep η·r within 1, or the first rounds would stake everything on one expert.
		f.temperature = max(f.temperature, size)
		lowest := f.lowest()
		for i, weight := range weights {
			lowest[i] = min(lowest[i], weight)
		}
	}

	for i, loss := range losses {
		work[i] = own - loss
	}
	fillSleepers(work, awake, 0)
	top := vec.Max(work)
	vec.ExpBelow(work, work, top, 1/f.temperature)
	sum := vec.Dot(weights, work)
	kept, returned := (1-alpha)/sum, alpha/f.totalMass()
	for i, factor := range work {
		weights[i] = float64(weights[i]*factor*kept) + float64(returned*f.mass(i))
	}

	gap := top + float64(f.temperature*vec.Log(sum))
	f.cost += max(0, gap) - float64(f.temperature*vec.Log1p(-alpha))
	if f.tuned {
		gap = max(0, gap+float64(awakeShare*(mean-own)))
		f.temperature = max(f.decay*(f.temperature+gap/f.price(alpha)), 1/steepestRate)
	}
	if f.decay < 1 {
		f.forget()
	}
}

// price is what a switch of expert costs in log weight. It takes the place of AdaHedge's ln d.
func (f *fixedShare) price(alpha float64) float64 { return f.logExperts() - vec.Log(alpha) }

// forget shrinks each weight's log ratio to the prior.
func (f *fixedShare) forget() {
	weights := f.weights()
	for i, weight := range weights {
		weights[i] = f.mass(i) * vec.Pow(weight/f.mass(i), f.decay)
	}
	rescaleToOne(weights)
}

// Bound sums r ≤ δ + (ln w' - ln w - ln(1-alpha))/η over the rounds. The logarithms cancel, but
// for the first and those at which 1/η rose.
func (f *fixedShare) Bound(expert int) (Bound, error) {
	if f.decay < 1 {
		return Bound{}, errForgets
	}
	return Bound{Proved: f.cost - float64(f.temperature*vec.Log(f.lowest()[expert])), Measured: f.gate.skipped}, nil
}

func (f *fixedShare) Join() {
	share := 1 / float64(f.size+1)
	vec.Scale(f.weights(), f.weights(), 1-share)
	f.cost -= float64(f.temperature * vec.Log1p(-share))
	f.add(share, share)
}

func (f *fixedShare) Remove(expert int) {
	f.drop(expert)
	rescaleToOne(f.weights())
}

func (f *fixedShare) stored() []*float64 {
	return []*float64{&f.temperature, &f.rounds, &f.cost, &f.gate.largest, &f.gate.relief, &f.gate.skipped}
}

func (f *fixedShare) AppendBinary(b []byte) ([]byte, error) { return f.save(b, f.stored()...), nil }

func (f *fixedShare) UnmarshalBinary(data []byte) error {
	if err := f.load(data, f.stored()...); err != nil {
		return err
	}
	if !onSimplex(f.weights()) || !noneNegative(f.temperature, f.rounds) {
		return codec.ErrDamaged
	}
	return nil
}
