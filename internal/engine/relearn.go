package engine

import (
	"maps"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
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
	diverged   map[string]bool
	// reserved holds the highest automatic ids of keys that do not exist.
	reserved map[string]uint64
	// Unconfirmed counts the decisions not learned from, because what was shown is unknown.
	Unconfirmed int
	// Assumed counts, by model, the decisions that were drawn again with no published one to compare.
	Assumed map[string]int
}

// NewRelearner takes an engine that has applied nothing yet.
func NewRelearner(e *Engine, incomplete bool) *Relearner {
	return &Relearner{engine: e, incomplete: incomplete, diverged: map[string]bool{}, reserved: map[string]uint64{}, Assumed: map[string]int{}}
}

// Continue goes on with an engine that was opened, under other settings, on the last one's checkpoint.
func (r *Relearner) Continue(e *Engine) { r.engine = e }

// address returns the shard and key of an event that is data, and published if it answers that event.
func (r *Relearner) address(event *Event, published *Published) (*shard, []byte, *Published) {
	if r.engine.KafkaKey(event) == nil || event.Type == ControlEvent {
		return nil, nil, nil
	}
	s := r.engine.byName[string(event.Model)]
	key := s.keyOf(event)
	if published != nil && (published.Model != s.model.Name || published.Key != string(key)) {
		published = nil // from an earlier topic of the same name
	}
	return s, key, published
}

// LeaveOut lets a record move the clock and use up its id, and nothing else. Published may be nil.
func (r *Relearner) LeaveOut(event *Event, published *Published) error {
	e := r.engine
	if !e.passTime(&Event{Origin: event.Origin, Model: event.Model}, Discard{}) {
		return e.Err()
	}
	s, key, published := r.address(event, published)
	if s == nil {
		return e.Err()
	}
	r.diverged[s.model.Name] = true
	if published != nil {
		r.reserve(s, key, published.number())
	}
	return e.Err()
}

// Apply learns from a record, and discards its outputs. Published may be nil.
func (r *Relearner) Apply(event *Event, published *Published) error {
	e := r.engine
	s, key, published := r.address(event, published)
	if s == nil {
		return e.Apply(event, Discard{})
	}
	floor, lastOpened := s.IDFloor, s.queues[openQueue].Last
	raised := max(floor, s.arrangeID(key, event, published))
	s.IDFloor = raised
	b, isBandit := s.kind.(*bandit)
	if isBandit {
		b.awaitsConfirmation = true
		defer func() { b.awaitsConfirmation = false }()
	}
	if err := e.Apply(event, Discard{}); err != nil {
		return err
	}
	// The floor was raised only for the key that this event may have created.
	if s.IDFloor == raised {
		s.IDFloor = floor
	}
	if e.Paused() {
		return nil
	}
	if published != nil {
		r.reserve(s, key, published.number())
	}
	if isBandit && s.queues[openQueue].Last > lastOpened {
		id := event.ID
		if len(id) == 0 {
			id = s.automaticID(s.key(key).lastID)
		}
		trial := s.round(key, id)
		r.confirm(trial, event, published)
		if trial.status == open && !trial.noted().scored {
			b.learnIfRewarded(trial) // its reward may have come first
		}
	}
	return e.Err()
}

// arrangeID makes an event's round get the automatic id that it was published with. If the key does
// not exist yet, it returns the number that the key must count from.
func (s *shard) arrangeID(key []byte, event *Event, published *Published) (floor uint64) {
	if published == nil || !published.Automatic() {
		return 0
	}
	if s.kind.answersLatest(event) {
		if _, automatic := automaticNumber(event.ID); automatic {
			event.ID = nil // it was the latest then, whatever has been left out since
		}
		return 0
	}
	if len(event.ID) > 0 {
		return 0
	}
	previous := published.number() - 1
	if exists := s.raiseID(key, previous); exists {
		return 0
	}
	return previous
}

// confirm makes the decision that an event has just caused the one that was published.
func (r *Relearner) confirm(trial *round, event *Event, published *Published) {
	s, key := trial.shard, []byte(trial.key)
	if len(trial.predictions) == 0 || trial.predictions[0].External || trial.predictions[0].Pinned {
		return
	}
	p := &trial.predictions[0]
	choice, probability := p.Drawn()
	if published == nil && !r.incomplete && !r.diverged[s.model.Name] {
		r.Assumed[s.model.Name]++
		return
	}
	if published != nil && published.Choice == choice && published.P == probability {
		return
	}
	replaced := published != nil && p.Replace(published.Choice, published.P, published.Weights)
	if !replaced {
		p.Pinned = true // which closes it without learning
		r.Unconfirmed++
	}
	r.diverged[s.model.Name] = true
	if a := s.assignmentOf(key, event); a != nil && a.Exists() && a.trial == trial.id {
		a.decision = *p
	}
}

// raiseID makes a key's next automatic id higher than n, and reports whether the key exists.
func (s *shard) raiseID(key []byte, n uint64) bool {
	k := s.storedKey(key)
	if k.Exists() && k.lastID < n {
		for i := range k.learners {
			if l := &k.learners[i]; l.Awaited != 0 && l.Awaited == k.lastID {
				l.Awaited = n
			}
		}
		k.lastID = n
		s.HighestID = max(s.HighestID, n)
		s.cache.Touch(k)
	}
	return k.Exists()
}

// reserve makes sure that a key's automatic ids up to n are not given out again.
func (r *Relearner) reserve(s *shard, key []byte, n uint64) {
	if n == 0 {
		return
	}
	if exists := s.raiseID(key, n); !exists {
		r.reserved[s.model.Name] = max(r.reserved[s.model.Name], n)
	}
}

// KeepIDs makes sure that the automatic ids behind one entry of the old state are not given out
// again. Call it after the last record. An entry that is damaged is passed over.
func (r *Relearner) KeepIDs(name string, value []byte) error {
	e := r.engine
	kind, modelName, key := entries.SplitName(name)
	if s := e.byName[modelName]; s != nil && kind == entries.Key {
		// The old settings may not fit, so only the key's first field is read: its last id.
		if payload, _, err := entries.Unseal(name, value, keyVersion); err == nil {
			r.reserve(s, []byte(key), codec.NewReader(payload).Uint())
		}
	}
	if old := new(meta); name == MetaName && old.decode(value) == nil {
		for _, s := range e.shards {
			if state := old.Shards[s.model.Name]; state != nil {
				r.reserved[s.model.Name] = max(r.reserved[s.model.Name], state.IDFloor)
			}
		}
	}
	return e.Err()
}

// Finish must come before the engine's last Changes. It forgets the models that have come and gone
// with nothing applied.
func (r *Relearner) Finish() {
	maps.DeleteFunc(r.engine.meta.Shards, func(_ string, state *shardState) bool { return state.isForgotten() })
	for _, s := range r.engine.shards {
		r.engine.ReserveIDs(s.model.Name, r.reserved[s.model.Name])
	}
}
