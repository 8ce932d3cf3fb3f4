package service

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/weighvane/weighvane/internal/config"
)

const (
	// outsideHeap is about what the program's own code takes, which Go's limit does not count.
	outsideHeap = 40 << 20
	// leastHeap is the lowest limit given to Go. Under it the collector would run all the time.
	leastHeap = 128 << 20
	// Between collections the heap may grow by slackBytes or by slackPercent, whichever is more.
	// Go's default, 100%, collects a small heap too often and doubles a large one.
	slackBytes   = 64 << 20
	slackPercent = 25
	paceEvery    = 250 * time.Millisecond
)

// stateBytes is the part of the setting memory that holds state. The rest is for checkpoints on
// their way, buffers and garbage.
func stateBytes(memory config.Size) int64 { return int64(memory) / 2 }

// GovernMemory keeps the whole process within memory, and paces the garbage collector until ctx
// ends. GOMEMLIMIT and GOGC, where set, take its place.
func GovernMemory(ctx context.Context, memory config.Size) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(int64(memory)-outsideHeap, leastHeap))
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent := 0; os.Getenv("GOGC") == "" && ctx.Err() == nil; time.Sleep(paceEvery) {
		metrics.Read(live)
		// Setting it stops the world, so it is set only when it changes.
		if wanted := max(100*slackBytes/int(max(live[0].Value.Uint64(), slackBytes/4)), slackPercent); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
	}
}
