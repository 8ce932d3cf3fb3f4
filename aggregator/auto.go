package aggregator

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/codec"
	"github.com/weighvane/weighvane/internal/vec"
)

// The members of auto. Each proposes weights: its column of scores, divided by their sum.
const (
	anchorMember = iota // AdaHedge on the experts' own losses; it carries the bound
	priorMember         // the prior, unchanged
	firstPoly           // ML-Poly, with a long and a short memory
	firstShare   = firstPoly + len(polyDecays)
	members      = firstShare + len(shareRates) // fixed share, from slow to fast
)

// The columns of auto's panel. Column 0 holds the weights.
const (
	shareColumn        = 1
	polyRegretColumn   = shareColumn + len(shareRates)
	polyVarianceColumn = polyRegretColumn + len(polyDecays)
	anchorColumn       = polyVarianceColumn + len(polyDecays)
	excessColumn       = anchorColumn + 1
	measuredColumn     = excessColumn + 1
	autoColumns        = measuredColumn + 1
)

// auto mixes the weights of several members that suit different streams. docs/auto.md has the
// design and the proof of its bound.
//
// The regret against an expert is always the sum of three columns: the anchor's regret, auto's
// excess loss over the anchor, and what the gate kept both from learning.
type auto struct {
	panel
	gate   scaleGate
	anchor anchor
	shares [len(shareRates)]shareLearner
	polys  [len(polyDecays)]polyLearner
	blend  blend

	// What weigh last worked out. It is current when it holds for all experts and the present state.
	derived     []float64 // the scores of the members before firstShare, which are not stored
	sums, parts [members]float64
	current     bool
}

func newAuto(experts int, s *settings) (Rule, error) {
	a := &auto{panel: newPanel(experts, autoColumns, s), derived: make([]float64, firstShare*experts)}
	for k := range a.shares {
		a.priorWeights(a.scores(firstShare+k), nil)
	}
	return a, nil
}

func (a *auto) scores(member int) []float64 {
	if member >= firstShare {
		return a.column(shareColumn + member - firstShare)
	}
	return a.derived[member*a.experts():][:a.size]
}

// weigh works out every member's scores, their parts in the mix, and the weights.
func (a *auto) weigh(awake []bool) {
	everyone := !slices.Contains(awake, false)
	if everyone && a.current {
		return
	}
	if a.current = everyone; everyone {
		awake = nil
	}
	a.priorWeights(a.scores(priorMember), nil)
	a.weighAnchor(awake)
	for k := range a.polys {
		a.weighPoly(k)
	}
	a.blend.parts(&a.parts)
	a.fallBackOnAnchor()

	weights := a.work()
	clear(weights)
	for m, part := range a.parts {
		scores := a.scores(m)[:len(weights)]
		a.sums[m] = sumAwake(scores, awake)
		factor := part / a.sums[m]
		for i, score := range scores {
			weights[i] += float64(factor * score)
		}
	}
	fillSleepers(weights, awake, 0)
	rescaleToOne(weights)
}

func sumAwake(x []float64, awake []bool) float64 {
	if awake == nil {
		return vec.Sum(x)
	}
	sum := 0.0
	for i, up := range awake {
		if up {
			sum += x[i]
		}
	}
	return sum
}

func (a *auto) Weights(dst []float64, awake []bool) {
	a.weigh(awake)
	copy(dst, a.work())
}

func (a *auto) Update(round *Round) {
	a.weigh(round.Awake)
	a.current = false
	signal, _ := a.signal(round)
	losses, own := round.Losses[:a.size], round.MixLoss
	if round.Gradient == nil {
		own = vec.Dot(a.work(), losses)
	}
	lossSpan, signalSpan := spanOf(losses, round.Awake), spanOf(signal, round.Awake)
	size := max(lossSpan.width(), signalSpan.width())
	belief, past := a.gate.judge(size)
	if past < 1 {
		a.shrinkPast(past)
	}
	if belief < 1 {
		measured := a.column(measuredColumn)
		for i, loss := range losses {
			if takesPart(round.Awake, i) {
				measured[i] += float64((1 - belief) * (own - loss))
			}
		}
	}
	a.teachAnchor(round, lossSpan.least, own, belief, size)
	if signalSpan.width() > leastSize {
		lesson := a.prepare(round, signal, signalSpan, belief)
		a.blend.learn(&lesson, a.decay)
		for k := range a.polys {
			a.teachPoly(k, &lesson)
		}
		for k := range a.shares {
			a.teachShare(k, &lesson)
		}
	}
}

// shrinkPast makes all earlier rounds count for less, as if their losses had been smaller.
func (a *auto) shrinkPast(factor float64) {
	regrets, excess, measured := a.column(anchorColumn), a.column(excessColumn), a.column(measuredColumn)
	for i := range measured {
		measured[i] += float64((1 - factor) * (regrets[i] + excess[i]))
	}
	a.shrinkAnchor(factor)
	for k := range a.polys {
		shrinkPoly(a.column(polyRegretColumn+k), a.column(polyVarianceColumn+k), &a.polys[k].peak, factor)
	}
	for k := range a.shares {
		a.shares[k].squares *= factor * factor
	}
	shrinkPoly(a.blend.regrets[:], a.blend.variances[:], &a.blend.peak, factor)
}

// Join gives the newcomer 1/(d+1) of every member's weight, and so of the mix.
func (a *auto) Join() {
	a.weigh(nil)
	var cells [autoColumns]float64
	for k := range a.shares {
		cells[shareColumn+k] = a.sums[firstShare+k] / float64(a.size)
	}
	for k := range a.polys {
		cells[polyRegretColumn+k], cells[polyVarianceColumn+k] = a.polyNewcomer(k)
	}
	potential := a.potential()
	cells[anchorColumn], cells[excessColumn] = potential, -potential // they sum to its regret, 0
	a.add(cells[1:]...)
	a.derived, a.current = make([]float64, firstShare*a.experts()), false
}

func (a *auto) Remove(expert int) {
	a.drop(expert)
	a.current = false
}

// numbers lists what is learned beside the columns. None is negative but the blend's regrets, which come first.
func (a *auto) numbers(list []*float64) []*float64 {
	for m := range members {
		list = append(list, &a.blend.regrets[m])
	}
	for m := range members {
		list = append(list, &a.blend.variances[m])
	}
	for k := range a.polys {
		list = append(list, &a.polys[k].peak)
	}
	for k := range a.shares {
		list = append(list, &a.shares[k].squares, &a.shares[k].rounds)
	}
	g := &a.gate
	return append(list, &a.blend.peak, &a.blend.faded, &a.anchor.gap, &a.anchor.squares, &a.anchor.control,
		&g.rounds, &g.ceiling, &g.loudRun, &g.heaviest, &g.quietRun, &g.quietPeak, &g.abandoned, &g.caution)
}

// autoNumbers is room enough for numbers to need no allocation.
const autoNumbers = 48

func (a *auto) AppendBinary(b []byte) ([]byte, error) {
	return a.save(b, a.numbers(make([]*float64, 0, autoNumbers))...), nil
}

func (a *auto) UnmarshalBinary(data []byte) error {
	a.current = false
	numbers := a.numbers(make([]*float64, 0, autoNumbers))
	if err := a.load(data, numbers...); err != nil {
		return err
	}
	sound := a.blend.faded <= 1 && a.anchor.control <= 1 &&
		!slices.ContainsFunc(numbers[members:], func(number *float64) bool { return *number < 0 })
	for k := range a.polys {
		sound = sound && noneNegative(a.column(polyVarianceColumn+k)...)
	}
	for k := range a.shares {
		sound = sound && slices.Min(a.scores(firstShare+k)) > 0
	}
	if sound {
		a.weigh(nil)
	}
	if !sound || math.IsNaN(vec.Sum(a.work())) {
		return codec.ErrDamaged
	}
	return nil
}
