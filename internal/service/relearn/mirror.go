package relearn

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

// loadSize is how many entries are read from the live store at a time.
const loadSize = 1000

// Mirror lists the entries that a model has in a running partition, and keeps its keys' values.
// A swap needs them, and finding them only then would hold up the other models for as long as
// it takes to read the whole partition.
type Mirror struct {
	model string
	copy  *stored.Writer
	// outdated is set when the store may have changed unseen.
	outdated atomic.Bool

	mu sync.Mutex
	// changed holds the entries that checkpoints have stored since they were last copied.
	changed map[string]struct{}
}

// NewMirror returns an empty mirror. Show it every checkpoint from now on.
func NewMirror(model string) *Mirror { return &Mirror{model: model, changed: map[string]struct{}{}} }

// Saw notes a checkpoint that has been stored. It may be called beside the other methods.
func (m *Mirror) Saw(checkpoint *state.Checkpoint) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, entry := range checkpoint.Put {
		if entries.ModelOf(entry.Name) == m.model {
			m.changed[entry.Name] = struct{}{}
		}
	}
}

// Invalidate makes the next CatchUp copy everything again. It may be called beside the other methods.
func (m *Mirror) Invalidate() { m.outdated.Store(true) }

// CatchUp copies all of the model's entries the first time, and after that those that have changed.
// Entries that have been deleted stay listed, which does no harm.
func (m *Mirror) CatchUp(s *Stage) (err error) {
	if outdated := m.outdated.Swap(false); outdated || m.copy == nil {
		if m.copy, err = s.job.blank(s.Ctx, mirrorPartition(s.Partition)); err != nil {
			return err
		}
		if err := s.job.Store.Scan(s.Ctx, s.Partition, m.add); err != nil {
			return err
		}
	}
	m.mu.Lock()
	changed := m.changed
	m.changed = map[string]struct{}{}
	m.mu.Unlock()
	for names := range slices.Chunk(slices.Sorted(maps.Keys(changed)), loadSize) {
		values, err := s.live.Load(names)
		for i := 0; i < len(values) && err == nil; i++ {
			if values[i] != nil {
				err = m.add(names[i], values[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return m.copy.Flush()
}

func (m *Mirror) add(name string, value []byte) error {
	switch kind, model, _ := entries.SplitName(name); {
	case model != m.model:
		return nil
	case kind != entries.Key:
		value = []byte{}
	}
	return m.copy.Add(name, value)
}

// Scan visits what has been copied.
func (m *Mirror) Scan(visit func(name string, value []byte) error) error { return m.copy.Scan(visit) }
