package stream

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Partitions returns how many partitions a topic has now, or ErrUnknownTopic. It never creates one.
func (c *Client) Partitions(ctx context.Context, topic string) (int, error) {
	described, err := c.lookUp(ctx, topic, briefly)
	return len(described.Partitions), err
}

func (c *Client) lookUp(ctx context.Context, topic string, patience time.Duration) (described kmsg.MetadataResponseTopic, err error) {
	err = c.retry(ctx, patience, func() error {
		described, err = c.describeTopic(ctx, topic)
		return err
	})
	return described, topicError("look up", topic, err)
}

// CheckWrite returns ErrDenied unless the client may publish to the topic. It writes nothing.
// A broker that does not disclose permissions gives errors.ErrUnsupported.
func (c *Client) CheckWrite(ctx context.Context, topic string) error {
	described, err := c.lookUp(ctx, topic, briefly)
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
	const clusterDefault = -1
	if partitions < 0 || partitions > math.MaxInt32 {
		return topicError("create", topic, fmt.Errorf("%d is not a number of partitions", partitions))
	}
	if partitions == 0 {
		partitions = clusterDefault
	}
	err := c.retry(ctx, briefly, func() error {
		if _, err := c.describeTopic(ctx, topic); !errors.Is(err, ErrUnknownTopic) {
			return err
		}
		response, err := send[*kmsg.CreateTopicsResponse](ctx, c, controller, &kmsg.CreateTopicsRequest{
			TimeoutMillis: int32(brokerTimeout.Milliseconds()),
			Topics:        []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: int32(partitions), ReplicationFactor: clusterDefault}},
		})
		if err != nil {
			return err
		}
		created, err := only(response.Topics)
		if err != nil {
			return err
		}
		if created.ErrorCode != 0 && created.ErrorCode != kerr.TopicAlreadyExists.Code {
			return brokerError(created.ErrorCode, created.ErrorMessage)
		}
		if _, err = c.describeTopic(ctx, topic); errors.Is(err, ErrUnknownTopic) {
			return kerr.LeaderNotAvailable // The news has not reached this broker yet.
		}
		return err
	})
	return topicError("create", topic, err)
}

// Offsets returns the first offset that a partition retains, and the offset after its last
// committed record.
func (c *Client) Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error) {
	const earliest, latest = -2, -1
	p := topicPartition{topic, partition}
	err = c.onLeader(ctx, p, briefly, func(leader int32) (err error) {
		if first, err = c.listOffset(ctx, leader, p, earliest); err == nil {
			end, err = c.listOffset(ctx, leader, p, latest)
		}
		return err
	})
	if err != nil {
		return 0, 0, fmt.Errorf("stream: list the offsets of %v: %w", p, err)
	}
	return first, end, nil
}

func (c *Client) listOffset(ctx context.Context, leader int32, p topicPartition, timestamp int64) (int64, error) {
	asked := kmsg.NewListOffsetsRequestTopicPartition()
	asked.Partition, asked.Timestamp = int32(p.partition), timestamp
	response, err := send[*kmsg.ListOffsetsResponse](ctx, c, leader, &kmsg.ListOffsetsRequest{
		ReplicaID:      -1,
		IsolationLevel: readCommitted,
		Topics:         []kmsg.ListOffsetsRequestTopic{{Topic: p.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{asked}}},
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

// TopicSettings are the settings of a topic that decide whether it can serve as a log.
// One that the broker does not report is zero.
type TopicSettings struct {
	// Compacted is whether cleanup.policy includes compact, which keeps only each key's last record.
	Compacted bool
	// Retention is retention.ms. It is negative when records never expire.
	Retention time.Duration
	// MaxMessageBytes is max.message.bytes.
	MaxMessageBytes int
}

// TopicSettings returns the settings in force for a topic.
func (c *Client) TopicSettings(ctx context.Context, topic string) (TopicSettings, error) {
	var settings TopicSettings
	err := c.retry(ctx, briefly, func() error {
		response, err := send[*kmsg.DescribeConfigsResponse](ctx, c, anyBroker, &kmsg.DescribeConfigsRequest{
			Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}},
		})
		if err != nil {
			return err
		}
		resource, err := only(response.Resources)
		if err != nil {
			return err
		}
		if resource.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			return ErrUnknownTopic
		}
		for _, config := range resource.Configs {
			if config.Value != nil {
				settings.set(config.Name, *config.Value)
			}
		}
		return brokerError(resource.ErrorCode, resource.ErrorMessage)
	})
	return settings, topicError("read the settings of", topic, err)
}

func (s *TopicSettings) set(name, value string) {
	number, _ := strconv.ParseInt(value, 10, 64) // The broker has validated it.
	switch name {
	case "cleanup.policy":
		s.Compacted = strings.Contains(value, "compact")
	case "retention.ms":
		s.Retention = time.Duration(min(number, forever.Milliseconds())) * time.Millisecond
	case "max.message.bytes":
		s.MaxMessageBytes = int(number)
	}
}

func topicError(verb, topic string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("stream: %s topic %q: %w", verb, topic, err)
}
