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

// partitionWriter writes to one partition, one batch at a time, as stamps require.
type partitionWriter struct {
	partition int

	mu    sync.Mutex
	queue []*writeRequest
	busy  bool
}

// writeRequest is one caller's records for one partition.
type writeRequest struct {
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
		in.submit(partition, &writeRequest{ctx, share, done}, func() {})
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

// submit stamps a request's records, calls stamped, and only then lets them go.
func (in *Intake) submit(partition int, p *writeRequest, stamped func()) {
	in.mu.Lock()
	l := in.writers[partition]
	if l == nil {
		l = &partitionWriter{partition: partition}
		in.writers[partition] = l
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

func (in *Intake) drain(l *partitionWriter) {
	for requests := l.take(); len(requests) > 0; requests = l.take() {
		err := in.publish(l.partition, requests)
		for i, p := range requests {
			if err == nil || len(requests) == 1 {
				p.done <- err
				continue
			}
			// One caller's record must not fail the others'. Stamps make a repeat harmless.
			p.done <- in.publish(l.partition, requests[i:i+1])
		}
	}
}

// take empties the queue. It leaves out what callers have given up on.
func (l *partitionWriter) take() []*writeRequest {
	l.mu.Lock()
	defer l.mu.Unlock()
	requests := slices.DeleteFunc(l.queue, func(p *writeRequest) bool { return p.ctx.Err() != nil })
	l.queue, l.busy = nil, len(requests) > 0
	return requests
}

// publish sends the requests together, and keeps trying while any of their callers waits.
func (in *Intake) publish(partition int, requests []*writeRequest) error {
	if len(requests) == 1 {
		return in.log.Publish(requests[0].ctx, in.config.Events, partition, requests[0].records)
	}
	ctx, cancel := context.WithCancel(in.life)
	defer cancel()
	var gone atomic.Int64
	var records []stream.Record
	for _, p := range requests {
		records = append(records, p.records...)
		defer context.AfterFunc(p.ctx, func() {
			if int(gone.Add(1)) == len(requests) {
				cancel()
			}
		})()
	}
	return in.log.Publish(ctx, in.config.Events, partition, records)
}
