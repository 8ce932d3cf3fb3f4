package stored

import (
	"context"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/state"
)

const (
	// A batch holds at most about so many entries, or bytes.
	batchEntries = 5000
	batchBytes   = 4 << 20
)

// Batch gathers changes, and passes them on whenever they have grown large.
type Batch struct {
	entries.Changes
	bytes  int
	commit func(*entries.Changes) error
}

// Add queues an entry.
func (b *Batch) Add(name string, value []byte) error {
	b.Put = append(b.Put, entries.Stored{Name: name, Value: value})
	return b.flushIfFull(len(value))
}

// flushIfFull follows each addition of so many bytes.
func (b *Batch) flushIfFull(added int) error {
	b.bytes += added
	if b.bytes < batchBytes && len(b.Put)+len(b.Delete) < batchEntries {
		return nil
	}
	return b.Flush()
}

// Flush passes on what has been gathered, even if that is nothing.
func (b *Batch) Flush() error {
	err := b.commit(&b.Changes)
	b.Changes = entries.Changes{}
	b.bytes = 0
	return err
}

// Writer is one partition of a store, leased for rewriting. Each commit carries its mark and offset.
type Writer struct {
	Batch
	Ctx       context.Context
	Store     state.Store
	Partition int
	Lease     state.Lease
	Mark      Mark
	Offset    int64
}

// NewWriter returns a writer that has no lease yet.
func NewWriter(ctx context.Context, store state.Store, partition int, mark Mark, offset int64) *Writer {
	w := &Writer{Ctx: ctx, Store: store, Partition: partition, Mark: mark, Offset: offset}
	w.commit = w.Commit
	return w
}

// OpenWriter takes a partition's lease, and goes on from its mark and offset.
func OpenWriter(ctx context.Context, store state.Store, partition int) (*Writer, error) {
	lease, err := store.Acquire(ctx, partition)
	if err != nil {
		return nil, err
	}
	offset, _ := lease.Offset()
	w := NewWriter(ctx, store, partition, Mark{}, offset)
	w.Lease = lease
	mark, err := ReadMark(w)
	if mark != nil {
		w.Mark = *mark
	}
	return w, err
}

// OpenWriters opens the first so many partitions.
func OpenWriters(ctx context.Context, store state.Store, count int) ([]*Writer, error) {
	writers := make([]*Writer, count)
	for i := range writers {
		var err error
		if writers[i], err = OpenWriter(ctx, store, i); err != nil {
			return nil, err
		}
	}
	return writers, nil
}

// Load makes the writer an engine's source.
func (w *Writer) Load(names []string) ([][]byte, error) { return w.Lease.Load(w.Ctx, names) }

// Scan visits each committed entry.
func (w *Writer) Scan(visit func(name string, value []byte) error) error {
	return w.Store.Scan(w.Ctx, w.Partition, visit)
}

// Commit stores changes in one step.
func (w *Writer) Commit(changes *entries.Changes) error {
	return w.Lease.Commit(w.Ctx, Checkpoint(changes, &w.Mark, w.Offset))
}

// Save commits what an engine on this writer has changed, and trims the engine to so many bytes.
func (w *Writer) Save(e *engine.Engine, memoryBytes int64) error {
	changes, err := e.Changes()
	if err == nil {
		err = w.Commit(changes)
	}
	e.Saved()
	e.Recycle(0)
	e.Trim(memoryBytes)
	return err
}

// RoomWithin returns the room of an engine that may take so many bytes. A checkpoint is a copy, so a
// quarter of them is kept for it.
func RoomWithin(memoryBytes int64) entries.Room {
	quarter := memoryBytes / 4
	return entries.Room{ResidentBytes: 3 * quarter, UnsavedBytes: quarter, UnsavedEntries: 4 * batchEntries, LoadBytes: quarter/3 + 1}
}

// SaveIfFull saves only when the engine has filled the room that RoomWithin gave for so many bytes.
func (w *Writer) SaveIfFull(e *engine.Engine, memoryBytes int64) error {
	if !e.Full() {
		return nil
	}
	return w.Save(e, memoryBytes/2)
}

// InheritedName is an entry that is present when a partition has learned from records that its
// log does not hold, though the log may start at offset 0.
const InheritedName = "inherited"

// MarkInherited takes effect at the next flush.
func (w *Writer) MarkInherited() {
	w.Put = append(w.Put, entries.Stored{Name: InheritedName, Value: entries.Seal(entries.Version1, nil)})
}
