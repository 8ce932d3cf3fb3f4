package stream_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

// patience is far more than any step needs; it only keeps a broken test from hanging.
const patience = 30 * time.Second

func bounded(t testing.TB, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

func connect(t testing.TB, config stream.Config) *stream.Client {
	t.Helper()
	client, err := stream.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

// withTopic returns a client of the cluster and a new topic in it.
func withTopic(t testing.TB, cluster *testenv.Kafka, partitions int) (*stream.Client, string) {
	t.Helper()
	return connect(t, stream.Config{Brokers: cluster.Brokers}), cluster.Topic(t, partitions)
}

func records(values ...string) []stream.Record {
	made := make([]stream.Record, len(values))
	for i, value := range values {
		made[i].Value = []byte(value)
	}
	return made
}

// numbered returns count distinct values of the given size.
func numbered(count, size int) []string {
	made := make([]string, count)
	for i := range made {
		made[i] = fmt.Sprintf("%0*d", size, i)
	}
	return made
}

func values(records []stream.Record) []string {
	var found []string
	for _, record := range records {
		found = append(found, string(record.Value))
	}
	return found
}

func publish(t testing.TB, client *stream.Client, topic string, values ...string) {
	t.Helper()
	require.NoError(t, client.Publish(bounded(t, patience), topic, 0, records(values...)))
}

// readFrom returns the records of partition 0 from offset to its end.
func readFrom(t testing.TB, client *stream.Client, topic string, offset int64) []stream.Record {
	t.Helper()
	var all []stream.Record
	for ctx := bounded(t, patience); ; {
		batch, err := client.Fetch(ctx, topic, 0, offset, 10*time.Millisecond)
		require.NoError(t, err)
		all = append(all, batch.Records...)
		offset = batch.Next
		if offset == batch.End {
			return all
		}
	}
}
