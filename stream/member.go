package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/base/clock"
)

const (
	// leaveTimeout bounds the goodbye to a broker that is silent.
	leaveTimeout = 2 * time.Second
	// commitTimeout keeps a silent coordinator from delaying a handover.
	commitTimeout = 5 * time.Second
)

// A member is one place in a consumer group, across generations. It speaks Kafka's classic group protocol.
type member struct {
	client *Client
	group  Group
	// id is given by the coordinator.
	id string
	// demands counts the rebalances that the member has asked for. It is part of the subscription,
	// because a follower that rejoins with the same one only gets its old assignment back.
	demands uint32
	// coordinator is an address, or nil when it must be looked up.
	coordinator atomic.Pointer[string]
}

func (c *Client) newMember(group Group) *member {
	group.SessionTimeout = cmp.Or(group.SessionTimeout, defaultSessionTimeout)
	group.RebalanceTimeout = cmp.Or(group.RebalanceTimeout, defaultRebalanceTimeout)
	return &member{client: c, group: group}
}

// onCoordinator makes one attempt on the coordinator, which it looks up anew after a failure.
func (m *member) onCoordinator(ctx context.Context, attempt func(address string) error) error {
	address := m.coordinator.Load()
	if address == nil {
		found, err := m.client.findCoordinator(ctx, m.group.Name)
		if err != nil {
			return err
		}
		address = &found
		m.coordinator.Store(address)
	}
	err := attempt(*address)
	if err != nil && !generationOver(err) {
		m.coordinator.CompareAndSwap(address, nil)
	}
	return err
}

// generationOver reports whether the coordinator has told the member to join again.
func generationOver(err error) bool {
	return errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.UnknownMemberID)
}

// join takes part in one rebalance, and returns the member's share.
func (m *member) join(ctx context.Context) (assignment *Assignment, err error) {
	// A member that joins without a topic to share would only disturb the others.
	topic, err := m.client.findTopic(ctx, m.group.Topic, 1)
	if err != nil {
		return nil, err
	}
	err = m.onCoordinator(ctx, func(address string) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			m.awaitNewCoordinator(ctx, address)
			cancel()
		}()
		joined, err := m.sendJoin(ctx, address)
		if errors.Is(err, kerr.MemberIDRequired) {
			m.id = joined.MemberID
			joined, err = m.sendJoin(ctx, address)
		}
		if err != nil {
			return err
		}
		m.id = joined.MemberID
		assignment = &Assignment{member: m, memberID: m.id, generation: joined.Generation, topicSize: len(topic.Partitions)}
		assignment.Partitions, err = m.sendSync(ctx, address, joined)
		return err
	})
	if errors.Is(err, kerr.UnknownMemberID) {
		m.id = ""
	}
	return assignment, err
}

// awaitNewCoordinator returns when the group has moved to another broker, or ctx ends. A join is
// held open for long, so silence alone does not show that the coordinator is frozen.
func (m *member) awaitNewCoordinator(ctx context.Context, address string) {
	for clock.Sleep(ctx, time.Second) {
		if now, err := m.client.findCoordinator(ctx, m.group.Name); err == nil && now != address {
			return
		}
	}
}

func (m *member) sendJoin(ctx context.Context, address string) (*kmsg.JoinGroupResponse, error) {
	e := &exchange{wait: m.group.RebalanceTimeout, request: &kmsg.JoinGroupRequest{
		Group: m.group.Name, MemberID: m.id, ProtocolType: protocolType,
		SessionTimeoutMillis: millis(m.group.SessionTimeout), RebalanceTimeoutMillis: millis(m.group.RebalanceTimeout),
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: assignorName, Metadata: encodeSubscription(m.group.Topic, m.demands)}},
	}}
	if err := m.client.roundTrip(ctx, address, e); err != nil {
		return nil, err
	}
	response := e.response.(*kmsg.JoinGroupResponse)
	if response.ErrorCode == kerr.InvalidSessionTimeout.Code {
		return nil, fmt.Errorf("a session timeout of %s: %w", m.group.SessionTimeout, kerr.InvalidSessionTimeout)
	}
	return response, kerr.ErrorForCode(response.ErrorCode)
}

func (m *member) sendSync(ctx context.Context, address string, joined *kmsg.JoinGroupResponse) (partitions []int, err error) {
	request := &kmsg.SyncGroupRequest{Group: m.group.Name, MemberID: m.id, Generation: joined.Generation}
	if joined.LeaderID == m.id {
		request.GroupAssignment, err = m.assign(ctx, joined.Members)
		if err != nil {
			return nil, err
		}
	}
	e := &exchange{wait: m.group.RebalanceTimeout, request: request}
	if err := m.client.roundTrip(ctx, address, e); err != nil {
		return nil, err
	}
	response := e.response.(*kmsg.SyncGroupResponse)
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	return decodeAssignment(response.MemberAssignment, m.group.Topic)
}

// keepAlive sends heartbeats until ctx ends. It calls revoke when the generation is over, or when
// the coordinator has been out of reach for so long that it may be. It goes on even then, since
// the group should wait for a member that is handing over.
func (m *member) keepAlive(ctx context.Context, a *Assignment, revoke func()) {
	interval := min(m.group.SessionTimeout/4, longestHeartbeat)
	for heard := time.Now(); clock.Sleep(ctx, interval); {
		sent := time.Now()
		deadline := heard.Add(m.group.SessionTimeout)
		if sent.After(deadline) {
			revoke()
			deadline = sent.Add(m.group.SessionTimeout)
		}
		err := m.heartbeat(ctx, a, deadline)
		if err == nil {
			heard = sent
		} else if temporary, _ := classify(err); generationOver(err) || !temporary {
			revoke()
		}
	}
}

func (m *member) heartbeat(ctx context.Context, a *Assignment, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return m.onCoordinator(ctx, func(address string) error {
		response, err := send[*kmsg.HeartbeatResponse](ctx, m.client, address,
			&kmsg.HeartbeatRequest{Group: m.group.Name, MemberID: a.memberID, Generation: a.generation})
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// leave tells the group at once, so that nobody waits for the session to time out.
func (m *member) leave(ctx context.Context) {
	if m.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	// If this fails, the session times out.
	_ = m.client.retry(ctx, leaveTimeout/4, func() error {
		return m.onCoordinator(ctx, func(address string) error {
			response, err := send[*kmsg.LeaveGroupResponse](ctx, m.client, address, &kmsg.LeaveGroupRequest{Group: m.group.Name, MemberID: m.id})
			if err != nil || response.ErrorCode == kerr.UnknownMemberID.Code {
				return err
			}
			return kerr.ErrorForCode(response.ErrorCode)
		})
	})
}
