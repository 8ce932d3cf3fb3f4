package experts

import (
	"errors"
	"fmt"
)

// Bounded is a [Loss] scaled to lie in [0, 1] while forecast and outcome stay in a range.
// Value and Slope take their inputs as they come: hold them to the range first.
type Bounded struct {
	loss    Loss
	scale   float64
	clipped bool
}

// NewBounded divides loss by its largest value for forecasts and outcomes in [lo, hi]. That
// value is sought at the ends of the range, which is where the losses of this package have it.
//
// [Percentage] has no largest value on a range that includes 0, and is clipped at 1 instead.
// A loss that is negative in the range, as [LogWealth] is above 1, is refused.
func NewBounded(loss Loss, lo, hi float64) (*Bounded, error) {
	if loss == nil {
		return nil, errors.New("there is no loss to bound")
	}
	if !inRange(lo) || !inRange(hi) || lo >= hi {
		return nil, fmt.Errorf("range must go from a lower number to a higher one, both within ±%g, not [%v, %v]", maxMagnitude, lo, hi)
	}
	if _, relative := loss.(percentage); relative && lo <= 0 && hi >= 0 {
		return &Bounded{loss: loss, scale: 1, clipped: true}, nil
	}
	largest := 0.0
	for _, corner := range [][2]float64{{lo, lo}, {lo, hi}, {hi, lo}, {hi, hi}} {
		value := loss.Value(corner[0], corner[1])
		if value < 0 {
			return nil, fmt.Errorf("range [%v, %v] cannot bring this loss into [0, 1]: it is negative for a forecast of %v", lo, hi, corner[0])
		}
		largest = max(largest, value)
	}
	if !finite(largest) || !finite(1/largest) {
		return nil, fmt.Errorf("range [%v, %v] cannot scale this loss: its largest value there is %v", lo, hi, largest)
	}
	return &Bounded{loss: loss, scale: largest}, nil
}

// Value returns the scaled loss.
func (b *Bounded) Value(forecast, outcome float64) float64 {
	value := b.loss.Value(forecast, outcome) / b.scale
	if b.clipped {
		return min(value, 1)
	}
	return value
}

// Slope returns the slope of the scaled loss. Where Value is clipped, the slope is shrunk by
// the same factor instead of vanishing, so that a forecast far off is still corrected.
func (b *Bounded) Slope(forecast, outcome float64) float64 {
	slope := b.loss.Slope(forecast, outcome) / b.scale
	if b.clipped {
		return slope / max(b.loss.Value(forecast, outcome), 1)
	}
	return slope
}

// Scale is the factor that turns an unclipped Value back into the original loss.
func (b *Bounded) Scale() float64 { return b.scale }

// Convex is false if the loss had to be clipped. Regret bounds then cover the weighted mean
// of the experts' losses, but not the loss of their mix.
func (b *Bounded) Convex() bool { return !b.clipped }
