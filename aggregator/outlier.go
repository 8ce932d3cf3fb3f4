package aggregator

const (
	// A round is an outlier when it is this many times larger than every round learned before.
	outlierRatio = 1e9
	// It must also be this large, since the rounds before may have held nothing but rounding noise.
	leastOutlier = 1e12
	// Each outlier in a row raises the limit by this factor, so a lasting change of scale gets in.
	outlierRelief = 1e3
)

// outlierGate protects a rate that is tuned from the data. One absurd round would set the rate
// to nearly zero for good, so the rule leaves it out and counts its regret instead.
type outlierGate struct {
	largest float64 // of the rounds learned
	relief  float64 // the limit is outlierRatio·(largest + relief)
	skipped float64 // at least any expert's regret in the rounds left out
}

// admits reports whether to learn a round in which no regret exceeds size.
func (g *outlierGate) admits(size float64) bool {
	if scale := g.largest + g.relief; size > leastOutlier && scale > 0 && size > outlierRatio*scale {
		g.relief = float64(scale * outlierRelief)
		g.skipped += size
		return false
	}
	g.largest, g.relief = max(g.largest, size), 0
	return true
}

// largestRegret returns the largest |own - loss| among the awake.
func largestRegret(losses []float64, awake []bool, own float64) float64 {
	least, greatest := lossRange(losses, awake)
	return max(own-least, greatest-own)
}
