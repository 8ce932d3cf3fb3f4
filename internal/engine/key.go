package engine

import (
	"slices"
	"strconv"
)

// keyState is everything that a model knows about one key, apart from its rounds.
type keyState struct {
	header
	model *model
	// learners holds one learner for each horizon, in order of horizon.
	learners []learner
	// history is set for models with built-in experts, and switches once a control has acted.
	history  *history
	switches *switches
	// lastID is the number of the latest automatic id.
	lastID uint64
	// controlled is the number of the latest control for all keys that this key has caught up with.
	controlled uint64
	// watch is the key's number among those whose history has been recorded, or 0.
	watch     uint64
	idleTimer timerID
	idleSince int64
	// rank is the key's place in the index of keys, and indexed what the stored index says.
	rank, indexed byte
}

func (k *keyState) text() string { return k.name[len(k.model.name)+3:] }

// key returns a key's state, up to date with the controls for all keys. Call use before changing it.
func (e *Engine) key(m *model, key []byte) *keyState {
	k := e.found
	if k == nil || !k.cached || k.model != m || k.text() != string(key) {
		k = e.get(e.keyName(m, key)).(*keyState)
	}
	if k.used = true; !k.exists {
		// What a blank has caught up with must not depend on how long it has been in memory.
		k.switches, k.controlled = nil, 0
	}
	if k.catchUp() && k.exists {
		e.touch(k)
	}
	return k
}

// idleSlack lets a busy key restart its idle timer only this many times in each idle time.
const idleSlack = 16

// use marks a key as changed by an accepted event, creating it if need be.
func (e *Engine) use(k *keyState) {
	m := k.model
	if !k.exists {
		m.Keys++
		k.lastID, k.rank = m.IDFloor, unranked
		if m.WatchCount < watchedKeys {
			k.startWatch()
		}
		// Until a checkpoint measures it, a new key counts as large as the last one measured.
		if k.cached {
			e.setSize(&k.header, max(k.size, m.keyBytes))
		}
	}
	e.touch(k)
	if idle := m.settings.Idle; idle > 0 {
		stale := e.meta.Clock-k.idleSince >= (idle / idleSlack).millis()
		if !e.meta.Running {
			stale = k.idleTimer <= m.Queues[idleQueue].Dated
		}
		if stale || k.idleTimer == noTimer {
			e.stopTimer(m, idleQueue, k.idleTimer)
			k.idleTimer, k.idleSince = e.startTimer(m, idleQueue, k.name), e.meta.Clock
		}
	} else if k.idleTimer != noTimer {
		// The idle time has left the settings; should it return, this timer would end too early.
		e.stopTimer(m, idleQueue, k.idleTimer)
		k.idleTimer = noTimer
	}
}

func (e *Engine) deleteIdle(k *keyState) {
	m := k.model
	e.stopTimer(m, idleQueue, k.idleTimer)
	for i := range k.learners {
		e.dropTrace(k, &k.learners[i])
	}
	m.Keys--
	m.IDFloor = max(m.IDFloor, k.lastID)
	*k = keyState{header: k.header, model: m, indexed: k.indexed}
	e.remove(k)
}

// nextID takes the key's next automatic id. The text lasts until the next is made.
func (e *Engine) nextID(k *keyState) []byte {
	k.lastID++
	k.model.HighestID = max(k.model.HighestID, k.lastID)
	return e.automaticID(k.lastID)
}

func (e *Engine) automaticID(n uint64) []byte {
	e.id = strconv.AppendUint(append(e.id[:0], '#'), n, 10)
	return e.id
}

// automaticNumber returns n for an id of the reserved form #n.
func automaticNumber(id []byte) (uint64, bool) {
	if len(id) < 2 || id[0] != '#' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(id[1:]), 10, 64)
	return n, err == nil
}

func (k *keyState) findLearner(horizon int) (int, bool) {
	if len(k.learners) > 0 && k.learners[0].horizon == horizon {
		return 0, true
	}
	return slices.BinarySearchFunc(k.learners, horizon, func(l learner, h int) int { return l.horizon - h })
}

// learner returns the learner of a horizon, or nil. The pointer lasts until one is added.
func (k *keyState) learner(horizon int) *learner {
	if i, ok := k.findLearner(horizon); ok {
		return &k.learners[i]
	}
	return nil
}

func (k *keyState) putLearner(l learner) *learner {
	i, ok := k.findLearner(l.horizon)
	if ok {
		k.learners[i] = l
	} else {
		k.learners = slices.Insert(k.learners, i, l)
	}
	return &k.learners[i]
}

func (k *keyState) subject(id []byte, horizon int) Subject {
	return Subject{Model: k.model.name, Key: k.text(), ID: id, Horizon: horizon}
}
