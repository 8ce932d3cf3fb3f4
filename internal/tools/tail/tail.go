// Package tail reads every partition of some topics, without joining a consumer group.
package tail

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/stream"
)

const fetchWait = 500 * time.Millisecond

// Span says which records to read. The zero value is all of them, for ever.
type Span struct {
	// OnlyNew starts at the end of each partition.
	OnlyNew bool
	// UntilEnd stops where each partition ended when Read was called.
	UntilEnd bool
}

// Visit takes records of one partition, out of so many in their topic. They are valid only during the call.
type Visit func(records []stream.Record, partitions int) error

// Read calls visit, one call at a time, with each partition's records in order.
func Read(ctx context.Context, client *stream.Client, topics []string, span Span, visit Visit) error {
	var cursors []cursor
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		count, err := client.Partitions(ctx, topic)
		if err != nil {
			return err
		}
		for partition := range count {
			c := cursor{topic: topic, partition: partition, partitions: count, bounded: span.UntilEnd}
			if c.next, c.end, err = client.Offsets(ctx, topic, partition); err != nil {
				return err
			}
			if span.OnlyNew {
				c.next = c.end
			}
			cursors = append(cursors, c)
		}
	}
	var turn sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range cursors {
		group.Go(func() error {
			return c.follow(ctx, client, func(records []stream.Record, partitions int) error {
				turn.Lock()
				defer turn.Unlock()
				return visit(records, partitions)
			})
		})
	}
	return group.Wait()
}

type cursor struct {
	topic                 string
	partition, partitions int
	next, end             int64
	bounded               bool
}

func (c *cursor) follow(ctx context.Context, client *stream.Client, visit Visit) error {
	for !c.bounded || c.next < c.end {
		batch, err := client.Fetch(ctx, c.topic, c.partition, c.next, fetchWait)
		if err != nil {
			return err
		}
		records := batch.Records
		for c.bounded && len(records) > 0 && records[len(records)-1].Offset >= c.end {
			records = records[:len(records)-1]
		}
		if err := visit(records, c.partitions); err != nil {
			return err
		}
		c.next = batch.Next
		batch.Release()
	}
	return nil
}
