package runner

import (
	"context"
	"time"

	"github.com/weighvane/weighvane/internal/base/clock"
)

// backlogEvery spaces the measurements of a partition that is not running.
const backlogEvery = time.Second

// backlog is the range of offsets that wait while a partition is not running.
type backlog struct{ from, end int64 }

// measureBacklog keeps the lag true while no fetch does, until ctx ends.
func (p *partition) measureBacklog(ctx context.Context) {
	for clock.Sleep(ctx, backlogEvery) {
		status := p.snapshot()
		var measured *backlog
		if status.State != Running {
			first, end, err := p.log.Offsets(ctx, p.Group.Topic, p.number)
			if err != nil {
				continue
			}
			measured = &backlog{max(first, p.reached(ctx, status)), end}
		}
		p.mu.Lock()
		p.backlog = measured
		p.mu.Unlock()
	}
}

// reached returns the offset before which nothing waits, or 0 if that is unknown.
func (p *partition) reached(ctx context.Context, status PartitionStatus) int64 {
	if status.Stop != nil && status.Stop.Cause == LogReplaced {
		return 0 // The stored offset is one of another log.
	}
	if status.Stop == nil && status.Offset > 0 {
		return status.Offset
	}
	ctx, cancel := context.WithTimeout(ctx, backlogEvery)
	defer cancel()
	offset, _, err := p.Store.Offset(ctx, p.number)
	if err != nil {
		return status.Committed
	}
	return offset
}
