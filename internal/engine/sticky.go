package engine

import "github.com/weighvane/weighvane/internal/base/codec"

// assignment is the arm that a sticky unit was given, and the round that is its one trial.
type assignment struct {
	header
	model    *model
	timer    timerID
	trial    string
	decision play
}

func unitOf(event *Event) []byte {
	if len(event.Unit) > 0 {
		return event.Unit
	}
	return event.ID
}

// findAssignment returns the event's assignment, which may be a blank, or nil if nothing sticks.
func (e *Engine) findAssignment(k *keyState, key []byte, event *Event) *assignment {
	unit := unitOf(event)
	if k.model.settings.Sticky == 0 || len(unit) == 0 {
		return nil
	}
	return e.get(e.childName(unitEntry, k.model, key, unit)).(*assignment)
}

// holds reports whether the unit's arm is on offer, in the experiment that assigned it.
func (a *assignment) holds(k *keyState, offer *panel) bool {
	if !a.exists || k.learnerOf(&a.decision) == nil {
		return false
	}
	arm, _ := a.decision.drawn()
	place := offer.roster.place(arm)
	return place >= 0 && offer.awake[place]
}

func (e *Engine) assign(a *assignment, r *round) {
	e.stopTimer(a.model, stickyQueue, a.timer)
	a.timer, a.trial, a.decision = e.startTimer(a.model, stickyQueue, a.name), r.id, r.plays[0]
	e.touch(a)
}

// repeatAssignment answers a returning unit as it was first answered, and starts no new trial.
func (e *Engine) repeatAssignment(k *keyState, r *round, a *assignment, event *Event) {
	if !event.Quiet {
		e.announce(k, &a.decision, []byte(r.id))
	}
	early, amount := r.early, r.outcome.Number
	r.plays, r.trial, r.outcome = []play{a.decision}, a.trial, Datum{}
	if e.closeRound(r, alias); len(early) == 0 {
		return
	}
	trial, fault := e.rewardable(r)
	if fault == nil {
		e.credit(trial, amount)
		return
	}
	for _, text := range early {
		e.reject(r.model, fault, []byte(text), []byte(r.kafkaKey()))
	}
}

func (e *Engine) dropAssignment(a *assignment) {
	e.stopTimer(a.model, stickyQueue, a.timer)
	*a = assignment{header: a.header, model: a.model}
	e.remove(a)
}

func (a *assignment) encode(w *codec.Writer) {
	w.Uint(uint64(a.timer))
	w.Text(a.trial)
	a.decision.encode(w)
}

func (a *assignment) decode(r *codec.Reader) {
	a.timer, a.trial = timerID(r.Uint()), r.Text()
	a.decision.decode(r, a.model)
}
