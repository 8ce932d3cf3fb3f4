package stream

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/base/clock"
)

const (
	// defaultSessionTimeout is the least that brokers allow by default.
	defaultSessionTimeout   = 6 * time.Second
	defaultRebalanceTimeout = 30 * time.Second
	// longestHeartbeat bounds how long a member takes to notice a rebalance.
	longestHeartbeat = 500 * time.Millisecond
	// rejoinPause keeps a member that cannot work from rebalancing the group in a tight loop.
	rejoinPause = 100 * time.Millisecond
)

// A Group names a consumer group and the topic whose partitions it shares.
type Group struct {
	Name, Topic string
	// SessionTimeout is how long a crashed member keeps its partitions. The default is 6 s.
	SessionTimeout time.Duration
	// RebalanceTimeout is how long the group waits for a member to give up its partitions.
	// The default is 30 s.
	RebalanceTimeout time.Duration
}

// An Assignment is one member's share of the topic until the next rebalance.
type Assignment struct {
	// Partitions is in ascending order, and empty when the group has more members than partitions.
	Partitions []int

	member     *member
	memberID   string
	generation int32
	// topicSize is the number of partitions as last seen before the assignment was made.
	topicSize int
}

// Commit stores the group's offset for a partition, where lag monitors look for it. It waits for
// the broker and tries once. It is safe for concurrent use until the work function returns.
func (a *Assignment) Commit(partition int, offset int64) error {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	m := a.member
	return groupError("commit an offset of", m.group.Name, m.onCoordinator(ctx, func(address string) error {
		response, err := send[*kmsg.OffsetCommitResponse](ctx, m.client, address, &kmsg.OffsetCommitRequest{
			Group: m.group.Name, MemberID: a.memberID, Generation: a.generation, RetentionTimeMillis: -1,
			Topics: []kmsg.OffsetCommitRequestTopic{{
				Topic:      m.group.Topic,
				Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: int32(partition), Offset: offset, LeaderEpoch: -1}},
			}},
		})
		if err != nil {
			return err
		}
		topic, err := only(response.Topics)
		if err != nil {
			return err
		}
		committed, err := only(topic.Partitions)
		return cmp.Or(err, kerr.ErrorForCode(committed.ErrorCode))
	}))
}

// Consume joins the group and calls work once for each assignment that it gets.
//
// The context of work is cancelled when the group rebalances, its coordinator has been out of reach
// for the session timeout, the topic's number of partitions changes, a partition turns out to have
// no owner, or ctx ends; the member rejoins or leaves only after work has returned. If work returns
// nil sooner, the member asks for a new assignment. If it returns an error other than its
// context's cancellation, Consume returns that error. When ctx ends, Consume returns nil.
// A topic that is missing, or is deleted later, gives ErrUnknownTopic.
//
// Heartbeats go on by themselves, so work that is stuck keeps its partitions.
func (c *Client) Consume(ctx context.Context, group Group, work func(context.Context, *Assignment) error) error {
	if group.Name == "" || group.SessionTimeout < 0 || group.RebalanceTimeout < 0 {
		return groupError("join", group.Name, errors.New("a group needs a name, and its timeouts cannot be negative"))
	}
	m := c.newMember(group)
	defer m.leave(ctx)
	for {
		var assignment *Assignment
		err := c.retry(ctx, forever, func() (err error) {
			assignment, err = m.join(ctx)
			return err
		})
		if err != nil {
			return unlessEnded(ctx, groupError("join", group.Name, err))
		}
		if err := m.serve(ctx, assignment, work); err != nil || ctx.Err() != nil {
			return err
		}
	}
}

func unlessEnded(ctx context.Context, err error) error {
	if errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// serve runs work for one generation.
func (m *member) serve(ctx context.Context, a *Assignment, work func(context.Context, *Assignment) error) error {
	workCtx, revoke := context.WithCancel(ctx)
	defer revoke()
	// Heartbeats outlast ctx, since the member keeps its partitions until work has returned.
	alive, stopHeartbeats := context.WithCancel(context.WithoutCancel(ctx))
	defer stopHeartbeats()
	var background sync.WaitGroup
	var topicGone error
	background.Go(func() { m.keepAlive(alive, a, revoke) })
	background.Go(func() {
		topicGone = m.awaitMisfit(workCtx, a)
		revoke()
	})

	idle := len(a.Partitions) == 0
	err := unlessEnded(workCtx, work(workCtx, a))
	switch {
	case err == nil && idle: // Rejoining would only disturb the members that have partitions.
		<-workCtx.Done()
	case err == nil:
		clock.Sleep(workCtx, rejoinPause)
	}
	revoke()
	stopHeartbeats()
	background.Wait()
	return cmp.Or(err, topicGone)
}

// awaitMisfit returns when the group's assignment does not fit the topic, or ctx ends. It fails
// when the topic is deleted. The member that made the assignment may have asked a broker that did
// not know every partition yet, so each member checks once that none was left out.
func (m *member) awaitMisfit(ctx context.Context, a *Assignment) error {
	checked := false
	for pause := rejoinPause; clock.Sleep(ctx, pause); pause = min(m.group.SessionTimeout, defaultSessionTimeout) / 2 {
		count, err := m.client.Partitions(ctx, m.group.Topic)
		if errors.Is(err, ErrUnknownTopic) {
			return err
		}
		if err != nil {
			continue
		}
		var unassigned []int
		if !checked {
			unassigned, err = m.client.Unassigned(ctx, m.group.Name, m.group.Topic)
			checked = err == nil
		}
		if len(unassigned) > 0 {
			m.client.logger.Warn("the group has left partitions without an owner; asking it to rebalance", "partitions", unassigned)
		}
		if len(unassigned) > 0 || count != a.topicSize {
			m.demands++
			break
		}
	}
	return nil
}
