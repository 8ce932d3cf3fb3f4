package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/vec"
)

// span is the range of the awake experts' values.
type span struct{ least, greatest float64 }

func spanOf(values []float64, awake []bool) span {
	s := span{math.Inf(1), math.Inf(-1)}
	for i, value := range values {
		if takesPart(awake, i) {
			s = span{min(s.least, value), max(s.greatest, value)}
		}
	}
	return s
}

func (s span) width() float64 { return s.greatest - s.least }

// lesson is a round as the members see it. A round gives the gradient only at auto's own weights,
// and a member that learned from that would never feel its own overshoot. So the loss is modelled
// as a parabola along the gradient, slope·z + curvature·z², where z is a place on that line: auto
// is at 0 and the experts span a width of 1. For squared loss on numbers the model is exact.
type lesson struct {
	experts          []float64 // each expert's place; 0 for a sleeper
	awake            []bool
	span             span
	members          [members]float64 // each member's place
	slope, curvature float64
}

// slopeAt is the slope at a member's place.
func (l *lesson) slopeAt(member int) float64 {
	return l.slope + float64(2*l.curvature*l.members[member])
}

// prepare makes the lesson. The experts' places overwrite the weights.
func (a *auto) prepare(round *Round, signal []float64, bounds span, belief float64) lesson {
	places, width := a.work(), bounds.width()
	centre, perWidth := vec.Dot(places, signal), 1/width
	centre = min(max(centre, bounds.least), bounds.greatest) // against rounding
	var aboveTangent, squares float64
	for i, value := range signal {
		places[i] = 0
		if takesPart(round.Awake, i) {
			places[i] = (value - centre) * perWidth
			aboveTangent += round.Losses[i] - round.MixLoss - (value - centre)
			squares += float64(places[i] * places[i])
		}
	}
	l := lesson{
		experts: places,
		awake:   round.Awake,
		span:    span{(bounds.least - centre) * perWidth, (bounds.greatest - centre) * perWidth},
		slope:   float64(belief * width),
	}
	if a.gradient && round.Gradient != nil {
		l.curvature = belief * max(0, aboveTangent) / squares
	}
	for m := range members {
		l.members[m] = vec.Dot(a.scores(m), places) / a.sums[m]
	}
	return l
}
