package runner

import (
	"bytes"
	"context"
	"maps"
	"math/rand/v2"

	"github.com/weighvane/weighvane/internal/base/fence"
	"github.com/weighvane/weighvane/state"
)

// simStore keeps each partition's recent versions, the current one last. The leases over it are
// the real ones.
type simStore struct {
	versions [simPartitions][]version
}

type version struct {
	head    []byte
	entries map[string][]byte
	index   map[string]bool
	offset  int64
}

func (s *simStore) current(partition int) version {
	if versions := s.versions[partition]; len(versions) > 0 {
		return versions[len(versions)-1]
	}
	return version{entries: map[string][]byte{}, index: map[string]bool{}}
}

func (v version) with(c *state.Checkpoint) version {
	v.entries, v.index, v.offset = maps.Clone(v.entries), maps.Clone(v.index), max(v.offset, c.Offset)
	for _, name := range c.Delete {
		delete(v.entries, name)
	}
	for _, member := range c.Unindex {
		delete(v.index, member)
	}
	for _, entry := range c.Put {
		v.entries[entry.Name] = bytes.Clone(entry.Value)
	}
	for _, member := range c.Index {
		v.index[member] = true
	}
	return v
}

func (v version) Load(names []string) ([][]byte, error) {
	values := make([][]byte, len(names))
	for i, name := range names {
		values[i] = v.entries[name]
	}
	return values, nil
}

// forget stops short of emptying the partition, which would rightly stop it for good.
func (s *simStore) forget(partition, writes int) {
	versions := &s.versions[partition]
	for ; writes > 0 && len(*versions) > 1 && len((*versions)[len(*versions)-2].entries) > 0; writes-- {
		*versions = (*versions)[:len(*versions)-1]
	}
}

// unusedStore stands for the methods that the runner never calls.
type unusedStore struct{ state.Store }

// unusedLease does the same for a lease.
type unusedLease struct{ state.Lease }

func (p *process) read(ctx context.Context, partition int, names []string) (head []byte, values [][]byte, err error) {
	err = p.call(ctx, "load", partition, func(*rand.Rand) (err error) {
		head = p.current(partition).head
		values, err = p.current(partition).Load(names)
		return err
	})
	return head, values, err
}

func (p *process) write(ctx context.Context, partition int, decide func([]byte) (*fence.Change[state.Checkpoint], error)) error {
	return p.call(ctx, "commit", partition, func(*rand.Rand) error {
		change, err := decide(p.current(partition).head)
		if change != nil {
			next := p.current(partition).with(&change.Checkpoint)
			next.head = change.Head
			p.versions[partition] = append(p.versions[partition], next)
		}
		return err
	})
}

func (p *process) Read(ctx context.Context, partition int, names []string) ([][]byte, error) {
	_, values, err := p.read(ctx, partition, names)
	return values, err
}

func (p *process) Offset(ctx context.Context, partition int) (offset int64, stored bool, err error) {
	return fence.Backend[state.Checkpoint]{Read: p.read, Update: p.write}.Offset(ctx, partition)
}

func (p *process) Acquire(ctx context.Context, partition int) (state.Lease, error) {
	lease, err := fence.Backend[state.Checkpoint]{Read: p.read, Update: p.write}.Acquire(ctx, partition)
	return simLease{Lease: lease}, err
}

type simLease struct {
	*fence.Lease[state.Checkpoint]
	unusedLease
}

func (l simLease) Commit(ctx context.Context, checkpoint *state.Checkpoint) error {
	return l.Lease.Commit(ctx, checkpoint.Offset, checkpoint)
}
