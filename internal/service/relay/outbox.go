package relay

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/stream"
)

const outboxBytes = 1 << 20

// An outbox holds merged events until they are published.
type outbox struct {
	// records is by partition of the events topic. They have no time, so that they are stamped when
	// they are written: retention would remove an old record before it is learned.
	records [][]stream.Record
	bytes   int
	// finished holds the chunks whose last events are in this outbox or an earlier one.
	finished []*chunk
	// through is the time before which every event is in this outbox or an earlier one.
	through int64
	ticked  bool
}

func newOutbox(partitions int) *outbox { return &outbox{records: make([][]stream.Record, partitions)} }

func (o *outbox) add(e *event) {
	o.records[e.partition] = append(o.records[e.partition], stream.Record{Key: e.key, Value: e.value, Headers: e.headers})
	o.bytes += len(e.key) + len(e.value) + len(e.headers[0].Value)
}

func (o *outbox) empty() bool { return o.bytes == 0 && len(o.finished) == 0 }
func (o *outbox) full() bool  { return o.bytes >= outboxBytes }

// publish writes one outbox after another, so that no event reaches a partition before an earlier one.
func (j *job) publish(ctx context.Context, filled <-chan *outbox, spare chan<- *outbox) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case box := <-filled:
			if err := j.write(ctx, box); err != nil {
				return err
			}
			j.confirm(box)
			select {
			case spare <- box:
			default:
			}
		}
	}
}

// write goes on for a while after ctx ends, so that a clean stop leaves no outbox written to only
// some partitions. A repartition relies on that.
func (j *job) write(ctx context.Context, box *outbox) error {
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopTime, cancel) })()
	writes, ctx := errgroup.WithContext(writing)
	for partition, records := range box.records {
		if len(records) > 0 {
			writes.Go(func() error { return j.log.Publish(ctx, j.Events, partition, records) })
		}
	}
	if err := writes.Wait(); err != nil {
		return fmt.Errorf("the events topic does not take the source's events: %w", err)
	}
	return nil
}

// confirm lets the offsets of a published outbox be committed, and empties it.
func (j *job) confirm(box *outbox) {
	for _, c := range box.finished {
		c.reader.relayed.Store(c.next)
		c.reader.meter.count(c.counts)
		c.release()
	}
	for name := range j.plan.Sources {
		j.meters[name].reach(box.through)
	}
	for partition, records := range box.records {
		clear(records)
		box.records[partition] = records[:0]
	}
	clear(box.finished)
	*box = outbox{records: box.records, finished: box.finished[:0]}
}
