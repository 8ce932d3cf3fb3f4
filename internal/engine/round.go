package engine

import (
	"bytes"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
)

type roundStatus uint8

const (
	open    roundStatus = iota
	settled             // it got its outcome
	expired             // its window closed; for a bandit, the normal end
	alias               // a sticky unit's return, whose reward belongs to the unit's trial
	statusCount
)

// round is what is known under one id: open, or closed and still remembered.
type round struct {
	header
	model   *model
	key, id string

	status roundStatus
	timer  timerID
	// held is advice that awaits a predict, in order of horizon and name.
	held  []heldAdvice
	plays []play
	// outcome is Absent until one arrives. For a bandit it is the reward so far.
	outcome Datum
	// early holds the text of outcomes that came before any predict, in case none comes.
	early      []string
	earlyQuiet bool
	// trial is the id that an alias stands for.
	trial string
}

type heldAdvice struct {
	horizon int
	Named
}

func compareHeld(a, b heldAdvice) int {
	if a.horizon != b.horizon {
		return a.horizon - b.horizon
	}
	return bytes.Compare(a.Name, b.Name)
}

func (e *Engine) findRound(m *model, key, id []byte) *round {
	return e.get(e.childName(roundEntry, m, key, id)).(*round)
}

// automaticRound makes the round for an event that has no id.
func (e *Engine) automaticRound(k *keyState, key []byte) *round {
	return e.getNew(e.childName(roundEntry, k.model, key, e.nextID(k))).(*round)
}

func (r *round) play(horizon int) *play {
	for i := range r.plays {
		if r.plays[i].horizon == horizon {
			return &r.plays[i]
		}
	}
	return nil
}

// checkOpenable says whether an event may start the round with this id; r is nil if it has none.
func (m *model) checkOpenable(r *round, event *Event) *Fault {
	if r != nil && r.exists {
		return nil
	}
	if _, automatic := automaticNumber(event.ID); automatic {
		if event.Type == OutcomeEvent {
			return Faultf(UnknownRound, "id: no round %s is open or remembered", event.ID)
		}
		return Faultf(ReservedID, "id: %s has the form of the ids that are given to rounds without one", event.ID)
	}
	if m.Queues[openQueue].Live >= m.maxRounds {
		return Faultf(TooMany, "id: %d rounds are open on this partition; raise max_rounds or shorten window", m.maxRounds)
	}
	return nil
}

// openWindow starts a round's window, or starts it again.
func (e *Engine) openWindow(r *round) {
	e.stopTimer(r.model, openQueue, r.timer)
	r.timer = e.startTimer(r.model, openQueue, r.name)
	e.touch(r)
}

// closeRound ends an open or new round, and remembers it for one more window.
func (e *Engine) closeRound(r *round, status roundStatus) {
	m := r.model
	e.stopTimer(m, openQueue, r.timer)
	r.status, r.held, r.early = status, nil, nil
	r.timer = e.startTimer(m, closedQueue, r.name)
	e.touch(r)
	for m.Queues[closedQueue].Live > m.maxRounds && e.err == nil {
		e.endFirst(m, closedQueue)
	}
}

func (e *Engine) forgetRound(r *round) {
	e.stopTimer(r.model, closedQueue, r.timer)
	*r = round{header: r.header, model: r.model, key: r.key, id: r.id}
	e.remove(r)
}

// closeWindow ends a round whose time is up.
func (e *Engine) closeWindow(r *round) {
	m := r.model
	switch {
	case len(r.early) > 0:
		for _, text := range r.early {
			fault := Faultf(UnknownRound, "id: no predict for round %q came within %s of this outcome", r.id, m.window)
			e.reject(m, fault, []byte(text), []byte(r.kafkaKey()))
		}
		// Nothing was answered under this id, so it is free again.
		e.stopTimer(m, openQueue, r.timer)
		r.timer = noTimer
		e.forgetRound(r)
		return
	case m.settings.Kind == Bandit && len(r.plays) > 0:
		e.settleTrial(r)
	default:
		e.expire(r)
	}
	e.closeRound(r, expired)
}

func (r *round) kafkaKey() string {
	if r.key == "" {
		return r.model.name
	}
	return r.key
}

func (e *Engine) expire(r *round) {
	m := r.model
	m.Expired++
	report := Expiry{Subject: Subject{Model: m.name, Key: r.key, ID: []byte(r.id)}}
	if len(r.plays) == 0 {
		report.Fault = *Faultf(NoPredict, "the round got advice but no predict within %s", m.window)
		e.sink.Expiry(&report)
		return
	}
	report.Fault = *Faultf(NoOutcome, "the round got no outcome within %s", m.window)
	k := e.key(m, []byte(r.key))
	for i := range r.plays {
		p := &r.plays[i]
		if l := k.releaseLearner(p); l != nil {
			l.expired++
			e.touch(k)
		}
		if report.Horizon = p.horizon; !p.quiet {
			e.sink.Expiry(&report)
		}
	}
}

// releaseLearner returns the learner of a play that is no longer open, if it still exists.
func (k *keyState) releaseLearner(p *play) *learner {
	l := k.learnerOf(p)
	if l != nil && l.open > 0 {
		l.open--
	}
	return l
}

func (r *round) encode(w *codec.Writer) {
	w.Uint(uint64(r.status))
	w.Uint(uint64(r.timer))
	w.Len(len(r.held))
	for i := range r.held {
		w.Len(r.held[i].horizon)
		w.Bytes(r.held[i].Name)
		r.held[i].encode(w)
	}
	w.Len(len(r.plays))
	for i := range r.plays {
		r.plays[i].encode(w)
	}
	r.outcome.encode(w)
	w.Texts(r.early)
	w.Bool(r.earlyQuiet)
	w.Text(r.trial)
}

func (r *round) decode(in *codec.Reader) {
	r.status, r.timer = roundStatus(in.Index(int(statusCount))), timerID(in.Uint())
	r.held = make([]heldAdvice, in.Len(3))
	for i := range r.held {
		r.held[i].horizon, r.held[i].Name = in.Index(MaxHorizon+1), slices.Clone(in.Bytes())
		r.held[i].decode(in)
	}
	r.plays = make([]play, in.Index(maxHorizons+1))
	for i := 0; i < len(r.plays) && !in.Failed(); i++ {
		r.plays[i].decode(in, r.model)
	}
	r.outcome.decode(in)
	r.early, r.earlyQuiet, r.trial = in.Texts(), in.Bool(), in.Text()
	in.Require(r.timer != noTimer && (r.status != alias || len(r.plays) == 1))
}
