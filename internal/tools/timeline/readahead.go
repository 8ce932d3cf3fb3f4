package timeline

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weighvane/weighvane/internal/base/prefetch"
	"github.com/weighvane/weighvane/internal/tools/table"
)

const (
	// A batch holds about this many cells, so that it stays in the processor's cache.
	batchCells = 16 << 10
	batches    = 4
	// prefetchAhead is in rows.
	prefetchAhead = 2
)

// readAhead yields the table's rounds, which another goroutine parses meanwhile. Each lasts until
// the next. Once the loop has ended, the source is the caller's again.
// The same goroutine shows each round to watch.
func readAhead(source *table.Forecasts, watch func(*table.Round)) iter.Seq[*table.Round] {
	return func(yield func(*table.Round) bool) {
		size := 1 + batchCells/(4+len(source.Experts)*max(len(source.Taus), 1))
		full, empty := make(chan []table.Round, batches), make(chan []table.Round, batches)
		for range batches {
			empty <- nil
		}
		var reading sync.WaitGroup
		var stopped atomic.Bool
		reading.Go(func() {
			defer close(full)
			for batch := range empty {
				for batch = batch[:0]; len(batch) < size; {
					row := source.Next()
					if row == nil || stopped.Load() {
						full <- batch
						return
					}
					watch(row)
					batch = appendCopy(batch, row)
				}
				full <- batch
			}
		})
		defer reading.Wait()
		defer close(empty)
		defer stopped.Store(true)
		for batch := range full {
			for i := range batch {
				// The other core wrote them.
				if i+2*prefetchAhead < len(batch) {
					prefetch.Value(&batch[i+2*prefetchAhead])
					prefetch.Slice(batch[i+prefetchAhead].Advice)
				}
				if !yield(&batch[i]) {
					return
				}
			}
			empty <- batch
		}
	}
}

// appendCopy reuses the memory of the round that was in that place before.
func appendCopy(batch []table.Round, row *table.Round) []table.Round {
	batch = slices.Grow(batch, 1)[:len(batch)+1]
	kept := &batch[len(batch)-1]
	advice, labels, lines := kept.Advice[:0], kept.Labels[:0], kept.Lines[:0]
	advice, labels, lines = append(advice, row.Advice...), append(labels, row.Labels...), append(lines, row.Lines...)
	*kept = *row
	kept.Advice, kept.Labels, kept.Lines = advice, labels, lines
	return batch
}
