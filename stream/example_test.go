package stream_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weighvane/weighvane/stream"
)

func Example() {
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "events")) // Stands in for Kafka.
	defer cluster.Close()
	client, err := stream.New(stream.Config{Brokers: cluster.ListenAddrs()})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if err := client.Publish(ctx, "events", 0, []stream.Record{{Value: []byte("100")}, {Value: []byte("103")}}); err != nil {
		log.Panic(err)
	}

	err = client.Consume(ctx, stream.Group{Name: "readers", Topic: "events"}, func(ctx context.Context, mine *stream.Assignment) error {
		defer stop() // A service would keep fetching each of its partitions until ctx ends.
		partition := mine.Partitions[0]
		batch, err := client.Fetch(ctx, "events", partition, 0, time.Second)
		if err != nil {
			return err
		}
		for _, record := range batch.Records {
			fmt.Printf("offset %d: %s\n", record.Offset, record.Value)
		}
		return mine.Commit(partition, batch.Next)
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// offset 0: 100
	// offset 1: 103
}

func ExamplePartitioner_Partition() {
	key := []byte("123456789")
	fmt.Println(stream.CRC32.Partition(key, 10))
	// Output: 2
}
