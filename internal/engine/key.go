package engine

import (
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/engine/timers"
)

// keyState is everything that a model knows about one key, apart from its rounds.
type keyState struct {
	entries.Header
	shard    *shard
	learners learner.Set
	// builtins is set once built-in experts have been used, and switches once a control has acted.
	builtins *builtinState
	switches *switches
	// lastID is the number of the latest automatic id.
	lastID uint64
	// lastControl is the number of the latest control for all keys that this key has obeyed.
	lastControl uint64
	// watch is the key's number among those whose history has been recorded, or 0.
	watch     uint64
	idleTimer timers.ID
	idleSince int64
	// rank is the key's place in the index of keys, and indexed what the stored index says.
	rank, indexed byte
}

// text returns the key as events give it.
func (k *keyState) text() string { return k.Name()[len("k::")+len(k.shard.model.Name):] }

// key returns a key's state, up to date with the controls for all keys. Call use before changing it.
func (s *shard) key(key []byte) *keyState {
	k := s.prefetched
	if k == nil || !k.Cached() || k.shard != s || k.text() != string(key) {
		k = s.storedKey(key)
	}
	k.MarkUsed()
	if !k.Exists() {
		// A placeholder may have obeyed controls that were superseded later. Starting again keeps
		// the result the same however long it has been in memory.
		k.switches = nil
		k.lastControl = 0
	}
	if k.isBehind() {
		k.catchUp()
		if k.Exists() {
			s.cache.Touch(k)
		}
	}
	return k
}

// storedKey returns a key's state as it was left.
func (s *shard) storedKey(key []byte) *keyState { return s.cache.Get(s.keyName(key)).(*keyState) }

// use marks a key as changed by an accepted event, and creates it if need be.
func (k *keyState) use() {
	s := k.shard
	if !k.Exists() {
		s.Keys++
		k.lastID = s.IDFloor
		k.rank = unranked
		if s.WatchCount < watchedKeys && !s.noHistory {
			k.startWatch()
		}
		s.cache.Expect(k, s.keyBytes)
	}
	s.cache.Touch(k)
	if s.model.Settings.Idle > 0 || k.idleTimer != timers.None {
		k.renewIdleTimer()
	}
}

// idleSlack lets a busy key restart its idle timer only this many times in each idle time.
const idleSlack = 16

func (k *keyState) renewIdleTimer() {
	s := k.shard
	queue, idle := &s.queues[idleQueue], s.model.Settings.Idle
	if idle == 0 {
		// The idle time has left the settings. Should it return, this timer would end too early.
		queue.Stop(k.idleTimer)
		k.idleTimer = timers.None
		return
	}
	now := s.meta.Now
	if s.isRelayed() {
		now = s.SourceTime
	}
	stale := now-k.idleSince >= (idle / idleSlack).Millis()
	if !s.meta.Running && !s.isRelayed() {
		stale = k.idleTimer <= max(queue.Dated, queue.Marked)
	}
	if stale || k.idleTimer == timers.None {
		queue.Stop(k.idleTimer)
		k.idleTimer = s.startTimer(idleQueue, k.Name())
		k.idleSince = now
	}
}

// timeUp deletes a key that has been idle for too long.
func (k *keyState) timeUp(queueID) {
	s := k.shard
	s.queues[idleQueue].Stop(k.idleTimer)
	k.dropTraces()
	delete(s.Activity.Watched, k.watch)
	s.Keys--
	s.IDFloor = max(s.IDFloor, k.lastID)
	*k = keyState{Header: k.Header, shard: s, indexed: k.indexed}
	s.cache.Remove(k)
}

func (k *keyState) moveTimer(id timers.ID) { k.idleTimer = id }

// learnerOf returns the learner that made a prediction, or nil if it has been reset or deleted since.
func (k *keyState) learnerOf(p *learner.Prediction) *learner.Learner {
	if k.switches != nil && p.Controls < k.switches.resetAt {
		return nil
	}
	return k.learners.At(p.Horizon)
}

// release counts a prediction as no longer open, and returns what learnerOf does.
func (k *keyState) release(p *learner.Prediction) *learner.Learner {
	l := k.learnerOf(p)
	if l != nil && l.Open > 0 {
		l.Open--
	}
	return l
}
