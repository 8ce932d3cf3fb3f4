package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// anchorBoldness is the anchor's rate times Δ. AdaHedge has ln d, which is slow to choose among a few.
const anchorBoldness = 6

// anchor is the member that auto can prove things about, and the means of staying close to it.
// Its regrets are in anchorColumn; auto's excess loss over it, in each expert's awake rounds, is
// in excessColumn.
type anchor struct {
	gap     float64 // Δ, the sum of the mixability gaps
	squares float64 // of the rounds' spreads; their root is the allowance for the excess
	control float64 // the part of the mix that the anchor takes because the allowance is spent

	top, sum float64 // from weighAnchor: Σ mass·exp(η·R) over the awake is sum·exp(η·top)
}

// temperature is 1/η.
func (n *anchor) temperature() float64 { return max(n.gap/anchorBoldness, 1/steepestRate) }

func (a *auto) weighAnchor(playing []bool) {
	n, scores, regrets := &a.anchor, a.scores(anchorMember), a.column(anchorColumn)
	if playing != nil {
		copy(scores, regrets)
		fillSleepers(scores, playing, math.Inf(-1))
		regrets = scores
	}
	n.top = vec.Max(regrets)
	n.sum = vec.ExpBelow(scores, regrets, n.top, 1/n.temperature())
	if a.prior != nil {
		for i, mass := range a.prior {
			scores[i] *= mass
		}
		n.sum = vec.Sum(scores)
	}
}

// fallBackOnAnchor hands the anchor the part of the mix that it controls.
func (a *auto) fallBackOnAnchor() {
	if control := a.anchor.control; control > 0 {
		vec.Scale(a.parts[:], a.parts[:], 1-control)
		a.parts[anchorMember] += control
	}
}

func (a *auto) teachAnchor(l *lesson) {
	// Losses are taken from the least, so that equal ones cancel exactly.
	d, least, belief, playing := len(l.losses), l.least, l.belief, l.playing
	scores, mean := a.scores(anchorMember)[:d], 0.0
	for i, loss := range l.losses {
		mean += float64(scores[i] * (loss - least))
	}
	mean /= a.sums[anchorMember]

	n, regrets, excess := &a.anchor, a.column(anchorColumn)[:d], a.column(excessColumn)[:d]
	overshoot := float64(belief * (l.own - least - mean))
	for i, loss := range l.losses {
		if takesPart(playing, i) {
			regrets[i] += float64(belief * (mean - (loss - least)))
			excess[i] += overshoot
		}
	}
	before := *n
	a.weighAnchor(playing)
	n.gap += max(0, n.top-before.top+float64(n.temperature()*vec.Log(n.sum/before.sum)))
	n.gap = max(n.gap, anchorBoldness*l.temperature)
	n.squares += float64(belief * l.spread * belief * l.spread)
	if a.decay < 1 {
		a.shrinkAnchor(a.decay)
	}
	n.control = 0
	if allowance, spent := math.Sqrt(n.squares), vec.Max(excess); spent > allowance {
		n.control = min(1, spent/allowance-1)
	}
}

// anchorNewcomer returns the anchor's regret against an expert that is to have the mean score.
// The newcomer's excess is its negative, so it must not be under 0, as it is once a clear leader
// has left. Moving regret from every excess to the anchor changes neither a weight nor a sum.
func (a *auto) anchorNewcomer() float64 {
	potential := a.potential()
	if potential >= 0 {
		return potential
	}
	regrets, excess := a.column(anchorColumn), a.column(excessColumn)
	for i := range regrets {
		regrets[i] -= potential
		excess[i] += potential
	}
	return 0
}

func (a *auto) shrinkAnchor(factor float64) {
	for _, column := range [...]int{anchorColumn, excessColumn} {
		vec.Scale(a.column(column), a.column(column), factor)
	}
	a.anchor.top *= factor
	a.anchor.gap *= factor
	a.anchor.squares *= factor * factor
}

// potential is (1/η)·ln Σπ·exp(η·R), over all experts.
func (a *auto) potential() float64 {
	a.weigh(nil)
	return a.anchor.top + float64(a.anchor.temperature()*vec.Log(a.anchor.sum/a.totalMass()))
}

// Bound adds the anchor's bound, Δ + ln(1/π)/η, to auto's excess over the anchor. The potential
// is under Δ unless a removal has lifted it.
func (a *auto) Bound(expert int) (Bound, error) {
	if a.decay < 1 {
		return Bound{}, errForgets
	}
	anchored := max(a.anchor.gap, a.potential()) + float64(a.anchor.temperature()*a.surprise(expert))
	return Bound{
		Proved:   anchored + max(0, a.column(excessColumn)[expert]),
		Measured: a.column(measuredColumn)[expert],
	}, nil
}
