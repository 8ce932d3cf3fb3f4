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
	decay = min(decay, blendDecay)
	b.peak *= decay
	b.faded += float64(blendFade * (1 - b.faded))
	for m, place := range l.members {
		regret := float64(-place * (l.slope + float64(blendCurve*l.curvature*place)))
		b.regrets[m] = max(float64(decay*b.regrets[m])+regret, -blendFloor*math.Sqrt(b.variances[m]))
		b.variances[m] = float64(decay*b.variances[m]) + float64(regret*regret)
		b.peak = max(b.peak, math.Abs(regret))
	}
}
