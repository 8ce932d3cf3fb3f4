package memory

import "time"

const (
	// Between collections the heap may grow by the garbage of collectEvery, within these bounds,
	// or by a quarter if that is more. Each collection delays some answers, so a busy process needs
	// them rare, but a quiet one need not pay for that in memory.
	leastSlackBytes, mostSlackBytes = 16 << 20, 64 << 20
	collectEvery                    = 5 * time.Second
	// Allocation counts once it has lasted for two periods, so the burst of a start does not.
	// It then counts for paceMemory, since load that has come once is likely to return.
	pacePeriod = time.Second
	paceMemory = time.Minute
)

// A pacer says how far the heap may grow between collections. Go's default, 100%, collects a small
// heap too often and doubles a large one.
type pacer struct {
	// The present period began at began, when so many bytes had been allocated.
	began     time.Time
	allocated uint64
	// previous is what was allocated in the period before.
	previous int64
	// slack is the most bytes that have been called for lately, the last time at neededAt.
	slack    int64
	neededAt time.Time
}

// observe takes the total of bytes allocated so far.
func (p *pacer) observe(now time.Time, allocated uint64) {
	if now.Sub(p.began) < pacePeriod {
		return
	}
	latest := int64(allocated - p.allocated)
	needed := min(min(latest, p.previous)*int64(collectEvery/pacePeriod), mostSlackBytes)
	if needed >= p.slack || now.Sub(p.neededAt) > paceMemory {
		p.slack, p.neededAt = needed, now
	}
	p.began, p.allocated, p.previous = now, allocated, latest
}

// percent is the growth for a heap with so many bytes in use.
func (p *pacer) percent(live int64) int {
	return int(100 * max(p.slack, leastSlackBytes, live/4) / max(live, leastSlackBytes/4))
}
