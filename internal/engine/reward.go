package engine

import (
	"github.com/weighvane/weighvane/internal/base/vec"
	"github.com/weighvane/weighvane/internal/engine/bandit"
)

// reward adds a checked reward to its round. Nothing is learned until the window closes, since
// learning conversions at once and zeros later would favour whichever arm has most traffic.
func (e *Engine) reward(r *round, event *Event) *Fault {
	m := r.model
	r, fault := e.rewardable(r)
	if fault == nil {
		fault = m.checkOpenable(r, event)
	}
	if fault != nil {
		return fault
	}
	if len(r.plays) == 0 {
		if len(r.early) == maxEarlyRewards {
			return Faultf(TooMany, "id: %d rewards already wait for the decision %q", maxEarlyRewards, r.id)
		}
		if r.early = append(r.early, string(event.Origin.Text)); r.timer == noTimer {
			e.openWindow(r)
		}
	}
	e.credit(r, event.Value.Number)
	return nil
}

// rewardable returns the round that a reward for r belongs to, if it can take one.
func (e *Engine) rewardable(r *round) (*round, *Fault) {
	m, id := r.model, r.id
	if r.status == alias {
		// A trial's id may have been forgotten, and used again for another decision.
		first := &r.plays[0]
		if r = e.findRound(m, []byte(r.key), []byte(r.trial)); len(r.plays) == 0 || r.status != open || !r.plays[0].drewAs(first) {
			return nil, Faultf(Late, "id: the window of the first decision for the unit of %q has closed", id)
		}
	}
	switch {
	case r.status != open:
		return nil, Faultf(Late, "id: the window of decision %q has closed", id)
	case r.outcome.Shape != Absent && m.settings.Rewards != "sum":
		return nil, Faultf(Duplicate, "id: decision %q already has its reward; set rewards: sum to add them up", id)
	}
	return r, nil
}

func (e *Engine) credit(r *round, amount float64) {
	r.outcome = Datum{Shape: Number, Number: tame(r.outcome.Number + tame(amount))}
	e.touch(r)
}

// settleTrial scores a decision whose window has closed, and learns from it.
func (e *Engine) settleTrial(r *round) {
	m, p := r.model, &r.plays[0]
	k := e.key(m, []byte(r.key))
	outcome := Datum{Shape: Number, Number: valueOr(m.settings.DefaultReward, 0)}
	if r.outcome.Shape != Absent {
		outcome.Number = m.clamp(r.outcome.Number)
	}
	if outcome.Number > m.high {
		m.Clamps++ // a sum of rewards, with no range given
	}
	if m.publishScores && !p.quiet {
		e.score = Score{Subject: k.subject([]byte(r.id), 0), Outcome: outcome, Defaulted: r.outcome.Shape == Absent}
		e.score.Choice, e.score.P = p.drawn()
		e.sink.Score(&e.score)
	}

	l := k.releaseLearner(p)
	if l != nil {
		e.touch(k)
	}
	choice, probability := p.drawn()
	// A pinned decision was no experiment. One that was open during a freeze may have lost its reward.
	if l == nil || l.arms == nil || l.roster.place(choice) < 0 || p.pinned || k.frozenSince(p.controls) {
		m.countSkipped(l)
		return
	}
	trial := bandit.Trial{
		Arm: l.roster.place(choice), P: probability, Baseline: p.baseline,
		Reward: min((outcome.Number-m.low)/(m.high-m.low), 1), Offered: e.offered(p, l.roster),
	}
	result := Comparison{Learner: trial.Reward, Even: l.arms.EvenSplitReward(trial)}
	l.arms.Learn(trial)
	if e.countLearned(k, l, result); k.watch != 0 {
		e.record(k, l, Datum{}, outcome)
	}
}

// offered returns a decision's probabilities in the order of the present arms. Where an arm has
// been retired since, they are those given that it was not chosen.
func (e *Engine) offered(p *play, arms *roster) []float64 {
	switch {
	case p.external:
		return nil
	case p.roster.equal(arms):
		return p.weights
	}
	e.current = sized(e.current, len(arms.names))
	for place, name := range arms.names {
		if e.current[place] = 0; p.roster.place(name) >= 0 {
			e.current[place] = p.weights[p.roster.place(name)]
		}
	}
	total := vec.Sum(e.current)
	for place := range e.current {
		e.current[place] /= total
	}
	return e.current
}
