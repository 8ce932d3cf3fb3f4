package broker_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weighvane/weighvane/internal/service/broker"
	"github.com/weighvane/weighvane/stream"
)

func TestAConsumerThatAsksForMuchGetsALittleAtATime(t *testing.T) {
	t.Parallel()
	addr := start(t, broker.Config{}).Addr()
	client := connect(t, addr)
	for range 10 {
		require.NoError(t, client.Publish(t.Context(), topic, 0, []stream.Record{{Value: make([]byte, 900_000)}}))
	}
	// The limit has another place in the request from versions 12 and 15 on.
	for _, version := range []int16{4, 11, 12, 14, 15, 18} {
		versions := kversion.Stable()
		versions.SetMaxKeyVersion(kmsg.Fetch.Int16(), version)
		consumer, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.MaxVersions(versions),
			kgo.ConsumeTopics(topic), kgo.FetchMaxPartitionBytes(50<<20))
		require.NoError(t, err)
		t.Cleanup(consumer.Close)
		for read := 0; read < 10; read += 2 {
			fetches := consumer.PollFetches(t.Context())
			require.NoError(t, fetches.Err())
			if !assert.Equal(t, 2, fetches.NumRecords(), "version %d", version) {
				break
			}
		}
	}
}
