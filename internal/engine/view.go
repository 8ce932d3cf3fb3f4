package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// Views copy what they show, and never change what the engine will do. To look at a partition
// that another process owns, Open an engine on its store with its StoredModels.

// Summary is one partition at a glance.
type Summary struct {
	// Clock is the log's time in Unix milliseconds.
	Clock  int64
	Models map[string]ModelSummary
	// Strays counts rejected records that named no known model.
	Strays map[Reason]uint64
}

// ModelSummary is one model on one partition.
type ModelSummary struct {
	Kind Kind   `json:"kind"`
	Rule string `json:"rule"`
	Totals
	Open        uint64 `json:"open"`
	Assignments uint64 `json:"assignments"`
	// Switches are those set for all keys.
	Switches
}

// Switches is what controls have set.
type Switches struct {
	Frozen  bool     `json:"frozen"`
	Pinned  string   `json:"pinned,omitempty"`
	Retired []string `json:"retired,omitempty"`
}

// Summary returns the partition's totals. It reads nothing from the source.
func (e *Engine) Summary() Summary {
	summary := Summary{Clock: e.meta.Clock, Models: map[string]ModelSummary{}, Strays: maps.Clone(e.meta.Strays)}
	for _, m := range e.models {
		newKey := &keyState{model: m}
		newKey.catchUp()
		s := ModelSummary{
			Kind: m.settings.Kind, Rule: string(m.settings.ruleName()), Totals: m.Totals,
			Open: m.Queues[openQueue].Live, Assignments: m.Queues[stickyQueue].Live, Switches: newKey.viewSwitches(),
		}
		s.Rejections = maps.Clone(m.Rejections)
		summary.Models[m.name] = s
	}
	return summary
}

func (k *keyState) viewSwitches() Switches {
	if k.switches == nil {
		return Switches{}
	}
	return Switches{k.switches.frozen, k.switches.pinned, slices.Clone(k.switches.retired)}
}

// RecentRejections returns the partition's latest rejections, oldest first.
func (e *Engine) RecentRejections() ([]RecentRejection, error) {
	return slices.Clone(e.rejectionLog().recent), e.err
}

// KeySummary is one key at a glance, over all its horizons.
type KeySummary struct {
	Key    string `json:"key"`
	Rounds uint64 `json:"rounds"`
	Open   uint64 `json:"open"`
	// MeanLoss is a bandit's mean reward.
	MeanLoss float64 `json:"mean_loss"`
	Gain     float64 `json:"gain"`
	// Ranked is false for a key with too few rounds for its gain to mean much.
	Ranked bool `json:"ranked"`
	// Leader has the most weight at the first horizon.
	Leader   string `json:"leader"`
	Horizons []int  `json:"horizons"`
	Switches
}

// Keys describes those of the keys that exist, in the order given.
func (e *Engine) Keys(modelName string, keys []string) ([]KeySummary, error) {
	m := e.byName[modelName]
	if m == nil {
		return nil, nil
	}
	if e.options.Source != nil {
		for _, key := range keys {
			e.want(e.keyName(m, []byte(key)))
		}
		e.load()
	}
	var summaries []KeySummary
	for _, key := range keys {
		if k := e.peek(m, key); k != nil {
			summaries = append(summaries, k.summarize())
		}
	}
	return summaries, e.err
}

// peek returns a key as its next event will find it, or nil. It catches up on a copy.
func (e *Engine) peek(m *model, key string) *keyState {
	k := e.get(e.keyName(m, []byte(key))).(*keyState)
	if !k.exists {
		return nil
	}
	if n := len(m.Controls); n == 0 || m.Controls[n-1].Number <= k.controlled {
		return k
	}
	twin := &keyState{header: header{name: k.name}, model: m}
	var stored codec.Writer
	if appendEntry(&stored, k); decodeEntry(twin, stored) != nil {
		e.fail(k.name)
		return nil
	}
	twin.catchUp()
	return twin
}

func (k *keyState) summarize() KeySummary {
	total := k.comparison()
	s := KeySummary{Key: k.text(), Gain: total.Gain(k.model.settings.Kind), Horizons: []int{}, Switches: k.viewSwitches()}
	for i := range k.learners {
		l := &k.learners[i]
		total.Add(l.excess)
		s.Rounds, s.Open, s.Horizons = s.Rounds+l.rounds, s.Open+l.open, append(s.Horizons, l.horizon)
		if weights := l.meanWeights(); i == 0 && len(weights) > 0 {
			s.Leader = l.roster.names[slices.Index(weights, slices.Max(weights))]
		}
	}
	s.MeanLoss, s.Ranked = k.model.mean(total.Learner, s.Rounds), k.rank != unranked
	return s
}

// mean returns a mean loss, or a bandit's mean reward in the reward's own units.
func (m *model) mean(total float64, rounds uint64) float64 {
	switch {
	case rounds == 0:
		return 0
	case m.settings.Kind == Bandit:
		return m.amount(total / float64(rounds))
	}
	return total / float64(rounds)
}

// amount undoes the scaling of a reward to [0, 1].
func (m *model) amount(scaled float64) float64 { return m.low + float64(scaled*(m.high-m.low)) }

// meanWeights returns the weights with everyone awake; for quantiles, their mean over the levels.
func (l *learner) meanWeights() []float64 {
	mean := make([]float64, len(l.roster.names))
	if l.arms != nil {
		l.arms.Probabilities(mean, nil)
	}
	weights := make([]float64, len(mean))
	for _, rule := range l.rules {
		rule.Weights(weights, nil)
		for i, weight := range weights {
			mean[i] += tame(weight) / float64(len(l.rules))
		}
	}
	return mean
}

func (l *learner) namedWeights() map[string]float64 {
	named := make(map[string]float64, len(l.roster.names))
	for place, weight := range l.meanWeights() {
		named[l.roster.names[place]] = weight
	}
	return named
}

// plainView is the JSON that redis_view keeps for other programs.
type plainView struct {
	Model   string             `json:"model"`
	Key     string             `json:"key"`
	Rounds  uint64             `json:"rounds"`
	Weights map[string]float64 `json:"weights"`
	// Horizons holds the weights of learners that have a horizon.
	Horizons map[string]map[string]float64 `json:"horizons,omitempty"`
	Switches
}

func (k *keyState) appendView(changes *Changes) error {
	m := k.model
	if !m.settings.RedisView {
		return nil
	}
	stored := Stored{Name: m.name + ":" + k.text()}
	if k.exists {
		view := plainView{
			Model: m.name, Key: k.text(), Switches: k.viewSwitches(),
			Weights: map[string]float64{}, Horizons: map[string]map[string]float64{},
		}
		for i := range k.learners {
			l := &k.learners[i]
			if view.Rounds += l.rounds; l.horizon == 0 {
				view.Weights = l.namedWeights()
			} else {
				view.Horizons[strconv.Itoa(l.horizon)] = l.namedWeights()
			}
		}
		var err error
		if stored.Value, err = json.Marshal(view); err != nil {
			return fmt.Errorf("encoding the view of %s: %w", stored.Name, err)
		}
	}
	changes.Views = append(changes.Views, stored)
	return nil
}
