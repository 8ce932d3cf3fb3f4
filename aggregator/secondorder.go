package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// secondOrder is BOA or ML-Prod. Both weigh expert i by π·η·exp(η·S), with a rate η of its own
// and a score S that is the regret less a penalty of at most Ση·r². They differ in the rate and
// the penalty. A rate of 0 marks an expert that BOA knows nothing of: it keeps its prior share.
type secondOrder struct {
	panel
	prod bool
	gate outlierGate
}

const (
	scoreColumn = 1 + iota
	penaltyColumn
	rateColumn
	varianceColumn
	peakColumn // the largest |r|
	secondOrderColumns
)

// boaCaution keeps |η·r| within the range where exp(x - x²) ≤ 1 + x.
const boaCaution = 2.2

func newBOA(experts int, s *settings) (Rule, error)    { return newSecondOrder(experts, s, false), nil }
func newMLProd(experts int, s *settings) (Rule, error) { return newSecondOrder(experts, s, true), nil }

func newSecondOrder(experts int, s *settings, prod bool) *secondOrder {
	o := &secondOrder{panel: newPanel(experts, secondOrderColumns, s), prod: prod}
	o.start()
	return o
}

// start sets the rates and weights of a rule that has learned nothing.
func (o *secondOrder) start() {
	rates, rate := o.column(rateColumn), o.rate(0, 0, o.logExperts())
	for i := range rates {
		rates[i] = rate
	}
	o.weigh(o.work(), nil)
}

func (o *secondOrder) rate(variance, peak, logExperts float64) float64 {
	switch {
	case o.prod:
		return min(1/(2*peak), math.Sqrt(logExperts/(1+variance)))
	case variance > 0:
		return 1 / math.Sqrt(boaCaution*variance)
	}
	return 0
}

// exponentials writes mass·η·exp(η·S - top) for the awake experts that have a rate, and 0 for
// the rest. It also returns the prior mass of the former.
func (o *secondOrder) exponentials(dst []float64, awake []bool) (top, ratedMass float64) {
	scores, rates := o.column(scoreColumn), o.column(rateColumn)
	for i, rate := range rates {
		dst[i] = math.Inf(-1)
		if rate > 0 && takesPart(awake, i) {
			dst[i] = rate * scores[i]
			ratedMass += o.mass(i)
		}
	}
	top = max(vec.Max(dst), -math.MaxFloat64)
	vec.ExpBelow(dst, dst, top, 1)
	for i, rate := range rates {
		dst[i] *= rate * o.mass(i)
	}
	return top, ratedMass
}

func (o *secondOrder) weigh(dst []float64, awake []bool) {
	// Against an expert without a rate, sleepers count in sharing out the rated experts' mass.
	// Otherwise they are left out from the start, in case they dwarf all the awake.
	rates, among := o.column(rateColumn), awake
	for i, rate := range rates {
		if rate == 0 && takesPart(awake, i) {
			among = nil
		}
	}
	if _, ratedMass := o.exponentials(dst, among); ratedMass > 0 {
		vec.Scale(dst, dst, ratedMass/vec.Sum(dst))
	}
	for i, rate := range rates {
		if rate == 0 {
			dst[i] = o.mass(i)
		}
	}
	fillSleepers(dst, awake, 0)
	rescaleToOne(dst)
}

func (o *secondOrder) Weights(dst []float64, awake []bool) {
	if everyone(awake) {
		copy(dst, o.work())
		return
	}
	o.weigh(dst, awake)
}

func (o *secondOrder) Update(round *Round) {
	if !everyone(round.Awake) {
		o.weigh(o.work(), round.Awake)
	}
	losses, _, own := o.charge(round, o.work())
	if size := largestRegret(losses, round.Awake, own); o.gate.admits(size) {
		o.learn(losses, round.Awake, own, size)
	}
	o.weigh(o.work(), nil)
}

func (o *secondOrder) learn(losses []float64, awake []bool, own, size float64) {
	scores, penalties, rates := o.column(scoreColumn), o.column(penaltyColumn), o.column(rateColumn)
	variances, peaks := o.column(varianceColumn), o.column(peakColumn)
	logExperts := o.logExperts()
	for i, loss := range losses {
		if !takesPart(awake, i) {
			continue
		}
		r := own - loss
		// Forgetting stops at the round's largest square. The regret against a lone leader is near
		// 0, so its variance would vanish and its rate would shut out everyone else.
		variances[i] = max(o.decay*variances[i], min(variances[i], size*size))
		if r != 0 {
			variances[i] += max(float64(r*r), leastSquare)
		}
		peaks[i] = max(o.decay*peaks[i], math.Abs(r))
		rates[i] = o.rate(variances[i], peaks[i], logExperts)
		step := float64(rates[i] * r)
		penalty := float64(step * r)
		gain := r - penalty
		if o.prod {
			gain = vec.Log1p(step) / rates[i]
		}
		scores[i] = float64(o.decay*scores[i]) + gain
		penalties[i] += penalty
	}
}

// Bound is Ση·r² + (ln W + ln(1/π))/η, where W = Σπ·exp(η·S) is the potential. At fixed rates W
// would never pass 1. These rules change a rate after seeing the round, so W is evaluated.
func (o *secondOrder) Bound(expert int) (Bound, error) {
	if o.decay < 1 {
		return Bound{}, errForgets
	}
	scores, rates := o.column(scoreColumn), o.column(rateColumn)
	bound := Bound{Measured: o.gate.skipped}
	if rates[expert] == 0 {
		return bound, nil
	}
	top, sum := 0.0, 0.0
	for i, rate := range rates {
		top = max(top, rate*scores[i])
	}
	for i, rate := range rates {
		sum += float64(o.mass(i) * vec.Exp(float64(rate*scores[i])-top))
	}
	logPotential := max(0, top+vec.Log(sum/o.totalMass()))
	bound.Proved = max(0, o.column(penaltyColumn)[expert]+(logPotential+o.surprise(expert))/rates[expert])
	return bound, nil
}

// Join gives the newcomer the mean variance, and the score that makes its weight 1/(d+1). With no
// variance its rate would dwarf the others'. Its penalty starts so as to cancel that score.
func (o *secondOrder) Join() {
	variance := vec.Sum(o.column(varianceColumn)) / float64(o.size)
	if variance == 0 {
		o.add(0, 0, 0, 0, 0)
		o.start()
		return
	}
	peak := vec.Sum(o.column(peakColumn)) / float64(o.size)
	rate := o.rate(variance, peak, o.logExperts())
	top, ratedMass := o.exponentials(o.work(), nil)
	score := (top + vec.Log(vec.Sum(o.work())/ratedMass/rate)) / rate
	o.add(score, -score, rate, variance, peak)
	o.weigh(o.work(), nil)
}

func (o *secondOrder) Remove(expert int) {
	o.drop(expert)
	o.weigh(o.work(), nil)
}

func (o *secondOrder) AppendBinary(b []byte) ([]byte, error) {
	return o.save(b, &o.gate.largest, &o.gate.relief, &o.gate.skipped), nil
}

func (o *secondOrder) UnmarshalBinary(data []byte) error {
	if err := o.load(data, &o.gate.largest, &o.gate.relief, &o.gate.skipped); err != nil {
		return err
	}
	o.weigh(o.work(), nil)
	if !noneNegative(o.cells[rateColumn*o.size:]...) || !onSimplex(o.work()) {
		return codec.ErrDamaged
	}
	return nil
}
