package engine

import (
	"cmp"
	"math"
	"slices"
)

// Shelf is a stored partition that can be listed and written.
type Shelf interface {
	Source
	Scan(visit func(name string, value []byte) error) error
	Commit(*Changes) error
}

// moveBatch is how many entries a move handles between commits, which bounds its memory.
const moveBatch = 10_000

// move spreads the keys of some partitions over others.
type move struct {
	from, to []*Engine
	shelves  []Shelf
	place    func(kafkaKey []byte) int
	handled  int
}

// Move puts each key of the partitions in from, with its rounds, assignments, history and timers,
// on the one in to that place names. Those must be empty. Each key then goes on as it would have.
func Move(from, to []Shelf, place func(kafkaKey []byte) int) error {
	v := &move{shelves: to, place: place}
	if err := v.open(from); err != nil {
		return err
	}
	v.shareMeta()
	for i, source := range v.from {
		err := from[i].Scan(func(name string, value []byte) error {
			if err := v.entry(i, name, value); err != nil {
				return err
			}
			return v.step()
		})
		if err != nil || source.err != nil {
			return cmp.Or(err, source.err)
		}
	}
	for _, m := range v.from[0].models {
		for id := range queueCount {
			if err := v.timers(m.name, id); err != nil {
				return err
			}
		}
	}
	for _, e := range v.to {
		for _, m := range e.models {
			e.meta.Running = e.meta.Running && !m.awaitsTick()
		}
	}
	return v.commit()
}

// open gives every engine the same settings, so that an entry can pass from one to another.
func (v *move) open(from []Shelf) error {
	models, active := Models{}, map[string]bool{}
	for _, shelf := range from {
		stored, err := loadMeta(shelf)
		if err != nil {
			return err
		}
		for name, state := range stored.Models {
			if _, seen := models[name]; !seen || state.Keys > 0 {
				models[name] = state.Settings
			}
			active[name] = active[name] || !state.Dormant
		}
	}
	for i, shelf := range slices.Concat(from, v.shelves) {
		e, err := Open(models, Options{Source: shelf})
		if err != nil {
			return err
		}
		for _, m := range e.models {
			m.Dormant = !active[m.name]
		}
		if i < len(from) {
			v.from = append(v.from, e)
		} else {
			v.to = append(v.to, e)
		}
	}
	return nil
}

// shareMeta keeps the sum of each total, and gives every partition the highest of each counter.
func (v *move) shareMeta() {
	clock, running := v.clock()
	leapt := slices.ContainsFunc(v.from, func(e *Engine) bool { return e.meta.Ahead != 0 || e.meta.LeaptAt != 0 })
	for i, e := range v.to {
		e.meta.Clock, e.meta.Running = clock, running
		if leapt {
			e.meta.LeaptAt = 1 // long ago, so the next tick measures how far ahead this clock is
		}
		if i < len(v.from) {
			e.meta.Writers = v.from[i].meta.Writers
		}
		for _, m := range e.models {
			for j := range v.from {
				old := v.from[(i+j)%len(v.from)].byName[m.name]
				m.ControlCount = max(m.ControlCount, old.ControlCount)
				m.HighestID, m.IDFloor = max(m.HighestID, old.HighestID), max(m.IDFloor, old.IDFloor)
				if m.Controls == nil {
					m.Controls = old.Controls
				}
			}
		}
	}
	for i, source := range v.from {
		heir := v.to[i%len(v.to)]
		heir.meta.Strays = addCounts(heir.meta.Strays, source.meta.Strays)
		for _, old := range source.models {
			totals := old.Totals
			totals.Keys = 0 // counted as they arrive
			heir.byName[old.name].Add(totals)
		}
	}
}

// clock is the earliest of any partition with open rounds, so that no window closes before the
// records in that partition's backlog have had their turn. Without open rounds it is the latest.
func (v *move) clock() (clock int64, running bool) {
	earliest := int64(math.MaxInt64)
	for _, e := range v.from {
		clock, running = max(clock, e.meta.Clock), running || e.meta.Running
		for _, m := range e.models {
			if q := m.Queues[openQueue]; q.Live > 0 && q.FirstStarted != undated {
				earliest = min(earliest, e.meta.Clock)
			}
		}
	}
	return min(clock, earliest), running
}

// home returns the engine that a key's entry, or that of one of its rounds or units, moves to.
func (v *move) home(name string) *Engine {
	kind, model, key := splitName(name)
	if kind != keyEntry {
		key, _, _ = splitChild(key)
	}
	return v.to[v.place([]byte(cmp.Or(key, model)))]
}

// entry moves one entry. Timers are started afterwards, and a trace goes with its key.
func (v *move) entry(partition int, name string, value []byte) error {
	source := v.from[partition]
	moved := source.blank(name)
	switch moved.(type) {
	case nil, *page, *trace:
		return nil
	}
	if err := decodeEntry(moved, value); err != nil {
		return err
	}
	e := v.home(name)
	m := e.byName[ModelOf(name)]
	switch moved := moved.(type) {
	case *rejectionLog:
		if partition >= len(v.to) {
			return nil
		}
		e = v.to[partition]
	case *round:
		moved.model = m
	case *assignment:
		moved.model = m
	case *keyState:
		e.receive(moved, m, source)
	}
	e.touch(moved)
	return nil
}

// receive makes another engine's key this one's. Controls and watches are numbered by partition.
func (e *Engine) receive(k *keyState, m *model, source *Engine) {
	k.catchUp()
	watched := k.watched()
	for i := range k.learners {
		l := &k.learners[i]
		if !watched {
			l.recent = nil
		} else if l.recent != nil {
			old := source.trace(k, l)
			e.touch(&trace{header: header{name: old.name}, points: old.points})
		}
	}
	k.model, k.controlled, k.indexed, k.watch = m, m.ControlCount, 0, 0
	if m.Keys++; watched {
		k.startWatch()
	}
}

// timers merges one queue of every partition, oldest first, into the new partitions' queues.
func (v *move) timers(modelName string, id queueID) error {
	for {
		var oldest *model
		var source *Engine
		for _, e := range v.from {
			if m := e.byName[modelName]; m.Queues[id].Live > 0 && (oldest == nil || m.Queues[id].startsBefore(oldest.Queues[id])) {
				oldest, source = m, e
			}
		}
		if oldest == nil {
			return nil
		}
		q := &oldest.Queues[id]
		name := source.page(oldest, id, q.First.page()).timers[q.First.slot()].name
		if !id.times(oldest, name) {
			return cmp.Or[error](source.err, &StateError{Name: metaName})
		}
		e := v.home(name)
		e.continueTimer(e.byName[modelName], id, timer{q.FirstStarted, name})
		if q.Live--; q.Live > 0 {
			source.passFirst(oldest, id)
		}
		if err := cmp.Or(source.err, e.err, v.step()); err != nil {
			return err
		}
	}
}

// startsBefore compares two queues' oldest timers. One with no date yet will start last.
func (q queue) startsBefore(other queue) bool {
	return q.FirstStarted != undated && (other.FirstStarted == undated || q.FirstStarted < other.FirstStarted)
}

// continueTimer starts a timer as of the time at which it started elsewhere.
func (e *Engine) continueTimer(m *model, id queueID, t timer) {
	clock, running := e.meta.Clock, e.meta.Running
	e.meta.Clock, e.meta.Running = t.started, t.started != undated
	started := e.startTimer(m, id, t.name)
	e.meta.Clock, e.meta.Running = clock, running

	timed := e.get([]byte(t.name))
	if !timed.head().exists {
		e.fail(t.name)
	}
	switch timed := timed.(type) {
	case *round:
		timed.timer = started
	case *assignment:
		timed.timer = started
	case *keyState:
		timed.idleTimer = started
	}
	e.touch(timed)
}

func (v *move) step() error {
	if v.handled++; v.handled%moveBatch != 0 {
		return nil
	}
	return v.commit()
}

func (v *move) commit() error {
	for i, e := range v.to {
		changes, err := e.Changes()
		if err == nil {
			err = v.shelves[i].Commit(changes)
		}
		if err != nil {
			return err
		}
		e.Saved()
	}
	for _, e := range slices.Concat(v.from, v.to) {
		e.Trim(0)
	}
	return nil
}
