package engine

import (
	"github.com/weighvane/weighvane/internal/base/prefetch"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// Prefetch loads, in one or two reads, the state that the first events will need: as many of them
// as the engine has room for, and at least one. It returns their number. It only saves time: Apply
// loads whatever is missing. An error means what it does for Apply.
func (e *Engine) Prefetch(events []Event) (int, error) {
	if !e.cache.HasSource() {
		return len(events), nil
	}
	read := e.newReadAhead()
	for i := range events {
		event := &events[i]
		if s := e.byName[string(event.Model)]; s != nil && event.Fault == nil {
			s.wantFor(event)
			if read.full(s) {
				events = events[:i+1]
				break
			}
		}
	}
	loaded := e.cache.Wanted()
	e.cache.Load()
	// An entry that is used usually has its timer moved, so the timer's page is needed too.
	for _, entry := range loaded {
		switch entry := entry.(type) {
		case *round:
			if entry.status == open {
				entry.shard.queues[openQueue].Want(entry.timer)
			}
		case *keyState:
			entry.shard.queues[idleQueue].Want(entry.idleTimer)
		}
	}
	for i := range events {
		if event := &events[i]; event.Fault == nil && event.rewardsUnit() {
			if s := e.byName[string(event.Model)]; s != nil {
				s.wantTrialOfUnit(event)
			}
		}
	}
	e.cache.Load()
	return len(events), e.Err()
}

func (s *shard) wantFor(event *Event) {
	key := s.keyOf(event)
	if max(len(key), len(event.ID), len(event.Unit)) > input.MaxKeyBytes {
		return
	}
	event.prefetched = s.cache.Want(s.keyName(key)).(*keyState)
	if len(event.ID) > 0 {
		s.cache.Want(s.childName(entries.Round, key, event.ID))
	}
	if unit := s.stickyUnit(event); len(unit) > 0 && event.Type == PredictEvent {
		s.cache.Want(s.childName(entries.Assignment, key, unit))
	}
	s.wantUnit(key, event)
}

// prefetchDue loads what the next timers of a queue refer to, if the first needs loading.
func (s *shard) prefetchDue(id queueID, first string) {
	if !s.cache.HasSource() {
		return
	}
	s.wantTimed(id, first)
	if s.cache.WantedCount() == 0 {
		return
	}
	read := s.newReadAhead()
	for name := range s.queues[id].Upcoming() {
		if read.full(s) {
			break
		}
		if s.canTime(id, name) {
			s.wantTimed(id, name)
		}
	}
	s.cache.Load()
}

func (s *shard) wantTimed(id queueID, name string) {
	if r, isRound := s.cache.Want(s.nameBytes(name)).(*round); isRound && id != closedQueue && id != unitQueue {
		s.cache.Want(s.keyName([]byte(r.key)))
	}
}

// WarmSize is how many keys are drawn into the CPU's cache at a time.
const WarmSize = entries.BatchSize

// Warm draws the first WarmSize of these events, and the keys that Prefetch found for them, into
// the CPU's cache. Like Prefetch, it only saves time.
func (e *Engine) Warm(events []Event) {
	keys := make([]*keyState, 0, WarmSize)
	events = events[:min(len(events), WarmSize)]
	for i := range events {
		if k := events[i].prefetched; k != nil {
			prefetch.Value(k)
			keys = append(keys, k)
		}
	}
	// Another core may have decoded them.
	for i := range events {
		if plain := &events[i].PlainAdvice; plain.Order != 0 {
			prefetch.Slice(plain.Numbers)
		} else {
			prefetch.Slice(events[i].Advice)
		}
	}
	e.warm(keys)
}

func (e *Engine) warm(keys []*keyState) {
	sets := make([]learner.Set, 0, WarmSize)
	for _, k := range keys {
		prefetch.Text(k.Name())
		sets = append(sets, k.learners)
	}
	e.warmer.Warm(sets)
}
