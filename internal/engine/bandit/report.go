package bandit

import "math"

const (
	// missChance is shared by all the intervals of a report.
	missChance = 0.05
	// falseAlarm is the chance that a sound experiment ever gets a sample-ratio warning.
	falseAlarm = 0.001
	// heaviestTrial caps a trial's weight in the report, as a multiple of its weight under an
	// even split, so that one absurd probability cannot drown all the other trials.
	heaviestTrial = 1000
)

// Report is what an experiment has shown so far, with rewards in [0, 1]. Its intervals are
// confidence sequences: with 95% confidence all of them hold at every look.
type Report struct {
	Arms []ArmReport
	// Gain is the mean reward per trial, less what an even split would have earned.
	Gain, GainLow, GainHigh float64
	// SampleRatioWarning means that the arms' trials do not match their probabilities.
	SampleRatioWarning bool
}

// ArmReport is one arm's results.
type ArmReport struct {
	Trials int64
	Reward float64 // the sum
	// Rate is the mean reward had the arm been given every trial it was eligible for.
	Rate, Low, High float64
}

// tally holds the sums behind a Report. It never forgets.
type tally struct {
	trials          int64
	reward, squares float64
	// A trial's gain is its surprise times a lever, 1 − 1/(arms·p).
	gain, gainSquares          float64
	leverSquares, longestLever float64
	arms                       []armTally
}

type armTally struct {
	trials           int64
	reward           float64
	rate             WeightedMean
	excess, variance float64 // of the arm's trials over those its probabilities promised
}

func (s *tally) add(t Trial, offered int) {
	weight := min(1/t.P, heaviestTrial*float64(offered))
	lever := 1 - weight/float64(offered)
	gain := float64(lever * (t.Reward - t.Baseline))
	s.trials++
	s.reward += t.Reward
	s.squares += float64(t.Reward * t.Reward)
	s.gain += gain
	s.gainSquares += float64(gain * gain)
	s.leverSquares += float64(lever * lever)
	s.longestLever = max(s.longestLever, math.Abs(lever))

	arm := &s.arms[t.Arm]
	arm.trials++
	arm.reward += t.Reward
	arm.rate.Add(weight, t.Reward)
	if t.Offered == nil {
		return
	}
	// Trials of an arm removed since the decision never arrive, so the others' counts are
	// judged against their shares of what remains.
	remaining, offers := leastShare, t.Offered[:min(len(t.Offered), len(s.arms))]
	for _, p := range offers {
		remaining += p
	}
	arm.excess++
	for i, p := range offers {
		p /= remaining
		s.arms[i].excess -= p
		s.arms[i].variance += float64(p * (1 - p))
	}
}

// Report returns the results of all trials so far, whatever the half-life.
func (l *Learner) Report() Report {
	s := &l.tally
	alpha := missChance / float64(len(s.arms)+1)
	report := Report{Arms: make([]ArmReport, len(s.arms))}
	for i, arm := range s.arms {
		low, high := arm.rate.sequence(alpha)
		report.Arms[i] = ArmReport{Trials: arm.trials, Reward: arm.reward, Rate: arm.rate.Mean(), Low: low, High: high}
		if countsDisagree(arm.excess, arm.variance, falseAlarm/float64(len(s.arms))) {
			report.SampleRatioWarning = true
		}
	}
	report.Gain, report.GainLow, report.GainHigh = s.gainSequence(alpha)
	return report
}

func (s *tally) gainSequence(alpha float64) (gain, low, high float64) {
	if s.trials <= 0 {
		return 0, -1, 1
	}
	trials := float64(s.trials)
	mean := s.reward / trials
	// Conversions on seldom-drawn arms carry most of the variance, and there may have been
	// none yet: take the larger of what was seen and what the levers imply, plus one more.
	implied := s.leverSquares * (s.squares/trials - float64(mean*mean))
	variance := max(s.gainSquares, implied) + float64(s.longestLever*s.longestLever)
	radius := normalBoundary(variance, alpha)
	perTrial := func(sum float64) float64 { return clamp(sum/trials, -1) }
	return perTrial(s.gain), perTrial(s.gain - radius), perTrial(s.gain + radius)
}
