package memory

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/weighvane/weighvane/internal/base/clock"
)

const (
	// outsideHeap is about what the program's own code takes, which Go's limit does not count.
	outsideHeap = 48 << 20
	// leastHeap is the lowest limit given to Go. Under it the collector would run all the time.
	leastHeap = 96 << 20
	// livePercent of the heap's limit may be in use. The rest is room for garbage.
	livePercent = 75
	// A small heap leaves leastGarbageBytes, or half of itself, since the collector's work grows
	// steeply as that room shrinks.
	leastGarbageBytes = 112 << 20
	governEvery       = 50 * time.Millisecond
)

// Govern holds Go's heap to the budget until ctx ends. GOMEMLIMIT and GOGC, where set, take the
// place of its limit and its pace. One budget may govern a process.
func (b *Budget) Govern(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(b.heapLimit())
	}
	paced := os.Getenv("GOGC") == ""
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}, {Name: "/gc/heap/allocs:bytes"}}
	var pace pacer
	var percent int
	var collections uint64
	for running := true; running; running = clock.Sleep(ctx, governEvery) {
		metrics.Read(samples)
		live := int64(samples[0].Value.Uint64())
		if seen := samples[1].Value.Uint64(); seen != collections {
			collections = seen
			b.adjust(live)
		}
		pace.observe(time.Now(), samples[2].Value.Uint64())
		// Setting it stops the world, so it is set only when it changes.
		if wanted := pace.percent(live); paced && wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
	}
}

func (b *Budget) heapLimit() int64 { return max(b.total-outsideHeap, leastHeap) }

func (b *Budget) liveLimit() int64 {
	limit := b.heapLimit()
	return min(limit*livePercent/100, max(limit-leastGarbageBytes, limit/2))
}

// adjust moves the state's share after a collection has found so many bytes in use. It takes part
// of the difference each time, since the next collection may come before the state has followed.
func (b *Budget) adjust(live int64) {
	excess := live - b.liveLimit()
	step := excess / 2
	if excess < 0 {
		step = excess / 4
	}
	most := b.fullState() - b.fullState()/4
	b.withheld.Store(min(max(b.withheld.Load()+step, 0), most))
}
