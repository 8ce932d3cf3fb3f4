package engine

import (
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// Totals counts what one model has done on one partition. It is stored, so it outlives restarts.
type Totals struct {
	Events uint64 `json:"events"`
	Keys   uint64 `json:"keys"`
	// Learned counts rounds that moved weights; Skipped those scored while frozen, pinned or reset.
	Learned         uint64                  `json:"learned"`
	Skipped         uint64                  `json:"skipped"`
	Expired         uint64                  `json:"expired"`
	Clamps          uint64                  `json:"clamps"`
	FormulaFailures uint64                  `json:"formula_failures"`
	Rejections      map[input.Reason]uint64 `json:"rejections,omitempty"`
	// Unmatched counts a bandit's rewards that were dropped because their unit had no open trial.
	Unmatched uint64 `json:"unmatched,omitempty"`
	// Conflicts counts the outcomes rejected as duplicates that differed from their round's own.
	Conflicts uint64 `json:"conflicts,omitempty"`
	// LearnedAt is the log's time, in Unix milliseconds, of the last round learned.
	LearnedAt int64 `json:"learned_at"`
	// Overall covers the rounds learned since all keys were last reset, and Recent about the last thousand of them.
	Overall learner.Comparison `json:"overall"`
	Recent  learner.Comparison `json:"recent"`
	// Evidence tells whether a bandit's gain is more than luck.
	Evidence learner.GainSums `json:"evidence,omitzero"`
	// Intervals covers every scored round that had some.
	Intervals forecast.Coverages `json:"intervals,omitempty"`
}

// Add includes another partition's totals.
func (t *Totals) Add(other Totals) {
	t.Events += other.Events
	t.Keys += other.Keys
	t.Learned += other.Learned
	t.Skipped += other.Skipped
	t.Expired += other.Expired
	t.Clamps += other.Clamps
	t.Conflicts += other.Conflicts
	t.Unmatched += other.Unmatched
	t.FormulaFailures += other.FormulaFailures
	t.Rejections = addCounts(t.Rejections, other.Rejections)
	t.LearnedAt = max(t.LearnedAt, other.LearnedAt)
	t.Overall.Add(other.Overall)
	t.Recent.Add(other.Recent)
	t.Evidence.Add(other.Evidence)
	t.Intervals = slices.Clone(t.Intervals)
	for _, coverage := range other.Intervals {
		t.Intervals.Add(coverage)
	}
}

func addCounts(a, b map[input.Reason]uint64) map[input.Reason]uint64 {
	sum := map[input.Reason]uint64{}
	maps.Copy(sum, a)
	for reason, count := range b {
		sum[reason] += count
	}
	return sum
}

const recentDecay = 0.999

// countLearned adds a round that one of the key's learners has just learned to the model's totals.
func (k *keyState) countLearned(l *learner.Learner, result learner.Comparison) {
	s := k.shard
	if learner.HasOutliers(s.model) {
		result = s.Overall.Capped(result, s.Learned-s.Activity.Forgotten.Rounds)
	}
	s.Learned++
	s.LearnedAt = s.shownTime()
	s.Activity.Latest.Rounds.note(s.LearnedAt, false)
	s.Overall.Add(result)
	s.Recent = s.Recent.Scaled(recentDecay)
	s.Recent.Add(result)
	if k.rank == unranked && l.Rounds >= leastRankedRounds {
		k.rerank()
	}
}

// countSkipped counts a round that was scored but not learned. Its learner may be nil.
func (s *shard) countSkipped(l *learner.Learner) {
	s.Activity.Latest.Rounds.note(s.shownTime(), true)
	s.countNoTrial(l)
}

// countNoTrial counts as skipped a decision that was never meant to be learned from.
func (s *shard) countNoTrial(l *learner.Learner) {
	s.Skipped++
	if l != nil {
		l.Skipped++
	}
}

// clamp brings a number into the model's range, if it has one, and counts when it had to.
func (s *shard) clamp(x float64) float64 {
	clamped := s.model.Clamp(x)
	if clamped != x {
		s.Clamps++
	}
	return clamped
}
