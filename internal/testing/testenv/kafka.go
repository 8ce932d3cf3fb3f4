package testenv

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka is a cluster that one test may use.
type Kafka struct {
	Brokers []string
	// Fake stages faults. It is nil for a cluster named by WEIGHVANE_TEST_BROKERS.
	Fake *kfake.Cluster
	// SessionTimeout is a short session timeout that the cluster accepts.
	SessionTimeout time.Duration
}

// StartKafka returns the cluster in WEIGHVANE_TEST_BROKERS (comma-separated addresses), or else
// starts a fake one. Take topic and group names from Topic and Unique, as a real one is shared.
func StartKafka(t testing.TB) *Kafka {
	t.Helper()
	if brokers := os.Getenv("WEIGHVANE_TEST_BROKERS"); brokers != "" {
		return &Kafka{Brokers: strings.Split(brokers, ","), SessionTimeout: 6 * time.Second}
	}
	return StartFakeKafka(t)
}

// StartFakeKafka starts kfake on loopback, with one broker unless the options say otherwise.
func StartFakeKafka(t testing.TB, options ...kfake.Opt) *Kafka {
	t.Helper()
	defaults := []kfake.Opt{kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(100 * time.Millisecond)}
	cluster, err := kfake.NewCluster(append(defaults, options...)...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return &Kafka{Brokers: cluster.ListenAddrs(), Fake: cluster, SessionTimeout: time.Second}
}

// Unique returns a name that no other test or run has used.
func Unique(prefix string) string {
	return prefix + "-" + strings.ToLower(rand.Text()[:10])
}

// Topic creates a topic that lasts as long as the test, and returns its name.
func (k *Kafka) Topic(t testing.TB, partitions int) string {
	t.Helper()
	name := Unique("weighvane-test")
	if k.Fake != nil {
		require.NoError(t, k.Fake.CreateTopic(name, int32(partitions), nil))
		return name
	}
	admin := k.Client(t)
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: int32(partitions), ReplicationFactor: -1}}
	created, err := create.RequestWith(t.Context(), admin)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(created.Topics[0].ErrorCode))
	t.Cleanup(func() {
		remove := kmsg.NewPtrDeleteTopicsRequest()
		remove.TopicNames, remove.Topics = []string{name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}
		_, _ = remove.RequestWith(context.Background(), admin) // A cluster may forbid deletion.
	})
	require.Eventually(t, func() bool {
		lookUp := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
		found, err := lookUp.RequestWith(t.Context(), admin)
		return err == nil && len(found.Topics[0].Partitions) == partitions
	}, startTimeout, pollInterval)
	return name
}

// Client returns a franz-go client, as a second opinion on what the code under test reads and
// writes. It produces to the partition that each record names.
func (k *Kafka) Client(t testing.TB, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	defaults := []kgo.Opt{kgo.SeedBrokers(k.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner())}
	client, err := kgo.NewClient(append(defaults, options...)...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}
