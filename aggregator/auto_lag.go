package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	lagDecay = 0.998
	lagLuck  = 6 // a lead of this many times a round's least loss may be luck
)

// lagLearner weighs each expert by the inverse of its lag: its discounted loss beyond each round's
// best. The lags are in lagColumn.
type lagLearner struct {
	floor  float64 // each round's least loss, in magnitude, summed with the same discount
	rounds float64 // the same sum of 1
}

// leastLag is that of the expert that has lost least of late.
func (a *auto) leastLag() float64 {
	least, _ := vec.Range(a.column(lagColumn))
	return least
}

// lagCushion is added to every lag, so that only a clear lead counts for much. Luck lasts as long as the delay.
func (a *auto) lagCushion() float64 {
	return a.leastLag() + lagLuck*(1+a.late.delay)*a.lags.floor/max(1, a.lags.rounds) + leastSize
}

// usualLoss is the recent mean loss of the expert that lags least.
func (a *auto) usualLoss() float64 { return (a.lags.floor + a.leastLag()) / a.lags.rounds }

func (a *auto) weighLags() {
	scores, cushion := a.scores(lagMember), a.lagCushion()
	for i, lag := range a.column(lagColumn) {
		scores[i] = a.mass(i) / (lag + cushion)
	}
	rescaleToOne(scores)
}

func (a *auto) teachLags(l *lesson) {
	lags, decay := a.column(lagColumn)[:len(l.losses)], min(l.slowed(lagDecay), a.decay)
	least, belief, playing := l.least, l.belief, l.playing
	for i, loss := range l.losses {
		if !takesPart(playing, i) {
			loss = max(l.own, least)
		}
		lags[i] = float64(decay*lags[i]) + float64(belief*(loss-least))
	}
	a.lags.floor = float64(decay*a.lags.floor) + float64(belief*math.Abs(least))
	a.lags.rounds = float64(decay*a.lags.rounds) + l.portion
}

func (a *auto) shrinkLags(factor float64) {
	vec.Scale(a.column(lagColumn), a.column(lagColumn), factor)
	a.lags = lagLearner{}
}

// lagOfNewcomer returns the lag that gives an expert of the mean mass the mean score.
func (a *auto) lagOfNewcomer() float64 {
	cushion, sum := a.lagCushion(), 0.0
	for i, lag := range a.column(lagColumn) {
		sum += a.mass(i) / (lag + cushion)
	}
	return max(0, a.totalMass()/sum-cushion)
}
