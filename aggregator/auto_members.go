package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/vec"
)

var (
	shareRates  = [3]float64{0.05, 0.25, 1}
	shareShares = [3]float64{0.0002, 0.02, 0.06}
	shareMemory = 0.04

	polyDecays  = [2]float64{0.0002, 0.09}
	polyCushion = 0.04

	blendDecay    = 0.0015
	blendVarDecay = 0.006
	blendCushion  = 0.1
	blendFloor    = 0.7
	blendCurve    = 0.12
	blendFade     = 0.15
	headStarts    = [members]float64{2, 0.06, 0.08, 0.18, 0.17, 0.2, 0.06}
)

// shareLearner is fixed share with a rate divided by the recent size of its regrets.
type shareLearner struct {
	squares, rounds float64 // discounted sums: of each round's largest squared regret, and of 1
}

func (a *auto) teachShare(k int, l *lesson) {
	member, s := firstShare+k, &a.shares[k]
	place, slope := l.members[member], l.slopeAt(member)
	largest := slope * max(place-l.span.least, l.span.greatest-place)
	s.squares = float64((1-shareMemory)*s.squares) + float64(largest*largest)
	s.rounds = float64((1-shareMemory)*s.rounds) + 1
	step := shareRates[k] / 4 * slope / (math.Sqrt(s.squares/s.rounds) + leastSize)

	scores, sum := a.scores(member), 0.0
	for i, z := range l.experts {
		if takesPart(l.awake, i) {
			growth := max(0, 1+float64(step*(place-z)))
			growth *= growth
			scores[i] *= growth * growth // (1 + x/4)⁴ stands in for exp(x)
		}
		sum += scores[i]
	}
	share := max(shareShares[k], 1-a.decay)
	keep := (1 - share) / sum
	for i, prior := range a.scores(priorMember) {
		scores[i] = float64(keep*scores[i]) + float64(share*prior)
	}
}

// polyLearner is ML-Poly on discounted sums, which are in its columns.
type polyLearner struct {
	peak float64 // the largest regret of late, in magnitude
}

// cushion keeps an expert whose regrets have all been small from taking every bit of weight.
func (p polyLearner) cushion() float64 {
	return float64(polyCushion*p.peak*p.peak) + leastSize*leastSize
}

// undecided is the anchor's share of an ML-Poly member's scores. It matters only when no awake
// expert has a positive regret.
const undecided = 1e-6

func (a *auto) weighPoly(k int) {
	scores, regrets, variances := a.scores(firstPoly+k), a.column(polyRegretColumn+k), a.column(polyVarianceColumn+k)
	unit, cushion := a.polys[k].peak, a.polys[k].cushion()
	for i, fallback := range a.scores(anchorMember) {
		scores[i] = a.mass(i)*unit*max(0, regrets[i])/(variances[i]+cushion) + float64(undecided*fallback)
	}
}

func (a *auto) teachPoly(k int, l *lesson) {
	regrets, variances := a.column(polyRegretColumn+k), a.column(polyVarianceColumn+k)
	place, slope := l.members[firstPoly+k], l.slopeAt(firstPoly+k)
	decay := min(1-polyDecays[k], a.decay)
	a.polys[k].peak = max(decay*a.polys[k].peak, math.Abs(slope)*max(place-l.span.least, l.span.greatest-place))
	for i, z := range l.experts {
		if takesPart(l.awake, i) {
			regret := float64(slope * (place - z))
			regrets[i] = float64(decay*regrets[i]) + regret
			variances[i] = float64(decay*variances[i]) + float64(regret*regret)
		}
	}
}

// polyNewcomer returns the sums that give an expert of the mean mass the mean score.
func (a *auto) polyNewcomer(k int) (regret, variance float64) {
	variances, cushion := a.column(polyVarianceColumn+k), a.polys[k].cushion()
	variance = vec.Sum(variances) / float64(a.size)
	for i, r := range a.column(polyRegretColumn + k) {
		regret += float64(a.mass(i) * max(0, r) * ((variance + cushion) / (variances[i] + cushion)))
	}
	return regret / a.totalMass(), variance
}

func shrinkPoly(regrets, variances []float64, peak *float64, factor float64) {
	vec.Scale(regrets, regrets, factor)
	vec.Scale(variances, variances, factor*factor)
	*peak *= factor
}

// blend is the top level: ML-Poly over the members.
type blend struct {
	regrets, variances [members]float64
	peak               float64 // the largest regret of late, in magnitude
	faded              float64 // how much of the head starts is gone
}

// parts writes each member's part of the mix.
func (b *blend) parts(dst *[members]float64) {
	start, cushion := b.peak*(1-b.faded), float64(blendCushion*b.peak*b.peak)+leastSize*leastSize
	for m := range dst {
		lead := max(0, b.regrets[m]+float64(start*headStarts[m]))
		dst[m] = b.peak*lead/(b.variances[m]+cushion) + float64(undecided*headStarts[m])
	}
	rescaleToOne(dst[:])
}

// agreement is the distance between members' places that is put down to rounding.
const agreement = 1e-12

func (b *blend) learn(l *lesson, decay float64) {
	if spanOf(l.members[:], nil).width() < agreement {
		return
	}
	vd := min(decay, 1-blendVarDecay)
	decay = min(decay, 1-blendDecay)
	b.peak *= decay
	b.faded += float64(blendFade * (1 - b.faded))
	for m, place := range l.members {
		regret := float64(-place * (l.slope + float64(blendCurve*l.curvature*place)))
		b.regrets[m] = max(float64(decay*b.regrets[m])+regret, -blendFloor*math.Sqrt(b.variances[m]))
		b.variances[m] = float64(vd*b.variances[m]) + float64(regret*regret)
		b.peak = max(b.peak, math.Abs(regret))
	}
}
