package engine

import "github.com/weighvane/weighvane/internal/base/vec"

// series applies an event to a model for which only outcomes arrive.
func (e *Engine) series(m *model, key []byte, event *Event) *Fault {
	switch {
	case len(event.Advice) > 0 || event.Type == AdviceEvent:
		return Faultf(WrongKind, "advice: model %s is a series, which makes its own forecasts; use a model of kind ensemble", m.name)
	case len(event.Losses) > 0:
		return Faultf(WrongKind, "losses: model %s is a series, which makes its own forecasts; use a model of kind ensemble", m.name)
	}
	k := e.key(m, key)
	var pending *play
	if k.history != nil && k.history.pending {
		pending = &k.history.next
	}
	if event.Type == PredictEvent {
		if pending == nil {
			return Faultf(NoAdvice, "key: %q has too little history for a prediction; send outcomes first", key)
		}
		if !event.Quiet {
			e.announce(k, pending, e.automaticID(k.lastID))
		}
		return nil
	}

	f, width := m.form, len(m.heads)
	var awaited uint64
	if pending != nil {
		f, width, awaited = pending.form, pending.width, k.lastID
	}
	fault := m.checkOutcome(&event.Value)
	if fault == nil && (pending != nil || m.historyLength == 0) {
		fault = m.checkOutcomeFits(&event.Value, f, width)
	}
	if fault == nil {
		fault = e.checkUnlearned(k, key, event.ID, awaited)
	}
	if fault != nil {
		return fault
	}
	e.use(k)
	outcome := m.clampOutcome(event.Value, f)
	if pending != nil {
		e.settle(k, pending, e.automaticID(k.lastID), &outcome, event.Quiet)
	}
	e.observeRound(k, pending, &outcome)
	e.rememberID(k, key, event.ID)
	e.predictNext(k, event)
	return nil
}

func (e *Engine) predictNext(k *keyState, event *Event) {
	m := k.model
	if k.history == nil {
		k.history = m.newHistory()
	}
	var failures uint64
	e.advice, failures = e.appendBuiltins(e.advice[:0], k, event)
	m.FormulaFailures += failures
	next := &k.history.next
	l, fault := e.seat(&next.panel, k, 0, &advice{list: e.advice, held: len(e.advice)}, &Datum{})
	if k.history.pending = fault == nil; fault != nil {
		// Either every expert sleeps, or formulas disagree on the number of classes.
		if fault.Reason != NoAdvice {
			m.FormulaFailures++
		}
		return
	}
	if next.sleepers && !m.rules[0].elastic {
		e.wakeSleepers(&next.panel)
	}
	e.decide(next, k, l)
	id := e.nextID(k)
	if m.sampled {
		e.draw(next, k, id)
	}
	if !event.Quiet {
		e.announce(k, next, id)
	}
}

// wakeSleepers gives experts that lack history the mean forecast, for rules that need them all.
func (e *Engine) wakeSleepers(p *panel) {
	e.even = p.evenWeights(e.even)
	for c := range p.width {
		column := p.column(c)
		mean := vec.Dot(e.even, column)
		if p.form == labelForm {
			mean = float64(p.vote(e.even))
		}
		for i, awake := range p.awake {
			if !awake {
				column[i] = mean
			}
		}
	}
	for i := range p.awake {
		p.awake[i] = true
	}
	p.sleepers = false
}

// checkUnlearned refuses an id that was learned already, for events that always answer the
// awaited automatic round, if there is one. Such an event may name it, or bring an id of its own.
func (e *Engine) checkUnlearned(k *keyState, key, id []byte, awaited uint64) *Fault {
	if len(id) == 0 {
		return nil
	}
	n, automatic := automaticNumber(id)
	switch {
	case automatic && (n == 0 || n > k.lastID):
		return Faultf(UnknownRound, "id: round %s has not been predicted", id)
	case automatic && n != awaited:
		return Faultf(Duplicate, "id: round %s is over", id)
	case !automatic && e.findRound(k.model, key, id).exists:
		return Faultf(Duplicate, "id: %q has been used for this key already", id)
	}
	return nil
}

func (e *Engine) rememberID(k *keyState, key, id []byte) {
	if _, automatic := automaticNumber(id); len(id) > 0 && !automatic {
		e.closeRound(e.findRound(k.model, key, id), settled)
	}
}
