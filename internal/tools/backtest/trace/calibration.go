package trace

import "math"

// Calibration sorts rounds whose outcomes are 0 or 1 into tenths, by the probability predicted.
type Calibration struct {
	Bins [10]Bin
	// other is set once a round has come whose outcome is neither 0 nor 1.
	other bool
}

// Bin holds sums over its rounds.
type Bin struct {
	Rounds                int
	Predictions, Outcomes float64
}

// Binary reports whether every outcome was 0 or 1. If not, the bins mean nothing.
func (c *Calibration) Binary() bool { return !c.other }

func (c *Calibration) add(prediction, outcome float64) {
	if outcome != 0 && outcome != 1 || math.IsNaN(prediction) {
		c.other = true
		return
	}
	count := float64(len(c.Bins))
	bin := &c.Bins[int(min(max(prediction*count, 0), count-1))]
	bin.Rounds++
	bin.Predictions += prediction
	bin.Outcomes += outcome
}
