package engine

import (
	"math"
	"slices"
)

// leastProbability bounds the weight that a decision made elsewhere can have.
const leastProbability = 1e-9

// bandit applies an event to a model that sees only the chosen arm's reward.
func (e *Engine) bandit(m *model, key []byte, event *Event) *Fault {
	if event.Type == AdviceEvent || len(event.Advice) > 0 || len(event.Losses) > 0 {
		return Faultf(WrongKind, "advice: model %s is a bandit; advice and losses need a model of kind ensemble", m.name)
	}
	// An event that has both a choice and a value is a logged decision together with its reward.
	rewards := event.Type == OutcomeEvent || len(event.Choice) > 0 && event.Value.Shape != Absent
	if rewards {
		if fault := m.checkReward(&event.Value); fault != nil {
			return fault
		}
	}
	var r *round
	if len(event.ID) > 0 {
		r = e.findRound(m, key, event.ID)
	}
	decided := r != nil && len(r.plays) > 0
	switch {
	case event.Type == PredictEvent && decided:
		if !event.Quiet {
			e.announce(e.key(m, key), &r.plays[0], event.ID)
		}
		return nil
	case event.Type == PredictEvent || !decided && len(event.Choice) > 0:
		if rewards && r != nil {
			if _, fault := e.rewardable(r); fault != nil {
				return fault
			}
		}
		r, fault := e.allocate(e.key(m, key), key, r, event)
		if fault != nil || !rewards {
			return fault
		}
		return e.reward(r, event)
	case r == nil:
		return Faultf(NoID, "id: a reward needs the id of its decision")
	}
	return e.reward(r, event)
}

// allocate makes the decision of a round that has none; r is nil if the event has no id.
func (e *Engine) allocate(k *keyState, key []byte, r *round, event *Event) (*round, *Fault) {
	m, p := k.model, &e.play
	fault := m.checkOpenable(r, event)
	if fault == nil {
		fault = e.offer(p, k, event)
	}
	if fault != nil {
		return nil, fault
	}
	e.use(k)
	l := k.learner(0)
	if l == nil || l.arms == nil {
		l, _ = k.admit(l, 0, p.roster) // a bandit's learner can always be begun
	}
	if r == nil {
		r = e.automaticRound(k, key)
	}
	id := []byte(r.id)
	p.horizon, p.version, p.shadows = 0, 0, 0
	p.controls, p.quiet, p.baseline = m.ControlCount, event.Quiet, l.arms.Baseline()

	var a *assignment
	pin := k.pinnedPlace(&p.panel)
	switch p.pinned = pin >= 0 && !p.external; {
	case p.external:
	case p.pinned:
		p.choice, p.weights[pin] = pin, 1
	default:
		if a = e.findAssignment(k, key, event); a != nil && a.holds(k, &p.panel) {
			e.repeatAssignment(k, r, a, event)
			return r, nil
		}
		l.arms.Probabilities(p.weights, p.mask())
		e.draw(p, k, id)
	}
	if !event.Quiet {
		e.announce(k, p, id)
	}
	l.open++
	r.plays, r.early = []play{p.clone()}, nil
	e.openWindow(r)
	if a != nil {
		e.assign(a, r)
	}
	return r, nil
}

// offer fills in which arms a decision may choose and, if it was made elsewhere, what it chose.
func (e *Engine) offer(p *play, k *keyState, event *Event) *Fault {
	arms := k.armRoster()
	p.reset(arms, armForm, 0)
	p.weights = sized(p.weights, len(arms.names))
	clear(p.weights)
	for i := range p.awake {
		p.awake[i] = !event.HasEligible
	}
	for n, name := range event.Eligible {
		if place := arms.find(n, name); place >= 0 {
			p.awake[place] = true
		} else if !k.isRetired(name) {
			return Faultf(UnknownExpert, "eligible: %q is not an arm of model %s; add it to arms, or with the control add", clip(name), k.model.name)
		}
	}
	if p.countSleepers(); !slices.Contains(p.awake, true) {
		return Faultf(NoEligibleArm, "eligible: no arm is left to choose from")
	}
	if p.external = len(event.Choice) > 0 || event.P.Shape != Absent; !p.external {
		return nil
	}
	switch p.choice = arms.place(string(event.Choice)); {
	case len(event.Choice) == 0:
		return Faultf(InvalidField, "choice: a decision made elsewhere needs both choice and p")
	case event.P.Shape != Number:
		return Faultf(InvalidField, "p: a decision made elsewhere needs the probability that its choice had")
	case !(leastProbability <= event.P.Number && event.P.Number <= 1):
		return Faultf(OutOfRange, "p: %g is not from %g to 1", event.P.Number, leastProbability)
	case p.choice < 0 || !p.awake[p.choice]:
		return Faultf(UnknownExpert, "choice: %q is not an eligible arm of model %s", clip(event.Choice), k.model.name)
	}
	p.weights[p.choice] = event.P.Number
	return nil
}

func (m *model) checkReward(d *Datum) *Fault {
	switch {
	case d.Shape == Absent:
		return Faultf(NoValue, "value: a reward needs one; a missing value is never read as 0")
	case d.Shape != Number || math.IsNaN(d.Number) || math.IsInf(d.Number, 0):
		return Faultf(InvalidField, "value: must be a finite number")
	case !m.ranged && (d.Number < 0 || d.Number > 1):
		return Faultf(OutOfRange, "value: %g is outside [0, 1]; set range for rewards that are amounts", d.Number)
	}
	return nil
}

// armRoster returns the arms that a key has now.
func (k *keyState) armRoster() *roster {
	if l := k.learner(0); l != nil && l.arms != nil {
		return l.roster
	}
	return k.model.rosters.intern(k.switches.arms(k.model))
}

// fitArms brings a bandit's learner in line with the settings and the controls.
func (k *keyState) fitArms() {
	l := k.learner(0)
	if l == nil || l.arms == nil {
		return
	}
	m, arms := k.model, k.switches.arms(k.model)
	names := slices.Clone(l.roster.names)
	for _, arm := range arms {
		if l.roster.place(arm) < 0 {
			names = append(names, arm)
		}
	}
	if len(names) > len(l.roster.names) {
		l.join(m, m.rosters.intern(names))
	}
	for i := 0; len(l.roster.names) > len(arms); i++ {
		if !slices.Contains(arms, names[i]) {
			l.leave(m, names[i])
		}
	}
}
