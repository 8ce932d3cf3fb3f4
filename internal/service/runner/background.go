package runner

import (
	"context"
	"math"
	"time"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

const (
	// backgroundRest follows each tick and each report of the group's offset.
	backgroundRest = 400 * time.Millisecond
	// routesEvery is how soon partitions added to an output topic are noticed.
	routesEvery = 5 * time.Second
)

// announce tells the background tasks how far the apply stage is, and when it needs a tick.
func (s *session) announce() {
	due, needed := s.pipeline.Engine.NextTick()
	if s.pipeline.Engine.ClockNeedsOwner(time.Now().UnixMilli()) {
		due = 0
	} else if !needed {
		due = math.MaxInt64
	}
	s.tickDue.Store(due)
	s.applied.Store(s.offset)
}

// appendTicks moves the log's clock when timers need a date or are due. A tick goes to the end of
// the log, behind every outcome that came in time, so lag cannot make it close a window early.
func (s *session) appendTicks(ctx context.Context) {
	var outage backoff
	// The last tick was written when the apply stage was at offset before. The log then reached seen.
	for before, seen := int64(-1), int64(0); clock.Sleep(ctx, pulseEvery); {
		applied, due := s.applied.Load(), s.tickDue.Load()
		// While the apply stage lags, the records that it has yet to reach need their dates too.
		// If it stands still, as behind an open transaction, more ticks would only pile up.
		lagging := applied < seen && due != math.MaxInt64
		if applied == before || !lagging && due > time.Now().UnixMilli() {
			continue
		}
		now := time.Now()
		tick := stream.Record{Time: now, Value: wire.AppendOwnerTick(nil, now, max(applied, seen))}
		err := s.log.Publish(ctx, s.Group.Topic, s.number, []stream.Record{tick})
		if err == nil {
			before = applied
			_, seen, err = s.log.Offsets(ctx, s.Group.Topic, s.number)
		}
		if err != nil && ctx.Err() == nil {
			outage.wait(ctx, s.logger, "cannot append a tick to the events topic, so windows may stay open", err)
		}
		clock.Sleep(ctx, backgroundRest)
	}
}

// awaitNewRoutes returns when an output topic has changed its size, or ctx ends. Readers look for a
// key's outputs on the partition that the present size gives.
func (s *session) awaitNewRoutes(ctx context.Context) {
	for clock.Sleep(ctx, routesEvery) {
		if routes, err := s.Routes(ctx, s.log); err == nil && routes != s.routes {
			return
		}
	}
}

// reportOffsets keeps the group's offset at the last checkpoint's.
func (s *session) reportOffsets(ctx context.Context) {
	for reported := int64(0); clock.Sleep(ctx, pulseEvery); {
		if committed := s.committed.Load(); committed != reported {
			if s.reportOffset() == nil {
				reported = committed
			}
			clock.Sleep(ctx, backgroundRest)
		}
	}
}

func (s *session) reportOffset() error {
	if committed := s.committed.Load(); committed > 0 {
		return s.assignment.report(s.number, committed)
	}
	return nil
}
