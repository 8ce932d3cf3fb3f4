// Package fence decides who may change a partition. It is built on two atomic steps, once, for
// Redis, the file and the runner's simulation. C is what a commit stores.
package fence

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// Package state exports these, and says what each means.
var (
	ErrFenced     = errors.New("another owner has acquired the partition")
	ErrRolledBack = errors.New("the store has lost acknowledged commits or was emptied")
	ErrUnreadable = errors.New("what is stored is damaged or was written by a newer version")
)

// A Backend is the two atomic steps.
type Backend[C any] struct {
	// Read returns the encoded head, nil if there is none, and the named entries.
	Read func(ctx context.Context, partition int, names []string) (rawHead []byte, values [][]byte, err error)
	// Update applies the change that decide makes of the encoded head, unless it is nil.
	// It may call decide again if the partition changed meanwhile.
	Update func(ctx context.Context, partition int, decide func(rawHead []byte) (*Change[C], error)) error
}

// A Change is one atomic write to a partition.
type Change[C any] struct {
	Head []byte
	// Clear drops everything that the partition held before.
	Clear      bool
	Checkpoint C
}

// Acquire fences every earlier lease.
func (b Backend[C]) Acquire(ctx context.Context, partition int) (*Lease[C], error) {
	l := &Lease[C]{backend: b, partition: partition}
	return l, b.Update(ctx, partition, func(rawHead []byte) (*Change[C], error) {
		found, err := decodeHead(rawHead)
		if err != nil {
			return nil, err
		}
		l.found = found
		found.token = rand.Text()
		found.sequence++
		l.confirmed.Store(&found)
		return &Change[C]{Head: found.encode()}, nil
	})
}

// Replace acquires a partition and makes a checkpoint all that it holds, without reading its head.
func (b Backend[C]) Replace(ctx context.Context, partition int, offset int64, checkpoint *C) (*Lease[C], error) {
	l := &Lease[C]{backend: b, partition: partition}
	l.found = head{token: rand.Text(), sequence: 1, offset: offset, stored: true}
	l.confirmed.Store(&l.found)
	return l, b.Update(ctx, partition, func([]byte) (*Change[C], error) {
		return &Change[C]{Head: l.found.encode(), Clear: true, Checkpoint: *checkpoint}, nil
	})
}

// Offset returns the offset of the last commit, if there has been one.
func (b Backend[C]) Offset(ctx context.Context, partition int) (offset int64, stored bool, err error) {
	current, _, err := b.readWithHead(ctx, partition, nil)
	return current.offset, current.stored, err
}

func (b Backend[C]) readWithHead(ctx context.Context, partition int, names []string) (head, [][]byte, error) {
	raw, values, err := b.Read(ctx, partition, names)
	if err != nil {
		return head{}, nil, err
	}
	current, err := decodeHead(raw)
	return current, values, err
}

// A Lease is the right to change one partition, until someone acquires it again.
type Lease[C any] struct {
	backend   Backend[C]
	partition int
	// found is the head that Acquire replaced.
	found head
	// confirmed is the last head that the store acknowledged.
	confirmed atomic.Pointer[head]
	writing   sync.Mutex
}

// Offset returns the offset that Acquire found.
func (l *Lease[C]) Offset() (offset int64, stored bool) {
	return l.found.offset, l.found.stored
}

// Load fails rather than return entries of another history.
func (l *Lease[C]) Load(ctx context.Context, names []string) ([][]byte, error) {
	// Taken before the read, or a commit confirmed meanwhile would look like a rollback.
	confirmed := *l.confirmed.Load()
	current, values, err := l.backend.readWithHead(ctx, l.partition, names)
	if err != nil {
		return nil, err
	}
	if err := l.verify(current, confirmed); err != nil {
		return nil, err
	}
	return values, nil
}

// Commit stores a checkpoint once, however often it is repeated after an error.
func (l *Lease[C]) Commit(ctx context.Context, offset int64, checkpoint *C) error {
	return l.write(ctx, func(current, confirmed head) (head, *Change[C], error) {
		next := head{token: confirmed.token, sequence: confirmed.sequence + 1, offset: offset, stored: true}
		switch {
		case current == next: // An earlier attempt went through, and its reply was lost.
			return next, nil, nil
		case current.token == confirmed.token && current.sequence > confirmed.sequence:
			return head{}, nil, fmt.Errorf("a write that reported an error was stored, at offset %d, and must be repeated first", current.offset)
		default:
			return next, &Change[C]{Head: next.encode(), Checkpoint: *checkpoint}, nil
		}
	})
}

// Clear drops all that the partition holds.
func (l *Lease[C]) Clear(ctx context.Context) error {
	return l.write(ctx, func(current, _ head) (head, *Change[C], error) {
		next := head{token: current.token, sequence: current.sequence + 1}
		return next, &Change[C]{Head: next.encode(), Clear: true}, nil
	})
}

// write runs one fenced update. plan returns the head that holds afterwards, and the change
// that leads there.
func (l *Lease[C]) write(ctx context.Context, plan func(current, confirmed head) (head, *Change[C], error)) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	confirmed := *l.confirmed.Load()
	var next head
	err := l.backend.Update(ctx, l.partition, func(rawHead []byte) (c *Change[C], err error) {
		current, err := decodeHead(rawHead)
		if err != nil {
			return nil, err
		}
		if err = l.verify(current, confirmed); err == nil {
			next, c, err = plan(current, confirmed)
		}
		return c, err
	})
	if err == nil {
		l.confirmed.Store(&next)
	}
	return err
}

// verify checks that the store's head is this lease's, and no older than the confirmed one.
func (l *Lease[C]) verify(current, confirmed head) error {
	if current.token != confirmed.token {
		if current.token == "" || current.token == l.found.token { // The store has forgotten even the Acquire.
			return ErrRolledBack
		}
		return ErrFenced
	}
	if current != confirmed && current.sequence <= confirmed.sequence {
		return ErrRolledBack
	}
	return nil
}
