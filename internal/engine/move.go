package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/timers"
	"github.com/weighvane/weighvane/internal/model"
)

// StoredPartition is a partition in a store, which can be listed and written.
type StoredPartition interface {
	entries.Source
	Scan(visit func(name string, value []byte) error) error
	Commit(*entries.Changes) error
}

// A move commits after moveBatch entries, or once they take moveBytes, which bounds its memory.
const (
	moveBatch = 10_000
	moveBytes = 32 << 20
)

// mover spreads the keys of some partitions over others.
type mover struct {
	from, to []*Engine
	targets  []StoredPartition
	place    func(kafkaKey []byte) int
	handled  int
}

// Move puts each key of the partitions in from, with its rounds, assignments, history and timers,
// on the one in to that place names. Those must be empty. Each key then goes on as it would have.
func Move(from, to []StoredPartition, place func(kafkaKey []byte) int) error {
	m := &mover{targets: to, place: place}
	if err := m.open(from); err != nil {
		return err
	}
	m.shareClock()
	m.shareCounters()
	m.shareTotals()
	m.shareSources()
	for i, source := range m.from {
		err := from[i].Scan(func(name string, value []byte) error {
			if err := m.moveEntry(i, name, value); err != nil {
				return err
			}
			return m.step()
		})
		if err := cmp.Or(err, source.Err()); err != nil {
			return err
		}
	}
	for _, s := range m.from[0].shards {
		for id := range queueCount {
			if err := m.moveTimers(s.model.Name, id); err != nil {
				return err
			}
		}
	}
	for _, e := range m.to {
		e.meta.Running = e.meta.Running && !slices.ContainsFunc(e.shards, (*shard).awaitsTick)
	}
	return m.commit()
}

// open gives every engine the same settings, so that an entry can pass from one to another.
func (m *mover) open(from []StoredPartition) error {
	models, active := model.Models{}, map[string]bool{}
	promotions := map[string]*model.Promotion{}
	for _, source := range from {
		stored, err := loadMeta(source)
		if err != nil {
			return err
		}
		for name, state := range stored.Shards {
			if _, seen := models[name]; !seen || state.Keys > 0 {
				models[name] = state.LearnedUnder
				promotions[name] = state.Promotion
			}
			active[name] = active[name] || !state.Dormant
		}
	}
	for i, source := range slices.Concat(from, m.targets) {
		e, err := Open(models, Options{Source: source})
		if err != nil {
			return err
		}
		for name, s := range e.byName {
			s.Dormant = !active[name]
			if i >= len(from) {
				s.Promotion = promotions[name]
				s.model.Promotion = s.Promotion
			}
		}
		if i < len(from) {
			m.from = append(m.from, e)
		} else {
			m.to = append(m.to, e)
		}
	}
	return nil
}

// shareClock gives every new partition the earliest time of any old one with open rounds, so that no
// window closes before that partition's backlog has had its turn. Without open rounds it is the latest.
func (m *mover) shareClock() {
	var shared clock
	earliest := int64(math.MaxInt64)
	for _, e := range m.from {
		shared.Now = max(shared.Now, e.meta.Now)
		shared.Running = shared.Running || e.meta.Running
		shared.Mode = max(shared.Mode, e.meta.Mode)
		if e.meta.Ahead != 0 || e.meta.LeaptAt != 0 {
			shared.LeaptAt = 1 // long ago, so the next tick measures how far ahead this clock is
		}
		for _, s := range e.shards {
			if _, dated := s.queues[openQueue].OldestStart(); dated || s.queues[settleQueue].Live > 0 {
				earliest = min(earliest, e.meta.Now)
			}
		}
	}
	shared.Now = min(shared.Now, earliest)
	shared.Running = shared.Running && shared.Mode == followsRecords
	for _, e := range m.to {
		e.meta.clock = shared
	}
}

// shareCounters gives every new partition the highest of each counter, and the controls for all keys.
func (m *mover) shareCounters() {
	for i, e := range m.to {
		if i < len(m.from) {
			e.meta.Writers = m.from[i].meta.Writers
		}
		for name, s := range e.byName {
			for j := range m.from {
				old := m.from[(i+j)%len(m.from)].byName[name]
				s.ControlCount = max(s.ControlCount, old.ControlCount)
				s.HighestID = max(s.HighestID, old.HighestID)
				s.IDFloor = max(s.IDFloor, old.IDFloor)
				s.LargestEntry = max(s.LargestEntry, old.LargestEntry)
				if s.Controls == nil {
					s.Controls = old.Controls
				}
			}
		}
	}
}

// shareTotals keeps the sum of each total over the partitions.
func (m *mover) shareTotals() {
	for i, source := range m.from {
		target := m.to[i%len(m.to)]
		target.meta.Strays = addCounts(target.meta.Strays, source.meta.Strays)
		target.meta.StrayAt = max(target.meta.StrayAt, source.meta.StrayAt)
		for name, old := range source.byName {
			totals := old.Totals
			totals.Keys = 0 // counted as they arrive
			target.byName[name].Add(totals)
			target.byName[name].Activity.add(old.Activity)
		}
	}
}

// targetOf returns the shard that a key's entry, or that of one of its rounds or units, moves to.
func (m *mover) targetOf(name string) *shard {
	kind, modelName, key := entries.SplitName(name)
	if kind != entries.Key {
		key, _, _ = entries.SplitChild(key)
	}
	return m.to[m.place([]byte(model.KafkaKey(modelName, key)))].byName[modelName]
}

// moveEntry moves one entry. Timers are started afterwards, and a trace goes with its key.
func (m *mover) moveEntry(partition int, name string, value []byte) error {
	entry := m.from[partition].placeholder(name)
	if kind, _, _ := entries.SplitName(name); entry == nil || kind == entries.TimerPage || kind == entries.Trace {
		return nil
	}
	if err := entries.Decode(entry, value); err != nil {
		return err
	}
	if name == rejectionsName {
		if partition < len(m.to) {
			m.to[partition].cache.Touch(entry)
		}
		return nil
	}
	target := m.targetOf(name)
	switch entry := entry.(type) {
	case *round:
		entry.shard = target
	case *assignment:
		entry.shard = target
	case *keyState:
		entry.moveTo(target)
	}
	target.cache.Touch(entry)
	target.cache.Expect(entry, entry.Footprint(len(value)))
	return nil
}

// moveTo makes a key another shard's. Each shard numbers its own controls and watches.
func (k *keyState) moveTo(target *shard) {
	k.catchUp()
	watched := k.watched()
	for i := range k.learners {
		l := &k.learners[i]
		if !watched {
			l.Recent = nil
		} else if l.Recent != nil {
			old := k.traceOf(l)
			target.cache.Touch(&trace{Header: entries.NewHeader(old.Name()), points: old.points})
		}
	}
	k.shard = target
	k.lastControl = target.ControlCount
	k.indexed = 0
	k.watch = 0
	target.Keys++
	if watched {
		k.startWatch()
	}
}

// moveTimers merges one queue of every old partition, oldest first, into the new partitions' queues.
func (m *mover) moveTimers(modelName string, id queueID) error {
	for {
		source := m.withOldestTimer(modelName, id)
		if source == nil {
			return nil
		}
		timer, ok := source.oldestTimer(id)
		if !ok {
			return source.cache.Err()
		}
		if timer.Started != timers.Undated {
			timer.Started -= source.SetBack
		}
		target := m.targetOf(timer.Name)
		target.continueTimer(id, timer, source.queues[id].First)
		source.queues[id].Skip()
		if err := cmp.Or(source.cache.Err(), target.cache.Err(), m.step()); err != nil {
			return err
		}
	}
}

// withOldestTimer returns the old shard whose queue has the oldest timer, or nil if all are empty.
// A timer with no date yet will start last.
func (m *mover) withOldestTimer(modelName string, id queueID) (oldest *shard) {
	earliest := int64(math.MaxInt64)
	for _, e := range m.from {
		s := e.byName[modelName]
		started, dated := s.queues[id].OldestStart()
		started -= s.SetBack
		if !dated {
			started = math.MaxInt64
		}
		if s.queues[id].Live > 0 && (oldest == nil || started < earliest) {
			oldest = s
			earliest = started
		}
	}
	return oldest
}

// continueTimer starts a timer as of the time at which it started elsewhere, where it had the number was.
func (s *shard) continueTimer(id queueID, timer timers.Timer, was timers.ID) {
	started := s.queues[id].Start(timer.Name, timer.Started)
	entry := s.cache.Get(s.nameBytes(timer.Name)).(timed)
	if !entries.Exists(entry) {
		s.cache.Fail(timer.Name)
	}
	if r, isRound := entry.(*round); isRound && id == adviceQueue {
		r.waits.moveTimer(was, started)
	} else {
		entry.moveTimer(started)
	}
	s.cache.Touch(entry)
}

func (m *mover) step() error {
	m.handled++
	var held int64
	for _, engines := range [...][]*Engine{m.from, m.to} {
		for _, e := range engines {
			_, bytes := e.Resident()
			held += bytes
		}
	}
	if m.handled%moveBatch != 0 && held < moveBytes {
		return nil
	}
	return m.commit()
}

func (m *mover) commit() error {
	for i, e := range m.to {
		changes, err := e.Changes()
		if err == nil {
			err = m.targets[i].Commit(changes)
		}
		if err != nil {
			return err
		}
		e.Saved()
		e.Recycle(0)
	}
	for _, e := range slices.Concat(m.from, m.to) {
		e.Trim(0)
	}
	return nil
}
