package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
)

// Views copy what they show, and never change what the engine will do. To look at a partition
// that another process owns, Open an engine on its store with its StoredModels.

// Summary is one partition at a glance.
type Summary struct {
	// Clock is the log's time in Unix milliseconds.
	Clock  int64
	Models map[string]ModelSummary
	// Strays counts rejected records that named no known model.
	Strays map[input.Reason]uint64
	// StrayAt is the log's time of the last of them.
	StrayAt int64
}

// ModelSummary is one model on one partition.
type ModelSummary struct {
	Kind model.Kind `json:"kind"`
	Rule string     `json:"rule"`
	Totals
	Open        uint64 `json:"open"`
	Assignments uint64 `json:"assignments"`
	// Remembered counts a bandit's closed rounds that still answer their ids.
	Remembered uint64 `json:"remembered,omitempty"`
	// SourceTime is how far, in Unix milliseconds, the model's sources have been learned. It is 0 without any.
	SourceTime int64 `json:"source_time,omitempty"`
	// Switches are those set for all keys.
	Switches
	Activity Activity `json:"-"`
	// HadControls is false if no key can have a switch set.
	HadControls bool `json:"-"`
}

// Rounds counts those learned since all keys were last reset.
func (m *ModelSummary) Rounds() uint64 { return m.Learned - m.Activity.Forgotten.Rounds }

// Lifetime returns the totals as they would be if no reset had started Overall afresh.
func (m *ModelSummary) Lifetime() Totals {
	totals := m.Totals
	totals.Overall.Add(m.Activity.Forgotten.Overall)
	return totals
}

// Merge includes the same model's summary on another partition. A switch counts if any has it.
func (m *ModelSummary) Merge(other ModelSummary) {
	m.Kind = cmp.Or(m.Kind, other.Kind)
	m.Rule = cmp.Or(m.Rule, other.Rule)
	m.Add(other.Totals)
	m.Activity.add(other.Activity)
	m.HadControls = m.HadControls || other.HadControls
	m.Open += other.Open
	m.Assignments += other.Assignments
	m.Remembered += other.Remembered
	if m.SourceTime == 0 || other.SourceTime != 0 && other.SourceTime < m.SourceTime {
		m.SourceTime = other.SourceTime
	}
	m.Frozen = m.Frozen || other.Frozen
	m.Pinned = cmp.Or(m.Pinned, other.Pinned)
	m.Retired = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Retired, other.Retired))))
}

// Switches is what controls have set.
type Switches struct {
	Frozen  bool     `json:"frozen"`
	Pinned  string   `json:"pinned,omitempty"`
	Retired []string `json:"retired,omitempty"`
}

// Summary returns the partition's totals. It reads nothing from the source.
func (e *Engine) Summary() Summary {
	summary := Summary{Clock: e.meta.Now, Models: map[string]ModelSummary{}, Strays: maps.Clone(e.meta.Strays), StrayAt: e.meta.StrayAt}
	for _, s := range e.shards {
		summary.Models[s.model.Name] = s.summarize()
	}
	return summary
}

func (s *shard) summarize() ModelSummary {
	summary := ModelSummary{
		Kind: s.model.Kind, Rule: string(s.model.Settings.RuleName()), Totals: s.Totals,
		Open: s.openRounds(), Assignments: s.queues[stickyQueue].Live, Switches: s.newKey().viewSwitches(),
		Activity: s.Activity.clone(), HadControls: s.ControlCount > 0,
	}
	summary.Remembered = s.remembered()
	summary.Rejections = maps.Clone(s.Rejections)
	summary.SourceTime = max(s.SourceTime-s.meta.Ahead, 0)
	summary.Intervals = slices.Clone(s.Intervals)
	return summary
}

func (k *keyState) viewSwitches() Switches {
	return Switches{Frozen: k.isFrozen(), Pinned: k.pinned(), Retired: slices.Clone(k.retired())}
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
	s := e.byName[modelName]
	if s == nil {
		return nil, nil
	}
	var summaries []KeySummary
	for part := range slices.Chunk(keys, max(viewBytes/max(s.LargestEntry, 1), 1)) {
		if e.cache.HasSource() {
			for _, key := range part {
				e.cache.Want(s.keyName([]byte(key)))
			}
			e.cache.Load()
		}
		for _, key := range part {
			if k := s.peek(key); k != nil {
				summaries = append(summaries, k.summarize())
			}
		}
		if len(part) < len(keys) {
			e.Trim(viewBytes)
		}
	}
	return summaries, e.Err()
}

// peek returns a key as its next event will find it, or nil. If the key has controls to obey, a copy does.
func (s *shard) peek(key string) *keyState {
	k := s.storedKey([]byte(key))
	if !k.Exists() {
		return nil
	}
	if !k.isBehind() {
		return k
	}
	var stored codec.Writer
	entries.Append(&stored, k)
	clone := &keyState{Header: entries.NewHeader(k.Name()), shard: s}
	if entries.Decode(clone, stored) != nil {
		s.cache.Fail(k.Name())
		return nil
	}
	clone.catchUp()
	return clone
}

func (k *keyState) summarize() KeySummary {
	m, total := k.shard.model, k.learners.Overall()
	summary := KeySummary{Key: k.text(), Gain: total.Gain(m.Kind), Ranked: k.rank != unranked, Horizons: k.horizons(), Switches: k.viewSwitches()}
	for i := range k.learners {
		l := &k.learners[i]
		total.Add(l.Excess())
		summary.Rounds += l.Rounds
		summary.Open += l.Open
	}
	summary.MeanLoss = learner.Mean(m, total.Learner, summary.Rounds)
	if len(k.learners) > 0 && k.learners[0].HasExperts() {
		weights := k.learners[0].MeanWeights()
		summary.Leader = k.learners[0].Roster.Names[slices.Index(weights, slices.Max(weights))]
	}
	return summary
}

func (k *keyState) horizons() []int {
	horizons := make([]int, len(k.learners))
	for i := range k.learners {
		horizons[i] = k.learners[i].Horizon
	}
	return horizons
}
