package learner

import "github.com/weighvane/weighvane/internal/model"

// Report is what a learner has learned, for people to read.
type Report struct {
	// MeanLoss and EvenMeanLoss are the learner's and the plain average's; for a bandit, the
	// mean reward and an even split's.
	MeanLoss     float64 `json:"mean_loss"`
	EvenMeanLoss float64 `json:"even_mean_loss"`
	Gain         float64 `json:"gain"`
	// UncorrectedMeanLoss is that of the mix alone, if the model corrects it.
	UncorrectedMeanLoss *float64 `json:"uncorrected_mean_loss,omitempty"`
	// Intervals has the record of each level that the model publishes.
	Intervals map[string]IntervalView `json:"intervals,omitempty"`

	// Weights are the rule's, with everyone awake; for quantiles, their mean over the levels.
	Weights map[string]float64 `json:"weights"`
	// Certificate is against the expert with the most regret. A bandit has none.
	Certificate *Certificate    `json:"certificate,omitempty"`
	Experts     []ExpertView    `json:"experts,omitempty"`
	Shadows     []ShadowView    `json:"shadows,omitempty"`
	Experiment  *ExperimentView `json:"experiment,omitempty"`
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

// Report describes the learner. The result shares no memory with it.
func (l *Learner) Report(m *model.Model) Report {
	report := Report{
		MeanLoss:     Mean(m, l.overall.Learner+l.excess.Learner, l.Rounds),
		EvenMeanLoss: Mean(m, l.overall.Even+l.excess.Even, l.Rounds),
		Gain:         l.overall.Gain(m.Kind),
		Weights:      l.NamedWeights(),
	}
	if l.HasExperts() {
		l.policy.describe(m, l.Roster.Names, &report)
	}
	if l.refiner != nil && m.Refinement != nil {
		l.refiner.describe(m, l.Rounds, &report)
	}
	return report
}

func (x *mixture) describe(m *model.Model, names []string, report *Report) {
	report.Certificate = x.worstCertificate(m, names)
	for place, name := range names {
		rounds := uint64(x.totals[place].rounds)
		report.Experts = append(report.Experts, ExpertView{
			Certificate: *x.certificate(m, name, place), Weight: report.Weights[name],
			Rounds: rounds, MeanLoss: Mean(m, x.totals[place].loss, rounds),
		})
	}
	for _, s := range x.shadows {
		report.Shadows = append(report.Shadows, ShadowView{
			Name: s.spec.Label, Rule: string(s.spec.Name), Rounds: s.rounds,
			MeanLoss: Mean(m, s.loss, s.rounds), LiveMeanLoss: Mean(m, s.liveLoss, s.rounds),
		})
	}
}

// Mean turns a sum over rounds into a mean loss, or a bandit's mean reward in the reward's own units.
func Mean(m *model.Model, total float64, rounds uint64) float64 {
	switch {
	case rounds == 0:
		return 0
	case m.Feedback == model.BanditFeedback:
		return m.UnscaleReward(total / float64(rounds))
	}
	return total / float64(rounds)
}

// MeanWeights returns the weights with everyone awake; for quantiles, their mean over the levels.
func (l *Learner) MeanWeights() []float64 {
	weights := make([]float64, len(l.Roster.Names))
	if l.HasExperts() {
		l.policy.meanWeights(weights)
	}
	return weights
}

// NamedWeights returns MeanWeights by name.
func (l *Learner) NamedWeights() map[string]float64 {
	named := make(map[string]float64, len(l.Roster.Names))
	for place, weight := range l.MeanWeights() {
		named[l.Roster.Names[place]] = weight
	}
	return named
}
