package engine

// losses applies a round that is given as φ(z) itself, then draws the expert for the next.
func (e *Engine) losses(m *model, key []byte, event *Event) *Fault {
	switch {
	case event.Type != OutcomeEvent:
		return Faultf(InvalidField, "losses: only an outcome can carry them")
	case len(event.Advice) > 0:
		return Faultf(InvalidField, "losses: give either losses or advice, not both")
	case m.form == quantileForm || !m.rules[0].simplex:
		return Faultf(Unsupported, "losses: model %s needs forecasts, because of its rule or its quantiles", m.name)
	}
	k, p := e.key(m, key), &e.play
	var awaited uint64
	if l := k.learner(event.Horizon); l != nil {
		awaited = l.awaited
	}
	if fault := e.checkUnlearned(k, key, event.ID, awaited); fault != nil {
		return fault
	}
	l, fault := e.seat(&p.panel, k, event.Horizon, &advice{list: event.Losses, held: len(event.Losses), losses: true}, &Datum{})
	if fault != nil {
		return fault
	}
	e.decide(p, k, l)
	id := event.ID
	switch {
	case awaited == 0 && len(id) == 0:
		id = e.nextID(k)
	case len(id) == 0:
		id = e.automaticID(awaited)
	}
	e.settle(k, p, id, &Datum{}, event.Quiet)
	e.rememberID(k, key, event.ID)

	// Nobody is known to sleep through the next round.
	p.sleepers = false
	for i := range p.awake {
		p.awake[i] = true
	}
	e.decide(p, k, l)
	id = e.nextID(k)
	l.awaited = k.lastID
	if e.draw(p, k, id); !event.Quiet {
		e.announce(k, p, id)
	}
	return nil
}
