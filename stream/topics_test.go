package stream_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

func TestOnlyCreateTopicCreatesATopic(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t, kfake.NumBrokers(3), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(5))
	client, ctx := connect(t, stream.Config{Brokers: cluster.Brokers}), t.Context()
	_, err := client.Partitions(ctx, "new")
	assert.ErrorIs(t, err, stream.ErrUnknownTopic)
	_, err = client.TopicSettings(ctx, "new")
	assert.ErrorIs(t, err, stream.ErrUnknownTopic)
	assert.ErrorIs(t, client.Publish(ctx, "new", 0, records("a")), stream.ErrUnknownTopic)
	require.Nil(t, cluster.Fake.TopicInfo("new"))

	for _, c := range []struct {
		topic       string
		asked, want int
	}{{"new", 3, 3}, {"new", 7, 3}, {"default", 0, 5}} {
		require.NoError(t, client.CreateTopic(ctx, c.topic, c.asked))
		count, err := client.Partitions(ctx, c.topic)
		require.NoError(t, err)
		assert.Equal(t, c.want, count)
	}
	assert.ErrorContains(t, client.Publish(ctx, "new", 3, records("a")), "has 3 partitions")
	assert.ErrorContains(t, client.CreateTopic(ctx, "negative", -2), "not a number of partitions")
}

func TestTopicSettings(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client := connect(t, stream.Config{Brokers: cluster.Brokers})
	for _, c := range []struct {
		policy, retention string
		want              stream.TopicSettings
	}{
		{"delete", "3600000", stream.TopicSettings{Retention: time.Hour, MaxMessageBytes: 2000, MinInSync: 2, RetentionBytes: 5000, UncleanElection: true}},
		{"compact,delete", "-1", stream.TopicSettings{Compacted: true, Retention: -time.Millisecond, MaxMessageBytes: 2000, MinInSync: 2, RetentionBytes: 5000, UncleanElection: true}},
		{"delete", "9223372036854775807", stream.TopicSettings{Retention: 9223372036854 * time.Millisecond, MaxMessageBytes: 2000, MinInSync: 2, RetentionBytes: 5000, UncleanElection: true}},
	} {
		topic := testenv.Unique("topic")
		require.NoError(t, cluster.Fake.CreateTopic(topic, 1, map[string]string{
			"cleanup.policy": c.policy, "retention.ms": c.retention, "max.message.bytes": "2000",
			"min.insync.replicas": "2", "retention.bytes": "5000", "unclean.leader.election.enable": "true",
		}))
		settings, err := client.TopicSettings(t.Context(), topic)
		require.NoError(t, err)
		assert.Equal(t, c.want, settings)
	}
}

func TestALookUpGivesUpOnAnUnreachableCluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	cluster.Fake.Close()
	ctx := bounded(t, patience)
	_, err := client.Partitions(ctx, topic)
	assert.ErrorContains(t, err, cluster.Brokers[0])
	assert.NoError(t, ctx.Err())
}

func TestTheOldestAndNewestProtocolVersions(t *testing.T) {
	t.Parallel()
	for _, versions := range []*kversion.Versions{kversion.V2_4_0(), kversion.V4_0_0()} {
		cluster := testenv.StartFakeKafka(t, kfake.MaxVersions(versions))
		client := connect(t, stream.Config{Brokers: cluster.Brokers})
		require.NoError(t, client.CreateTopic(t.Context(), "t", 1))
		useEverything(t, client, "t")
		assert.NoError(t, client.CheckWrite(t.Context(), "t"))
	}
}
