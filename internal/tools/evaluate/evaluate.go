package evaluate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/bandit"
)

// maxReplayedArms bounds keys × arms in a replay, which holds a learner for each key.
const maxReplayedArms = 10_000_000

// Result is the evaluation of a whole log.
type Result struct {
	Experiments []Experiment `json:"experiments"`
	Repeats     int          `json:"repeats"` // identical decisions, counted once
	Others      int          `json:"other_records"`
	Pinned      int          `json:"pinned,omitzero"` // decisions that were no trials, and are left out
	Cost        bool         `json:"cost,omitzero"`   // the figures are costs, so less is better
}

// Experiment is the evaluation of one model's decisions, or of one key's.
type Experiment struct {
	Model     string   `json:"model"`
	Key       string   `json:"key"`
	Keys      int      `json:"keys"` // how many are pooled
	Decisions int      `json:"decisions"`
	Logged    Policy   `json:"logged"`
	EvenSplit Policy   `json:"even_split"`
	Rules     []Policy `json:"rules"`
	Arms      []Policy `json:"arms"` // best self-normalized estimate first
	Warnings  []string `json:"warnings"`
}

// Evaluate estimates what each arm, an even split and each of the rules would have earned.
// A rule's context is either empty or that of the options.
func (l *Log) Evaluate(rules []bandit.Config) (*Result, error) {
	result := &Result{Repeats: l.repeats, Others: l.others, Pinned: l.pinnedCount, Cost: l.options.Cost}
	for _, s := range slices.SortedFunc(maps.Keys(l.experiments), func(a, b subject) int {
		return cmp.Or(cmp.Compare(a.model, b.model), cmp.Compare(a.key, b.key))
	}) {
		x := l.experiments[s]
		report := x.fixedPolicies(s, l.options.Cost)
		report.Warnings = append(l.warnings(x), report.Warnings...)
		for _, rule := range rules {
			policy, err := x.replay(&rule, l.options.Cost)
			if err != nil {
				return nil, err
			}
			report.Rules = append(report.Rules, policy)
		}
		result.Experiments = append(result.Experiments, report)
	}
	return result, nil
}

func (x *experiment) fixedPolicies(s subject, cost bool) Experiment {
	n, blank := len(x.decisions), estimator{rewards: spanOf(x.decisions)}
	logged, even, arms := blank, blank, slices.Repeat([]estimator{blank}, len(x.arms))
	for _, d := range x.decisions {
		logged.add(d, d.p)
		even.add(d, 1/float64(len(arms)))
		arms[d.arm].add(d, 1)
	}
	report := Experiment{
		Model: s.model, Key: s.key, Keys: len(x.keys), Decisions: n,
		Logged: logged.policy("as logged", n), EvenSplit: even.policy("even split", n),
		Warnings: armWarnings(arms, n),
	}
	for name, arm := range x.arms {
		report.Arms = append(report.Arms, arms[arm].policy(name, n))
	}
	slices.SortFunc(report.Arms, func(a, b Policy) int {
		order := cmp.Compare(b.SNIPS.Value, a.SNIPS.Value)
		if cost {
			order = -order
		}
		return cmp.Or(order, cmp.Compare(a.Name, b.Name))
	})
	return report
}

// replay runs a rule over the log in order, with a learner for each key. Each decision is
// weighted by the rule's probability of making it, before the rule learns from it.
func (x *experiment) replay(rule *bandit.Config, cost bool) (Policy, error) {
	if err := rule.Check(len(x.arms)); err != nil {
		return Policy{}, err
	}
	if len(x.keys)*len(x.arms) > maxReplayedArms {
		return Policy{}, fmt.Errorf("%d keys of %d arms are over a replay's limit of %d in all: choose one with --key", len(x.keys), len(x.arms), maxReplayedArms)
	}
	features, name := len(rule.Context), rule.Rule
	if features > 0 {
		name += " with context"
	}
	if features > 0 && len(x.keys) > maxContextKeys {
		return Policy{}, fmt.Errorf("%d keys are over the limit of %d for --context: choose one with --key", len(x.keys), maxContextKeys)
	}
	learners := make([]*bandit.Learner, len(x.keys))
	for i := range learners {
		learners[i] = bandit.New(rule, len(x.arms), nil)
	}
	sums, probabilities := estimator{rewards: spanOf(x.decisions)}, make([]float64, len(x.arms))
	for i, d := range x.decisions {
		learner, context := learners[d.key], x.contexts[i*features:(i+1)*features]
		learner.Probabilities(probabilities, nil, context)
		sums.add(d, probabilities[d.arm])
		reward := sums.rewards.scale(d.reward)
		if cost {
			reward = 1 - reward
		}
		learner.Adapt(bandit.Trial{Arm: int(d.arm), P: d.p, Baseline: learner.Baseline(), Reward: reward, Context: context})
	}
	return sums.policy(name, len(x.decisions)), nil
}
