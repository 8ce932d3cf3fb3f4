package stream_test

import (
	"context"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

func TestFetchReturnsWhatAnotherClientWrote(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	client, topic := withTopic(t, cluster, 2)
	at := time.UnixMilli(time.Now().UnixMilli())
	require.NoError(t, cluster.Client(t).ProduceSync(t.Context(),
		&kgo.Record{Topic: topic, Partition: 1, Timestamp: at, Key: []byte("k"), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("1")}}},
		&kgo.Record{Topic: topic, Partition: 1, Timestamp: at.Add(-time.Second), Value: []byte{}},
	).FirstErr())

	batch, err := client.Fetch(t.Context(), topic, 1, 0, time.Second)
	require.NoError(t, err)
	assert.EqualExportedValues(t, stream.Batch{Next: 2, End: 2, TopicID: batch.TopicID, LeaderEpoch: batch.LeaderEpoch, Bytes: batch.Bytes, Records: []stream.Record{
		{Partition: 1, Offset: 0, Time: at, Key: []byte("k"), Headers: []stream.Header{{Key: "h", Value: []byte("1")}}},
		{Partition: 1, Offset: 1, Time: at.Add(-time.Second), Value: []byte{}},
	}}, batch)
}

func TestFetchSkipsTheStartOfABatchBeforeTheOffset(t *testing.T) {
	t.Parallel()
	client, topic := withTopic(t, testenv.StartKafka(t), 1)
	publish(t, client, topic, "a", "b", "c")
	assert.Equal(t, []string{"c"}, values(readFrom(t, client, topic, 2)))
}

func TestReleasingOneBatchLeavesAnotherIntact(t *testing.T) {
	t.Parallel()
	client, topic := withTopic(t, testenv.StartKafka(t), 1)
	sent := numbered(20, 10)
	for _, value := range sent {
		publish(t, client, topic, value)
	}
	var kept []stream.Batch
	for offset := range sent {
		batch, err := client.Fetch(t.Context(), topic, 0, int64(offset), 0)
		require.NoError(t, err)
		require.Equal(t, sent[offset:], values(batch.Records))
		if offset%2 == 0 {
			batch.Release()
			batch.Release()
		} else {
			kept = append(kept, batch)
		}
	}
	for i, batch := range kept {
		assert.Equal(t, sent[2*i+1:], values(batch.Records))
	}
}

func TestFetchDeliversOnlyCommittedRecords(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	client, topic := withTopic(t, cluster, 1)
	one := cluster.Client(t, kgo.TransactionalID(testenv.Unique("one")))
	two := cluster.Client(t, kgo.TransactionalID(testenv.Unique("two")))
	begin := func(producer *kgo.Client, value string) {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
	}
	begin(one, "aborted")
	begin(two, "interleaved")
	publish(t, client, topic, "plain")
	assert.Empty(t, readFrom(t, client, topic, 0), "nothing is stable behind an open transaction")
	held, err := client.Fetch(t.Context(), topic, 0, 0, 0)
	require.NoError(t, err)
	assert.EqualValues(t, 3, held.Held)
	require.NoError(t, one.EndTransaction(t.Context(), kgo.TryAbort))
	require.NoError(t, two.EndTransaction(t.Context(), kgo.TryCommit))
	begin(one, "after an abort")
	require.NoError(t, one.EndTransaction(t.Context(), kgo.TryCommit))
	begin(two, "aborted last")
	require.NoError(t, two.EndTransaction(t.Context(), kgo.TryAbort))

	const recordsAndMarkers = 9
	require.Eventually(t, func() bool {
		_, end, _ := client.Offsets(t.Context(), topic, 0)
		return end == recordsAndMarkers
	}, patience, time.Millisecond)
	assert.Equal(t, []string{"interleaved", "plain", "after an abort"}, values(readFrom(t, client, topic, 0)))

	tail, err := client.Fetch(t.Context(), topic, 0, 7, time.Second)
	require.NoError(t, err)
	assert.Empty(t, tail.Records)
	assert.EqualValues(t, recordsAndMarkers, tail.Next, "Next steps past the trailing marker")
	assert.Zero(t, tail.Held)
}

func TestFetchReportsAnOffsetOutsideTheLog(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	publish(t, client, topic, "a", "b")
	publish(t, client, topic, "c")
	require.NoError(t, cluster.Fake.DeleteRecords(topic, 0, 2))

	for _, offset := range []int64{1, 4} {
		_, err := client.Fetch(t.Context(), topic, 0, offset, time.Second)
		assert.ErrorIs(t, err, stream.ErrOffsetOutOfRange, "offset %d", offset)
	}
	first, end, err := client.Offsets(t.Context(), topic, 0)
	require.NoError(t, err)
	assert.Equal(t, []int64{2, 3}, []int64{first, end})
}

func TestFetchCrossesTheGapsOfCompaction(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	require.NoError(t, cluster.Fake.CreateTopic("compacted", 1, map[string]string{"cleanup.policy": "compact"}))
	client := connect(t, stream.Config{Brokers: cluster.Brokers})
	for _, key := range []string{"a", "b", "b", "b", "c"} {
		require.NoError(t, client.Publish(t.Context(), "compacted", 0, []stream.Record{{Key: []byte(key), Value: []byte(key)}}))
	}
	cluster.Fake.Compact()
	left := readFrom(t, client, "compacted", 0)
	require.Equal(t, []string{"a", "b", "c"}, values(left))
	assert.EqualValues(t, 3, left[1].Offset)
}

func TestAWaitingFetchEndsAtTheFirstRecordOrOnCancel(t *testing.T) {
	t.Parallel()
	client, topic := withTopic(t, testenv.StartKafka(t), 1)
	idle, err := client.Fetch(t.Context(), topic, 0, 0, 0)
	require.NoError(t, err)
	assert.Empty(t, idle.Records)

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	_, err = client.Fetch(ctx, topic, 0, 0, time.Hour)
	require.ErrorIs(t, err, context.Canceled)

	published := make(chan error)
	time.AfterFunc(50*time.Millisecond, func() { published <- client.Publish(t.Context(), topic, 0, records("a")) })
	batch, err := client.Fetch(bounded(t, patience), topic, 0, 0, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, values(batch.Records))
	assert.NoError(t, <-published)
}

func TestFetchRetriesTemporaryErrorsAndReportsTheRest(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	publish(t, client, topic, "a")
	fetch := []kmsg.Key{kmsg.Fetch}
	cluster.Fake.Fault(kfake.Fault{Keys: fetch, Err: kerr.KafkaStorageError, Count: 2})
	assert.Equal(t, []string{"a"}, values(readFrom(t, client, topic, 0)))

	cluster.Fake.Fault(kfake.Fault{Keys: fetch, Err: kerr.TopicAuthorizationFailed})
	_, err := client.Fetch(t.Context(), topic, 0, 0, 0)
	assert.ErrorIs(t, err, stream.ErrDenied)

	require.NoError(t, cluster.Fake.DeleteTopic(topic))
	_, err = client.Fetch(bounded(t, patience), topic, 0, 0, 0)
	assert.ErrorIs(t, err, stream.ErrUnknownTopic)
}

func TestEveryCodecWorksBothWays(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	sent := numbered(200, 400)
	for code, name := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(name, func(t *testing.T) {
			client, topic := connect(t, stream.Config{Brokers: cluster.Brokers, Compression: name}), cluster.Topic(t, 1)
			publish(t, client, topic, sent...)
			var read []string
			for consumer := cluster.Client(t, kgo.ConsumeTopics(topic)); len(read) < len(sent); {
				fetches := consumer.PollFetches(bounded(t, patience))
				require.NoError(t, fetches.Err())
				for _, record := range fetches.Records() {
					require.EqualValues(t, code, record.Attrs.CompressionType())
					read = append(read, string(record.Value))
				}
			}
			assert.Equal(t, sent, read)

			// kafka-go frames snappy as Java does, where franz-go and librdkafka send it raw.
			transport := &kafka.Transport{}
			defer transport.CloseIdleConnections()
			response, err := (&kafka.Client{Addr: kafka.TCP(cluster.Brokers...), Transport: transport}).Produce(t.Context(), &kafka.ProduceRequest{
				Topic: topic, RequiredAcks: kafka.RequireAll, Compression: kafka.Compression(code), Records: kafka.NewRecordReader(plainRecords(records(sent...))...),
			})
			require.NoError(t, err)
			require.NoError(t, response.Error)
			assert.Equal(t, append(sent[:len(sent):len(sent)], sent...), values(readFrom(t, client, topic, 0)))
		})
	}
}

// plainRecords converts records to the form that kafka-go's own Produce takes.
func plainRecords(records []stream.Record) []kafka.Record {
	converted := make([]kafka.Record, len(records))
	for i, record := range records {
		converted[i] = kafka.Record{Key: kafka.NewBytes(record.Key), Value: kafka.NewBytes(record.Value)}
		for _, header := range record.Headers {
			converted[i].Headers = append(converted[i].Headers, kafka.Header(header))
		}
	}
	return converted
}
