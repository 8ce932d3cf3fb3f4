package engine

import "slices"

// LearnerView is all there is to see of one learner.
type LearnerView struct {
	Model   string `json:"model"`
	Key     string `json:"key"`
	Horizon int    `json:"horizon"`
	// Horizons lists all that the key has.
	Horizons []int  `json:"horizons"`
	Kind     Kind   `json:"kind"`
	Rule     string `json:"rule"`
	Loss     string `json:"loss,omitempty"`
	Switches

	// Rounds counts those learned from; Pending those that await an outcome.
	Rounds  uint64 `json:"rounds"`
	Pending uint64 `json:"pending"`
	Expired uint64 `json:"expired"`
	Skipped uint64 `json:"skipped"`
	// MeanLoss and EvenMeanLoss are the learner's and the plain average's; for a bandit, the
	// mean reward and an even split's.
	MeanLoss     float64 `json:"mean_loss"`
	EvenMeanLoss float64 `json:"even_mean_loss"`
	Gain         float64 `json:"gain"`

	// Weights are the rule's, with everyone awake; for quantiles, their mean over the levels.
	Weights map[string]float64 `json:"weights"`
	// Certificate is against the expert with the most regret. A bandit has none.
	Certificate *Certificate    `json:"certificate,omitempty"`
	Experts     []ExpertView    `json:"experts,omitempty"`
	Shadows     []ShadowView    `json:"shadows,omitempty"`
	Experiment  *ExperimentView `json:"experiment,omitempty"`

	// Watched marks a learner whose history is being recorded.
	Watched bool `json:"watched"`
}

// ExpertView is one expert's record over the rounds it was awake.
type ExpertView struct {
	Certificate
	Weight   float64 `json:"weight"`
	Rounds   uint64  `json:"rounds"`
	MeanLoss float64 `json:"mean_loss"`
}

// ShadowView sets a shadow beside the live rule on the same rounds.
type ShadowView struct {
	Name         string  `json:"name"`
	Rule         string  `json:"rule"`
	Rounds       uint64  `json:"rounds"`
	MeanLoss     float64 `json:"mean_loss"`
	LiveMeanLoss float64 `json:"live_mean_loss"`
}

// ExperimentView is a bandit's results, in the reward's own units, with 95% confidence sequences.
type ExperimentView struct {
	Arms []ArmView `json:"arms"`
	// Gain is the mean reward of a trial less an even split's.
	Gain               float64 `json:"gain"`
	GainLow            float64 `json:"gain_low"`
	GainHigh           float64 `json:"gain_high"`
	SampleRatioWarning bool    `json:"sample_ratio_warning"`
}

// ArmView is one arm's results.
type ArmView struct {
	Arm    string  `json:"arm"`
	P      float64 `json:"p"`
	Trials int64   `json:"trials"`
	Rate   float64 `json:"rate"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
}

// Learner describes one learner; nil if there is none. A negative horizon means the key's first.
func (e *Engine) Learner(modelName, key string, horizon int) (*LearnerView, error) {
	k, l := e.peekLearner(modelName, key, horizon)
	if l == nil {
		return nil, e.err
	}
	m := k.model
	view := &LearnerView{
		Model: m.name, Key: key, Horizon: l.horizon, Horizons: k.summarize().Horizons,
		Kind: m.settings.Kind, Rule: string(m.settings.ruleName()), Loss: m.lossName, Switches: k.viewSwitches(),
		Rounds: l.rounds, Pending: l.open, Expired: l.expired, Skipped: l.skipped,
		MeanLoss: m.mean(l.overall.Learner+l.excess.Learner, l.rounds), EvenMeanLoss: m.mean(l.overall.Even+l.excess.Even, l.rounds),
		Gain: l.overall.Gain(m.settings.Kind), Weights: l.namedWeights(), Certificate: l.certificate(m), Watched: k.watched(),
	}
	if k.history != nil && k.history.pending {
		view.Pending++
	}
	if l.arms != nil {
		view.Experiment = l.viewExperiment(m, view.Weights)
		return view, nil
	}
	for place, name := range l.roster.names {
		rounds := uint64(l.tally(place, roundsTally))
		view.Experts = append(view.Experts,
			ExpertView{*l.certificateAgainst(m, place), view.Weights[name], rounds, m.mean(l.tally(place, lossTally), rounds)})
	}
	for _, s := range l.shadows {
		view.Shadows = append(view.Shadows,
			ShadowView{s.spec.label, string(s.spec.name), s.rounds, m.mean(s.loss, s.rounds), m.mean(s.liveLoss, s.rounds)})
	}
	return view, nil
}

// peekLearner stands an empty learner in for one that a control has made or reset.
func (e *Engine) peekLearner(modelName, key string, horizon int) (*keyState, *learner) {
	m := e.byName[modelName]
	if m == nil {
		return nil, nil
	}
	k := e.peek(m, key)
	switch {
	case k == nil:
		return nil, nil
	case len(k.learners) == 0 && horizon <= 0:
		return k, &learner{roster: emptyRoster}
	case len(k.learners) > 0 && horizon < 0:
		return k, &k.learners[0]
	}
	return k, k.learner(horizon)
}

func (l *learner) viewExperiment(m *model, weights map[string]float64) *ExperimentView {
	report, span := l.arms.Report(), m.high-m.low
	view := &ExperimentView{
		Gain: report.Gain * span, GainLow: report.GainLow * span, GainHigh: report.GainHigh * span,
		SampleRatioWarning: report.SampleRatioWarning,
	}
	for place, arm := range report.Arms {
		name := l.roster.names[place]
		view.Arms = append(view.Arms, ArmView{name, weights[name], arm.Trials, m.amount(arm.Rate), m.amount(arm.Low), m.amount(arm.High)})
	}
	return view
}

// History is the recorded past of a watched learner.
type History struct {
	Points []Point `json:"points"`
	// Predictions and Outcomes are those of the latest rounds, oldest first, where both are numbers.
	// For quantiles the prediction is the middle one.
	Predictions []float64 `json:"predictions"`
	Outcomes    []float64 `json:"outcomes"`
}

// History returns what has been recorded of a learner, which is nothing unless it is watched.
func (e *Engine) History(modelName, key string, horizon int) (History, error) {
	history := History{Points: []Point{}, Predictions: []float64{}, Outcomes: []float64{}}
	k, l := e.peekLearner(modelName, key, horizon)
	if l == nil || l.recent == nil {
		return history, e.err
	}
	history.Points = append(history.Points, e.trace(k, l).points...)
	// The trace's spacing grows, so its last point may be many rounds old.
	if n := len(history.Points); n > 0 && history.Points[n-1].Round < l.rounds {
		history.Points = append(history.Points, l.point(k.model, e.meta.Clock-e.meta.Ahead))
	}
	pairs := l.recent.pairs
	if len(pairs) == 2*recentLength {
		oldest := 2 * (l.recent.count % recentLength)
		pairs = slices.Concat(pairs[oldest:], pairs[:oldest])
	}
	for pair := range slices.Chunk(pairs, 2) {
		history.Predictions, history.Outcomes = append(history.Predictions, pair[0]), append(history.Outcomes, pair[1])
	}
	return history, e.err
}
