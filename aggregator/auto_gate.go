package aggregator

// leastSize is the smallest difference between losses that auto learns from. Its square is still
// a normal number.
const leastSize = 1e-140

const (
	headroom      = 30    // a round may be this many times the largest of late, and count in full
	ceilingDecay  = 0.999 // how "of late" fades, by round
	ceilingRelief = 4     // what a round that is too loud multiplies the ceiling by
	loudPatience  = 3     // loud rounds in a row that show a new scale
	quietRatio    = 3000  // a round is quiet when the heaviest learned is this many times larger
	quietPatience = 32    // quiet rounds in a row that show a new scale
	pastWeight    = 0.001 // what the heaviest round then counts for, beside the largest quiet one
)

// scaleGate tells a glitch from a change of scale. A round's size is how far apart the experts
// were in it, or the least loss if that is more. One far louder than those before is hardly
// believed. But a first round cannot be judged that way, nor can a scale that falls, so a run of
// far quieter rounds shrinks the past.
type scaleGate struct {
	rounds  float64
	ceiling float64 // the largest size that is believed in full
	loudRun float64

	heaviest  float64 // the largest size learned
	quietRun  float64
	quietPeak float64
	abandoned float64 // heaviest before the past was last shrunk; 0 once that size has come back
	caution   float64 // lengthens the quiet run needed, on streams whose large rounds are rare but real
}

// discounts returns the factors by which to multiply the round's losses and all those before it.
// A round that is not contested, as when one expert plays alone, says nothing of a fall in scale.
func (g *scaleGate) discounts(size float64, contested bool) (belief, past float64) {
	if size <= leastSize {
		g.loudRun = 0
		return 1, 1
	}
	g.rounds++
	belief = g.believe(size)
	if !contested {
		g.heaviest = max(g.heaviest, belief*size)
		return belief, 1
	}
	return belief, g.review(belief*size, belief < 1)
}

// loneGlitch reports whether the last round was loud and the one before it was not.
func (g *scaleGate) loneGlitch() bool { return g.loudRun == 1 }

func (g *scaleGate) believe(size float64) float64 {
	if g.ceiling == 0 || size <= g.ceiling || g.loudRun+1 >= loudPatience {
		g.ceiling, g.loudRun = max(g.ceiling*ceilingDecay, headroom*size), 0
		return 1
	}
	ratio := g.ceiling / size
	g.ceiling = min(g.ceiling*ceilingRelief, headroom*size)
	g.loudRun++
	return ratio * ratio // squared, so that the louder a round is the less it teaches
}

func (g *scaleGate) review(size float64, loud bool) float64 {
	if g.abandoned > 0 && size*headroom > g.abandoned {
		g.abandoned, g.caution = 0, float64(4*g.caution)+3
	}
	if loud || size*quietRatio > g.heaviest {
		g.heaviest, g.quietRun, g.quietPeak = max(g.heaviest, size), 0, 0
		return 1
	}
	g.quietRun, g.quietPeak = g.quietRun+1, max(g.quietPeak, size)
	if g.quietRun <= min(g.rounds/2, quietPatience)*(1+g.caution) {
		return 1
	}
	past := pastWeight * g.quietPeak / g.heaviest
	g.ceiling = headroom * g.quietPeak
	g.abandoned, g.heaviest, g.quietRun, g.quietPeak = g.heaviest, g.quietPeak, 0, 0
	return past
}
