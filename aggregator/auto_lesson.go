package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// lesson is a round as auto's members see it.
type lesson struct {
	playing    []bool // nil means all
	losses     []float64
	own, least float64 // auto's loss, and the least among those playing
	spread     float64 // how far the greatest is above that
	belief     float64 // what the gate multiplies the round by

	// In a stream of events, a round is worth only a portion of a whole one: it ages the past by that
	// much, and stands for a round of 1/portion times its size. The anchor keeps at least this temperature.
	portion, temperature float64

	// A round gives the gradient only at auto's own weights, and a member that learned from that
	// would never feel its own overshoot. So the loss is modelled as a parabola along the
	// gradient, slope·z + curvature·z², where z is a place on that line: auto is at 0, and the
	// experts lie from low to low+1. For squared loss on numbers the model is exact.
	slope, curvature, low float64
	experts               []float64 // places; 0 for those not playing
	members               [members]float64
}

// slowed returns what a sum that loses 1−decay in a whole round is multiplied by in this one.
func (l *lesson) slowed(decay float64) float64 { return 1 - float64((1-decay)*l.portion) }

// view returns a member's place, the slope there, and the size of its largest regret.
func (l *lesson) view(member int) (place, slope, largest float64) {
	place = l.members[member]
	slope = l.slope + float64(2*l.curvature*place)
	return place, slope, math.Abs(slope) * (0.5 + math.Abs(place-l.low-0.5))
}

// place fits the parabola to a signal that runs from low to high. It is a line unless the signal
// is a gradient. The experts' places overwrite the weights.
func (a *auto) place(l *lesson, signal []float64, low, high float64, gradient bool) {
	places, perWidth := a.work()[:len(signal)], 1/(high-low)
	centre := min(max(vec.Dot(places, signal), low), high) // held in range against rounding
	losses, own, playing, aboveTangent := l.losses[:len(signal)], l.own, l.playing, 0.0
	for i, value := range signal {
		if takesPart(playing, i) {
			places[i] = (value - centre) * perWidth
			aboveTangent += losses[i] - own - (value - centre)
		}
	}
	l.experts, l.low, l.slope = places, float64((low-centre)*perWidth), float64(l.belief*(high-low))
	if gradient && aboveTangent > 0 {
		l.curvature = l.belief * aboveTangent / vec.Dot(places, places)
	}
	for m := range members {
		l.members[m] = vec.Dot(a.scores(m), places) / a.sums[m]
	}
}
