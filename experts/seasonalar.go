package experts

import (
	"github.com/weighvane/weighvane/internal/base/codec"
)

// luckRatio is how many squared errors a forecaster may save by luck. It is high because on a short
// series a few loud rounds can decide the sums.
const luckRatio = 8

// seasonalAutoregression goes from a plain autoregression's forecast toward a seasonFit's, as far
// as has paid of late.
type seasonalAutoregression struct {
	plain  jumps
	season seasonFit
	// Discounted sums over the steps from the one forecast to the other.
	rounds, proposed, taken, agreed float64
}

// share is the least-squares share of the step, less the part that could be luck.
func (a *seasonalAutoregression) share() float64 {
	if a.agreed <= 0 || a.proposed <= 0 {
		return 0
	}
	share := min(a.agreed/a.proposed, 1)
	saved := float64(share * (float64(2*a.agreed) - float64(share*a.proposed)))
	luck := luckRatio * max(a.taken-saved, 0) / a.rounds
	if saved <= luck {
		return 0
	}
	return share * (1 - luck/saved)
}

func (a *seasonalAutoregression) forecast() (float64, bool) {
	value, awake := a.plain.forecast()
	return approach(value, a.season.next, a.share()), awake
}

// project leans more on the season with each step, as what the last few values tell fades.
func (a *seasonalAutoregression) project(dst []float64) {
	a.plain.project(dst)
	if a.season.seen == 0 {
		return
	}
	kept := 1 - a.share()
	plain := kept
	for h, value := range a.season.path(len(dst)) {
		dst[h] = approach(dst[h], value, 1-plain)
		if a.season.periodic() {
			plain = float64(plain * kept)
		}
	}
}

func (a *seasonalAutoregression) observe(outcome float64) {
	value, awake := a.plain.forecast()
	proposed, taken := a.season.next-value, outcome-value
	if awake && a.season.seen > 0 {
		a.rounds = float64(cautionDecay*a.rounds) + 1
		a.proposed = float64(cautionDecay*a.proposed) + float64(proposed*proposed)
		a.taken = float64(cautionDecay*a.taken) + float64(taken*taken)
		a.agreed = float64(cautionDecay*a.agreed) + float64(proposed*taken)
	}
	a.plain.observe(outcome)
	a.season.observe(outcome)
}

func (a *seasonalAutoregression) reset() {
	a.plain.reset()
	*a = seasonalAutoregression{plain: a.plain}
}

// seasonalMark begins the stored form. A state without it is that of the plain autoregression
// alone, which begins with a count and so with less. The seasonal part then starts as new.
const seasonalMark = maxCount + 1

func (a *seasonalAutoregression) write(w codec.Writer) codec.Writer {
	w.Uint(seasonalMark)
	w.Floats([]float64{a.rounds, a.proposed, a.taken, a.agreed})
	return a.plain.write(a.season.write(w))
}

func (a *seasonalAutoregression) read(r *codec.Reader) {
	marked := *r
	if marked.Uint() == seasonalMark {
		*r = marked
		a.rounds, a.proposed, a.taken, a.agreed = readValue(r), readMoment(r), readMoment(r), readMoment(r)
		r.Require(a.proposed == 0 || a.rounds >= 1)
		a.season.read(r)
	}
	a.plain.read(r)
}
