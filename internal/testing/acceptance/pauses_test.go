//go:build unix

package acceptance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weighvane/weighvane/state"
)

// progress holds, for each partition, the times at which its checkpoint was first seen further on than ever before.
type progress struct {
	mu    sync.Mutex
	times [faultPartitions][]time.Time
}

func watchProgress(t *testing.T, store state.Store) *progress {
	p := &progress{}
	var watchers sync.WaitGroup
	t.Cleanup(watchers.Wait)
	for partition := range faultPartitions {
		p.times[partition] = []time.Time{time.Now()}
		watchers.Go(func() { p.watch(t.Context(), store, partition) })
	}
	return p
}

func (p *progress) watch(ctx context.Context, store state.Store, partition int) {
	for furthest := int64(0); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		briefly, cancel := context.WithTimeout(ctx, time.Second)
		offset, _, err := store.Offset(briefly, partition)
		cancel()
		if err == nil && offset > furthest {
			furthest = offset
			p.mu.Lock()
			p.times[partition] = append(p.times[partition], time.Now())
			p.mu.Unlock()
		}
	}
}

// longestGapSince returns the longest time for which some partition has stood still, from start until now.
func (p *progress) longestGapSince(start time.Time) (longest time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, times := range p.times {
		first, _ := slices.BinarySearchFunc(times, start, time.Time.Compare)
		previous := start
		for _, at := range slices.Concat(times[first:], []time.Time{time.Now()}) {
			longest = max(longest, at.Sub(previous))
			previous = at
		}
	}
	return longest
}

// A pause is how many seconds the servers' election took after one fault, and how many the work stood still.
type pause struct{ election, work float64 }

// pauses are listed by the name of the fault.
type pauses map[string][]pause

func (all pauses) table(faults []fault) string {
	var table strings.Builder
	table.WriteString("| Fault | Times | Median election | Median pause | Longest pause | Most beyond the election |\n")
	for _, f := range faults {
		var elections, works, beyond []float64
		for _, p := range all[f.name] {
			elections = append(elections, p.election)
			works = append(works, p.work)
			beyond = append(beyond, max(p.work-p.election, 0))
		}
		if len(works) > 0 {
			fmt.Fprintf(&table, "| %s | %d | %.1f | %.1f | %.1f | %.1f |\n",
				f.name, len(works), median(elections), median(works), slices.Max(works), slices.Max(beyond))
		}
	}
	return table.String()
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
