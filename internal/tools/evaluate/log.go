// Package evaluate estimates, from logged decisions, what other ways of choosing would have earned.
package evaluate

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unique"

	"github.com/weighvane/weighvane/internal/base/plural"
	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// Limits, past which a log is refused.
const (
	maxDecisions  = 20_000_000
	maxArms       = 10_000
	leastP        = 1e-12
	largestReward = 1e100
)

// Options say how to read a log and which of its decisions to keep.
type Options struct {
	Table                   table.Options
	Arm, Reward, Propensity string   // names of columns or fields; empty for the usual ones
	Cost                    bool     // Reward names a cost: less is better
	Context                 []string // columns or fields that a rule may choose by
	Model                   string   // keep only this model
	Key                     *string  // keep only this key
	ByKey                   bool     // an experiment per key, not per model
}

// Log holds decisions, grouped into experiments.
type Log struct {
	options     Options
	experiments map[subject]*experiment
	// pinned holds the decisions that were no trials, until the whole log has been read.
	pinned      map[subject]*experiment
	pinnedCount int
	decisions   int
	repeats     int
	others      int // records that are not decisions, or are not wanted
}

type subject struct{ model, key string }

type experiment struct {
	arms, keys map[string]int32 // numbered in order of appearance
	decisions  []decision
	contexts   []bandit.Value // the features of one decision after another
	pinned     bool           // none of the decisions was a trial
}

type decision struct {
	arm, key  int32
	p, reward float64
}

// entry is a decision as logged. A number that is missing is NaN.
type entry struct {
	subject
	arm       string
	p, reward float64
	context   []bandit.Value
	noTrial   bool // the log itself says so
}

// The usual names, most telling first.
var (
	armNames        = []string{"choice", "arm", "action", "variant", "variation", "treatment", "item_id"}
	rewardNames     = []string{"outcome", "reward", "click", "clicked", "conversion", "converted"}
	propensityNames = []string{"p", "propensity", "propensity_score", "pscore", "probability", "prob", "action_prob"}
)

func namesFor(given string, usual []string) []string {
	if given != "" {
		return []string{given}
	}
	return usual
}

// Read reads JSON Lines or a table.
func Read(in *table.Input, options Options) (*Log, error) {
	log := &Log{options: options, experiments: map[subject]*experiment{}, pinned: map[subject]*experiment{}}
	read := log.readTable
	if in.IsJSON() {
		read = log.readLines
	}
	if err := read(in); err != nil {
		return nil, err
	}
	if log.decisions == 0 {
		return nil, fmt.Errorf("%s has no decisions to evaluate (passed over: %s): it needs a table with rows or a bandit's scores, of the --model and --key if given", in.Name, plural.Counted(log.others, "other record"))
	}
	log.leaveOutPinned()
	return log, log.checkContext()
}

// leaveOutPinned drops the decisions that were no trials: no other arm was measured on such
// users, so they would credit their arm with whatever was special about that time. A model that
// has nothing else keeps them, with a warning.
func (l *Log) leaveOutPinned() {
	for s, x := range l.pinned {
		if l.experiments[s] == nil {
			l.experiments[s] = x
		} else {
			l.pinnedCount += len(x.decisions)
		}
	}
	l.pinned = nil
}

func checkPropensity(p float64) error {
	if math.IsNaN(p) {
		return errors.New("the probability of the decision is missing")
	}
	if p < leastP || p > 1 {
		return fmt.Errorf("the probability is %v: it must lie between %v and 1", p, leastP)
	}
	return nil
}

func checkReward(reward float64) error {
	if math.IsNaN(reward) {
		return errors.New("the reward is missing: write 0 where there was none")
	}
	if math.Abs(reward) > largestReward {
		return fmt.Errorf("the reward is %v: its size must be at most %v", reward, largestReward)
	}
	return nil
}

func (l *Log) wants(s subject) bool {
	return (l.options.Model == "" || s.model == l.options.Model) && (l.options.Key == nil || s.key == *l.options.Key)
}

func (l *Log) add(e entry) error {
	group := e.subject
	if !l.options.ByKey && l.options.Key == nil {
		group.key = ""
	}
	experiments, pinned := l.experiments, e.p == 1 || e.noTrial
	if pinned {
		experiments = l.pinned
	}
	x := experiments[group]
	if x == nil {
		x = &experiment{arms: map[string]int32{}, keys: map[string]int32{}, pinned: pinned}
		experiments[group] = x
	}
	x.decisions = append(x.decisions, decision{number(x.arms, e.arm), number(x.keys, e.key), e.p, e.reward})
	for _, v := range e.context {
		v.Category = unique.Make(v.Category[:min(len(v.Category), bandit.MaxCategoryBytes)]).Value()
		x.contexts = append(x.contexts, v)
	}
	if l.decisions*len(e.context) > maxFeatureValues {
		return fmt.Errorf("decisions times features are over the limit of %d: list fewer in --context, or shorten the log", maxFeatureValues)
	}
	if len(x.arms) > maxArms {
		return fmt.Errorf("there are more arms than the limit of %d: does --arm name the right column?", maxArms)
	}
	l.decisions++
	if l.decisions > maxDecisions {
		return fmt.Errorf("there are more decisions than the limit of %d: choose some with --model or --key", maxDecisions)
	}
	return nil
}

func number(numbers map[string]int32, name string) int32 {
	n, ok := numbers[name]
	if !ok {
		n = int32(len(numbers))
		numbers[strings.Clone(name)] = n
	}
	return n
}
