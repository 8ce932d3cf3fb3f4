package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/vec"
)

// anchorBoldness is the anchor's rate times Δ. AdaHedge has ln d; more finds a clear leader sooner.
var anchorBoldness = 8.0

// takeoverWidth is how far the excess may pass its allowance, in units of the heaviest round,
// before the anchor has all the weight.
const takeoverWidth = 4

// anchor is the member that auto can prove things about, and the means of staying close to it.
// Its regrets are in anchorColumn; auto's excess loss over it, in each expert's awake rounds, is
// in excessColumn.
type anchor struct {
	gap     float64 // Δ, the sum of the mixability gaps
	squares float64 // of the rounds' sizes; their root is the allowance for the excess
	control float64 // the part of the mix that the anchor takes because the allowance is spent

	top, sum float64 // from weighAnchor: Σ mass·exp(η·R) over the awake is sum·exp(η·top)
}

// temperature is 1/η.
func (n *anchor) temperature() float64 { return max(n.gap/anchorBoldness, 1/steepestRate) }

func (a *auto) weighAnchor(awake []bool) {
	n, scores := &a.anchor, a.scores(anchorMember)
	copy(scores, a.column(anchorColumn))
	fillSleepers(scores, awake, math.Inf(-1))
	n.top = vec.Max(scores)
	n.sum = vec.ExpBelow(scores, scores, n.top, 1/n.temperature())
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

// teachAnchor learns a round in which auto lost own and the best awake expert lost least.
func (a *auto) teachAnchor(round *Round, least, own, belief, size float64) {
	n, regrets, excess := &a.anchor, a.column(anchorColumn), a.column(excessColumn)
	losses := round.Losses[:a.size]
	mean := 0.0 // like every loss below, measured from least, so that equal losses cancel exactly
	for i, score := range a.scores(anchorMember) {
		mean += float64(score * (losses[i] - least))
	}
	mean /= a.sums[anchorMember]
	overshoot := float64(belief * (own - least - mean))
	for i, loss := range losses {
		if takesPart(round.Awake, i) {
			regrets[i] += float64(belief * (mean - (loss - least)))
			excess[i] += overshoot
		}
	}
	before := *n
	a.weighAnchor(round.Awake)
	n.gap += max(0, n.top-before.top+float64(n.temperature()*vec.Log(n.sum/before.sum)))
	n.squares += float64(belief * size * belief * size)
	if a.decay < 1 {
		a.shrinkAnchor(a.decay)
	}
	n.control = 0
	if over := vec.Max(excess) - math.Sqrt(n.squares); over > 0 && a.gate.heaviest > 0 {
		n.control = min(1, over/(takeoverWidth*a.gate.heaviest))
	}
}

func (a *auto) shrinkAnchor(factor float64) {
	for _, column := range [...]int{anchorColumn, excessColumn} {
		vec.Scale(a.column(column), a.column(column), factor)
	}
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
