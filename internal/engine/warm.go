package engine

import "math"

// WarmSize is how many keys are drawn into the CPU's cache at a time.
const WarmSize = 32

// Warm prepares the keys that Prefetch found for the first WarmSize of these events. Like
// Prefetch, it only saves time.
func (e *Engine) Warm(events []Event) {
	var keys [WarmSize]*keyState
	for i := range min(len(events), WarmSize) {
		keys[i] = events[i].found
	}
	e.warm(&keys)
}

func (e *Engine) warmEntries(entries []entry) {
	var keys [WarmSize]*keyState
	for i := range min(len(entries), WarmSize) {
		keys[i], _ = entries[i].(*keyState)
	}
	e.warm(&keys)
}

// warm draws keys into the CPU's cache. Work on one key waits for each of its parts in turn, but
// in these short loops the reads of many keys overlap.
func (e *Engine) warm(keys *[WarmSize]*keyState) {
	const perCacheLine = 8
	learners, read := make([]*learner, 0, WarmSize), uint64(0)
	for _, k := range keys {
		if k != nil && len(k.learners) > 0 && len(k.learners[0].rules) > 0 {
			learners, read = append(learners, &k.learners[0]), read+uint64(k.rank+k.name[0])
		}
	}
	for _, l := range learners {
		if l.rules[0] != nil {
			read += l.version + l.skipped
		}
		for i := 0; i < len(l.tallies); i += perCacheLine {
			read += math.Float64bits(l.tallies[i])
		}
	}
	for _, l := range learners {
		e.current = sized(e.current, len(l.roster.names))
		l.rules[0].Weights(e.current, nil)
	}
	e.warmed = read
}
