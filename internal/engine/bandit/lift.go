package bandit

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// mixtureTrials tunes a lift's confidence sequence to differences of about 1/√mixtureTrials
	// of a reward's standard deviation, such as 5% against 6%. It is valid for any difference.
	mixtureTrials = 400
	// maxControls is how many control arms the comparisons are kept up for: the present one and
	// the one before, so that a change that is taken back loses nothing.
	maxControls = 2
)

// Lift is an arm's rate less the control's, over the trials that offered both.
type Lift struct{ Value, Low, High float64 }

// comparison sets an arm beside a control on the trials that offered both. Rates from different
// trials would differ by whatever set those trials apart.
type comparison struct {
	trials       float64
	arm, control sample
}

// sample is one arm's side of a comparison.
type sample struct {
	WeightedMean
	// expectedSquares is the expectation of Squares. It grows while the arm is too unlikely to be drawn.
	expectedSquares float64
}

// add takes a trial in which the sample's arm had probability p; 0 if that is not known.
func (s *sample) add(t *Trial, drawn bool, p, weight, decisions float64) {
	if drawn {
		s.Add(weight, t.Reward)
	}
	if p > 0 {
		s.expectedSquares += decisions / p
	} else if drawn {
		s.expectedSquares += float64(weight * weight)
	}
}

// coverage is below 1 when the arm was drawn less often than its probabilities promised.
func (s *sample) coverage(trials float64) float64 {
	if s.Weight == 0 {
		return 0
	}
	return min(1, float64(trials*trials)/max(s.expectedSquares, leastShare)/s.EffectiveSize())
}

// setControl makes an arm the one that lifts are measured against. Arms that have been on offer
// in every trial, as it has, are compared from the start; the others from now on.
func (s *tally) setControl(control int) {
	known := slices.Index(s.controls, control)
	if known == 0 {
		return
	}
	kept := min(len(s.controls), maxControls-1)
	reference := s.arms[control]
	for i := range s.arms {
		arm := &s.arms[i]
		var c comparison
		switch {
		case known > 0:
			c = arm.against[known]
		case !arm.missedTrials && !reference.missedTrials:
			c = comparison{(arm.rate.Weight + reference.rate.Weight) / 2, sample{arm.rate, arm.rate.Squares}, sample{reference.rate, reference.rate.Squares}}
		}
		arm.against = slices.Insert(arm.against[:kept], 0, c)
	}
	s.controls = slices.Insert(s.controls[:kept], 0, control)
}

// compare adds a trial to the comparisons of the arms that it offered. An arm whose probability
// was too small for its weight to be exact counts as not offered.
func (s *tally) compare(t *Trial, live int, weight, leastP float64) {
	chance := func(arm int) (p float64, offered bool) {
		if t.Offered == nil {
			return 0, arm < live
		}
		if arm >= len(t.Offered) {
			return 0, false
		}
		return t.Offered[arm], t.Offered[arm] >= leastP
	}
	// A trial also stands for its share of the decisions that went to arms whose trials are void.
	decisions := 1.0
	if t.Offered != nil {
		decisions /= max(vec.Sum(t.Offered), leastP)
	}
	for i := range s.arms {
		arm := &s.arms[i]
		p, offered := chance(i)
		if !offered {
			arm.missedTrials = true
			continue
		}
		for slot, control := range s.controls {
			if controlP, both := chance(control); both && i != control {
				c := &arm.against[slot]
				c.trials += decisions
				c.arm.add(t, t.Arm == i, p, weight, decisions)
				c.control.add(t, t.Arm == control, controlP, weight, decisions)
			}
		}
	}
}

// lift returns an interval that, however often it is looked at, ever misses with probability
// about alpha. It is Newcombe's interval for a difference, as wide as a normal mixture asks.
func (c *comparison) lift(alpha float64) Lift {
	if c.arm.Weight == 0 || c.control.Weight == 0 {
		return Lift{0, -1, 1}
	}
	z := mixtureZ(c.size(), alpha)
	mean, controlMean := c.arm.Mean(), c.control.Mean()
	low, high := Wilson(mean, float64(c.arm.Tosses()*c.arm.coverage(c.trials)), z)
	controlLow, controlHigh := Wilson(controlMean, float64(c.control.Tosses()*c.control.coverage(c.trials)), z)
	value := mean - controlMean
	return Lift{value, value - length(mean-low, controlHigh-controlMean), value + length(high-mean, controlMean-controlLow)}
}

// size is the number of trials whose plain mean would be as precise as the lift.
func (c *comparison) size() float64 {
	inverse := func(s *sample) float64 { return 1 / max(s.EffectiveSize()*s.coverage(c.trials), leastShare) }
	return 1 / (inverse(&c.arm) + inverse(&c.control))
}

// mixtureZ is how many standard errors a mean of size trials ever strays, with probability alpha.
func mixtureZ(size, alpha float64) float64 {
	size = max(size, 1e-6)
	return math.Sqrt((1 + mixtureTrials/size) * vec.Log((1+size/mixtureTrials)/alpha/alpha))
}

// Wilson returns the score interval of a mean of 0/1 trials, z standard errors wide on each side.
func Wilson(mean, trials, z float64) (low, high float64) {
	square := float64(z * z)
	centre := float64(mean*trials) + float64(square/2)
	radius := float64(z * math.Sqrt(float64(trials*mean*(1-mean))+float64(square/4)))
	return max(0, min(mean, (centre-radius)/(trials+square))), min(1, max(mean, (centre+radius)/(trials+square)))
}

func length(x, y float64) float64 { return math.Sqrt(float64(x*x) + float64(y*y)) }
