package engine

import (
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// bandit is the kind that chooses one arm, and later sees only that arm's reward.
type bandit struct {
	*shard
	// draft is a buffer for a decision that is not yet kept in a round.
	draft learner.Prediction
}

func newBandit(s *shard) kind { return &bandit{shard: s} }

func (*bandit) answersLatest(*Event) bool { return false }

func (b *bandit) apply(key []byte, event *Event) *input.Fault {
	if event.Type == AdviceEvent || len(event.Advice) > 0 || len(event.Losses) > 0 {
		return input.Faultf(input.WrongKind, "advice: model %s is a bandit; advice and losses need a model of kind ensemble", b.model.Name)
	}
	// An event that has both a choice and a value is a logged decision together with its reward.
	hasReward := event.Type == OutcomeEvent || len(event.Choice) > 0 && event.Value.Shape != input.Absent
	if hasReward {
		if fault := b.model.CheckReward(&event.Value); fault != nil {
			return fault
		}
	}
	r := b.roundOf(key, event)
	decided := r != nil && len(r.predictions) > 0
	switch {
	case event.Type == PredictEvent && decided:
		if !event.Quiet {
			b.key(key).publishPrediction(&r.predictions[0], event.ID)
		}
		return nil
	case event.Type == PredictEvent || !decided && len(event.Choice) > 0:
		if hasReward && r != nil {
			if _, fault := b.trialFor(r); fault != nil {
				return fault
			}
		}
		r, fault := b.decide(b.key(key), key, r, event)
		if fault != nil || !hasReward {
			return fault
		}
		return b.reward(r, event)
	case r == nil:
		return input.Faultf(input.NoID, "id: a reward needs the id of its decision")
	}
	return b.reward(r, event)
}

// decide makes the decision of a round that has none, and returns the round; r is nil if the event has no id.
func (b *bandit) decide(k *keyState, key []byte, r *round, event *Event) (*round, *input.Fault) {
	if fault := b.checkOpenable(r, event); fault != nil {
		return nil, fault
	}
	p := &b.draft
	request := learner.Request{Eligible: event.Eligible, HasEligible: event.HasEligible, Retired: k.retired(), Choice: event.Choice, P: event.P}
	if fault := p.Offer(b.workspace, b.rosterOf(k), &request); fault != nil {
		return nil, fault
	}
	k.use()
	l := b.learnerOf(k)
	if l == nil {
		l, _ = k.learners.Grow(b.workspace, 0, p.Roster) // a bandit's learner can always be begun
	}
	if r == nil {
		r = k.automaticRound(key)
	}
	var a *assignment
	if !p.External && p.AwakePlace(k.pinned()) < 0 {
		a = b.assignmentOf(key, event)
	}
	if a != nil && a.holds(k, &p.Advice) {
		b.repeatAssignment(k, r, a, event)
		return r, nil
	}
	id := []byte(r.id)
	p.Controls = b.ControlCount
	p.Quiet = event.Quiet
	if needsDraw := l.Decide(p, k.pinned()); needsDraw {
		k.draw(p, id)
	}
	if !event.Quiet {
		k.publishPrediction(p, id)
	}
	l.Open++
	r.predictions = []learner.Prediction{p.Clone()}
	r.early = nil
	r.openWindow()
	if a != nil {
		a.assign(r)
	}
	return r, nil
}
