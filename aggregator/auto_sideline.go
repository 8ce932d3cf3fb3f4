package aggregator

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	demotedShare = 1e-4 // the most fixed-share weight that a demoted expert keeps
	absurdRatio  = 500  // an expert is absurd when it trails the round's best by this many usual losses
	firstDoubt   = 1000 // widens that margin in the first few rounds, when the usual loss may be luck
)

// players returns the experts that get weight: the awake, less the absurd if any other is left.
// It is nil when that means all. Any weight at all on an absurd expert would swamp the mix, and
// its errors would set every rate.
func (a *auto) players(awake []bool) []bool {
	absurd, playing := a.column(absurdColumn), a.playing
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
func (a *auto) markAbsurd(l *lesson, awake []bool) {
	if a.events.active {
		clear(a.column(absurdColumn)) // no chance is absurd, though a rare event costs it hundreds of usual losses
		return
	}
	penalty, squared := float64(absurdRatio*a.usualLoss()), max(1, a.gate.rounds*a.gate.rounds)
	bar, absurd := l.least+float64(penalty*(1+firstDoubt/(squared*squared))), a.column(absurdColumn)
	if vec.Max(l.losses) <= bar && vec.Max(absurd) == 0 {
		return
	}
	for i, loss := range l.losses {
		switch {
		case !takesPart(awake, i):
		case loss <= bar || penalty == 0:
			absurd[i] = 0
		case absurd[i] == 0 || takesPart(l.playing, i):
			absurd[i] = 1
		default:
			a.demote(i, penalty)
		}
	}
}

// demote turns the members against an expert that was absurd again while kept out. They learn
// nothing of it there, and would otherwise give it its old weight after one lucky forecast.
func (a *auto) demote(expert int, penalty float64) {
	a.column(anchorColumn)[expert] -= penalty
	a.column(measuredColumn)[expert] += penalty
	a.column(lagColumn)[expert] += penalty
	for k := range a.polys {
		regrets := a.column(polyRegretColumn + k)
		regrets[expert] = min(regrets[expert], 0)
	}
	for k := range shareRates {
		scores := a.scores(firstShare + k)
		scores[expert] = min(scores[expert], demotedShare)
	}
}
