package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// numericMemory is for how many rounds an outcome other than 0 or 1 marks a stream as one of quantities.
	numericMemory = 200
	leastPortion  = 1e-9
)

// eventStream tells a stream of chances and of events that happen or not from one of quantities.
//
// Where events are rare, nearly all the evidence is in the few rounds that have one. Counted in
// rounds, a model that says "never" is the leader almost always, and each event is a glitch. So
// such a stream's clock runs on surprise, and none of its rounds is doubted.
type eventStream struct {
	numeric int  // rounds until outcomes are again taken for events
	active  bool // the latest round was one of chances and an event
}

func (e *eventStream) likely() bool { return e.numeric == 0 }

// observe notes whether a round is one of chances and an event.
func (e *eventStream) observe(forecasts []float64, playing []bool, outcome float64) {
	e.numeric, e.active = max(0, e.numeric-1), false
	if outcome != 0 && outcome != 1 {
		e.numeric = numericMemory
	}
	if e.likely() {
		low, high := lossRange(forecasts, playing)
		e.active = low >= 0 && high <= 1
	}
}

// noteEvent sets the part of a whole round that the outcome is worth, and the temperature at which
// the anchor would be Bayes' rule: 1 under the log loss. The weights must still be in place.
func (a *auto) noteEvent(l *lesson, round *Round, chance float64) {
	miss := math.Abs(round.Outcome - chance)
	l.portion = min(1, max(2*miss, leastPortion))
	if miss > leastPortion && round.Gradient != nil {
		// A proper loss has the slope c·(p − y), and its temperature is c·p·(1 − p).
		l.temperature = math.Abs(vec.Dot(a.work(), round.Gradient[:a.size])) * (1 - chance) / miss
	}
}

func (e *eventStream) write(w *codec.Writer) {
	w.Len(e.numeric)
	w.Bool(e.active)
}

func (e *eventStream) read(r *codec.Reader) {
	e.numeric, e.active = r.Index(numericMemory+1), r.Bool()
}
