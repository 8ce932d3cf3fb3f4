package relay

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/sources"
	"github.com/weighvane/weighvane/stream"
)

const fetchWait = 500 * time.Millisecond

// A reader fetches and maps one partition of a source.
type reader struct {
	*feed
	partition int
	// leads is set if the source's events go first among those of the same time.
	leads  bool
	chunks chan *chunk
	wake   chan<- struct{}

	// No record that is yet to be put in chunks has a time before through. Others wait for this
	// reader from the time after bound, which is a little later while it awaits new records.
	through, bound atomic.Int64
	// relayed is the offset before which all is in the events topic, and end the partition's.
	relayed, end atomic.Int64
	// fetching is set during a fetch, which keeps end up to date.
	fetching atomic.Bool

	// The rest belongs to run.
	offset   int64
	mapper   *sources.Mapper
	model    string
	arrivals arrivals
}

func newReader(f *feed, partition int, offset, end int64, wake chan<- struct{}) (*reader, error) {
	source := f.plan.Sources[f.source]
	mapper, err := sources.NewMapper(f.source, source, f.plan.Models, f.plan.Registry)
	r := &reader{
		feed: f, partition: partition, leads: source.Leads(), chunks: make(chan *chunk, 1), wake: wake,
		offset: offset, mapper: mapper, model: source.Models[0],
	}
	r.relayed.Store(offset)
	r.end.Store(end)
	return r, err
}

func (r *reader) run(ctx context.Context) error {
	for ctx.Err() == nil {
		err := r.fetch(ctx)
		if errors.Is(err, stream.ErrOffsetOutOfRange) {
			err = r.skipLost(ctx)
		}
		if err != nil {
			return r.explain(ctx, err)
		}
	}
	return nil
}

func (r *reader) fetch(ctx context.Context) error {
	var wait time.Duration
	if r.arrivals.atEnd {
		wait = fetchWait
	}
	asked := time.Now()
	r.fetching.Store(true)
	for batch, err := range r.batches(ctx, wait) {
		isFirst := r.fetching.Swap(false)
		if err != nil {
			return err
		}
		if isFirst {
			r.arrivals.begin(asked.UnixMilli(), time.Now().UnixMilli())
		}
		err = r.take(ctx, &batch)
		batch.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) explain(ctx context.Context, err error) error {
	switch changed := r.unchanged(ctx); {
	case errors.Is(changed, errTopicChanged):
		return changed
	case errors.Is(err, stream.ErrDenied):
		return fmt.Errorf("%w; grant Read on the topic %s", err, r.topic)
	}
	return err
}

// skipLost goes on after records that retention has removed. Stopping would only lose more.
func (r *reader) skipLost(ctx context.Context) error {
	first, end, err := r.log.Offsets(ctx, r.topic, r.partition)
	switch {
	case err != nil:
		return err
	case r.offset > end:
		return fmt.Errorf("partition %d of %s has been read up to offset %d, but ends at %d, so the topic has lost records or is another; "+
			"give the source a new name to read it afresh", r.partition, r.topic, r.offset, end)
	case r.offset < first:
		r.meter.lose(r.partition, r.offset, first)
		r.offset = first
	default:
		clock.Sleep(ctx, fetchWait)
	}
	return nil
}

// take maps a batch, and hands it to the merger in chunks.
func (r *reader) take(ctx context.Context, batch *stream.Batch) error {
	if batch.TopicID != r.topicID && batch.TopicID != "" && r.topicID != "" {
		return errTopicChanged
	}
	r.end.Store(batch.End)
	if batch.Next > r.relayed.Load() && (batch.Next > r.offset || batch.Next >= batch.End) {
		if err := r.send(ctx, batch); err != nil {
			return err
		}
	} else if batch.Next < batch.End {
		clock.Sleep(ctx, fetchWait/5) // The broker is getting the records from remote storage.
	}
	r.offset = batch.Next
	r.arrivals.finish(batch.Next, batch.End)
	r.announce(r.arrivals.atEnd)
	r.meter.report(r.partition, nil)
	r.meter.report(wholeSource, nil)
	return nil
}

func (r *reader) send(ctx context.Context, batch *stream.Batch) error {
	if len(batch.Records) > 0 {
		r.announce(false)
	}
	c := newChunk(r)
	fullBytes := min(max(r.share()/8, leastChunkBytes), chunkBytes)
	for i := range batch.Records {
		record := &batch.Records[i]
		result, err := r.mapper.Map(ctx, record)
		if err != nil {
			// What is mapped already need not wait for the registry.
			c, err = r.flush(ctx, c, record.Offset)
			if err == nil {
				result, err = r.awaitRegistry(ctx, record)
			}
			if err != nil {
				return err
			}
		}
		at := engine.SourcePosition{Time: r.arrivals.of(batch.Records[i:]), Feed: r.name, Partition: r.partition, Offset: record.Offset}
		c.add(record, &result, &at)
		if len(c.text) >= fullBytes {
			c, err = r.flush(ctx, c, record.Offset+1)
			if err != nil {
				return err
			}
		}
	}
	return r.put(ctx, c, batch.Next)
}

func (r *reader) awaitRegistry(ctx context.Context, record *stream.Record) (sources.Result, error) {
	for clock.Sleep(ctx, retryPause) {
		result, err := r.mapper.Map(ctx, record)
		if ctx.Err() != nil {
			break
		}
		r.meter.report(r.partition, err)
		if err == nil {
			return result, nil
		}
	}
	return sources.Result{}, ctx.Err()
}

// flush is put, and returns the next chunk.
func (r *reader) flush(ctx context.Context, c *chunk, next int64) (*chunk, error) {
	return newChunk(r), r.put(ctx, c, next)
}

// put hands over a chunk that ends before the offset next.
func (r *reader) put(ctx context.Context, c *chunk, next int64) error {
	c.next = next
	select {
	case r.chunks <- c:
		r.announce(false)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *reader) announce(idle bool) {
	bound := r.arrivals.through
	r.through.Store(bound)
	if idle {
		bound += liveWithin
	}
	r.bound.Store(bound)
	signal(r.wake)
}

func (r *reader) measure(ctx context.Context) {
	if r.fetching.Load() {
		return
	}
	if _, end, err := r.log.Offsets(ctx, r.topic, r.partition); err == nil {
		r.end.Store(end)
	}
}
