package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// The fixed-share members suit a steady mix, a leader that changes, and errors that last a few rounds.
var (
	shareRates  = [...]float64{0.05, 1, 0.6}
	shareShares = [len(shareRates)]float64{0.0002, 0.008, 0.25}
)

// polyDecays are what the ML-Poly members multiply their sums by each round.
var polyDecays = [...]float64{0.998, 0.8}

const (
	shareDecay  = 0.98 // of the mean square that the fixed-share rates are divided by
	polyCushion = 0.15 // times the largest squared regret
)

// shareLearners are fixed share at rates divided by the recent size of their regrets. What they
// share goes out in the lag member's proportions, which wastes little on hopeless experts.
type shareLearners struct {
	squares [len(shareRates)]float64 // discounted sums of each round's largest squared regret
	rounds  float64                  // the same sum of 1
}

func (a *auto) teachShares(l *lesson) {
	s, playing, targets := &a.shares, l.playing, a.scores(lagMember)[:len(l.experts)]
	decay, rates := l.slowed(shareDecay), shareRates
	s.rounds = float64(decay*s.rounds) + l.portion
	rates[0] /= math.Sqrt(1 + a.late.delay) // the slow member is to stay steady over a whole delay
	for k, rate := range rates {
		place, slope, largest := l.view(firstShare + k)
		s.squares[k] = float64(decay*s.squares[k]) + largest*largest/l.portion
		step := rate / 4 * slope / (math.Sqrt(s.squares[k]/s.rounds) + leastSize)

		scores, share := a.scores(firstShare + k)[:len(targets)], max(shareShares[k]*l.portion, 1-a.decay)
		keep := (1 - share) / vec.Sum(scores)
		for i, z := range l.experts {
			score := scores[i]
			if takesPart(playing, i) {
				growth := 1 + float64(step*(place-z))
				growth = float64(growth+math.Abs(growth)) / 2 // faster than max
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
	d, playing, decay := len(l.experts), l.playing, min(l.slowed(polyDecays[k]), a.decay)
	regrets, variances := a.column(polyRegretColumn + k)[:d], a.column(polyVarianceColumn + k)[:d]
	place, slope, largest := l.view(firstPoly + k)
	perPortion := 1 / l.portion
	a.polys[k].peak = max(decay*a.polys[k].peak, largest*perPortion)
	for i, z := range l.experts {
		if takesPart(playing, i) {
			regret := float64(slope * (place - z))
			regrets[i] = float64(decay*regrets[i]) + regret
			variances[i] = float64(decay*variances[i]) + float64(regret*regret*perPortion)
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
