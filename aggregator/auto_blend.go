package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	blendDecay   = 0.999
	blendCushion = 0.1  // times the largest squared regret
	blendFloor   = 0.5  // a member's regret stays above -blendFloor·√V, so that it can return soon
	blendCurve   = 0.12 // how much of the loss's curvature a member is charged: 0 for the gradient trick, 1 for its true loss
	blendFade    = 0.2  // of the head starts, by round

	lateFade     = 0.3 // how much each round of delay slows that fading
	steadyFavour = 0.7 // times √(delay·V): the lead that the two steadiest members are given under delay

	// In a stream of events the anchor is close to Bayes' rule, which is hard to beat on so little
	// evidence. It gets a longer head start, and a lead that stays. Both are in units of the largest regret.
	eventHeadStart = 20
	eventFavour    = 3
)

// headStarts are added to the members' regrets, in units of the largest. They favour the members
// that find a clear leader within a few rounds.
var headStarts = [members]float64{3, 6, 0.1, 0.1, 0.5, 0.8, 0.1}

// blend is the top level: ML-Poly over the members.
type blend struct {
	regrets, variances [members]float64
	peak               float64 // the largest regret of late, in magnitude
	faded              float64 // how much of the head starts is gone
}

// parts writes each member's part of the mix, on a stream with this usual delay.
func (b *blend) parts(dst *[members]float64, delay float64, events bool) {
	start, cushion := b.peak*(1-b.faded), float64(blendCushion*b.peak*b.peak)+leastSize*leastSize
	var favours [members]float64
	for m := range favours {
		favours[m] = float64(start * headStarts[m])
	}
	if delay > 0 {
		// The rounds within one delay tend to share their luck, so a lead needs more of them to be real.
		favours[anchorMember] *= 2 / (2 + delay)
		for _, steady := range [...]int{lagMember, firstShare} {
			favours[steady] += float64(steadyFavour * math.Sqrt(delay*b.variances[steady]))
		}
	}
	if events {
		favours[anchorMember] += float64(eventHeadStart*start) + float64(eventFavour*b.peak)
	}
	for m := range dst {
		lead := max(0, b.regrets[m]+favours[m])
		dst[m] = b.peak*lead/(b.variances[m]+cushion) + float64(undecided*headStarts[m])
	}
	rescaleToOne(dst[:])
}

// agreement is the distance between members' places that is put down to rounding.
const agreement = 1e-12

func (a *auto) teachBlend(l *lesson, delay int) {
	places, slope := l.members, l.slope
	if delay > 0 {
		places, slope = a.asHeld(l, delay)
	}
	low, high := vec.Range(places[:])
	if high-low < agreement {
		return
	}
	b, perPortion := &a.blend, 1/l.portion
	decay := min(a.decay, 1-(1-blendDecay)*l.portion/(1+a.late.delay))
	b.peak *= decay
	b.faded += blendFade * l.portion * (1 - b.faded) / (1 + float64(lateFade*a.late.delay))
	for m, place := range &places {
		regret := float64(-place * (slope + float64(blendCurve*l.curvature*place)))
		b.regrets[m] = max(float64(decay*b.regrets[m])+regret, -blendFloor*math.Sqrt(b.variances[m]))
		b.variances[m] = float64(decay*b.variances[m]) + float64(regret*regret*perPortion)
		b.peak = max(b.peak, math.Abs(regret)*perPortion)
	}
}
