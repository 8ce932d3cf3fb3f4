package relay

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

// A relay ticks ticksPerTimer times in its models' shortest timer, within these limits.
const (
	ticksPerTimer = 20
	shortestTick  = 250 * time.Millisecond
	longestTick   = 5 * time.Second
)

// A merger puts the events of all readers in the order of their times. It takes one only when no
// reader can still bring an earlier, so a backlog reaches the log in the order it would have live.
type merger struct {
	*job
	readers []*reader
	wake    chan struct{}
	spare   chan *outbox
	// cursors has what is left of each reader's present chunk.
	cursors []cursor
	// through is the time before which every event has been taken.
	through int64
}

type cursor struct {
	*chunk
	taken int
}

func newMerger(j *job) *merger {
	return &merger{job: j, wake: make(chan struct{}, 1), spare: make(chan *outbox, 2)}
}

// run hands outboxes to the publisher. One goes on filling while the last is being published.
func (m *merger) run(ctx context.Context, filled chan<- *outbox) error {
	m.cursors = make([]cursor, len(m.readers))
	ticker := time.NewTicker(m.tickInterval())
	defer ticker.Stop()
	box, tickDue := newOutbox(m.partitions), true
	for {
		m.fill(box)
		box.through = m.through
		if tickDue && !box.ticked {
			m.addTicks(box)
		}
		tickDue = false
		ready := filled
		if box.empty() {
			ready = nil
		}
		select {
		case ready <- box:
			box = m.nextOutbox()
		case <-m.wake:
		case <-ticker.C:
			tickDue = true
		case <-ctx.Done():
			return nil
		}
	}
}

func (m *merger) nextOutbox() *outbox {
	select {
	case box := <-m.spare:
		return box
	default:
		return newOutbox(m.partitions)
	}
}

// rank orders events by time, and then puts first those that open rounds.
func (r *reader) rank(time int64) int64 {
	if r.leads {
		return 2 * time
	}
	return 2*time + 1
}

func (c *cursor) rank() int64 { return c.reader.rank(c.events[c.taken].time) }

// fill takes events until the box is full or a reader must be waited for.
func (m *merger) fill(box *outbox) {
	for {
		active, limit := m.survey(box)
		if len(active) == 0 || box.full() {
			return
		}
		for exhausted := false; !exhausted; {
			first := slices.MinFunc(active, func(a, b *cursor) int { return cmp.Compare(a.rank(), b.rank()) })
			if first.rank() > limit || box.full() {
				m.survey(box)
				return
			}
			box.add(&first.events[first.taken])
			first.taken++
			exhausted = first.taken == len(first.events)
		}
	}
}

// survey gives each reader's next chunk to a cursor that has run out. It returns the cursors that have
// events, and the highest rank that the other readers allow.
func (m *merger) survey(box *outbox) (active []*cursor, limit int64) {
	limit, m.through = math.MaxInt64, time.Now().UnixMilli()
	for i, r := range m.readers {
		// These are read first. A reader puts a chunk before it announces the times after it.
		through, bound := r.through.Load(), r.bound.Load()
		if c := &m.cursors[i]; c.refill(r, box) {
			active = append(active, c)
			through = c.events[c.taken].time
		} else {
			limit = min(limit, r.rank(bound))
		}
		m.through = min(m.through, through)
	}
	return active, limit
}

// refill reports whether the cursor has an event.
func (c *cursor) refill(r *reader, box *outbox) bool {
	for c.chunk == nil || c.taken == len(c.events) {
		if c.chunk != nil {
			box.finished = append(box.finished, c.chunk)
		}
		select {
		case next := <-r.chunks:
			*c = cursor{chunk: next}
		default:
			*c = cursor{}
			return false
		}
	}
	return true
}

// addTicks tells every partition how far the models' sources have been relayed, which lets the
// timers of quiet partitions end.
func (m *merger) addTicks(box *outbox) {
	at := engine.SourcePosition{Time: max(m.through, 1)}
	headers := []stream.Header{{Key: pipeline.SourceHeader, Value: pipeline.AppendSource(nil, &at)}}
	for _, name := range slices.Sorted(maps.Keys(m.plan.Models)) {
		value := wire.AppendModelTick(nil, name, time.UnixMilli(at.Time))
		for partition := range m.partitions {
			box.add(&event{value: value, headers: headers, partition: partition})
		}
	}
	box.ticked = true
}

func (m *merger) tickInterval() time.Duration {
	interval := longestTick
	for _, settings := range m.plan.Models {
		interval = min(interval, time.Duration(settings.ShortestWait())/ticksPerTimer)
	}
	return max(interval, shortestTick)
}
