package experts

import (
	"cmp"
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
)

const (
	// suspectRatio is how many times the largest recent step a step must be to look like a glitch.
	suspectRatio = 10
	// reachDecay is slow, so that a spike every few hundred rounds stays familiar.
	reachDecay = 0.998
	// A scale learned from the first youngCount values is taken for a glitch if one of them
	// is glitchRatio times smaller.
	youngCount  = 8
	glitchRatio = 1e4
)

// startedOnGlitch reports whether size shows that a scale learned from count values was absurd.
// A glitch at the very start has nothing before it to stand out from.
func startedOnGlitch(count int, scale, size float64) bool {
	return count < youngCount && size > 0 && scale > glitchRatio*size
}

// guard keeps glitches from a model with a long memory. It replaces a lone wild outcome with
// the one before. Two in a row are a new level, on which the model starts again.
type guard struct {
	inner   model
	last    float64 // the latest outcome passed on
	reach   float64 // the largest recent step
	moves   int     // steps other than 0, up to youngCount
	started bool
	holding bool
}

func (g *guard) forecast() (float64, bool) { return g.inner.forecast() }

func (g *guard) project(dst []float64) { project(g.inner, dst) }

func (g *guard) observe(outcome float64) {
	step := math.Abs(outcome - g.last)
	usual := cmp.Or(g.reach, math.Abs(g.last))
	switch {
	case !g.started:
		g.started = true
	case step > suspectRatio*usual:
		// Widening lets spikes that keep coming through in the end.
		g.reach = limit(cmp.Or(2*usual, step))
		g.holding = !g.holding
		if g.holding {
			outcome = g.last
		} else {
			g.inner.reset()
		}
	case startedOnGlitch(g.moves, g.reach, step):
		g.inner.reset()
		g.reach, g.moves, g.holding = step, 1, false
	default:
		g.holding = false
		if step > 0 {
			g.reach, g.moves = limit(max(step, reachDecay*g.reach)), min(g.moves+1, youngCount)
		}
	}
	g.last = outcome
	g.inner.observe(outcome)
}

func (g *guard) reset() {
	g.inner.reset()
	*g = guard{inner: g.inner}
}

func (g *guard) write(w codec.Writer) codec.Writer {
	w.Float(g.last)
	w.Float(g.reach)
	w.Len(g.moves)
	w.Bool(g.started)
	w.Bool(g.holding)
	return g.inner.write(w)
}

func (g *guard) read(r *codec.Reader) {
	g.last, g.reach, g.moves = readValue(r), readValue(r), r.Index(youngCount+1)
	g.started, g.holding = r.Bool(), r.Bool()
	r.Require(g.reach >= 0)
	g.inner.read(r)
}
