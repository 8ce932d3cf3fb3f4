package runner

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/weighvane/weighvane/state"
)

func (v version) scan(visit func(name string, value []byte) error) error {
	for _, name := range slices.Sorted(maps.Keys(v.entries)) {
		if err := visit(name, v.entries[name]); err != nil {
			return err
		}
	}
	return nil
}

func (p *process) Scan(ctx context.Context, partition int, visit func(name string, value []byte) error) error {
	var seen version
	err := p.call(ctx, "scan", partition, func(*rand.Rand) error {
		seen = p.current(partition)
		return nil
	})
	if err != nil {
		return err
	}
	return seen.scan(visit)
}

func (p *process) Range(ctx context.Context, partition int, spans []state.Span, limit int) (members []string, err error) {
	err = p.call(ctx, "range", partition, func(*rand.Rand) error {
		members = slices.DeleteFunc(slices.Sorted(maps.Keys(p.current(partition).index)), func(member string) bool {
			return member < spans[0].From || member >= spans[0].To
		})
		return nil
	})
	return members[:min(limit, len(members))], err
}

// simScratch stands for a repair's temporary file, which never fails.
type simScratch struct {
	unusedStore
	mu         sync.Mutex
	partitions map[int]version
}

func newSimScratch() state.Store { return &simScratch{partitions: map[int]version{}} }

func (s *simScratch) current(partition int) version {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.partitions[partition]
}

func (s *simScratch) set(partition int, v version) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.partitions[partition] = v
}

func (s *simScratch) Replace(_ context.Context, partition int, checkpoint *state.Checkpoint) (state.Lease, error) {
	s.set(partition, new(simStore).current(0).with(checkpoint))
	return scratchLease{store: s, partition: partition}, nil
}

func (s *simScratch) Scan(_ context.Context, partition int, visit func(name string, value []byte) error) error {
	return s.current(partition).scan(visit)
}

func (*simScratch) Close() error { return nil }

type scratchLease struct {
	unusedLease
	store     *simScratch
	partition int
}

func (l scratchLease) Load(_ context.Context, names []string) ([][]byte, error) {
	return l.store.current(l.partition).Load(names)
}

func (l scratchLease) Commit(_ context.Context, checkpoint *state.Checkpoint) error {
	l.store.set(l.partition, l.store.current(l.partition).with(checkpoint))
	return nil
}
