package stream

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// GroupOffsets returns a group's committed offsets in a topic, for the partitions that have one.
func (c *Client) GroupOffsets(ctx context.Context, group, topic string) (map[int]int64, error) {
	count, err := c.Partitions(ctx, topic)
	if err != nil {
		return nil, err
	}
	partitions := make([]int32, count)
	for i := range partitions {
		partitions[i] = int32(i)
	}
	offsets := map[int]int64{}
	err = c.onCoordinator(ctx, "read the offsets of", group, func(coordinator string) error {
		response, err := send[*kmsg.OffsetFetchResponse](ctx, c, coordinator, &kmsg.OffsetFetchRequest{
			Group:  group,
			Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: partitions}},
		})
		if err != nil || response.ErrorCode == kerr.GroupIDNotFound.Code {
			return err
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
					return err
				}
				if partition.Offset >= 0 {
					offsets[int(partition.Partition)] = partition.Offset
				}
			}
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	return offsets, err
}

// CommitOffsets sets a group's offsets, by partition, from outside the group.
// While the group has members it fails with ErrGroupActive.
func (c *Client) CommitOffsets(ctx context.Context, group, topic string, offsets map[int]int64) error {
	var partitions []kmsg.OffsetCommitRequestTopicPartition
	for partition, offset := range offsets {
		partitions = append(partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: int32(partition), Offset: offset, LeaderEpoch: -1})
	}
	return c.onCoordinator(ctx, "set the offsets of", group, func(coordinator string) error {
		request := kmsg.NewPtrOffsetCommitRequest()
		request.Group = group
		request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: partitions}}
		response, err := send[*kmsg.OffsetCommitResponse](ctx, c, coordinator, request)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				switch partition.ErrorCode {
				case 0:
				case kerr.UnknownMemberID.Code, kerr.IllegalGeneration.Code, kerr.RebalanceInProgress.Code:
					return ErrGroupActive
				case kerr.UnknownTopicOrPartition.Code: // Unless the topic is missing, this broker is behind.
					_, err := c.findTopic(ctx, topic.Topic, int(partition.Partition)+1)
					return cmp.Or[error](err, kerr.UnknownTopicOrPartition)
				default:
					return kerr.ErrorForCode(partition.ErrorCode)
				}
			}
		}
		return nil
	})
}
