package state

import (
	"context"

	"github.com/weighvane/weighvane/internal/base/fence"
)

var (
	// ErrFenced means that another owner has acquired the partition.
	ErrFenced = fence.ErrFenced
	// ErrRolledBack means that the store lost writes it had acknowledged, or was emptied.
	ErrRolledBack = fence.ErrRolledBack
	// ErrUnreadable means that a file, or a partition's token and offset, are damaged or in a newer format.
	ErrUnreadable = fence.ErrUnreadable
)

// A Store holds the checkpoints of all partitions. It is safe for concurrent use.
// Only this package makes one, and later versions may add methods; to wrap a Store, embed it.
type Store interface {
	// Acquire makes the caller the partition's owner and fences every earlier lease.
	Acquire(ctx context.Context, partition int) (Lease, error)
	// Replace is Acquire for repairs. In one step it drops all that the partition holds, even if
	// that is unreadable, and stores the checkpoint.
	Replace(ctx context.Context, partition int, checkpoint *Checkpoint) (Lease, error)
	// Read returns the named entries as they were at one moment, whoever owns the partition.
	// An absent entry is nil; an empty one is not.
	Read(ctx context.Context, partition int, names []string) ([][]byte, error)
	// Offset returns the offset of the last commit, if there has been one.
	Offset(ctx context.Context, partition int) (offset int64, stored bool, err error)
	// Scan visits each entry, in no promised order, and stops at the first error. The visitor may
	// keep the value and use the store. Commits made meanwhile may be seen in part, and after many
	// deletions Redis can give an entry twice.
	Scan(ctx context.Context, partition int, visit func(name string, value []byte) error) error
	// Range returns the members of the index that lie in each span, span after span and in byte
	// order within one, up to limit in all. It takes one round trip and is not fenced.
	Range(ctx context.Context, partition int, spans []Span, limit int) ([]string, error)
	// Check reports the settings and permissions that put the state at risk.
	// The error is for a store that cannot be reached.
	Check(ctx context.Context) ([]Finding, error)
	// Close releases the connections or the file.
	Close() error

	sealed()
}

// A Lease is the right to change one partition, until someone acquires it again.
// Load may run alongside Commit. Like Store, it may gain methods.
type Lease interface {
	// Offset returns the offset that Acquire found.
	Offset() (offset int64, stored bool)
	// Load is Read for the owner: it fails with ErrFenced or ErrRolledBack rather than
	// return entries of another history.
	Load(ctx context.Context, names []string) ([][]byte, error)
	// Commit stores all of the checkpoint or none of it, and keeps no reference to it. After
	// an error other than ErrFenced or ErrRolledBack the outcome is unknown: call Commit
	// again with the same checkpoint, which is then applied once.
	Commit(ctx context.Context, checkpoint *Checkpoint) error
	// Clear drops the partition's entries, index, views and offset. The lease stays valid.
	Clear(ctx context.Context) error

	sealed()
}

// A Checkpoint is everything that changed since the previous commit.
// Removals are applied before additions.
type Checkpoint struct {
	// Offset is where the next owner resumes.
	Offset int64
	Put    []Entry
	Delete []string
	// Index and Unindex add and remove members of the partition's ordered index.
	Index, Unindex []string
	// Views are plain values for other programs to read from Redis; a nil Value deletes one.
	// A file, which no other program can open, does not keep them.
	Views []Entry
}

// An Entry is a named value.
type Entry struct {
	Name  string
	Value []byte
}

// A Span runs from From up to, but not including, To. An empty To means no upper bound.
type Span struct {
	From, To string
}

// Severity says how much a Finding matters.
type Severity string

const (
	// Warning marks a risk that an operator may choose to accept.
	Warning Severity = "warning"
	// Failure marks a store that will lose state or refuse work.
	Failure Severity = "failure"
)

// A Finding is one problem that Check found.
type Finding struct {
	Severity Severity
	Cause    string
	Remedy   string
}
