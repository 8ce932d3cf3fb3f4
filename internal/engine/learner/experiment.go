package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/model"
)

// ExperimentView is a bandit's results, in the reward's own units, with 95% confidence sequences.
type ExperimentView struct {
	Verdict VerdictView `json:"verdict"`
	// Baseline is the arm that lifts are measured against.
	Baseline string `json:"baseline"`
	// Arms holds the live arms, and then the retired ones.
	Arms []ArmView `json:"arms"`
	// Gain is the mean reward of a trial less an even split's.
	Gain               float64      `json:"gain"`
	GainLow            float64      `json:"gain_low"`
	GainHigh           float64      `json:"gain_high"`
	SampleRatioWarning bool         `json:"sample_ratio_warning"`
	Context            *ContextView `json:"context,omitempty"`

	results bandit.Report
	wording bandit.Wording
}

// VerdictView says whether to stop a test.
type VerdictView struct {
	// Ship is the arm to ship, if one is proved.
	Ship *string `json:"ship"`
	Text string  `json:"text"`
}

// ArmView is one arm's results.
type ArmView struct {
	Arm     string `json:"arm"`
	Retired bool   `json:"retired,omitempty"`
	// P is the arm's share of new decisions.
	P      float64 `json:"p"`
	Trials int64   `json:"trials"`
	// Reward is the plain sum of the trials' rewards. Rate weighs each by its probability.
	Reward float64 `json:"reward"`
	Rate   float64 `json:"rate"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	// Lift is the arm's rate less the baseline's, over the trials that offered both.
	Lift Difference `json:"lift"`
}

// Difference is one rate less another, with its interval.
type Difference struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// ContextView is what the features have shown.
type ContextView struct {
	// BestArm is the best for everyone, and Gain the mean reward of a trial less its rate.
	BestArm  string        `json:"best_arm"`
	Gain     Difference    `json:"gain"`
	Segments []SegmentView `json:"segments"`
}

// SegmentView is the recent trials that share one category of a feature, or one band of a quantity.
type SegmentView struct {
	Feature string  `json:"feature"`
	Value   string  `json:"value"`
	Share   float64 `json:"share"`
	// Leader has the highest estimated Rate there. Lead is that less the best single arm's.
	Leader string  `json:"leader"`
	Rate   float64 `json:"rate"`
	Lead   float64 `json:"lead"`
}

func (a *allocation) describe(m *model.Model, live []string, report *Report) {
	results, names, span := a.arms.Report(), slices.Concat(live, a.retired), m.High-m.Low
	view := &ExperimentView{
		Baseline: names[results.Control], Gain: results.Gain * span, GainLow: results.GainLow * span, GainHigh: results.GainHigh * span,
		SampleRatioWarning: results.SampleRatioWarning, Context: describeContext(m, names, results.Context),
		results: results, wording: bandit.Wording{Names: names},
	}
	if m.Low != 0 || m.High != 1 {
		view.wording.Span = span
	}
	view.SetPace(0)
	if results.Verdict.Finding == bandit.Ship {
		view.Verdict.Ship = &names[results.Verdict.Leader]
	}
	for place, arm := range results.Arms {
		retired := place >= len(live)
		if retired && arm.Trials == 0 && place != results.Control {
			continue
		}
		view.Arms = append(view.Arms, ArmView{
			Arm: names[place], Retired: retired, P: report.Weights[names[place]], Trials: arm.Trials,
			Reward: float64(m.Low*float64(arm.Trials)) + float64(span*arm.Reward),
			Rate:   m.UnscaleReward(arm.Rate), Low: m.UnscaleReward(arm.Low), High: m.UnscaleReward(arm.High), Lift: unscaled(m, arm.Lift),
		})
	}
	report.Experiment = view
}

func describeContext(m *model.Model, names []string, results *bandit.ContextReport) *ContextView {
	if results == nil {
		return nil
	}
	view := &ContextView{BestArm: names[results.BestArm], Gain: unscaled(m, results.Gain), Segments: []SegmentView{}}
	for _, s := range results.Segments {
		view.Segments = append(view.Segments, SegmentView{s.Feature, s.Label, s.Share, names[s.Leader], m.UnscaleReward(s.Rate), s.Lead * (m.High - m.Low)})
	}
	return view
}

func unscaled(m *model.Model, lift bandit.Lift) Difference {
	span := m.High - m.Low
	return Difference{lift.Value * span, lift.Low * span, lift.High * span}
}

// NeedsPace reports whether the verdict says how many more trials are needed.
func (v *ExperimentView) NeedsPace() bool { return v.results.Verdict.MoreTrials > 0 }

// SetPace lets the verdict say how long those trials will take. 0 means that the pace is not known.
func (v *ExperimentView) SetPace(secondsPerTrial float64) {
	v.wording.SecondsPerTrial = secondsPerTrial
	v.Verdict.Text = v.results.Sentence(v.wording)
}

// ShowPinned gives all the traffic to an arm, if it is live.
func (v *ExperimentView) ShowPinned(pinned string) {
	place := slices.IndexFunc(v.Arms, func(arm ArmView) bool { return arm.Arm == pinned && !arm.Retired })
	if place < 0 {
		return
	}
	for i := range v.Arms {
		v.Arms[i].P = 0
	}
	v.Arms[place].P = 1
}
