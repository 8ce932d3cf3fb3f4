package bandit

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// boldness multiplies Auto's worst-case learning rate. Simulated results vary little from 2 to 4.
	boldness = 3
	// largestStep bounds one trial's change to an arm's log weight, which stills the noise of
	// seldom-drawn arms.
	largestStep = 0.5
	// deepestGap bounds how far Auto lets an arm's log weight fall behind, and so how long the
	// arm needs to take the lead once it has become the best.
	deepestGap = 7
	// restrictedMemory is for how many trials Auto remembers that some arm was not on offer.
	restrictedMemory = 5000
)

// rateMemory fades Auto's sum of squares with a half-life of 20,000 trials, so that its learning
// rate stops falling.
var rateMemory = vec.Exp(-math.Ln2 / 20_000)

// exponential is exponentiated gradient on importance-weighted rewards: Auto, which measures
// rewards from the baseline, or Exp3-IX, which measures them from 1.
type exponential struct {
	implicit bool      // Exp3-IX
	follows  bool      // Auto without a half-life
	gains    []float64 // each arm's estimated advantage over the mix, summed while it was eligible
	squares  float64   // sum of squared surprises; for Exp3-IX, the number of trials
	largest  float64   // largest surprise, which makes Auto's rate free of the rewards' unit
	// restricted counts down from the latest trial that did not offer every arm.
	restricted int
}

func (e *exponential) rate() float64 {
	arms := float64(max(len(e.gains), 2))
	perArm := vec.Log(arms) / arms
	if e.implicit {
		return math.Sqrt(perArm / (1 + e.squares))
	}
	return boldness * math.Sqrt(perArm/max(float64(4*e.largest*e.largest)+e.squares, leastShare))
}

func (e *exponential) weigh(dst []float64, eligible []bool) {
	best := math.Inf(-1)
	for i, gain := range e.gains {
		if allows(eligible, i) {
			best = max(best, gain)
		}
	}
	rate := e.rate()
	for i, gain := range e.gains {
		if allows(eligible, i) {
			dst[i] = vec.Exp(rate * (gain - best))
		}
	}
}

func (e *exponential) learn(t Trial, share, decay float64) {
	e.squares = float64(e.squares * decay * decay)
	if e.follows {
		e.squares = float64(e.squares * rateMemory)
	}
	var estimate float64
	if e.implicit {
		estimate = (t.Reward - 1) / (t.P + float64(e.rate()/2))
		e.squares++
	} else {
		surprise := t.Reward - t.Baseline
		e.squares += float64(surprise * surprise)
		e.largest = max(e.largest*decay, math.Abs(surprise))
		// The cap must not depend on this reward: trimming conversions alone would sink a low arm for good.
		estimate = surprise / max(t.P, float64(e.rate()*e.largest)/largestStep)
	}
	// Charging the mix's estimate to the offered arms alone leaves an arm that is seldom
	// eligible neither helped nor hurt by its absence.
	mix := float64(share * estimate)
	e.restricted = max(0, e.restricted-1)
	for i := range e.gains {
		e.gains[i] = float64(e.gains[i] * decay)
		if t.offers(i) {
			e.gains[i] -= mix
		} else {
			e.restricted = restrictedMemory
		}
	}
	e.gains[t.Arm] += estimate
	if e.follows {
		e.closeGaps()
	}
}

// closeGaps keeps each arm within deepestGap of the leader. Where the leader may not be on offer,
// the order of the others matters too, so each is kept that close to the next better one instead.
func (e *exponential) closeGaps() {
	gap := deepestGap / e.rate()
	least, best := vec.Range(e.gains)
	if least >= best-gap {
		return
	}
	if e.restricted == 0 {
		for i, gain := range e.gains {
			e.gains[i] = max(gain, best-gap)
		}
		return
	}
	var room [32]float64
	sorted := append(room[:0], e.gains...)
	slices.Sort(sorted)
	for n := 1; n < len(sorted); n++ {
		excess := sorted[n] - sorted[n-1] - gap
		if excess <= 0 {
			continue
		}
		middle := float64((sorted[n-1] + sorted[n]) / 2)
		for i, gain := range e.gains {
			if gain < middle {
				e.gains[i] += excess
			}
		}
	}
}

func (e *exponential) join(prior []float64) {
	before, gain := e.rate(), 0.0
	if arms := len(e.gains); arms > 0 {
		weights := make([]float64, arms)
		e.weigh(weights, nil)
		total := 0.0
		for i, weight := range weights {
			total += float64(weight * prior[i])
		}
		gain = slices.Max(e.gains) + vec.Log(total/float64(arms)/prior[arms])/before
	}
	e.gains = append(e.gains, gain)
	e.keepRatios(before)
}

func (e *exponential) remove(arm int) {
	before := e.rate()
	e.gains = slices.Delete(e.gains, arm, arm+1)
	e.keepRatios(before)
}

// keepRatios undoes the change of rate that comes with a change in the number of arms.
func (e *exponential) keepRatios(oldRate float64) {
	factor := oldRate / e.rate()
	for i := range e.gains {
		e.gains[i] *= factor
	}
}

func (e *exponential) write(w *codec.Writer) {
	w.Float(e.squares)
	w.Float(e.largest)
	w.Floats(e.gains)
	w.Len(e.restricted)
}

func (e *exponential) read(r *codec.Reader, version uint64) {
	readWithin(r, 0, largestStored, &e.squares, &e.largest)
	for i := range e.gains {
		readWithin(r, -largestStored, largestStored, &e.gains[i])
	}
	if version > 1 {
		e.restricted = r.Index(restrictedMemory + 1)
	} else {
		// The first version did not record whether every arm was on offer.
		e.restricted = restrictedMemory
	}
}
