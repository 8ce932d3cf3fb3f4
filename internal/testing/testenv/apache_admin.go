package testenv

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const adminAttempt = 5 * time.Second

// Impatient makes a franz-go client leave a failed broker quickly, so that a test does not wait for its own client.
func Impatient() []kgo.Opt {
	return []kgo.Opt{
		kgo.MetadataMinAge(50 * time.Millisecond), kgo.MetadataMaxAge(time.Second),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.ProduceRequestTimeout(time.Second), kgo.RequestTimeoutOverhead(time.Second),
		kgo.UnknownTopicRetries(-1), kgo.DisableClientMetrics(),
	}
}

// Admin repeats a call until it succeeds, as brokers refuse much for a moment after any change.
// Each attempt has a new client, which remembers nothing of the cluster.
func (k *ApacheKafka) Admin(t testing.TB, what string, call func(context.Context, *kadm.Client) error) {
	t.Helper()
	k.retry(t, what, func(ctx context.Context, client *kgo.Client) error { return call(ctx, kadm.NewClient(client)) })
}

func (k *ApacheKafka) retry(t testing.TB, what string, call func(context.Context, *kgo.Client) error) {
	t.Helper()
	attempt := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), adminAttempt)
		defer cancel()
		var seeds []string
		for _, node := range k.serving() {
			seeds = append(seeds, node.Addr)
		}
		client, err := kgo.NewClient(kgo.SeedBrokers(seeds...), kgo.DisableClientMetrics())
		if err != nil {
			return err
		}
		defer client.Close()
		return call(ctx, client)
	}
	for start := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		err := attempt()
		if err == nil {
			return
		}
		require.Less(t, time.Since(start), jvmTimeout, "%s: %v", what, err)
	}
}

func (k *ApacheKafka) serving() []*KafkaNode {
	return slices.DeleteFunc(slices.Clone(k.Nodes), func(n *KafkaNode) bool { return n.down.Load() })
}

// Partition is where a partition lives, by node id. A partition without a leader has -1.
type Partition = kmsg.MetadataResponseTopicPartition

// AwaitPartitions waits until, in the view of every node that serves, each partition of the topics meets a
// condition. With no topic it looks at all, Kafka's own included. It returns the partitions of the last topic.
func (k *ApacheKafka) AwaitPartitions(t testing.TB, what string, condition func(Partition) bool, topics ...string) []Partition {
	t.Helper()
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	var last []Partition
	k.retry(t, what, func(ctx context.Context, client *kgo.Client) error {
		for _, seed := range client.SeedBrokers() {
			response, err := request.RequestWith(ctx, seed)
			if err != nil {
				return err
			}
			for _, topic := range response.Topics {
				last = topic.Partitions
				if topic.ErrorCode != 0 || slices.ContainsFunc(last, func(p Partition) bool { return !condition(p) }) {
					return fmt.Errorf("%s has error code %d and partitions %+v", *topic.Topic, topic.ErrorCode, last)
				}
			}
		}
		return nil
	})
	slices.SortFunc(last, func(a, b Partition) int { return int(a.Partition - b.Partition) })
	return last
}

// AwaitInSync waits until every replica of every partition is in step.
func (k *ApacheKafka) AwaitInSync(t testing.TB) {
	t.Helper()
	k.AwaitPartitions(t, "replicas to catch up", func(p Partition) bool { return p.Leader >= 0 && len(p.ISR) == len(p.Replicas) })
}

// AwaitLeaders waits until each partition of the topics is led by a node that serves.
func (k *ApacheKafka) AwaitLeaders(t testing.TB, topics ...string) []Partition {
	t.Helper()
	return k.AwaitPartitions(t, "leaders", func(p Partition) bool { return p.Leader >= 0 && !k.Nodes[p.Leader].down.Load() }, topics...)
}

// Leader returns the node that leads a partition.
func (k *ApacheKafka) Leader(t testing.TB, topic string, partition int) *KafkaNode {
	t.Helper()
	return k.Nodes[k.AwaitLeaders(t, topic)[partition].Leader]
}

// Coordinator returns the node that coordinates every group, as the offsets topic has one partition.
func (k *ApacheKafka) Coordinator(t testing.TB) *KafkaNode {
	t.Helper()
	return k.Leader(t, "__consumer_offsets", 0)
}

// Controller returns the active controller. Metadata does not tell: it names any broker.
func (k *ApacheKafka) Controller(t testing.TB) *KafkaNode {
	t.Helper()
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	var active *KafkaNode
	k.retry(t, "find the controller", func(ctx context.Context, client *kgo.Client) error {
		response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if err != nil {
			return err
		}
		quorum := response.Topics[0].Partitions[0]
		if quorum.ErrorCode != 0 || quorum.LeaderID < 0 {
			return errors.New("the quorum has no leader")
		}
		active = k.Nodes[quorum.LeaderID]
		return nil
	})
	return active
}

// Reassign moves a partition to these nodes, and has the first of them elected as the preferred leader.
func (k *ApacheKafka) Reassign(t testing.TB, topic string, partition int32, replicas ...int32) {
	t.Helper()
	k.Admin(t, "reassign", func(ctx context.Context, admin *kadm.Client) error {
		responses, err := admin.AlterPartitionAssignments(ctx, kadm.AlterPartitionAssignmentsReq{topic: {partition: replicas}})
		return errors.Join(err, responses.Error())
	})
	k.AwaitPartitions(t, "the reassignment", func(p Partition) bool {
		return p.Partition != partition || slices.Equal(p.Replicas, replicas) && len(p.ISR) == len(replicas)
	}, topic)
	k.Elect(t, kadm.ElectPreferredReplica, topic, partition)
	k.AwaitPartitions(t, "the election", func(p Partition) bool { return p.Partition != partition || p.Leader == replicas[0] }, topic)
}

// Elect asks for a preferred or an unclean election.
func (k *ApacheKafka) Elect(t testing.TB, how kadm.ElectLeadersHow, topic string, partition int32) {
	t.Helper()
	k.Admin(t, "elect a leader", func(ctx context.Context, admin *kadm.Client) error {
		results, err := admin.ElectLeaders(ctx, how, kadm.TopicsSet{topic: {partition: {}}})
		if refusal := results[topic][partition].Err; !errors.Is(refusal, kerr.ElectionNotNeeded) {
			return errors.Join(err, refusal)
		}
		return err
	})
}

// CreateTopic creates a topic with the cluster's replication, and waits until every node knows its leaders.
func (k *ApacheKafka) CreateTopic(t testing.TB, topic string, partitions int32) {
	t.Helper()
	k.Admin(t, "create "+topic, func(ctx context.Context, admin *kadm.Client) error {
		_, err := admin.CreateTopic(ctx, partitions, -1, nil, topic)
		if errors.Is(err, kerr.TopicAlreadyExists) { // An attempt that timed out went through.
			return nil
		}
		return err
	})
	k.AwaitLeaders(t, topic)
}

// Configure changes one setting of some topics, and waits until every node that serves reports it.
func (k *ApacheKafka) Configure(t testing.TB, name, value string, topics ...string) {
	t.Helper()
	k.Admin(t, "set "+name, func(ctx context.Context, admin *kadm.Client) error {
		responses, err := admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: name, Value: &value}}, topics...)
		for _, response := range responses {
			err = errors.Join(err, response.Err)
		}
		return err
	})
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, topic := range topics {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name},
		})
	}
	k.retry(t, "see "+name, func(ctx context.Context, client *kgo.Client) error {
		for _, seed := range client.SeedBrokers() {
			response, err := request.RequestWith(ctx, seed)
			if err != nil {
				return err
			}
			for _, topic := range response.Resources {
				if len(topic.Configs) != 1 || *topic.Configs[0].Value != value {
					return fmt.Errorf("%s lacks it yet", topic.ResourceName)
				}
			}
		}
		return nil
	})
}
