package stream

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weighvane/weighvane/internal/base/clock"
)

// leaveTimeout bounds the goodbye to a broker that is silent or is holding a join open.
const leaveTimeout = 2 * time.Second

// A member is one place in a consumer group, across generations.
type member struct {
	client    *Client
	group     Group
	consumers *kafka.ConsumerGroup
	// partitions is the topic's size as last seen before an assignment was made.
	partitions int
	leaving    chan struct{}
	hangUp     context.CancelFunc
}

func (c *Client) join(ctx context.Context, group Group) (*member, error) {
	// Joining first would create the topic on a broker that allows it, or rejoin without end.
	topic, err := c.lookUp(ctx, group.Topic, forever)
	if err != nil {
		return nil, err
	}
	group.SessionTimeout = cmp.Or(group.SessionTimeout, defaultSessionTimeout)
	connected, hangUp := context.WithCancel(context.Background())
	consumers, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID:      group.Name,
		Brokers: c.brokers,
		Topics:  []string{group.Topic},
		Dialer: &kafka.Dialer{
			ClientID:      c.transport.ClientID,
			TLS:           c.transport.TLS,
			SASLMechanism: c.transport.SASL,
			Timeout:       dialTimeout,
			DialFunc:      dialWhile(connected),
		},
		SessionTimeout:    group.SessionTimeout,
		RebalanceTimeout:  group.RebalanceTimeout,
		HeartbeatInterval: min(group.SessionTimeout/4, longestHeartbeat),
		JoinGroupBackoff:  rejoinPause,
	})
	if err != nil {
		hangUp()
		return nil, groupError("join", group.Name, err)
	}
	return &member{c, group, consumers, len(topic.Partitions), make(chan struct{}), hangUp}, nil
}

// leave tells the group at once, so that nobody waits for the session to time out.
func (m *member) leave() {
	defer m.hangUp()
	defer time.AfterFunc(leaveTimeout, m.hangUp).Stop()
	close(m.leaving)
	_ = m.consumers.Close() // Always nil.
}

// awaitTopicChange returns when the topic's number of partitions changes or ctx ends, and fails
// when the topic is deleted. kafka-go's own watcher can miss a change and can create the topic.
func (m *member) awaitTopicChange(ctx context.Context) error {
	for clock.Sleep(ctx, m.group.SessionTimeout/2) {
		count, err := m.client.Partitions(ctx, m.group.Topic)
		if errors.Is(err, ErrUnknownTopic) {
			return err
		}
		if err == nil && count != m.partitions {
			m.partitions = count
			break
		}
	}
	return nil
}

// dialWhile returns a dialler whose connections close when connected ends. There is no other way
// to interrupt kafka-go's group client.
func dialWhile(connected context.Context) func(context.Context, string, string) (net.Conn, error) {
	return func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(connected, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, context.AfterFunc(connected, func() { conn.Close() })}, nil
	}
}

type watchedConn struct {
	net.Conn
	unwatch func() bool
}

func (c watchedConn) Close() error {
	c.unwatch()
	return c.Conn.Close()
}
