package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type topicPartition struct {
	topic     string
	partition int
}

func (p topicPartition) String() string {
	return fmt.Sprintf("topic %q, partition %d", p.topic, p.partition)
}

// onLeader retries attempt on the partition's leader, which it looks up anew after each failure.
func (c *Client) onLeader(ctx context.Context, p topicPartition, patience time.Duration, attempt func(leader int32) error) error {
	return c.retry(ctx, patience, func() error {
		leader, err := c.leader(ctx, p)
		if err != nil {
			return err
		}
		if err = attempt(leader); err != nil {
			c.leaders.Delete(p)
		}
		return err
	})
}

func (c *Client) leader(ctx context.Context, p topicPartition) (int32, error) {
	if leader, ok := c.leaders.Load(p); ok {
		return leader.(int32), nil
	}
	topic, err := c.describeTopic(ctx, p.topic)
	if err != nil {
		return 0, err
	}
	for _, partition := range topic.Partitions {
		if int(partition.Partition) != p.partition {
			continue
		}
		if partition.Leader < 0 {
			return 0, kerr.LeaderNotAvailable
		}
		c.leaders.Store(p, partition.Leader)
		return partition.Leader, nil
	}
	return 0, fmt.Errorf("%w: the topic has %d partitions", ErrUnknownTopic, len(topic.Partitions))
}

// describeTopic asks a broker, never a cache, and does not create the topic.
func (c *Client) describeTopic(ctx context.Context, name string) (kmsg.MetadataResponseTopic, error) {
	response, err := send[*kmsg.MetadataResponse](ctx, c, anyBroker, &kmsg.MetadataRequest{
		Topics:                           []kmsg.MetadataRequestTopic{{Topic: &name}},
		IncludeTopicAuthorizedOperations: true,
	})
	if err != nil {
		return kmsg.MetadataResponseTopic{}, err
	}
	topic, err := only(response.Topics)
	if err == nil {
		err = kerr.ErrorForCode(topic.ErrorCode)
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		err = ErrUnknownTopic
	}
	return topic, err
}
