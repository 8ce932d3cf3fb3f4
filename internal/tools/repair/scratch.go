package repair

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

const (
	// A commit holds at most about so many entries, or bytes.
	batchEntries = 5000
	batchBytes   = 8 << 20
	// memoryBytes is how much state an engine keeps in memory while it relearns.
	memoryBytes = 128 << 20
)

// scratch is a store in a temporary file.
type scratch struct {
	state.Store
	dir string
}

func newScratch() (*scratch, error) {
	dir, err := os.MkdirTemp("", "weighvane-")
	if err != nil {
		return nil, fmt.Errorf("make room for a working copy of the state (TMPDIR says where): %w", err)
	}
	store, err := state.OpenFile(filepath.Join(dir, "state"))
	// Where an open file can be removed, not even a killed command leaves it behind.
	_ = os.RemoveAll(dir)
	return &scratch{store, dir}, err
}

func (s *scratch) discard() {
	_ = s.Close()
	_ = os.RemoveAll(s.dir)
}

// shelf is one partition of a store, leased for rewriting. Each commit carries its mark and offset.
type shelf struct {
	ctx       context.Context
	store     state.Store
	partition int
	lease     state.Lease
	mark      stored.Mark
	offset    int64
	// waiting holds changes for the next commit.
	waiting      engine.Changes
	waitingBytes int
}

func openShelf(ctx context.Context, store state.Store, partition int) (*shelf, error) {
	lease, err := store.Acquire(ctx, partition)
	if err != nil {
		return nil, err
	}
	s := &shelf{ctx: ctx, store: store, partition: partition, lease: lease}
	s.offset, _ = lease.Offset()
	mark, err := stored.ReadMark(s)
	if mark != nil {
		s.mark = *mark
	}
	return s, err
}

func openShelves(ctx context.Context, store state.Store, count int) ([]*shelf, error) {
	shelves := make([]*shelf, count)
	for i := range shelves {
		var err error
		if shelves[i], err = openShelf(ctx, store, i); err != nil {
			return nil, err
		}
	}
	return shelves, nil
}

func (s *shelf) Load(names []string) ([][]byte, error) { return s.lease.Load(s.ctx, names) }

func (s *shelf) Scan(visit func(name string, value []byte) error) error {
	return s.store.Scan(s.ctx, s.partition, visit)
}

func (s *shelf) Commit(changes *engine.Changes) error {
	return s.lease.Commit(s.ctx, stored.Checkpoint(changes, &s.mark, s.offset))
}

// put queues an entry for the next flush.
func (s *shelf) put(name string, value []byte) error {
	s.waiting.Put = append(s.waiting.Put, engine.Stored{Name: name, Value: value})
	return s.flushIfFull(len(value))
}

// flushIfFull follows each addition of so many bytes to waiting.
func (s *shelf) flushIfFull(added int) error {
	if s.waitingBytes += added; s.waitingBytes < batchBytes && len(s.waiting.Put)+len(s.waiting.Delete) < batchEntries {
		return nil
	}
	return s.flush()
}

func (s *shelf) flush() error {
	err := s.Commit(&s.waiting)
	s.waiting, s.waitingBytes = engine.Changes{}, 0
	return err
}

// save commits what an engine on this shelf has changed.
func (s *shelf) save(e *engine.Engine) error {
	changes, err := e.Changes()
	if err == nil {
		err = s.Commit(changes)
	}
	e.Saved()
	e.Trim(memoryBytes)
	return err
}

func (s *shelf) saveIfFull(e *engine.Engine) error {
	if unsaved, _ := e.Unsaved(); unsaved < 4*batchEntries && e.Trim(memoryBytes) {
		return nil
	}
	return s.save(e)
}

// inheritedName is an entry that is present when a partition has learned from records that its
// log does not hold, though the log may start at offset 0.
const inheritedName = "inherited"

// markInherited takes effect at the next flush.
func (s *shelf) markInherited() {
	s.waiting.Put = append(s.waiting.Put, engine.Stored{Name: inheritedName, Value: engine.Seal(nil)})
}
