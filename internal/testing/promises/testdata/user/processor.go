package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// sumATopic runs a processor twice. The second run must go on from where the first one stopped.
func sumATopic(broker, topic string) {
	client := must(stream.New(stream.Config{Brokers: []string{broker}}))
	defer client.Close()
	for _, number := range []string{"100", "23"} {
		check(client.Publish(context.Background(), topic, 0, []stream.Record{{Value: []byte(number)}}))
		store := must(state.OpenFile("state.db"))
		ctx, stop := context.WithCancel(context.Background())
		check(client.Consume(ctx, stream.Group{Name: topic, Topic: topic}, func(ctx context.Context, mine *stream.Assignment) error {
			defer stop()
			return catchUp(ctx, client, store, topic, mine.Partitions[0])
		}))
		stop()
		check(store.Close())
	}
}

func catchUp(ctx context.Context, client *stream.Client, store state.Store, topic string, partition int) error {
	lease := must(store.Acquire(ctx, partition))
	offset, stored := lease.Offset()
	total := 0
	if stored {
		total = must(strconv.Atoi(string(must(lease.Load(ctx, []string{"total"}))[0])))
	}
	batch := must(client.Fetch(ctx, topic, partition, offset, time.Minute))
	for _, record := range batch.Records {
		total += must(strconv.Atoi(string(record.Value)))
	}
	fmt.Printf("total %d at offset %d\n", total, batch.Next)
	return lease.Commit(ctx, &state.Checkpoint{Offset: batch.Next, Put: []state.Entry{{Name: "total", Value: []byte(strconv.Itoa(total))}}})
}
