package state

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
)

// A backend offers two atomic steps. Ownership is built on them once, for every kind of store.
type backend interface {
	// read returns the encoded head, nil if there is none, and the named entries.
	read(ctx context.Context, partition int, names []string) (rawHead []byte, values [][]byte, err error)
	// update applies the change that decide makes of the encoded head, unless it is nil.
	// It may call decide again if the partition changed meanwhile.
	update(ctx context.Context, partition int, decide func(rawHead []byte) (*change, error)) error
}

// A change is one atomic write to a partition.
type change struct {
	head head
	// clear drops everything that the partition held before.
	clear      bool
	checkpoint Checkpoint
}

// partitions implements the methods of Store that are the same for every backend.
type partitions struct {
	backend backend
}

func (p partitions) Acquire(ctx context.Context, partition int) (Lease, error) {
	l := &lease{backend: p.backend, partition: partition}
	err := p.backend.update(ctx, partition, func(rawHead []byte) (*change, error) {
		found, err := decodeHead(rawHead)
		if err != nil {
			return nil, err
		}
		l.found = found
		found.token = rand.Text()
		found.sequence++
		l.confirmed.Store(&found)
		return &change{head: found}, nil
	})
	if err != nil {
		return nil, failed("acquire", partition, err)
	}
	return l, nil
}

func (p partitions) Replace(ctx context.Context, partition int, checkpoint *Checkpoint) (Lease, error) {
	l := &lease{backend: p.backend, partition: partition}
	l.found = head{token: rand.Text(), sequence: 1, offset: checkpoint.Offset, stored: true}
	l.confirmed.Store(&l.found)
	err := p.backend.update(ctx, partition, func([]byte) (*change, error) {
		return &change{head: l.found, clear: true, checkpoint: *checkpoint}, nil
	})
	if err != nil {
		return nil, failed("replace", partition, err)
	}
	return l, nil
}

func (p partitions) Read(ctx context.Context, partition int, names []string) ([][]byte, error) {
	_, values, err := p.backend.read(ctx, partition, names)
	return values, failed("read", partition, err)
}

func (p partitions) Offset(ctx context.Context, partition int) (int64, bool, error) {
	current, _, err := readWithHead(ctx, p.backend, partition, nil)
	return current.offset, current.stored, failed("read the offset of", partition, err)
}

func readWithHead(ctx context.Context, b backend, partition int, names []string) (head, [][]byte, error) {
	raw, values, err := b.read(ctx, partition, names)
	if err != nil {
		return head{}, nil, err
	}
	current, err := decodeHead(raw)
	return current, values, err
}

type lease struct {
	backend   backend
	partition int
	// found is the head that Acquire replaced.
	found head
	// confirmed is the last head that the store acknowledged.
	confirmed atomic.Pointer[head]
	writing   sync.Mutex
}

func (l *lease) Offset() (int64, bool) {
	return l.found.offset, l.found.stored
}

func (l *lease) Load(ctx context.Context, names []string) ([][]byte, error) {
	// Taken before the read, or a commit confirmed meanwhile would look like a rollback.
	confirmed := *l.confirmed.Load()
	current, values, err := readWithHead(ctx, l.backend, l.partition, names)
	if err == nil {
		err = l.verify(current, confirmed)
	}
	if err != nil {
		return nil, failed("load from", l.partition, err)
	}
	return values, nil
}

func (l *lease) Commit(ctx context.Context, checkpoint *Checkpoint) error {
	return l.write(ctx, "commit", func(current, confirmed head) (head, *change, error) {
		next := head{token: confirmed.token, sequence: confirmed.sequence + 1, offset: checkpoint.Offset, stored: true}
		switch current {
		case confirmed:
			return next, &change{head: next, checkpoint: *checkpoint}, nil
		case next: // An earlier attempt went through, and its reply was lost.
			return next, nil, nil
		default:
			return head{}, nil, fmt.Errorf("a write that reported an error was stored, at offset %d, and must be repeated first", current.offset)
		}
	})
}

func (l *lease) Clear(ctx context.Context) error {
	return l.write(ctx, "clear", func(current, _ head) (head, *change, error) {
		next := head{token: current.token, sequence: current.sequence + 1}
		return next, &change{head: next, clear: true}, nil
	})
}

// write runs one fenced update. plan returns the head that holds afterwards, and the change
// that leads there.
func (l *lease) write(ctx context.Context, verb string, plan func(current, confirmed head) (head, *change, error)) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	confirmed := *l.confirmed.Load()
	var next head
	err := l.backend.update(ctx, l.partition, func(rawHead []byte) (c *change, err error) {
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
	return failed(verb, l.partition, err)
}

// verify checks that the store's head is this lease's, and no older than the confirmed one.
func (l *lease) verify(current, confirmed head) error {
	switch current.token {
	case confirmed.token:
		if current == confirmed || current.sequence > confirmed.sequence {
			return nil
		}
		return ErrRolledBack
	case "", l.found.token: // The store has forgotten even the Acquire.
		return ErrRolledBack
	default:
		return ErrFenced
	}
}

func failed(verb string, partition int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("state: %s partition %d: %w", verb, partition, err)
}
