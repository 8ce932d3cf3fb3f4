package aggregator

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/vec"
)

var (
	absurdRatio = 300.0  // an expert is absurd when it trails the best by this many times the anchor's usual loss
	firstDoubt  = 3000.0 // allows for the best expert's luck in the first round
	usualDecay  = 0.999  // how the usual loss fades, by round
)

// sideline keeps out the experts that were absurd when last awake; absurdColumn marks them. Any
// weight at all on such an expert would swamp the mix, and its errors would set every rate.
type sideline struct {
	usual   float64 // the anchor's largest loss of late, in magnitude
	playing []bool  // scratch
}

// players returns the experts that get weight: the awake, less the absurd if any other is left.
// It is nil when that means all.
func (a *auto) players(awake []bool) []bool {
	absurd, playing := a.column(absurdColumn), a.sideline.playing
	if vec.Max(absurd) > 0 {
		for i := range playing {
			playing[i] = takesPart(awake, i) && absurd[i] == 0
		}
		if slices.Contains(playing, true) {
			awake = playing
		}
	}
	if everyone(awake) {
		return nil
	}
	return awake
}

// markAbsurd judges every awake expert by this round alone, so one sane forecast brings it back.
func (a *auto) markAbsurd(l *lesson, awake []bool, anchorLoss float64) {
	var usual float64
	if a.gate.rounds > 1 {
		a.sideline.usual = max(a.sideline.usual*usualDecay, l.belief*math.Abs(anchorLoss))
		usual = a.sideline.usual
	} else {
		// The anchor has yet to choose, so its loss may be an absurd expert's doing.
		usual = firstDoubt * math.Abs(l.least)
	}
	bar, absurd := l.least+float64(absurdRatio*usual), a.column(absurdColumn)
	if vec.Max(l.losses) <= bar && vec.Max(absurd) == 0 {
		return
	}
	for i, loss := range l.losses {
		switch {
		case !takesPart(awake, i):
		case loss > bar && usual > 0:
			absurd[i] = 1
		default:
			absurd[i] = 0
		}
	}
}
