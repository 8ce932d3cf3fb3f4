package relay

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/stream"
)

// A reader may wait long for the merger, and every partition has one. A broker never splits what a
// producer wrote at once, so a reply can be far larger than a reader's share of memory. A reader
// with a small share therefore copies the first records, drops the reply, and fetches the rest again.
const (
	// roomyBytes is a share that holds the largest batch that Kafka takes by default, and its decompression.
	roomyBytes        = 4 << 20
	leastExcerptBytes = 32 << 10
	// recordBytes is about what a copied record takes, beside its text.
	recordBytes = 128
)

// share is the memory of one reader.
func (r *reader) share() int { return int(r.MemoryBytes / r.reading.Load()) }

// batches yields the next records, in at least one batch, or one error.
func (r *reader) batches(ctx context.Context, wait time.Duration) iter.Seq2[stream.Batch, error] {
	share := r.share()
	if share >= roomyBytes {
		return r.log.FetchParts(ctx, r.topic, r.partition, r.offset, wait, stream.FetchMemory{PartBytes: share})
	}
	return func(yield func(stream.Batch, error) bool) {
		yield(r.fetchExcerpt(ctx, wait, max(share, leastExcerptBytes)))
	}
}

// fetchExcerpt borrows the reply's memory, and waits for no other reader while it has that.
func (r *reader) fetchExcerpt(ctx context.Context, wait time.Duration, limit int) (stream.Batch, error) {
	repay := func() {}
	defer func() { repay() }()
	// Asking for little means that few records are fetched in vain, even if they are compressed.
	room := stream.FetchMemory{PartBytes: limit / 2, Admit: func(ctx context.Context, replyBytes int) error {
		repay()
		release, err := r.replies.Take(ctx, int64(replyBytes+memory.DecompressorBytes))
		if err == nil {
			repay = release
		}
		return err
	}}
	return excerpt(r.log.FetchParts(ctx, r.topic, r.partition, r.offset, wait, room), limit)
}

// excerpt copies records until they take limit bytes. An error after the first part is left for
// the next fetch to meet.
func excerpt(parts iter.Seq2[stream.Batch, error], limit int) (stream.Batch, error) {
	var kept stream.Batch
	for part, err := range parts {
		if err != nil && len(kept.Records) == 0 {
			return stream.Batch{}, err
		}
		if err != nil {
			break
		}
		kept.Next = part.Next
		kept.End = part.End
		kept.TopicID = part.TopicID
		for _, record := range part.Records {
			if kept.Bytes >= limit {
				kept.Next = record.Offset
				break
			}
			kept.Bytes += detach(&record)
			kept.Records = append(kept.Records, record)
		}
		part.Release()
		if kept.Bytes >= limit {
			break
		}
	}
	return kept, nil
}

// detach gives a record memory of its own, and returns about how much.
func detach(record *stream.Record) int {
	record.Key = bytes.Clone(record.Key)
	record.Value = bytes.Clone(record.Value)
	record.Headers = slices.Clone(record.Headers)
	size := recordBytes + len(record.Key) + len(record.Value)
	for i, header := range record.Headers {
		record.Headers[i].Value = bytes.Clone(header.Value)
		size += len(header.Key) + len(header.Value)
	}
	return size
}
