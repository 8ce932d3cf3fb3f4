package bandit

import "math"

const (
	// closeEnough is the share of the control's rate within which arms count as alike.
	closeEnough = 0.1
	// fewestRewards is how many rewards, and how many misses, a forecast of the test's length needs.
	fewestRewards = 20
	// longestForecast bounds that forecast, in trials.
	longestForecast = 1e12
)

// Finding is what an experiment's lifts amount to.
type Finding uint8

// The findings.
const (
	// Undecided means that the test should go on.
	Undecided Finding = iota
	// Ship means that the leader beats the control, or is the control and beats every other arm.
	Ship
	// Alike means that every arm is either worse than the control or close to it.
	Alike
	// Untrusted means that the trials do not match their probabilities.
	Untrusted
	// Alone means that one arm is left, and it was not proved the best.
	Alone
)

// Verdict says whether to stop a test.
type Verdict struct {
	Finding Finding
	// Leader is the live arm with the greatest lift.
	Leader int
	// Rival is the arm whose lift the finding rests on: the leader, unless that is the control.
	// It is the control if there is no other arm.
	Rival int
	// Margin bounds, for Alike, the lifts of the arms that are not proved worse.
	Margin float64
	// MoreTrials is, for Undecided, about how many more are needed at the present allocation if
	// the lifts stay as they are. It is 0 if there are too few results to say, and may be infinite.
	MoreTrials float64
}

func (l *Learner) verdict(report *Report, alpha float64) Verdict {
	rivals := l.rivals(report)
	v := Verdict{Leader: report.Control, Rival: report.Control}
	var open []int // the rivals that are neither proved worse nor close
	allWorse := len(rivals) > 0
	for n, arm := range rivals {
		lift := report.Arms[arm].Lift
		if arm < l.Arms() && (v.Leader >= l.Arms() || lift.Value > report.Arms[v.Leader].Lift.Value) {
			v.Leader = arm
		}
		if n == 0 || lift.High > report.Arms[v.Rival].Lift.High {
			v.Rival = arm
		}
		if lift.High < 0 {
			continue
		}
		allWorse = false
		v.Margin = max(v.Margin, lift.High, -lift.Low)
		if max(lift.High, -lift.Low) > l.tally.arms[arm].against[0].margin() {
			open = append(open, arm)
		}
	}
	if v.Leader != report.Control {
		v.Rival = v.Leader
	}
	switch {
	case report.SampleRatioWarning:
		v.Finding = Untrusted
	case report.Arms[v.Leader].Lift.Low > 0 || allWorse && v.Leader == report.Control:
		v.Finding = Ship
	case l.Arms() == 1:
		v.Finding = Alone
	case len(open) == 0:
		v.Finding = Alike
	default:
		v.MoreTrials = l.moreTrials(report, &v, open, alpha)
	}
	return v
}

// rivals returns the live arms other than the control or, if there are none, the retired ones.
func (l *Learner) rivals(report *Report) []int {
	var rivals []int
	for arm, results := range report.Arms {
		if arm == l.Arms() && len(rivals) > 0 {
			break
		}
		if arm != report.Control && (arm < l.Arms() || results.Trials > 0) {
			rivals = append(rivals, arm)
		}
	}
	return rivals
}

// moreTrials forecasts the sooner of two ends: the leader is proved, or no rival is open.
func (l *Learner) moreTrials(report *Report, v *Verdict, open []int, alpha float64) float64 {
	shares := make([]float64, len(report.Arms))
	l.Shares(shares)
	until := func(arm int, radius float64) float64 {
		return l.tally.arms[arm].against[0].trialsUntil(radius, shares[arm], shares[report.Control], alpha)
	}
	trials := 0.0
	for _, arm := range open {
		c := &l.tally.arms[arm].against[0]
		if !c.forecastable() {
			return 0
		}
		lift := report.Arms[arm].Lift.Value
		trials = max(trials, until(arm, max(-lift, c.margin()-math.Abs(lift))))
	}
	if v.Leader != report.Control {
		trials = min(trials, until(v.Leader, report.Arms[v.Leader].Lift.Value))
	}
	return trials
}

// margin is the lift that is too small to matter.
func (c *comparison) margin() float64 {
	return float64(closeEnough * min(c.control.Mean(), 1-c.control.Mean()))
}

func (c *comparison) forecastable() bool {
	wins := float64(c.arm.Mean()*c.arm.Tosses()) + float64(c.control.Mean()*c.control.Tosses())
	losses := c.arm.Tosses() + c.control.Tosses() - wins
	return c.arm.Weight > 0 && c.control.Weight > 0 && min(wins, losses) >= fewestRewards
}

// trialsUntil returns how many more trials, at these probabilities, narrow the lift to a radius.
func (c *comparison) trialsUntil(radius, p, controlP, alpha float64) float64 {
	spread := func(s *sample) float64 {
		return s.Mean() * (1 - s.Mean()) * s.EffectiveSize() / max(s.Tosses(), leastShare)
	}
	variance := float64((spread(&c.arm) + spread(&c.control)) / 2)
	squares := c.trials * c.trials / c.size()
	growth := 1/max(p, leastShare) + 1/max(controlP, leastShare)
	for more := max(c.trials/20, 1); more < longestForecast; more = float64(more * 1.05) {
		size := (c.trials + more) * (c.trials + more) / (squares + float64(more*growth))
		if mixtureZ(size, alpha)*math.Sqrt(variance/size) <= radius {
			return more
		}
	}
	return math.Inf(1)
}
