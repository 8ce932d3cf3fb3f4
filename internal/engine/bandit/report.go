package bandit

const (
	// missChance is shared by the intervals of the rates and the gain, and again by those of the lifts.
	missChance = 0.05
	// falseAlarm is the chance that a sound experiment ever gets a sample-ratio warning.
	falseAlarm = 0.001
)

// Report is what an experiment has shown so far, with rewards in [0, 1]. Its intervals are
// confidence sequences: with 95% confidence all of them hold at every look.
type Report struct {
	// Arms holds the live arms, and then the retired ones.
	Arms []ArmReport
	// Control is the arm that lifts are measured against.
	Control int
	Verdict Verdict
	// Context is nil unless the settings list features.
	Context *ContextReport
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
	// Lift is all 0 for the control.
	Lift Lift
}

// Report returns the results of all trials so far, whatever the half-life.
func (l *Learner) Report() Report {
	s := &l.tally
	alpha := missChance / float64(l.Arms()+1)
	liftAlpha := missChance / float64(max(l.tested()-1, 1))
	report := Report{Arms: make([]ArmReport, len(s.arms)), Control: s.controls[0]}
	for i, arm := range s.arms {
		low, high := arm.rate.sequence(alpha)
		report.Arms[i] = ArmReport{Trials: arm.trials, Reward: arm.reward, Rate: arm.rate.Mean(), Low: low, High: high}
		if i != report.Control {
			report.Arms[i].Lift = arm.against[0].lift(liftAlpha)
		}
		if !l.config.Graded && countsDisagree(arm.excess, arm.variance, falseAlarm/float64(len(s.arms))) {
			report.SampleRatioWarning = true
		}
	}
	report.Gain, report.GainLow, report.GainHigh = s.gain.sequence(alpha)
	report.Verdict = l.verdict(&report, liftAlpha)
	if l.context != nil {
		report.Context = l.contextReport(report.Arms)
	}
	return report
}

// tested counts the arms that have had a chance to win, so that retiring losers does not make
// the others' intervals narrower.
func (l *Learner) tested() int {
	count := l.Arms()
	for _, arm := range l.tally.arms[count:] {
		if arm.trials > 0 {
			count++
		}
	}
	return count
}
