package engine

import (
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
)

const (
	manyKeys = 20
	// Segments soon recur, and users seldom do. So the more keys there are, the more decisions each
	// may have and still be taken for a user: one more for every keysPerDecision, up to fewDecisions.
	keysPerDecision = 100
	fewDecisions    = 10
)

// HasKeyPerUser reports whether a bandit has so many keys that none of them can learn.
func (m *ModelSummary) HasKeyPerUser() bool {
	if m.Keys < manyKeys || m.Kind.Traits().Feedback != model.BanditFeedback {
		return false
	}
	return m.Learned+m.Skipped+m.Open < min(m.Keys+m.Keys*m.Keys/keysPerDecision, fewDecisions*m.Keys)
}

// KeyPerUserRemedy says what to do about that.
const KeyPerUserRemedy = "Send the user as id, unit or OFREP's targetingKey. Each key has a learner of its own, " +
	"so leave key out, or use it for a few segments"

// GainMayBeLuck reports whether the model is a bandit that is not proved to differ from an even split.
func (m *ModelSummary) GainMayBeLuck() bool {
	return m.Kind.Traits().Feedback == model.BanditFeedback && !m.Evidence.Proved()
}

// remembered returns how many of a bandit's closed rounds still answer their ids.
func (s *shard) remembered() uint64 {
	if s.model.Feedback != model.BanditFeedback {
		return 0
	}
	return s.queues[closedQueue].Live
}

// completeExperiment adds what the key knows to its learner's results, which may be nil.
func (k *keyState) completeExperiment(l *learner.Learner, view *learner.ExperimentView) {
	if view == nil {
		return
	}
	view.ShowPinned(k.pinned())
	if view.NeedsPace() && l.Recent != nil {
		view.SetPace(secondsPerTrial(k.traceOf(l).points))
	}
}

// secondsPerTrial returns the pace over a history, or 0 if that does not show it.
func secondsPerTrial(points []Point) float64 {
	if len(points) == 0 {
		return 0
	}
	first, last := points[0], points[len(points)-1]
	if first.Time <= 0 || last.Time <= first.Time || last.Round <= first.Round {
		return 0
	}
	return float64(last.Time-first.Time) / 1000 / float64(last.Round-first.Round)
}
