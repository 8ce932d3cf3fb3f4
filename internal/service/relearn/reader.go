package relearn

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"sort"
	"time"

	"github.com/weighvane/weighvane/stream"
)

// Log is the part of a stream.Client that a repair reads through.
type Log interface {
	FetchParts(ctx context.Context, topic string, partition int, offset int64, wait time.Duration, memory stream.FetchMemory) iter.Seq2[stream.Batch, error]
	Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error)
	Partitions(ctx context.Context, topic string) (int, error)
}

// partBytes bounds the records that are unpacked at a time.
const partBytes = 1 << 20

// Reader reads stretches of topics.
type Reader struct {
	Log Log
	// Logger, if set, shows the progress of long reads.
	Logger *slog.Logger
}

// Read visits a partition's records from one offset up to, but not including, another.
func (r Reader) Read(ctx context.Context, topic string, partition int, from, to int64, visit func([]stream.Record) error) error {
	logger := cmp.Or(r.Logger, slog.New(slog.DiscardHandler))
	for shown := time.Now(); from < to; {
		for batch, err := range r.Log.FetchParts(ctx, topic, partition, from, time.Second, stream.FetchMemory{PartBytes: partBytes}) {
			if err != nil {
				return err
			}
			if batch.End <= from {
				return fmt.Errorf("partition %d of %s now ends at offset %d, before %d", partition, topic, batch.End, to)
			}
			err = visit(batch.Records[:sort.Search(len(batch.Records), func(i int) bool { return batch.Records[i].Offset >= to })])
			batch.Release()
			from = batch.Next
			if err != nil || from >= to {
				return err
			}
		}
		if time.Since(shown) > 5*time.Second {
			logger.Info("reading", "topic", topic, "partition", partition, "offset", from, "until", to)
			shown = time.Now()
		}
	}
	return nil
}

// Follow visits a partition's records from an offset on, as they come, until it fails or ctx ends.
func (r Reader) Follow(ctx context.Context, topic string, partition int, from int64, visit func([]stream.Record)) error {
	for ctx.Err() == nil {
		for batch, err := range r.Log.FetchParts(ctx, topic, partition, from, time.Second, stream.FetchMemory{PartBytes: partBytes}) {
			if err != nil {
				return err
			}
			visit(batch.Records)
			batch.Release()
			from = batch.Next
		}
	}
	return ctx.Err()
}
