package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Partitions returns how many partitions a topic has now, or ErrUnknownTopic. It never creates one.
func (c *Client) Partitions(ctx context.Context, topic string) (int, error) {
	described, err := c.lookUp(ctx, topic)
	return len(described.Partitions), err
}

// TopicInfo is a topic as one broker sees it.
type TopicInfo struct {
	// ID tells the topic from an earlier one of the same name. It is empty before Kafka 2.8.
	ID string
	// Partitions is in the order of their numbers.
	Partitions []PartitionInfo
}

// PartitionInfo says whether a partition can be used, and how many copies of it there are.
type PartitionInfo struct {
	HasLeader        bool
	Replicas, InSync int
}

// DescribeTopic is Partitions with more detail.
func (c *Client) DescribeTopic(ctx context.Context, topic string) (TopicInfo, error) {
	described, err := c.lookUp(ctx, topic)
	if err != nil {
		return TopicInfo{}, err
	}
	slices.SortFunc(described.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	info := TopicInfo{ID: topicID(described.TopicID).String()}
	for _, p := range described.Partitions {
		info.Partitions = append(info.Partitions, PartitionInfo{HasLeader: p.Leader >= 0, Replicas: len(p.Replicas), InSync: len(p.ISR)})
	}
	return info, nil
}

func (c *Client) lookUp(ctx context.Context, topic string) (described kmsg.MetadataResponseTopic, err error) {
	err = c.retry(ctx, briefly, func() error {
		described, err = c.findTopic(ctx, topic, 1)
		return err
	})
	return described, topicError("look up", topic, err)
}

// CheckWrite returns ErrDenied unless the client may publish to the topic. It writes nothing.
// A broker that does not disclose permissions gives errors.ErrUnsupported.
func (c *Client) CheckWrite(ctx context.Context, topic string) error {
	described, err := c.lookUp(ctx, topic)
	switch {
	case err != nil:
		return err
	case described.AuthorizedOperations == math.MinInt32:
		return topicError("read the permissions of", topic, errors.ErrUnsupported)
	case described.AuthorizedOperations&(1<<kmsg.ACLOperationWrite) == 0:
		return topicError("write to", topic, ErrDenied)
	}
	return nil
}

// CreateTopic creates a topic with the cluster's default replication, and waits until it is
// visible. Zero partitions means the cluster's default. A topic that exists is left as it is.
func (c *Client) CreateTopic(ctx context.Context, topic string, partitions int) error {
	return topicError("create", topic, c.retry(ctx, briefly, func() error {
		asked, err := c.createIfMissing(ctx, topic, partitions, false)
		if err != nil || !asked {
			return err
		}
		_, err = c.describeTopic(ctx, topic)
		if errors.Is(err, ErrUnknownTopic) {
			return kerr.LeaderNotAvailable // The news has not reached this broker yet.
		}
		return err
	}))
}

// CheckCreate returns the error that CreateTopic would. It creates nothing.
func (c *Client) CheckCreate(ctx context.Context, topic string, partitions int) error {
	return topicError("create", topic, c.retry(ctx, briefly, func() error {
		_, err := c.createIfMissing(ctx, topic, partitions, true)
		return err
	}))
}

// createIfMissing looks first, so that a topic which exists needs no right to create it.
func (c *Client) createIfMissing(ctx context.Context, topic string, partitions int, validateOnly bool) (asked bool, err error) {
	const clusterDefault = -1
	if partitions < 0 || partitions > math.MaxInt32 {
		return false, fmt.Errorf("%d is not a number of partitions: %w", partitions, kerr.InvalidPartitions)
	}
	if _, err := c.findTopic(ctx, topic, 1); !errors.Is(err, ErrUnknownTopic) {
		return false, err
	}
	controller, ok := c.brokers.controllerAddress()
	if !ok {
		return false, kerr.NotController
	}
	response, err := send[*kmsg.CreateTopicsResponse](ctx, c, controller, &kmsg.CreateTopicsRequest{
		TimeoutMillis: millis(c.requestTimeout),
		ValidateOnly:  validateOnly,
		Topics: []kmsg.CreateTopicsRequestTopic{{
			Topic: topic, NumPartitions: int32(cmp.Or(partitions, clusterDefault)), ReplicationFactor: clusterDefault,
		}},
	})
	if err != nil {
		return true, err
	}
	created, err := only(response.Topics)
	if err != nil || created.ErrorCode == kerr.TopicAlreadyExists.Code {
		return true, err
	}
	return true, brokerError(created.ErrorCode, created.ErrorMessage)
}

// The timestamps that ask for the ends of a log.
const earliest, latest = -2, -1

// Offsets returns the first offset that a partition retains, and the offset after its last
// committed record.
func (c *Client) Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error) {
	p := topicPartition{topic, partition}
	err = c.onLeader(ctx, p, briefly, func(to target) (err error) {
		if first, err = listOffset(ctx, to, earliest, readCommitted); err == nil {
			end, err = listOffset(ctx, to, latest, readCommitted)
		}
		return err
	})
	if err != nil {
		return 0, 0, fmt.Errorf("stream: list the offsets of %v: %w", p, err)
	}
	return first, end, nil
}

// HighWatermark returns the offset after a partition's last record. Unlike the end that Offsets
// gives, it includes the records that wait for an open transaction.
func (c *Client) HighWatermark(ctx context.Context, topic string, partition int) (offset int64, err error) {
	p := topicPartition{topic, partition}
	err = c.onLeader(ctx, p, briefly, func(to target) (err error) {
		offset, err = listOffset(ctx, to, latest, readUncommitted)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("stream: list the offsets of %v: %w", p, err)
	}
	return offset, nil
}

func listOffset(ctx context.Context, to target, timestamp int64, isolation int8) (int64, error) {
	asked := kmsg.NewListOffsetsRequestTopicPartition()
	asked.Partition, asked.Timestamp = int32(to.place.partition), timestamp
	asked.CurrentLeaderEpoch = to.epoch
	response, err := sendTo[*kmsg.ListOffsetsResponse](ctx, to, &kmsg.ListOffsetsRequest{
		ReplicaID:      -1,
		IsolationLevel: isolation,
		Topics:         []kmsg.ListOffsetsRequestTopic{{Topic: to.place.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{asked}}},
	})
	if err != nil {
		return 0, err
	}
	topic, err := only(response.Topics)
	if err != nil {
		return 0, err
	}
	partition, err := only(topic.Partitions)
	if err != nil {
		return 0, err
	}
	return partition.Offset, kerr.ErrorForCode(partition.ErrorCode)
}

func topicError(verb, topic string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("stream: %s topic %q: %w", verb, topic, err)
}
