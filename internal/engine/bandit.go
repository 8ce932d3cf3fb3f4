package engine

import (
	"bytes"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// bandit is the kind that chooses one arm, and later sees only that arm's reward.
type bandit struct {
	*shard
	// draft is a buffer for a decision that is not yet kept in a round.
	draft learner.Prediction
	// awaitsConfirmation is set while a rebuild may still put the published decision in a new one's place.
	awaitsConfirmation bool
}

func newBandit(s *shard) kind { return &bandit{shard: s} }

func (*bandit) answersLatest(*Event) bool { return false }

func (b *bandit) apply(key []byte, event *Event) *input.Fault {
	if event.Type == AdviceEvent || len(event.Advice) > 0 || len(event.Losses) > 0 {
		return input.Faultf(input.WrongKind, "advice: model %s is a bandit; advice and losses need a model of kind ensemble", b.model.Name)
	}
	if bytes.HasPrefix(event.ID, []byte(unitPrefix)) {
		return input.Faultf(input.ReservedID, "id: may not start with %q", unitPrefix)
	}
	// An event that has both a choice and a value is a logged decision together with its reward.
	hasReward := event.Type == OutcomeEvent || len(event.Choice) > 0 && event.Value.Shape != input.Absent
	if hasReward {
		if fault := b.checkReward(event); fault != nil {
			return fault
		}
	}
	r := b.roundOf(key, event)
	decided := r != nil && len(r.predictions) > 0
	switch {
	case event.Type == UnseenEvent:
		return b.withdraw(r)
	case event.rewardsUnit():
		return b.rewardUnit(key, event)
	case event.Type == PredictEvent && decided:
		return b.repeat(b.key(key), r, event)
	case event.Type == PredictEvent || !decided && len(event.Choice) > 0:
		if hasReward && r != nil {
			if _, fault := b.trialFor(r, event); fault != nil {
				return fault
			}
		}
		r, fault := b.decide(b.key(key), key, r, event)
		if fault != nil || !hasReward {
			return fault
		}
		return b.reward(r, event)
	case r == nil:
		return input.Faultf(input.NoID, "id: a reward needs the id of its decision, or its unit")
	}
	return b.reward(r, event)
}

// offer checks a request. If it is sound, the draft holds the arms that it may be given.
func (b *bandit) offer(k *keyState, event *Event) (*learner.Learner, *input.Fault) {
	request := learner.Request{Eligible: event.Eligible, HasEligible: event.HasEligible, Retired: k.retired(), Choice: event.Choice, P: event.P}
	if fault := b.draft.Offer(b.workspace, b.rosterOf(k), &request); fault != nil {
		return nil, fault
	}
	k.use()
	l := b.learnerOf(k)
	if l == nil {
		l, _ = k.learners.Grow(b.workspace, 0, b.draft.Roster) // a bandit's learner can always be begun
	}
	return l, nil
}

// choose completes the draft. The same seed always draws the same number.
func (b *bandit) choose(k *keyState, l *learner.Learner, seed []byte, context learner.Context, quiet bool) learner.Prediction {
	p := &b.draft
	p.Controls = b.ControlCount
	p.Quiet = quiet
	if needsDraw := l.Decide(b.workspace, p, k.pinned(), context); needsDraw {
		k.draw(p, seed)
	}
	return p.Clone()
}

// stickyAssignment returns the unit's assignment, if the draft is a decision that sticks.
func (b *bandit) stickyAssignment(k *keyState, key []byte, event *Event) *assignment {
	if b.draft.External || b.draft.AwakePlace(k.pinned()) >= 0 {
		return nil
	}
	return b.assignmentOf(key, event)
}

// decide makes the decision of a round that has none, and returns the round; r is nil if the event has no id.
func (b *bandit) decide(k *keyState, key []byte, r *round, event *Event) (*round, *input.Fault) {
	if fault := b.checkOpenable(r, event); fault != nil {
		return nil, fault
	}
	l, fault := b.offer(k, event)
	if fault != nil {
		return nil, fault
	}
	if r == nil {
		r = k.automaticRound(key)
	}
	if len(event.Unit) > 0 {
		r.note().unit = string(event.Unit)
	}
	a := b.stickyAssignment(k, key, event)
	if a != nil && a.holds(k, &b.draft.Advice) {
		b.repeatAssignment(k, r, a, event)
		return r, nil
	}
	context := learner.NewContext(b.model, event.Features)
	if !context.IsEmpty() {
		r.note().context = context
	}
	if b.model.Publishes.Exposure {
		r.note().time = b.shownTime()
	}
	r.predictions = []learner.Prediction{b.choose(k, l, []byte(r.id), context, event.Quiet)}
	b.noteStoppedAssignment(k, key, r, event)
	if !event.Quiet {
		b.publishDecision(k, r, event, b.isTrial(k, r))
	}
	l.Open++
	r.early = nil
	r.openWindow()
	if !context.IsEmpty() {
		r.touch()
	}
	if a != nil {
		a.assign(r)
	}
	if a == nil || b.model.Settings.Sticky < b.model.Window {
		b.indexByUnit(r)
	}
	if !b.awaitsConfirmation {
		b.learnIfRewarded(r)
	}
	return r, nil
}

// repeat answers a request whose id has been answered before.
func (b *bandit) repeat(k *keyState, r *round, event *Event) *input.Fault {
	p := &r.predictions[0]
	arm, _ := p.Drawn()
	switch {
	case len(event.Choice) > 0:
		if fault := r.checkAgrees(event); fault != nil {
			return fault
		}
	case !event.allows(arm) || k.overrides(p, event):
		if fault := b.replace(k, r, event); fault != nil {
			return fault
		}
	case event.HasEligible && r.status == open:
		if p.Narrow(event.Eligible) {
			b.cache.Touch(r)
		}
	}
	b.countRepeat(r)
	if !event.Quiet {
		b.publishDecision(k, r, event, false)
	}
	return nil
}

// allows reports whether a request may be given the arm.
func (e *Event) allows(arm string) bool {
	return !e.HasEligible || slices.ContainsFunc(e.Eligible, func(name []byte) bool { return string(name) == arm })
}

// replace gives an id another arm. Its unit has then seen two, and only units that come back get a
// replacement, so neither decision is a trial.
func (b *bandit) replace(k *keyState, r *round, event *Event) *input.Fault {
	l, fault := b.offer(k, event)
	if fault != nil {
		return fault
	}
	old := r.predictions[0]
	notes := r.note()
	notes.replaces, _ = old.Drawn()
	notes.void = true
	a := b.stickyAssignment(k, []byte(r.key), &Event{Unit: []byte(r.unit())})
	if a != nil && a.holds(k, &b.draft.Advice) {
		r.predictions = []learner.Prediction{a.decision}
	} else {
		// The id's own number is known to lie in the old arm's share, so it would not draw fairly.
		seed := []byte(r.id + "\x00" + notes.replaces)
		r.predictions = []learner.Prediction{b.choose(k, l, seed, learner.NewContext(b.model, event.Features), old.Quiet)}
		if a != nil {
			a.assign(r)
		}
	}
	if r.status == open {
		k.release(&old)
		l.Open++
	}
	b.cache.Touch(r)
	return nil
}
