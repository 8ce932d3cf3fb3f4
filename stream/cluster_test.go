package stream_test

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

// These tests tell kfake to behave as the brokers of a real cluster do.

// emptyFetch answers as a broker does that has nothing after the offset asked for.
func emptyFetch(request *kmsg.FetchRequest, code int16) *kmsg.FetchResponse {
	topic, asked := request.Topics[0], request.Topics[0].Partitions[0]
	response := request.ResponseKind().(*kmsg.FetchResponse)
	response.Topics = []kmsg.FetchResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{{
		Partition: asked.Partition, ErrorCode: code, HighWatermark: asked.FetchOffset, LastStableOffset: asked.FetchOffset,
	}}}}
	return response
}

// onNode answers one kind of request on one node.
func onNode[Request kmsg.Request](cluster *testenv.Kafka, node int32, key kmsg.Key, answer func(Request) kmsg.Response) {
	cluster.Fake.ControlKey(key.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		if cluster.Fake.CurrentNode() != node {
			return nil, nil, false
		}
		return answer(r.(Request)), nil, true
	})
}

// freeze makes a node take requests of these kinds and never answer.
func freeze(cluster *testenv.Kafka, node int32, keys ...kmsg.Key) {
	for _, key := range keys {
		onNode(cluster, node, key, func(kmsg.Request) kmsg.Response { return nil })
	}
}

// moved returns a client that has read "a" from node 0, after which node 1 took over and got "b".
func moved(t *testing.T) (cluster *testenv.Kafka, reader *stream.Client, topic string) {
	cluster = testenv.StartFakeKafka(t, kfake.NumBrokers(3))
	writer, topic := withTopic(t, cluster, 1)
	reader = connect(t, stream.Config{Brokers: cluster.Brokers, RequestTimeout: 4 * patience})
	require.NoError(t, cluster.Fake.MoveTopicPartition(topic, 0, 0))
	publish(t, writer, topic, "a")
	require.Len(t, readFrom(t, reader, topic, 0), 1)
	require.NoError(t, cluster.Fake.MoveTopicPartition(topic, 0, 1))
	publish(t, writer, topic, "b")
	return cluster, reader, topic
}

func TestAFormerLeaderIsNotReadAsAFollower(t *testing.T) {
	t.Parallel()
	cluster, reader, topic := moved(t)
	epoch := cluster.Fake.PartitionInfo(topic, 0).Epoch
	onNode(cluster, 0, kmsg.Fetch, func(request *kmsg.FetchRequest) kmsg.Response {
		if asked := request.Topics[0].Partitions[0].CurrentLeaderEpoch; asked != -1 && asked < epoch {
			return emptyFetch(request, kerr.FencedLeaderEpoch.Code)
		}
		return emptyFetch(request, 0)
	})
	batch, err := reader.Fetch(bounded(t, patience), topic, 0, 1, 0)
	require.NoError(t, err)
	assert.Equal(t, []string{"b"}, values(batch.Records))
	assert.EqualValues(t, epoch, batch.LeaderEpoch)
}

func TestALeaderThatDoesNotKnowItWasReplacedIsLeft(t *testing.T) {
	t.Parallel()
	cluster, reader, topic := moved(t)
	onNode(cluster, 0, kmsg.Fetch, func(request *kmsg.FetchRequest) kmsg.Response { return emptyFetch(request, 0) })
	assert.Eventually(t, func() bool {
		batch, err := reader.Fetch(t.Context(), topic, 0, 1, 0)
		return err == nil && slices.Equal(values(batch.Records), []string{"b"})
	}, patience, 50*time.Millisecond)
}

func TestARequestToAFrozenLeaderEndsWhenAnotherIsElected(t *testing.T) {
	t.Parallel()
	cluster, reader, topic := moved(t)
	freeze(cluster, 0, kmsg.Fetch, kmsg.Metadata)
	batch, err := reader.Fetch(bounded(t, patience), topic, 0, 1, 0)
	require.NoError(t, err)
	assert.Equal(t, []string{"b"}, values(batch.Records))
}

// silent returns the address of a port that accepts connections and never answers.
func silent(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestAFrozenListedBrokerOnlyDelaysALookUp(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	brokers := []string{silent(t), silent(t), cluster.Brokers[0]}
	useEverything(t, connect(t, stream.Config{Brokers: brokers, ConnectTimeout: 4 * patience}), cluster.Topic(t, 1))
}

func TestWorkGoesOnWithoutTheOnlyListedBroker(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t, kfake.NumBrokers(3))
	client, topic := connect(t, stream.Config{Brokers: cluster.Brokers[2:]}), cluster.Topic(t, 1)
	require.NoError(t, cluster.Fake.MoveTopicPartition(topic, 0, 2))
	_, _, err := client.Offsets(t.Context(), topic, 0)
	require.NoError(t, err)
	require.NoError(t, cluster.Fake.RemoveNode(2))
	// kfake goes on serving a removed node's open connections.
	freeze(cluster, 2, kmsg.Metadata, kmsg.FindCoordinator)
	useEverything(t, client, topic)
}

func TestAJoinLeavesAFrozenCoordinator(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t, kfake.NumBrokers(3))
	client, topic := withTopic(t, cluster, 1)
	group := newGroup(cluster, topic)
	group.RebalanceTimeout = 4 * patience
	first, asked := cluster.Fake.CoordinatorFor(group.Name), make(chan struct{}, 10)
	onNode(cluster, first, kmsg.JoinGroup, func(kmsg.Request) kmsg.Response {
		asked <- struct{}{}
		return nil
	})
	m := consume(t, client, group)
	<-asked
	for cluster.Fake.CoordinatorFor(group.Name) == first {
		cluster.Fake.RehashCoordinators()
	}
	assert.Equal(t, []int{0}, m.next(t).Partitions)
}

func TestAMemberKeepsItsPartitionsWhenTheCoordinatorMoves(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t, kfake.NumBrokers(3))
	client, topic := withTopic(t, cluster, 1)
	group := newGroup(cluster, topic)
	group.SessionTimeout = patience
	m := consume(t, client, group)
	assignment := m.next(t)
	for first := cluster.Fake.CoordinatorFor(group.Name); cluster.Fake.CoordinatorFor(group.Name) == first; {
		cluster.Fake.RehashCoordinators()
	}
	beats := cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Heartbeat}, Nodes: []int32{cluster.Fake.CoordinatorFor(group.Name)}, TopLevel: true, Observe: true, Count: -1,
	})
	require.NoError(t, beats.Wait(bounded(t, patience), 2))
	assert.NoError(t, assignment.Commit(0, 1))
	assert.Empty(t, m.assigned)
}

func TestAMemberThatCannotReachItsCoordinatorGivesUpItsPartitions(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	require.NoError(t, client.Consume(ctx, newGroup(cluster, topic), func(assigned context.Context, _ *stream.Assignment) error {
		freeze(cluster, 0, kmsg.Heartbeat)
		<-assigned.Done()
		assert.NoError(t, ctx.Err())
		stop()
		return nil
	}))
}

func TestABrokerThatHasNotHeardOfATopicIsNotBelieved(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t, kfake.NumBrokers(3))
	client, topic := withTopic(t, cluster, 2)
	require.NoError(t, cluster.Fake.MoveTopicPartition(topic, 0, 0))
	cluster.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Metadata, kmsg.DescribeConfigs}, Nodes: []int32{1, 2}, Err: kerr.UnknownTopicOrPartition, Count: -1,
	})
	useEverything(t, client, topic)
	assert.Equal(t, []int{0, 1}, consume(t, client, newGroup(cluster, topic)).next(t).Partitions)
	for range 3 {
		_, err := client.TopicSettings(t.Context(), topic)
		assert.NoError(t, err)
	}
}

// noPartitions is a group leader that was told that the topic does not exist, once.
type noPartitions struct {
	kafka.RangeGroupBalancer
	armed *atomic.Bool
}

func (b noPartitions) AssignGroups(members []kafka.GroupMember, partitions []kafka.Partition) kafka.GroupMemberAssignments {
	if len(members) > 1 && b.armed.CompareAndSwap(true, false) {
		partitions = nil
	}
	return b.RangeGroupBalancer.AssignGroups(members, partitions)
}

// joinWithKafkaGo joins as earlier versions of this package did, and reports each assignment.
func joinWithKafkaGo(t *testing.T, cluster *testenv.Kafka, group stream.Group, balancers ...kafka.GroupBalancer) <-chan []int {
	consumers, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: group.Name, Brokers: cluster.Brokers, Topics: []string{group.Topic}, GroupBalancers: balancers,
		SessionTimeout: patience, HeartbeatInterval: 100 * time.Millisecond, JoinGroupBackoff: 100 * time.Millisecond,
	})
	require.NoError(t, err)
	t.Cleanup(func() { consumers.Close() })
	assigned := make(chan []int, 100)
	go func() {
		for t.Context().Err() == nil {
			generation, err := consumers.Next(t.Context())
			if err != nil {
				continue
			}
			var partitions []int
			for _, partition := range generation.Assignments[group.Topic] {
				partitions = append(partitions, partition.ID)
			}
			assigned <- partitions
		}
	}()
	return assigned
}

func TestAGroupIsSharedWithKafkaGoWhoeverLeads(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	client, topic := withTopic(t, cluster, 3)
	group := stream.Group{Name: testenv.Unique("ours-first"), Topic: topic, SessionTimeout: patience}
	ours := consume(t, client, group)
	ours.next(t)
	theirs := joinWithKafkaGo(t, cluster, group)
	assert.ElementsMatch(t, []int{0, 1, 2}, append(ours.next(t).Partitions, <-theirs...))

	group.Name = testenv.Unique("theirs-first")
	theirs = joinWithKafkaGo(t, cluster, group)
	<-theirs
	assert.ElementsMatch(t, []int{0, 1, 2}, append(consume(t, client, group).next(t).Partitions, <-theirs...))
}

func TestPartitionsThatTheGroupLeaderLeftOutAreAssignedAgain(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 2)
	group := stream.Group{Name: "g", Topic: topic, SessionTimeout: patience}
	balancer := noPartitions{armed: new(atomic.Bool)}
	balancer.armed.Store(true)
	<-joinWithKafkaGo(t, cluster, group, balancer)
	ours := consume(t, client, group)
	require.Empty(t, ours.next(t).Partitions)
	assert.Len(t, ours.next(t).Partitions, 1)
	unassigned, err := client.Unassigned(t.Context(), group.Name, topic)
	require.NoError(t, err)
	assert.Empty(t, unassigned)
}

func TestABatchTellsATopicFromAnEarlierOneOfItsName(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	reader, topic := withTopic(t, cluster, 1)
	publish(t, reader, topic, "a")
	before, err := reader.Fetch(t.Context(), topic, 0, 0, 0)
	require.NoError(t, err)

	require.NoError(t, cluster.Fake.DeleteTopic(topic))
	require.NoError(t, cluster.Fake.CreateTopic(topic, 1, nil))
	publish(t, connect(t, stream.Config{Brokers: cluster.Brokers}), topic, "x", "y")
	after, err := reader.Fetch(bounded(t, patience), topic, 0, before.Next, 0)
	require.NoError(t, err)
	assert.NotEqual(t, before.TopicID, after.TopicID)
	described, err := reader.DescribeTopic(t.Context(), topic)
	require.NoError(t, err)
	assert.Equal(t, stream.TopicInfo{ID: after.TopicID, Partitions: []stream.PartitionInfo{{HasLeader: true, Replicas: 1, InSync: 1}}}, described)
}

func TestAThrottledClientWaitsAsLongAsItIsAsked(t *testing.T) {
	t.Parallel()
	const throttle = 500 * time.Millisecond
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	publish(t, client, topic, "a")
	cluster.Fake.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		response := r.ResponseKind().(*kmsg.FetchResponse)
		response.ThrottleMillis = int32(throttle.Milliseconds())
		return response, nil, true
	})
	began := time.Now()
	assert.Equal(t, []string{"a"}, values(readFrom(t, client, topic, 0)))
	assert.GreaterOrEqual(t, time.Since(began), throttle)
}

func TestARequestLeavesAFrozenLeaderThatAnotherRequestHasFailedOn(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t, kfake.NumBrokers(3))
	writer, topic := withTopic(t, cluster, 1)
	reader := connect(t, stream.Config{Brokers: cluster.Brokers, RequestTimeout: 4 * patience})
	require.NoError(t, cluster.Fake.MoveTopicPartition(topic, 0, 0))
	publish(t, writer, topic, "a")
	asked := make(chan struct{}, 10)
	onNode(cluster, 0, kmsg.Fetch, func(kmsg.Request) kmsg.Response {
		asked <- struct{}{}
		return nil
	})
	fetched := make(chan error)
	go func() {
		_, err := reader.Fetch(bounded(t, patience), topic, 0, 0, 0)
		fetched <- err
	}()
	<-asked

	// On a real broker, this is a request that needs a new connection, and times out sooner.
	cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.RequestTimedOut})
	_, _, err := reader.Offsets(t.Context(), topic, 0)
	require.NoError(t, err)
	require.NoError(t, cluster.Fake.MoveTopicPartition(topic, 0, 1))
	assert.NoError(t, <-fetched)
}
