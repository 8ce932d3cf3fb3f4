package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/model"
)

// maxRetiredArms bounds the retired arms whose results a learner keeps.
const maxRetiredArms = 200

// allocation is the policy under bandit feedback.
type allocation struct {
	arms *bandit.Learner
	// live is the roster's names, and retired those of the arms that follow them.
	live, retired []string
}

func newAllocation(m *model.Model, names []string) (policy, error) {
	a := &allocation{arms: bandit.New(&m.Allocation, len(names), m.PriorFor(names))}
	a.followSettings(m, names)
	return a, nil
}

func decodeAllocation(r *codec.Reader, m *model.Model, names []string) policy {
	a := &allocation{arms: bandit.New(&m.Allocation, len(names), nil)}
	r.Require(a.arms.UnmarshalBinary(r.Bytes()) == nil && a.arms.Arms() == len(names))
	for range a.arms.Retired() {
		a.retired = append(a.retired, r.Text())
	}
	if !r.Failed() {
		a.followSettings(m, names)
	}
	return a
}

func (a *allocation) encode(w *codec.Writer) {
	w.Nested(a.arms)
	for _, name := range a.retired {
		w.Text(name)
	}
}

// followSettings takes the live arms, and applies the settings that name arms and may change while a test runs.
func (a *allocation) followSettings(m *model.Model, names []string) {
	a.live = names
	if baseline := slices.Index(slices.Concat(names, a.retired), m.Baseline()); baseline >= 0 {
		a.arms.SetControl(baseline)
	}
	if m.Allocation.Rule == bandit.Fixed {
		a.arms.SetPrior(m.PriorFor(names))
	}
}

func (*allocation) elastic(*model.Model) bool { return true }

func (a *allocation) join(m *model.Model, names []string, count int) {
	for _, name := range names[len(names)-count:] {
		i := slices.Index(a.retired, name)
		if i < 0 {
			a.arms.Join()
			continue
		}
		a.arms.Restore(a.arms.Arms() + i)
		a.retired = slices.Delete(a.retired, i, i+1)
	}
	a.followSettings(m, names)
}

func (a *allocation) remove(m *model.Model, names []string, place int) {
	a.arms.Retire(place)
	a.retired = append(a.retired, a.live[place])
	if len(a.retired) > maxRetiredArms {
		oldest := slices.IndexFunc(a.retired, func(name string) bool { return name != m.Baseline() })
		a.arms.Remove(len(names) + oldest)
		a.retired = slices.Delete(a.retired, oldest, oldest+1)
	}
	a.followSettings(m, names)
}

func (a *allocation) meanWeights(dst []float64) { a.arms.Shares(dst) }

// FitArms lets arms join and retire until a bandit's learner has just these.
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

// HasAllocation reports whether the set is a bandit's, and has begun.
func (set Set) HasAllocation() bool {
	if len(set) == 0 {
		return false
	}
	_, has := set[0].policy.(*allocation)
	return has
}

// Trial is a decision whose reward is known.
type Trial = bandit.Trial

// GainSums is what it takes to judge the gain over an even split.
type GainSums = bandit.GainSums

// Trial pairs a decision with its reward, which is in the model's units. Void names the arms whose
// trials from that time do not count. If the decision's arm is gone, ok is false. The trial lasts
// until the next call with this workspace.
func (l *Learner) Trial(w *Workspace, p *Prediction, context Context, reward float64, void func(arm string) bool) (trial Trial, ok bool) {
	retired := l.policy.(*allocation).retired
	placeOf := func(arm string) int {
		if i := slices.Index(retired, arm); i >= 0 {
			return len(l.Roster.Names) + i
		}
		return l.Roster.Place(arm)
	}
	choice, probability := p.Drawn()
	trial = Trial{Arm: placeOf(choice), P: probability, Baseline: p.baseline, Reward: w.model.ScaleReward(reward), Context: context.Values(w.model)}
	if p.External {
		return trial, trial.Arm >= 0
	}
	w.current = sized(w.current, len(l.Roster.Names)+len(retired))
	clear(w.current)
	sameArms := p.Roster.equal(l.Roster)
	for then, arm := range p.Roster.Names {
		now := then
		if !sameArms {
			now = placeOf(arm)
		}
		if now >= 0 && p.Awake[then] && !void(arm) {
			w.current[now] = p.weights[then]
		}
	}
	trial.Offered = w.current
	return trial, trial.Arm >= 0
}

// Adapt lets a trial change a bandit's allocation, and returns how it compares with an even split.
// If its arm is retired, ok is false.
func (l *Learner) Adapt(w *Workspace, trial Trial) (round Comparison, ok bool) {
	arms := l.policy.(*allocation).arms
	if trial.Arm >= arms.Arms() {
		return Comparison{}, false
	}
	round = Comparison{Learner: trial.Reward, Even: arms.EvenSplitReward(trial)}
	arms.Adapt(trial)
	return l.count(w.model, round), true
}

// Count adds a trial to a bandit's results, and returns its part of their gain.
func (l *Learner) Count(trial Trial) GainSums { return l.policy.(*allocation).arms.Count(trial) }
