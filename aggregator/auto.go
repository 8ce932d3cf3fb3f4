package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// The members of auto. Each proposes weights: its column of scores, divided by their sum.
const (
	anchorMember = iota // AdaHedge on the experts' own losses; it carries the bound
	lagMember           // an average that leans toward the experts that have lost less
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
	lagColumn          = measuredColumn + 1
	absurdColumn       = lagColumn + 1
	autoColumns        = absurdColumn + 1
)

// auto mixes the weights of several members that suit different streams. docs/auto.md has the
// design and the proof of its bound.
//
// The regret against an expert is always the sum of three columns: the anchor's regret, auto's
// excess loss over the anchor, and what was not learned: glitches, and absurd forecasts.
type auto struct {
	panel
	gate   scaleGate
	anchor anchor
	lags   lagLearner
	shares shareLearners
	polys  [len(polyDecays)]polyLearner
	blend  blend
	fence  fence
	events eventStream
	late   lateness

	// What weigh last worked out. It is current when it holds for all experts and the present state.
	derived     []float64 // the scores of the members before firstShare, which are not stored
	sums, parts [members]float64
	current     bool

	playing []bool // scratch for players
}

func newAuto(experts int, s *settings) (Rule, error) {
	a := &auto{panel: newPanel(experts, autoColumns, s)}
	a.resize()
	for k := range shareRates {
		a.priorWeights(a.scores(firstShare+k), nil)
	}
	return a, nil
}

// resize fits the scratch memory to the number of experts.
func (a *auto) resize() {
	a.derived, a.playing = make([]float64, firstShare*a.experts()), make([]bool, a.size)
	a.current = false
}

func (a *auto) scores(member int) []float64 {
	if member >= firstShare {
		return a.column(shareColumn + member - firstShare)
	}
	return a.derived[member*a.experts():][:a.size]
}

// weigh works out every member's scores, their parts in the mix, and the weights, for the experts
// that play. nil means all.
func (a *auto) weigh(playing []bool) {
	if playing == nil && a.current {
		return
	}
	a.current = playing == nil
	a.blend.parts(&a.parts, a.late.delay, a.events.active)
	a.fallBackOnAnchor()
	a.weighAnchor(playing)
	a.weighLags()
	for k := range a.polys {
		a.weighPoly(k)
	}

	var factors [members]float64
	for m := range members {
		a.sums[m] = sumAwake(a.scores(m), playing)
		factors[m] = a.parts[m] / a.sums[m]
	}
	// One pass over all the members takes a third of the time of a pass for each.
	weights := a.work()
	d := len(weights)
	s0, s1, s2, s3 := a.scores(0)[:d], a.scores(1)[:d], a.scores(2)[:d], a.scores(3)[:d]
	s4, s5, s6 := a.scores(4)[:d], a.scores(5)[:d], a.scores(6)[:d]
	for i := range weights {
		weights[i] = (float64(factors[0]*s0[i]) + float64(factors[1]*s1[i])) + (float64(factors[2]*s2[i]) + float64(factors[3]*s3[i])) +
			(float64(factors[4]*s4[i]) + float64(factors[5]*s5[i]) + float64(factors[6]*s6[i]))
	}
	fillSleepers(weights, playing, 0)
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
	a.weigh(a.players(awake))
	copy(dst, a.work())
}

func (a *auto) Update(round *Round) {
	a.takeSnapshot(round.Delay)
	screened := screening{inside: round.Awake}
	if round.Screened {
		screened = a.screen(round.Forecasts, round.Awake)
	}
	l := lesson{playing: a.players(screened.inside), losses: round.Losses[:a.size], own: round.MixLoss, belief: 1, portion: 1}
	a.weigh(l.playing)
	a.current = false
	if round.Gradient == nil {
		l.own = vec.Dot(a.work(), l.losses)
	}
	signal, _ := a.signal(round)
	least, greatest := lossRange(l.losses, l.playing)
	low, high := lossRange(signal, l.playing)
	l.least, l.spread = least, greatest-least
	contested := high-low > leastSize

	a.assess(&l, round, max(math.Abs(least), l.spread, high-low), contested)
	if screened.strays {
		a.fence.scoreStrays(screened, round, a.experts())
	}
	a.measure(&l, round.Awake)
	if contested {
		a.place(&l, signal, low, high, a.gradient && round.Gradient != nil)
		a.teachBlend(&l, round.Delay)
		for k := range a.polys {
			a.teachPoly(k, &l)
		}
		a.teachShares(&l)
	}
	// These two come last, because the steps above read their scores as they were played.
	a.teachAnchor(&l)
	a.teachLags(&l)
	if a.events.active || !a.gate.loneGlitch() {
		a.markAbsurd(&l, round.Awake)
	}
	a.late.advance(round.Delay, a.lags.rounds)
}

// assess decides how much a round of this size counts, and shows it to the fence.
func (a *auto) assess(l *lesson, round *Round, size float64, contested bool) {
	var mix float64
	a.events.active = false
	if round.Forecasts != nil {
		mix = vec.Dot(a.work(), round.Forecasts[:a.size])
		a.events.observe(round.Forecasts[:a.size], l.playing, round.Outcome)
	}
	past := 1.0
	if a.events.active {
		a.noteEvent(l, round, mix)
	} else {
		l.belief, past = a.gate.discounts(size, contested)
	}
	if past < 1 {
		a.shrinkPast(past)
	}
	if round.Forecasts != nil {
		a.fence.learn(l, round.Forecasts[:a.size], mix, round.Outcome)
	}
}

// measure counts the regret that will not be learned.
func (a *auto) measure(l *lesson, awake []bool) {
	if l.belief == 1 && l.playing == nil {
		return
	}
	measured := a.column(measuredColumn)
	for i, loss := range l.losses {
		switch {
		case takesPart(l.playing, i):
			measured[i] += float64((1 - l.belief) * (l.own - loss))
		case takesPart(awake, i):
			measured[i] += l.own - loss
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
	a.shrinkLags(factor)
	for k := range a.polys {
		shrinkPoly(a.column(polyRegretColumn+k), a.column(polyVarianceColumn+k), &a.polys[k].peak, factor)
	}
	for k := range shareRates {
		a.shares.squares[k] *= factor * factor
	}
	a.blend.faded *= factor
	a.fence.rounds, a.fence.reach = 0, nil
	shrinkPoly(a.blend.regrets[:], a.blend.variances[:], &a.blend.peak, factor)
}

// Join gives the newcomer 1/(d+1) of every member's weight, and so of the mix.
func (a *auto) Join() {
	a.weigh(nil)
	var cells [autoColumns]float64
	for k := range shareRates {
		cells[shareColumn+k] = a.sums[firstShare+k] / float64(a.size)
	}
	for k := range a.polys {
		cells[polyRegretColumn+k], cells[polyVarianceColumn+k] = a.polyNewcomer(k)
	}
	cells[lagColumn] = a.lagOfNewcomer()
	cells[anchorColumn] = a.anchorNewcomer()
	cells[excessColumn] = -cells[anchorColumn] // they sum to its regret, 0
	a.add(cells[1:]...)
	a.fence.join()
	a.late.join()
	a.resize()
}

func (a *auto) Remove(expert int) {
	a.drop(expert)
	a.fence.remove(expert)
	a.late.remove(expert)
	a.resize()
}
