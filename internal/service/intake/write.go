package intake

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

// lane writes to one partition, one batch at a time, as stamps require.
type lane struct {
	partition int

	mu    sync.Mutex
	queue []*parcel
	busy  bool
}

// parcel is one caller's records for one partition.
type parcel struct {
	ctx     context.Context
	records []stream.Record
	done    chan<- error
}

// Write returns once the log has every event, each key's in the order given. It waits out an
// outage until ctx ends. After an error any of the events may have been written, and their memory
// may still be in use.
func (in *Intake) Write(ctx context.Context, events []Event) error {
	count, err := in.partitions(ctx, in.config.Events)
	if err != nil {
		return err
	}
	records := map[int][]stream.Record{}
	for i := range events {
		event := &events[i]
		first := in.config.Partitioner.Partition(event.Key, count)
		end := first + 1
		if event.everywhere {
			first, end = 0, count
		}
		for partition := first; partition < end; partition++ {
			records[partition] = append(records[partition], stream.Record{Key: event.Key, Value: event.Text})
		}
	}
	done := make(chan error, len(records))
	for partition, share := range records {
		in.submit(partition, &parcel{ctx, share, done}, func() {})
	}
	for range records {
		select {
		case failure := <-done:
			err = cmp.Or(err, failure)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

// submit stamps a parcel's records, calls stamped, and only then lets them go.
func (in *Intake) submit(partition int, p *parcel, stamped func()) {
	in.mu.Lock()
	l := in.lanes[partition]
	if l == nil {
		l = &lane{partition: partition}
		in.lanes[partition] = l
	}
	in.mu.Unlock()

	l.mu.Lock()
	defer l.mu.Unlock()
	headers := make([]stream.Header, len(p.records))
	for i := range p.records {
		headers[i] = pipeline.Stamp(in.writer, in.sequence.Add(1))
		p.records[i].Headers = headers[i : i+1]
	}
	stamped()
	l.queue = append(l.queue, p)
	if !l.busy {
		l.busy = true
		in.workers.Go(func() { in.drain(l) })
	}
}

func (in *Intake) drain(l *lane) {
	for parcels := l.take(); len(parcels) > 0; parcels = l.take() {
		err := in.publish(l.partition, parcels)
		for i, p := range parcels {
			if err == nil || len(parcels) == 1 {
				p.done <- err
				continue
			}
			// One caller's record must not fail the others'. Stamps make a repeat harmless.
			p.done <- in.publish(l.partition, parcels[i:i+1])
		}
	}
}

// take empties the queue. It leaves out what callers have given up on.
func (l *lane) take() []*parcel {
	l.mu.Lock()
	defer l.mu.Unlock()
	parcels := slices.DeleteFunc(l.queue, func(p *parcel) bool { return p.ctx.Err() != nil })
	l.queue, l.busy = nil, len(parcels) > 0
	return parcels
}

// publish sends the parcels together, and keeps trying while any of their callers waits.
func (in *Intake) publish(partition int, parcels []*parcel) error {
	if len(parcels) == 1 {
		return in.log.Publish(parcels[0].ctx, in.config.Events, partition, parcels[0].records)
	}
	ctx, cancel := context.WithCancel(in.life)
	defer cancel()
	var gone atomic.Int64
	var records []stream.Record
	for _, p := range parcels {
		records = append(records, p.records...)
		defer context.AfterFunc(p.ctx, func() {
			if int(gone.Add(1)) == len(parcels) {
				cancel()
			}
		})()
	}
	return in.log.Publish(ctx, in.config.Events, partition, records)
}
