package stream_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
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

// A member runs Consume in the background and holds each assignment until it is revoked.
type member struct {
	assigned chan *stream.Assignment
	wait     func() error
	cancel   context.CancelFunc
}

func consume(t *testing.T, client *stream.Client, group stream.Group) *member {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	result := make(chan error, 1)
	m := &member{make(chan *stream.Assignment, 100), sync.OnceValue(func() error { return <-result }), cancel}
	go func() {
		result <- client.Consume(ctx, group, func(ctx context.Context, assignment *stream.Assignment) error {
			m.assigned <- assignment
			if len(assignment.Partitions) > 0 {
				<-ctx.Done()
			}
			return ctx.Err()
		})
	}()
	t.Cleanup(func() { _ = m.stop() })
	return m
}

func (m *member) stop() error {
	m.cancel()
	return m.wait()
}

func (m *member) next(t *testing.T) *stream.Assignment {
	t.Helper()
	select {
	case assignment := <-m.assigned:
		return assignment
	case <-time.After(patience):
		require.FailNow(t, "no assignment came")
		return nil
	}
}

func newGroup(cluster *testenv.Kafka, topic string) stream.Group {
	return stream.Group{Name: testenv.Unique("group"), Topic: topic, SessionTimeout: cluster.SessionTimeout}
}

func TestMembersShareTheTopicAndALeaverHandsOverAtOnce(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	client, topic := withTopic(t, cluster, 4)
	group := newGroup(cluster, topic)
	group.SessionTimeout = 4 * patience // Only leaving can free the partitions in time.

	first := consume(t, client, group)
	require.Equal(t, []int{0, 1, 2, 3}, first.next(t).Partitions)
	second := consume(t, client, group)
	mine, theirs := first.next(t).Partitions, second.next(t).Partitions
	assert.Len(t, mine, 2)
	assert.ElementsMatch(t, []int{0, 1, 2, 3}, append(mine, theirs...))

	require.NoError(t, first.stop())
	assert.Equal(t, []int{0, 1, 2, 3}, second.next(t).Partitions)
}

func TestARebalanceWaitsForTheWorkToReturn(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	client, topic := withTopic(t, cluster, 2)
	group := newGroup(cluster, topic)
	group.SessionTimeout = patience
	var second *member
	finished := errors.New("finished")
	err := client.Consume(bounded(t, patience), group, func(ctx context.Context, _ *stream.Assignment) error {
		if second != nil {
			return finished
		}
		second = consume(t, client, group)
		<-ctx.Done()
		time.Sleep(300 * time.Millisecond)
		assert.Empty(t, second.assigned, "a partition was handed on while its owner still worked")
		return nil
	})
	assert.ErrorIs(t, err, finished)
}

func TestWorkThatReturnsRejoinsAndAnErrorLeaves(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	client, topic := withTopic(t, cluster, 1)
	group, calls, broken := newGroup(cluster, topic), 0, errors.New("broken")
	err := client.Consume(bounded(t, patience), group, func(context.Context, *stream.Assignment) error {
		calls++
		if calls < 3 {
			return nil
		}
		return broken
	})
	require.ErrorIs(t, err, broken)
	members, err := client.GroupMembers(t.Context(), group.Name)
	require.NoError(t, err)
	assert.Zero(t, members)
}

func TestAMemberWithoutPartitionsDoesNotDisturbTheGroup(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	client, topic := withTopic(t, cluster, 1)
	group := newGroup(cluster, topic)
	group.SessionTimeout = patience
	first := consume(t, client, group)
	first.next(t)
	second := consume(t, client, group)
	require.Len(t, append(first.next(t).Partitions, second.next(t).Partitions...), 1)
	time.Sleep(time.Second)
	assert.Zero(t, len(first.assigned)+len(second.assigned))
}

func TestWorkCanCommitWhileShuttingDown(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	client, topic := withTopic(t, cluster, 3)
	group := newGroup(cluster, topic)
	offsets := func() map[int]int64 {
		found, err := client.GroupOffsets(t.Context(), group.Name, topic)
		require.NoError(t, err)
		return found
	}
	assert.Empty(t, offsets())

	ctx, stop := context.WithTimeout(t.Context(), patience)
	require.NoError(t, client.Consume(ctx, group, func(ctx context.Context, assignment *stream.Assignment) error {
		members, err := client.GroupMembers(ctx, group.Name)
		require.NoError(t, err)
		assert.Equal(t, 1, members)
		assert.ErrorIs(t, client.CommitOffsets(ctx, group.Name, topic, map[int]int64{0: 1}), stream.ErrGroupActive)
		stop()
		return assignment.Commit(2, 42)
	}))
	assert.Equal(t, map[int]int64{2: 42}, offsets())

	require.NoError(t, client.CommitOffsets(t.Context(), group.Name, topic, map[int]int64{0: 0, 2: 7}))
	assert.Equal(t, map[int]int64{0: 0, 2: 7}, offsets())
}

func TestNewPartitionsAreAssigned(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	client, topic := withTopic(t, cluster, 1)
	m := consume(t, client, newGroup(cluster, topic))
	m.next(t)
	grow := kmsg.NewPtrCreatePartitionsRequest()
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: 3}}
	_, err := grow.RequestWith(t.Context(), cluster.Client(t))
	require.NoError(t, err)
	assert.Equal(t, []int{0, 1, 2}, m.next(t).Partitions)
}

func TestAMissingOrDeletedTopicEndsConsumeAndIsNotCreated(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t, kfake.AllowAutoTopicCreation())
	client, topic := withTopic(t, cluster, 1)
	assert.ErrorIs(t, consume(t, client, newGroup(cluster, "missing")).wait(), stream.ErrUnknownTopic)
	assert.Nil(t, cluster.Fake.TopicInfo("missing"))

	m := consume(t, client, newGroup(cluster, topic))
	m.next(t)
	require.NoError(t, cluster.Fake.DeleteTopic(topic))
	assert.ErrorIs(t, m.wait(), stream.ErrUnknownTopic)
	assert.Nil(t, cluster.Fake.TopicInfo(topic))
}

// crashIntoGroup joins a member that never speaks again.
func crashIntoGroup(t *testing.T, cluster *testenv.Kafka, client *stream.Client, group stream.Group) {
	t.Helper()
	m := consume(t, client, group)
	m.next(t)
	cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.LeaveGroup}, TopLevel: true})
	require.NoError(t, m.stop())
	require.Len(t, cluster.Fake.GroupInfo(group.Name).Members, 1)
}

func TestACrashedMemberHoldsItsPartitionsOnlyForItsSession(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 2)
	group := newGroup(cluster, topic)
	group.RebalanceTimeout = 4 * patience
	crashIntoGroup(t, cluster, client, group)
	assert.Equal(t, []int{0, 1}, consume(t, client, group).next(t).Partitions)
}

func TestConsumeStopsWhileItsJoinIsHeldOpen(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	group := stream.Group{Name: "g", Topic: topic, SessionTimeout: 4 * patience, RebalanceTimeout: 4 * patience}
	crashIntoGroup(t, cluster, client, group)

	var stopped atomic.Bool
	go func() { stopped.Store(client.Consume(bounded(t, 300*time.Millisecond), group, nil) == nil) }()
	assert.Eventually(t, stopped.Load, patience, 10*time.Millisecond)
}

func TestConsumeRetriesTemporaryErrorsAndReportsTheRest(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	client, topic := withTopic(t, cluster, 1)
	join := []kmsg.Key{kmsg.JoinGroup}
	cluster.Fake.Fault(kfake.Fault{Keys: join, TopLevel: true, Err: kerr.CoordinatorLoadInProgress, Count: 2})
	m := consume(t, client, newGroup(cluster, topic))
	m.next(t)

	cluster.Fake.Fault(kfake.Fault{Keys: join, TopLevel: true, Err: kerr.GroupAuthorizationFailed, Count: -1})
	cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, TopLevel: true, Err: kerr.UnknownMemberID})
	assert.ErrorIs(t, m.wait(), stream.ErrDenied)
}
