package stream

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Every Kafka client knows these, so any can share a group with this one.
const (
	protocolType = "consumer"
	assignorName = "range"
)

// encodeSubscription writes version 0, because kafka-go refuses the fields of later ones.
func encodeSubscription(topic string, demands uint32) []byte {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{topic}, UserData: binary.BigEndian.AppendUint32(nil, demands)}
	return subscription.AppendTo(nil)
}

// decodeSubscription reads only the topics, because kafka-go claims version 1 without its fields.
func decodeSubscription(subscription []byte) (topics []string) {
	r := kbin.Reader{Src: subscription}
	r.Int16() // The version.
	for range r.ArrayLen() {
		topics = append(topics, r.String())
	}
	return topics
}

// decodeAssignment returns a member's partitions of one topic, in ascending order.
func decodeAssignment(encoded []byte, topic string) (partitions []int, err error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	var assignment kmsg.ConsumerMemberAssignment
	if err := assignment.ReadFrom(encoded); err != nil {
		return nil, fmt.Errorf("%w: an assignment: %w", errUnreadable, err)
	}
	for _, share := range assignment.Topics {
		if share.Topic != topic {
			continue
		}
		for _, partition := range share.Partitions {
			partitions = append(partitions, int(partition))
		}
	}
	slices.Sort(partitions)
	return partitions, nil
}

// assign is the group leader's job: it gives each subscriber of a topic a range of its partitions.
func (m *member) assign(ctx context.Context, members []kmsg.JoinGroupResponseMember) ([]kmsg.SyncGroupRequestGroupAssignment, error) {
	subscribers := map[string][]string{}
	for _, subscriber := range members {
		for _, topic := range decodeSubscription(subscriber.ProtocolMetadata) {
			subscribers[topic] = append(subscribers[topic], subscriber.MemberID)
		}
	}
	shares := map[string][]kmsg.ConsumerMemberAssignmentTopic{}
	for _, name := range slices.Sorted(maps.Keys(subscribers)) {
		topic, err := m.client.findTopic(ctx, name, 1)
		if errors.Is(err, ErrUnknownTopic) && name != m.group.Topic {
			continue
		}
		if err != nil {
			return nil, err
		}
		ids, count := slices.Sorted(slices.Values(subscribers[name])), len(topic.Partitions)
		for i, id := range ids {
			share := kmsg.ConsumerMemberAssignmentTopic{Topic: name}
			for partition := i * count / len(ids); partition < (i+1)*count/len(ids); partition++ {
				share.Partitions = append(share.Partitions, int32(partition))
			}
			shares[id] = append(shares[id], share)
		}
	}
	assignments := make([]kmsg.SyncGroupRequestGroupAssignment, len(members))
	for i, subscriber := range members {
		assignment := kmsg.ConsumerMemberAssignment{Topics: shares[subscriber.MemberID]}
		assignments[i] = kmsg.SyncGroupRequestGroupAssignment{MemberID: subscriber.MemberID, MemberAssignment: assignment.AppendTo(nil)}
	}
	return assignments, nil
}
