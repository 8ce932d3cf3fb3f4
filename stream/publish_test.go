package stream_test

import (
	"context"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

var produce = []kmsg.Key{kmsg.Produce}

func TestPublishAsksForEveryReplica(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	acknowledged := cluster.Fake.Fault(kfake.Fault{Keys: produce, Observe: true, Count: -1, When: func(r kmsg.Request) bool {
		return r.(*kmsg.ProduceRequest).Acks == -1
	}})
	publish(t, client, topic)
	publish(t, client, topic, "a", "b", "c")
	assert.Equal(t, 1, acknowledged.Hits(), "one request for three records, and none for none")
}

func TestPublishStampsZeroTimesWithoutChangingTheRecords(t *testing.T) {
	t.Parallel()
	client, topic := withTopic(t, testenv.StartKafka(t), 1)
	sent, before := records("a"), time.Now().Truncate(time.Millisecond)
	require.NoError(t, client.Publish(t.Context(), topic, 0, sent))
	assert.Equal(t, records("a"), sent)
	assert.WithinRange(t, readFrom(t, client, topic, 0)[0].Time, before, time.Now())
}

func TestPublishSplitsByBytes(t *testing.T) {
	t.Parallel()
	client, topic := withTopic(t, testenv.StartKafka(t), 1)
	sent := numbered(30, 100_000)
	publish(t, client, topic, sent...)
	assert.Equal(t, sent, values(readFrom(t, client, topic, 0)))
}

func TestPublishFitsATopicWithASmallLimitAndStopsAtARecordThatCannot(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	require.NoError(t, cluster.Fake.CreateTopic("small", 1, map[string]string{"max.message.bytes": "5000"}))
	client := connect(t, stream.Config{Brokers: cluster.Brokers})
	fitting := numbered(40, 1000)

	err := client.Publish(t.Context(), "small", 0, records(append(fitting, strings.Repeat("x", 6000), "after")...))
	require.ErrorIs(t, err, stream.ErrTooLarge)
	assert.ErrorContains(t, err, "a record of 600")
	assert.Equal(t, fitting, values(readFrom(t, client, "small", 0)))
}

func TestPublishLeavesNoHoleWhenABatchIsRefused(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	sent := numbered(3, 600_000)
	sent[1] += "refuse"
	cluster.Fake.Fault(kfake.Fault{Keys: produce, Err: kerr.TopicAuthorizationFailed, When: func(r kmsg.Request) bool {
		return strings.Contains(string(r.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records), "refuse")
	}})
	require.ErrorIs(t, client.Publish(t.Context(), topic, 0, records(sent...)), stream.ErrDenied)
	assert.Equal(t, sent[:1], values(readFrom(t, client, topic, 0)))
}

func TestPublishRepeatsABatchWhoseOutcomeIsUnknown(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	cluster.Fake.Fault(kfake.Fault{Keys: produce, Err: kerr.RequestTimedOut})
	publish(t, client, topic, "a", "b")
	stored := readFrom(t, client, topic, 0)
	require.Equal(t, []string{"a", "b", "a", "b"}, values(stored))
	assert.Equal(t, stored[0].Time, stored[2].Time)
}

func TestPublishRetriesUntilTheContextEndsAndNamesTheCause(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	fault := cluster.Fake.Fault(kfake.Fault{Keys: produce, Err: kerr.NotEnoughReplicas, Count: -1})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		assert.NoError(t, fault.Wait(ctx, 3))
		cancel()
	}()
	err := client.Publish(ctx, topic, 0, records("a"))
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorContains(t, err, "NOT_ENOUGH_REPLICAS")
}

func TestALeaderMoveCostsOneRefusedRequest(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t, kfake.NumBrokers(3))
	writer, topic := withTopic(t, cluster, 1)
	reader := connect(t, stream.Config{Brokers: cluster.Brokers})
	requests := cluster.Fake.Fault(kfake.Fault{Keys: produce, Observe: true, Count: -1})
	sent := numbered(6, 1)
	for i, value := range sent {
		require.NoError(t, cluster.Fake.MoveTopicPartition(topic, 0, int32(i%3)))
		publish(t, writer, topic, value)
		assert.Equal(t, sent[:i+1], values(readFrom(t, reader, topic, 0)))
	}
	assert.Equal(t, 2*len(sent)-1, requests.Hits())
}

func TestPublishWaitsForAPartitionWithoutALeader(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	cluster.Fake.ControlKey(int16(kmsg.Metadata), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if len(r.(*kmsg.MetadataRequest).Topics) == 0 {
			return nil, nil, false
		}
		response := r.ResponseKind().(*kmsg.MetadataResponse)
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: &topic, Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: -1}}}}
		return response, nil, true
	})
	publish(t, client, topic, "a")
	assert.Equal(t, []string{"a"}, values(readFrom(t, client, topic, 0)))
}

func TestEveryLongCallOutlastsABrokerOutage(t *testing.T) {
	t.Parallel()
	dir := kfake.DataDir(t.TempDir())
	cluster := testenv.StartFakeKafka(t, dir)
	client, topic := withTopic(t, cluster, 1)
	publish(t, client, topic, "before")
	cluster.Fake.Close()

	_, err := client.Fetch(bounded(t, 200*time.Millisecond), topic, 0, 0, 0)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	published := make(chan error, 1)
	go func() { published <- client.Publish(bounded(t, patience), topic, 0, records("during")) }()
	member := consume(t, client, stream.Group{Name: "g", Topic: topic})
	time.Sleep(100 * time.Millisecond)

	testenv.StartFakeKafka(t, dir, kfake.Ports(int(netip.MustParseAddrPort(cluster.Brokers[0]).Port())))
	require.NoError(t, <-published)
	assert.Equal(t, []string{"before", "during"}, values(readFrom(t, client, topic, 0)))
	assert.Equal(t, []int{0}, member.next(t).Partitions)
	require.NoError(t, member.stop())
}
