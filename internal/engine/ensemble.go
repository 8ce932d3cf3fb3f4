package engine

import (
	"bytes"
	"slices"
)

// ensemble applies an event to a model whose forecasts arrive in events.
func (e *Engine) ensemble(m *model, key []byte, event *Event) *Fault {
	if len(event.Losses) > 0 {
		return e.losses(m, key, event)
	}
	if event.Type == OutcomeEvent {
		if fault := m.checkOutcome(&event.Value); fault != nil {
			return fault
		}
	}
	k := e.key(m, key)
	var r *round
	if len(event.ID) > 0 {
		r = e.findRound(m, key, event.ID)
	}
	switch {
	case event.Type == AdviceEvent:
		return e.holdAdvice(k, r, event)
	case event.Type == PredictEvent:
		return e.predict(k, key, r, event)
	case r == nil:
		return e.wholeRound(k, event)
	default:
		return e.outcome(k, r, event)
	}
}

// playRound makes a prediction in e.play, from the event's advice, the built-in experts and
// the advice that the round, if any, holds.
func (e *Engine) playRound(k *keyState, r *round, event *Event, outcome *Datum) (*learner, *Fault) {
	m := k.model
	if r != nil && len(r.plays) == maxHorizons {
		return nil, Faultf(TooMany, "horizon: a round can have at most %d horizons", maxHorizons)
	}
	a := advice{list: event.Advice, held: len(event.Advice)}
	var failures uint64
	if len(m.builtins) > 0 || r != nil && len(r.held) > 0 {
		e.advice = append(e.advice[:0], event.Advice...)
		// Once a round is settled the built-in experts have seen its outcome, and cannot forecast it.
		if len(m.builtins) > 0 && (r == nil || r.status == open) {
			e.advice, failures = e.appendBuiltins(e.advice, k, event)
		}
		a.held = len(e.advice)
		if r != nil {
			e.advice = r.appendHeld(e.advice, event.Horizon)
		}
		a.list = e.advice
	}
	l, fault := e.seat(&e.play.panel, k, event.Horizon, &a, outcome)
	if fault != nil {
		return nil, fault
	}
	m.FormulaFailures += failures
	e.decide(&e.play, k, l)
	e.play.quiet = event.Quiet
	return l, nil
}

// appendHeld adds the advice held for a horizon, then that held for none in particular.
func (r *round) appendHeld(list []Named, horizon int) []Named {
	for _, h := range slices.Backward(r.held) {
		if h.horizon == horizon || h.horizon == 0 {
			list = append(list, h.Named)
		}
	}
	return list
}

// answer publishes e.play as the prediction of a round.
func (e *Engine) answer(k *keyState, id []byte) {
	if k.model.sampled {
		e.draw(&e.play, k, id)
	}
	if !e.play.quiet {
		e.announce(k, &e.play, id)
	}
}

// wholeRound predicts and settles an event that has no id, and so leaves nothing to remember.
func (e *Engine) wholeRound(k *keyState, event *Event) *Fault {
	m := k.model
	if len(event.Advice) == 0 && len(m.builtins) == 0 {
		return Faultf(NoAdvice, "advice: an outcome for model %s needs either advice or the id of its round; "+
			"for outcomes alone, use a model of kind series", m.name)
	}
	_, fault := e.playRound(k, nil, event, &event.Value)
	if fault != nil && fault.Reason == NoAdvice && len(event.Advice) == 0 {
		// The built-in experts need these first outcomes to wake.
		e.use(k)
		outcome := m.clampOutcome(event.Value, m.form)
		e.observeRound(k, nil, &outcome)
		return nil
	}
	if fault != nil {
		return fault
	}
	id := e.nextID(k)
	e.answer(k, id)
	outcome := m.clampOutcome(event.Value, e.play.form)
	e.settle(k, &e.play, id, &outcome, event.Quiet)
	e.observeRound(k, &e.play, &outcome)
	return nil
}

// maxHeldNumbers bounds the advice that one round holds, over all its horizons.
const maxHeldNumbers = 10 * maxPanelNumbers

func (e *Engine) holdAdvice(k *keyState, r *round, event *Event) *Fault {
	m := k.model
	switch {
	case r == nil:
		return Faultf(NoID, "id: advice needs one, to join the predict that uses it")
	case len(event.Advice) == 0:
		return Faultf(NoAdvice, "advice: the event has none")
	case r.status == expired || r.play(event.Horizon) != nil:
		return Faultf(Late, "id: round %q has been predicted or has expired, so this advice cannot be used", r.id)
	}
	if fault := m.checkOpenable(r, event); fault != nil {
		return fault
	}
	numbers := 0
	for _, said := range event.Advice {
		if fault := checkName("advice", said.Name); fault != nil {
			return fault
		}
		if m.knows(string(said.Name)) {
			return Faultf(InvalidField, "advice.%s: is the name of a built-in expert", said.Name)
		}
		numbers += max(len(said.List), 1)
	}
	for i := range r.held {
		numbers += max(len(r.held[i].List), 1)
	}
	if len(event.Advice) > MaxExperts || numbers > maxHeldNumbers {
		return Faultf(TooMany, "advice: a round can hold %d numbers, from at most %d experts", maxHeldNumbers, MaxExperts)
	}
	e.advice = r.appendHeld(append(e.advice[:0], event.Advice...), event.Horizon)
	if _, _, fault := m.shape(&advice{list: e.advice}, k); fault != nil {
		return fault
	}

	if fault := r.hold(event); fault != nil {
		return fault
	}
	if e.touch(r); r.timer == noTimer {
		e.openWindow(r)
	}
	return nil
}

// hold keeps an event's advice, in place of any earlier from the same experts. A null replaces
// nothing, since jobs that share a table's columns send one for each other's.
func (r *round) hold(event *Event) *Fault {
	held := make([]heldAdvice, 0, len(event.Advice))
	for _, said := range event.Advice {
		held = append(held, heldAdvice{event.Horizon, Named{bytes.Clone(said.Name), said.clone()}})
	}
	slices.SortFunc(held, compareHeld)
	for i := 1; i < len(held); i++ {
		if compareHeld(held[i-1], held[i]) == 0 {
			return Faultf(InvalidField, "advice.%s: given twice", held[i].Name)
		}
	}
	r.held = slices.Grow(r.held, len(held))
	earlier := r.held
	for _, h := range held {
		if i, found := slices.BinarySearchFunc(earlier, h, compareHeld); !found {
			r.held = append(r.held, h)
		} else if h.Shape != Absent {
			earlier[i] = h
		}
	}
	slices.SortFunc(r.held, compareHeld)
	return nil
}

func (e *Engine) predict(k *keyState, key []byte, r *round, event *Event) *Fault {
	if r != nil {
		if earlier := r.play(event.Horizon); earlier != nil {
			if !event.Quiet {
				e.announce(k, earlier, event.ID)
			}
			return nil
		}
		if r.status == expired || r.status == settled && len(r.plays) == 0 {
			return Faultf(Late, "id: round %q has closed", r.id)
		}
	}
	if fault := k.model.checkOpenable(r, event); fault != nil {
		return fault
	}
	l, fault := e.playRound(k, r, event, &Datum{})
	if fault != nil {
		return fault
	}
	if r == nil {
		r = e.automaticRound(k, key)
	}
	p := e.keepPlay(k, l, r)

	waited := len(r.early) > 0
	if waited || r.status == settled {
		fault = k.model.checkOutcomeFits(&r.outcome, p.form, p.width)
	}
	switch {
	case r.status == settled:
		if k.releaseLearner(p); fault == nil {
			e.settle(k, p, event.ID, &r.outcome, event.Quiet)
		}
	case waited && fault == nil:
		e.settleRound(k, r, r.outcome, r.earlyQuiet)
	case waited:
		e.reject(k.model, fault, []byte(r.early[0]), []byte(r.kafkaKey()))
		r.early, r.outcome = nil, Datum{}
		fallthrough
	default:
		e.openWindow(r)
	}
	return nil
}

// keepPlay answers with e.play and keeps it in the round.
func (e *Engine) keepPlay(k *keyState, l *learner, r *round) *play {
	e.answer(k, []byte(r.id))
	l.open++
	r.held = slices.DeleteFunc(r.held, func(h heldAdvice) bool { return h.horizon == l.horizon })
	r.plays = append(r.plays, e.play.clone())
	e.touch(r)
	return &r.plays[len(r.plays)-1]
}

func (e *Engine) outcome(k *keyState, r *round, event *Event) *Fault {
	m := k.model
	switch {
	case r.status == expired:
		return Faultf(Late, "id: the window of round %q has closed", r.id)
	case r.status == settled || len(r.early) > 0:
		return Faultf(Duplicate, "id: round %q already has its outcome", r.id)
	}
	if fault := m.checkOpenable(r, event); fault != nil {
		return fault
	}
	for i := range r.plays {
		if fault := m.checkOutcomeFits(&event.Value, r.plays[i].form, r.plays[i].width); fault != nil {
			return fault
		}
	}
	if len(event.Advice) > 0 && r.play(event.Horizon) == nil {
		l, fault := e.playRound(k, r, event, &event.Value)
		if fault != nil {
			return fault
		}
		e.keepPlay(k, l, r)
	}
	if len(r.plays) == 0 {
		r.outcome, r.early, r.earlyQuiet = event.Value.clone(), []string{string(event.Origin.Text)}, event.Quiet
		e.openWindow(r)
		return nil
	}
	e.settleRound(k, r, event.Value.clone(), event.Quiet)
	return nil
}

// settleRound scores every horizon of a round, shortest first.
func (e *Engine) settleRound(k *keyState, r *round, outcome Datum, quiet bool) {
	e.use(k)
	slices.SortFunc(r.plays, func(a, b play) int { return a.horizon - b.horizon })
	r.outcome = k.model.clampOutcome(outcome, r.plays[0].form)
	id := []byte(r.id)
	for i := range r.plays {
		k.releaseLearner(&r.plays[i])
		e.settle(k, &r.plays[i], id, &r.outcome, quiet)
	}
	e.observeRound(k, &r.plays[0], &r.outcome)
	// Advice for other horizons stays: their predicts may be on the way.
	held := r.held
	e.closeRound(r, settled)
	r.held = held
}
