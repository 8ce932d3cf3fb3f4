package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/model"
)

// allocation is the policy under bandit feedback.
type allocation struct {
	arms *bandit.Learner
}

func newAllocation(m *model.Model, names []string) (policy, error) {
	return allocation{bandit.New(&m.Allocation, len(names), m.PriorFor(names))}, nil
}

func decodeAllocation(r *codec.Reader, m *model.Model, names []string) policy {
	arms := bandit.New(&m.Allocation, len(names), nil)
	r.Require(arms.UnmarshalBinary(r.Bytes()) == nil && arms.Arms() == len(names))
	return allocation{arms}
}

func (a allocation) encode(w *codec.Writer) { w.Nested(a.arms) }

func (allocation) elastic(*model.Model) bool { return true }

func (a allocation) join(_ *model.Model, _ []string, count int) {
	for range count {
		a.arms.Join()
	}
}

func (a allocation) remove(_ *model.Model, _ []string, place int) { a.arms.Remove(place) }

func (a allocation) meanWeights(dst []float64) { a.arms.Probabilities(dst, nil) }

// FitArms lets arms join and leave until a bandit's learner has just these.
func (l *Learner) FitArms(w *Workspace, arms []string) {
	names := slices.Clone(l.Roster.Names)
	for _, arm := range arms {
		if l.Roster.Place(arm) < 0 {
			names = append(names, arm)
		}
	}
	if len(names) > len(l.Roster.Names) {
		l.Join(w, w.Roster(names))
	}
	for i := 0; len(l.Roster.Names) > len(arms); i++ {
		if !slices.Contains(arms, names[i]) {
			l.Leave(w, names[i])
		}
	}
}

// LearnReward updates a bandit from a decision and its reward, which is in the model's units. It
// returns how the trial compares with an even split. If the arm has left, ok is false.
func (l *Learner) LearnReward(w *Workspace, p *Prediction, reward float64) (round Comparison, ok bool) {
	choice, probability := p.Drawn()
	place := l.Roster.Place(choice)
	if place < 0 {
		return Comparison{}, false
	}
	arms := l.policy.(allocation).arms
	trial := bandit.Trial{
		Arm: place, P: probability, Baseline: p.baseline,
		Reward: w.model.ScaleReward(reward), Offered: p.probabilitiesOver(w, l.Roster),
	}
	round = Comparison{Learner: trial.Reward, Even: arms.EvenSplitReward(trial)}
	arms.Learn(trial)
	return l.count(w.model, round), true
}

// probabilitiesOver returns a decision's probabilities in the order of the present arms, or nil if
// they are unknown. Where an arm has left since, they are those given that it was not chosen.
func (p *Prediction) probabilitiesOver(w *Workspace, arms *Roster) []float64 {
	switch {
	case p.External:
		return nil
	case p.Roster.equal(arms):
		return p.weights
	}
	w.current = sized(w.current, len(arms.Names))
	clear(w.current)
	for place, name := range arms.Names {
		if old := p.Roster.Place(name); old >= 0 {
			w.current[place] = p.weights[old]
		}
	}
	total := vec.Sum(w.current)
	for place := range w.current {
		w.current[place] /= total
	}
	return w.current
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

func (a allocation) describe(m *model.Model, names []string, report *Report) {
	results, span := a.arms.Report(), m.High-m.Low
	view := &ExperimentView{
		Gain: results.Gain * span, GainLow: results.GainLow * span, GainHigh: results.GainHigh * span,
		SampleRatioWarning: results.SampleRatioWarning,
	}
	for place, arm := range results.Arms {
		view.Arms = append(view.Arms, ArmView{
			Arm: names[place], P: report.Weights[names[place]], Trials: arm.Trials,
			Rate: m.UnscaleReward(arm.Rate), Low: m.UnscaleReward(arm.Low), High: m.UnscaleReward(arm.High),
		})
	}
	report.Experiment = view
}
