package engine

import (
	"github.com/weighvane/weighvane/internal/base/codec"
)

// Published is the prediction with which the service once answered a record.
type Published struct {
	Model   string             `json:"model"`
	Key     string             `json:"key"`
	ID      string             `json:"id"`
	Choice  string             `json:"choice,omitempty"`
	P       float64            `json:"p,omitempty"`
	Weights map[string]float64 `json:"weights,omitempty"`
}

// Automatic reports whether the round's id is one that the engine made.
func (p *Published) Automatic() bool { return p.number() > 0 }

func (p *Published) number() uint64 {
	if n, automatic := automaticNumber([]byte(p.ID)); automatic {
		return n
	}
	return 0
}

// Relearner applies a log again, perhaps with records left out. Later records answer what was
// published the first time: an outcome names its round's automatic id, and a reward belongs to the
// arm that was shown. So those are taken from the published predictions, not made up again.
type Relearner struct {
	engine *Engine
	// incomplete is set when the log lacks its start, and diverged for each model whose own draws
	// may no longer be the published ones.
	incomplete bool
	diverged   map[*model]bool
	// reserved holds the highest automatic ids of keys that do not exist.
	reserved map[*model]uint64
	// Unconfirmed counts the decisions not learned from, because what was shown is unknown.
	Unconfirmed int
}

// NewRelearner takes an engine that has applied nothing yet.
func NewRelearner(e *Engine, incomplete bool) *Relearner {
	return &Relearner{engine: e, incomplete: incomplete, diverged: map[*model]bool{}, reserved: map[*model]uint64{}}
}

// address returns the model and key of an event that is data, and published if it answers that event.
func (r *Relearner) address(event *Event, published *Published) (*model, []byte, *Published) {
	m := r.engine.byName[string(event.Model)]
	if r.engine.KafkaKey(event) == nil || event.Type == ControlEvent {
		return nil, nil, nil
	}
	key := m.keyOf(event)
	if published != nil && (published.Model != m.name || published.Key != string(key)) {
		published = nil // from an earlier topic of the same name
	}
	return m, key, published
}

// LeaveOut lets a record move the clock and use up its id, and nothing else. Published may be nil.
func (r *Relearner) LeaveOut(event *Event, published *Published) error {
	e := r.engine
	if e.meta.repeats(&event.Origin) {
		return e.err
	}
	e.sink, e.origin = Discard{}, &event.Origin
	e.follow(event.Origin.Time)
	m, key, published := r.address(event, published)
	if r.diverged[m] = true; published != nil {
		r.reserve(m, key, published.number())
	}
	return e.err
}

// Apply learns from a record, and discards its outputs. Published may be nil.
func (r *Relearner) Apply(event *Event, published *Published) error {
	e := r.engine
	m, key, published := r.address(event, published)
	if m == nil {
		return e.Apply(event, Discard{})
	}
	floor, opened := m.IDFloor, m.Queues[openQueue].Last
	raised := floor
	if published != nil && published.Automatic() {
		_, namesAutomatic := automaticNumber(event.ID)
		switch answersLatest := m.settings.Kind == Series || len(event.Losses) > 0; {
		case answersLatest && namesAutomatic:
			event.ID = nil // it was the latest then, whatever has been left out since
		case !answersLatest && len(event.ID) == 0 && !e.raiseID(m, key, published.number()-1):
			raised = max(floor, published.number()-1)
		}
	}
	m.IDFloor = raised
	if err := e.Apply(event, Discard{}); err != nil {
		return err
	}
	if m.IDFloor == raised {
		m.IDFloor = floor
	}
	if published != nil {
		r.reserve(m, key, published.number())
	}
	if m.settings.Kind == Bandit && m.Queues[openQueue].Last > opened {
		r.confirm(m, key, event, published)
	}
	return e.err
}

// confirm makes the decision that an event has just caused the one that was published.
func (r *Relearner) confirm(m *model, key []byte, event *Event, published *Published) {
	e, id := r.engine, event.ID
	k := e.key(m, key)
	if len(id) == 0 {
		id = e.automaticID(k.lastID)
	}
	trial := e.findRound(m, key, id)
	if len(trial.plays) == 0 || trial.plays[0].external || trial.plays[0].pinned {
		return
	}
	p := &trial.plays[0]
	switch choice, probability := p.drawn(); {
	case published == nil && !r.incomplete && !r.diverged[m]:
		return
	case published != nil && published.Choice == choice && published.P == probability:
		return
	case published == nil || !p.adopt(published):
		p.pinned = true // which closes it without learning
		r.Unconfirmed++
	}
	r.diverged[m] = true
	if a := e.findAssignment(k, key, event); a != nil && a.exists && a.trial == trial.id {
		a.decision = *p
	}
}

// adopt makes a decision the published one, if its arm is still on offer.
func (p *play) adopt(published *Published) bool {
	choice := p.roster.place(published.Choice)
	if choice < 0 || !p.awake[choice] || !(published.P > 0) {
		return false
	}
	known := 0
	for place, name := range p.roster.names {
		weight, has := published.Weights[name]
		if p.weights[place] = weight; has {
			known++
		}
	}
	p.choice, p.weights[choice] = choice, published.P
	p.external = known == 0 || known < len(published.Weights)
	return true
}

// raiseID makes a key's next automatic id higher than n, and reports whether the key exists.
func (e *Engine) raiseID(m *model, key []byte, n uint64) bool {
	k := e.get(e.keyName(m, key)).(*keyState)
	if k.exists && k.lastID < n {
		for i := range k.learners {
			if l := &k.learners[i]; l.awaited != 0 && l.awaited == k.lastID {
				l.awaited = n
			}
		}
		k.lastID, m.HighestID = n, max(m.HighestID, n)
		e.touch(k)
	}
	return k.exists
}

func (r *Relearner) reserve(m *model, key []byte, n uint64) {
	if n > 0 && !r.engine.raiseID(m, key, n) {
		r.reserved[m] = max(r.reserved[m], n)
	}
}

// KeepIDs makes sure that the automatic ids behind one entry of the old state are not given out
// again. Call it after the last record. An entry that is damaged is passed over.
func (r *Relearner) KeepIDs(name string, value []byte) error {
	e := r.engine
	kind, modelName, key := splitName(name)
	if m := e.byName[modelName]; m != nil && kind == keyEntry {
		if payload, err := Unseal(name, value); err == nil {
			r.reserve(m, []byte(key), codec.NewReader(payload).Uint())
		}
	}
	if old := new(meta); name == metaName && old.decode(value) == nil {
		for _, m := range e.models {
			if state := old.Models[m.name]; state != nil {
				r.reserved[m] = max(r.reserved[m], state.IDFloor)
			}
		}
	}
	return e.err
}

// Finish must come before the engine's last Changes.
func (r *Relearner) Finish() {
	for _, m := range r.engine.models {
		r.engine.ReserveIDs(m.name, r.reserved[m])
	}
}
