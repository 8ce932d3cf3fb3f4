package forecast

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/ridge"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// Rounds within one delay tell much the same, so what is counted in rounds here is multiplied by 1 + the delay.
const (
	correctionTerms   = 4
	correctionPenalty = 15    // in rounds
	correctionLeak    = 0.015 // the share of the past that a round forgets
	trustDoubt        = 20    // rounds' worth of evidence for the first trust
	trustDelay        = 0.3   // how much each round of delay lowers the first trust

	errorClip = 4    // in standard deviations
	deviation = 1.25 // a normal error's standard deviation over its mean size

	leastNoise = 1e-140 // its square is still a normal number
)

// biasDecays give the two means of recent errors memories of 5 and 50 rounds.
var biasDecays = [...]float64{0.8, 0.98}

// corrector predicts the mix's error, by ridge regression on two means of its recent errors, the
// last error, and the gap to the last outcome.
type corrector struct {
	errors, residuals  scale // the sizes of the mix's errors, and of what the proposed corrections left of them
	sums, weights      [len(biasDecays)]float64
	lastError, outcome float64
	fit                ridge.Fit
	// Discounted sums that compare the corrections, as they were proposed, with the errors that followed.
	rounds, proposed, agreed float64
}

// correction is a proposed one, with the terms that it came from.
type correction struct {
	proposed float64
	terms    [correctionTerms]float64
}

func (c *corrector) clip(x float64) float64 {
	limit := errorClip * deviation * c.errors.usual()
	return min(max(x, -limit), limit)
}

// propose multiplies the terms that have a short memory by fresh.
func (c *corrector) propose(mix, delay, fresh float64) correction {
	terms := [...]float64{fresh * c.sums[0] / (c.weights[0] + 1), c.sums[1] / (c.weights[1] + 1), fresh * c.lastError, fresh * c.clip(c.outcome-mix)}
	var coefficients [correctionTerms]float64
	c.fit.Solve(coefficients[:], float64(correctionPenalty*(1+delay)))
	return correction{vec.Dot(coefficients[:], terms[:]), terms}
}

// trust is the least-squares share of the proposed corrections. The fit is judged on rounds that it
// has seen, and this on rounds that it had not, which matters most when outcomes are late.
func (c *corrector) trust(delay float64) float64 {
	if c.proposed == 0 {
		return 1 / (1 + float64(trustDelay*delay))
	}
	// Corrections that stand out of the noise prove themselves sooner.
	doubt := float64(trustDoubt * (1 + delay) * min(c.proposed/max(c.rounds, 1), 1))
	return min(max((c.agreed+doubt/(1+float64(trustDelay*delay)))/(c.proposed+doubt), 0), 1)
}

func (c *corrector) learn(f *Forecast, outcome, delay float64, median bool) {
	miss := outcome - f.Mix
	if c.errors.observe(math.Abs(miss)) {
		*c = corrector{errors: c.errors}
	}
	miss = c.clip(miss)
	for k, decay := range biasDecays {
		c.sums[k] = float64(decay*c.sums[k]) + miss
		c.weights[k] = float64(decay*c.weights[k]) + 1
	}
	c.lastError, c.outcome = miss, outcome

	// Terms far beyond today's errors come from a glitch, or from a scale that has gone.
	made, usual := &f.correction, deviation*c.errors.usual()
	if usual < leastNoise || math.Abs(made.terms[2]) > startRatio*usual {
		return
	}
	c.residuals.observe(math.Abs(miss - c.clip(made.proposed)))
	noise := min(max(deviation*c.residuals.usual(), usual/glitchRatio), usual)
	if median { // weighing a square by the inverse of its root makes it an absolute error
		noise *= math.Sqrt(max(math.Abs(miss-made.proposed)/noise, 0.05))
	}
	decay := 1 - correctionLeak/(1+delay)
	c.fit.Learn(made.terms[:], miss, noise, decay)
	proposed := c.clip(made.proposed) / noise
	c.rounds = float64(decay*c.rounds) + 1
	c.proposed = float64(decay*c.proposed) + float64(proposed*proposed)
	c.agreed = float64(decay*c.agreed) + proposed*miss/noise
}

func (c *corrector) write(w *codec.Writer) {
	c.errors.write(w)
	c.residuals.write(w)
	w.Floats(c.sums[:])
	w.Floats([]float64{c.weights[0], c.weights[1], c.lastError, c.outcome, c.rounds, c.proposed, c.agreed})
	c.fit.Write(w)
}

func (c *corrector) read(r *codec.Reader) {
	c.errors.read(r)
	c.residuals.read(r)
	readNumbers(r, c.sums[:])
	c.weights = [...]float64{readSize(r), readSize(r)}
	c.lastError, c.outcome = readNumber(r), readNumber(r)
	c.rounds, c.proposed, c.agreed = readSize(r), readSize(r), readNumber(r)
	c.fit.Read(r, correctionTerms)
}
