package memory

import "time"

const (
	// Between collections the heap may grow by one of these, or by a quarter if that is more. Each
	// collection delays some answers, so a busy process needs them rare, but a quiet one need not
	// pay for that in memory.
	quietSlackBytes, busySlackBytes = 16 << 20, 64 << 20
	// A process is busy once it has allocated busyBytes in each of two periods, so the burst of a
	// start does not count. It stays so for busyFor, since load that has come once is likely to return.
	busyBytes  = quietSlackBytes / 2
	pacePeriod = time.Second
	busyFor    = time.Minute
)

// A pacer says how far the heap may grow between collections. Go's default, 100%, collects a small
// heap too often and doubles a large one.
type pacer struct {
	// The present period began at began, when so many bytes had been allocated.
	began     time.Time
	allocated uint64
	// previous is what was allocated in the period before.
	previous  uint64
	busyUntil time.Time
}

// observe takes the total of bytes allocated so far.
func (p *pacer) observe(now time.Time, allocated uint64) {
	if now.Sub(p.began) < pacePeriod {
		return
	}
	latest := allocated - p.allocated
	if min(latest, p.previous) >= busyBytes {
		p.busyUntil = now.Add(busyFor)
	}
	p.began, p.allocated, p.previous = now, allocated, latest
}

// percent is the growth for a heap with so many bytes in use.
func (p *pacer) percent(live int64) int {
	slack := int64(quietSlackBytes)
	if p.began.Before(p.busyUntil) {
		slack = busySlackBytes
	}
	return int(100 * max(slack, live/4) / max(live, slack/4))
}
