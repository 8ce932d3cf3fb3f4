package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/vec"
)

var (
	shareRates  = [3]float64{0.05, 0.5, 1}
	shareShares = [3]float64{0.0002, 0.012, 0.25}
	shareMemory = 0.04

	polyDecays  = [2]float64{0.001, 0.2}
	polyCushion = 0.04

	blendDecay   = 0.002
	blendCushion = 0.1
	blendFloor   = 0.5
	blendCurve   = 0.12
	blendFade    = 0.5
	headStarts   = [members]float64{10, 0.4, 0.1, 0.1, 0.4, 0.4, 0.1}
)

var lagDecay, lagCushion = 0.005, 2.0

// weighLags weighs each expert by the inverse of its lag: its discounted loss beyond each round's
// best. A multiple of the least lag is added to all, so that only a clear lead counts for much.
func (a *auto) weighLags() {
	lags, scores := a.column(lagColumn), a.scores(lagMember)
	cushion := lagCushionOf(lags)
	for i, lag := range lags {
		scores[i] = a.mass(i) / (lag + cushion)
	}
	rescaleToOne(scores)
}

func lagCushionOf(lags []float64) float64 {
	least, _ := vec.Range(lags)
	return float64(lagCushion*least) + leastSize
}

func (a *auto) teachLags(l *lesson) {
	lags, decay := a.column(lagColumn)[:len(l.losses)], min(1-lagDecay, a.decay)
	least, belief, playing := l.least, l.belief, l.playing
	for i, loss := range l.losses {
		if !takesPart(playing, i) {
			loss = max(l.own, least)
		}
		lags[i] = float64(decay*lags[i]) + float64(belief*(loss-least))
	}
}

// lagOfNewcomer returns the lag that gives an expert of the mean mass the mean score.
func (a *auto) lagOfNewcomer() float64 {
	lags := a.column(lagColumn)
	cushion, sum := lagCushionOf(lags), 0.0
	for i, lag := range lags {
		sum += a.mass(i) / (lag + cushion)
	}
	return max(0, a.totalMass()/sum-cushion)
}

// shareLearners are fixed share at rates divided by the recent size of their regrets. What they
// share goes out in the lag member's proportions, which wastes little on hopeless experts.
type shareLearners struct {
	squares [len(shareRates)]float64 // discounted sums of each round's largest squared regret
	rounds  float64                  // the same sum of 1
}

func (a *auto) teachShares(l *lesson) {
	s, playing, targets := &a.shares, l.playing, a.scores(lagMember)[:len(l.experts)]
	s.rounds = float64((1-shareMemory)*s.rounds) + 1
	for k, rate := range shareRates {
		place, slope, largest := l.view(firstShare + k)
		s.squares[k] = float64((1-shareMemory)*s.squares[k]) + float64(largest*largest)
		step := rate / 4 * slope / (math.Sqrt(s.squares[k]/s.rounds) + leastSize)

		scores, share := a.scores(firstShare + k)[:len(targets)], max(shareShares[k], 1-a.decay)
		keep := (1 - share) / vec.Sum(scores)
		for i, z := range l.experts {
			score := scores[i]
			if takesPart(playing, i) {
				growth := 1 + float64(step*(place-z))
				growth *= growth
				score *= growth * growth // (1 + x/4)⁴ stands in for exp(x)
			}
			scores[i] = float64(keep*score) + float64(share*targets[i])
		}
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
	scores := a.scores(firstPoly + k)
	d, unit, cushion, prior := len(scores), a.polys[k].peak/2, a.polys[k].cushion(), a.prior
	regrets, variances, fallback := a.column(polyRegretColumn + k)[:d], a.column(polyVarianceColumn + k)[:d], a.scores(anchorMember)[:d]
	for i, regret := range regrets {
		score := unit * (regret + math.Abs(regret)) / (variances[i] + cushion) // faster than max
		if prior != nil {
			score *= prior[i]
		}
		scores[i] = float64(score) + float64(undecided*fallback[i])
	}
}

func (a *auto) teachPoly(k int, l *lesson) {
	d, playing, decay := len(l.experts), l.playing, min(1-polyDecays[k], a.decay)
	regrets, variances := a.column(polyRegretColumn + k)[:d], a.column(polyVarianceColumn + k)[:d]
	place, slope, largest := l.view(firstPoly + k)
	a.polys[k].peak = max(decay*a.polys[k].peak, largest)
	for i, z := range l.experts {
		if takesPart(playing, i) {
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
	if low, high := vec.Range(l.members[:]); high-low < agreement {
		return
	}
	decay = min(decay, 1-blendDecay)
	b.peak *= decay
	b.faded += float64(blendFade * (1 - b.faded))
	for m, place := range l.members {
		regret := float64(-place * (l.slope + float64(blendCurve*l.curvature*place)))
		b.regrets[m] = max(float64(decay*b.regrets[m])+regret, -blendFloor*math.Sqrt(b.variances[m]))
		b.variances[m] = float64(decay*b.variances[m]) + float64(regret*regret)
		b.peak = max(b.peak, math.Abs(regret))
	}
}
