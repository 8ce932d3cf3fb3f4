package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// defaultBatchBytes is just under the default max.message.bytes of every Kafka version.
	defaultBatchBytes = 1_000_000
	// maxBatchBytes leaves room for the request around a batch. A broker answers a larger
	// request by hanging up, which would look like an outage.
	maxBatchBytes = maxFrameBytes - 1<<16
	allReplicas   = -1
)

// Publish appends the records to a partition, in order, and returns once all in-sync replicas
// have them. A record with a zero Time gets the current time. The records are not changed or kept.
//
// Records go in batches that fit the topic's limit, each only after the one before was
// acknowledged. So after an error some leading part of the records may have been stored, but
// never a record without those before it. A retry can store a batch twice.
func (c *Client) Publish(ctx context.Context, topic string, partition int, records []Record) error {
	p := topicPartition{topic, partition}
	limit := defaultBatchBytes
	if learned, ok := c.batchLimits.Load(topic); ok {
		limit = learned.(int)
	}
	for now := time.Now(); len(records) > 0; {
		taken, err := c.publishBatch(ctx, p, records, limit, now)
		switch {
		case err == nil:
			records = records[taken:]
		case errors.Is(err, ErrTooLarge) && taken > 1:
			limit /= 2
			c.batchLimits.Store(topic, limit)
		case errors.Is(err, ErrTooLarge):
			return fmt.Errorf("stream: publish to %v: a record of %d bytes is %w", p, recordSize(&records[0], 0, 0), err)
		default:
			return fmt.Errorf("stream: publish to %v: %w", p, err)
		}
	}
	return nil
}

// publishBatch sends the leading records that fit in limit bytes, and returns how many those are.
func (c *Client) publishBatch(ctx context.Context, p topicPartition, records []Record, limit int, now time.Time) (int, error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	batch, taken := encodeBatch(*buffer, records, limit, now, c.compressor)
	if len(batch) > maxBatchBytes {
		return taken, ErrTooLarge
	}
	*buffer = batch
	err := c.onLeader(ctx, p, forever, func(to target) error {
		response, err := sendTo[*kmsg.ProduceResponse](ctx, to, &kmsg.ProduceRequest{
			Acks:          allReplicas,
			TimeoutMillis: millis(c.requestTimeout),
			Topics: []kmsg.ProduceRequestTopic{{
				Topic:      p.topic,
				Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: int32(p.partition), Records: batch}},
			}},
		})
		if err != nil {
			return err
		}
		topic, err := only(response.Topics)
		if err != nil {
			return err
		}
		partition, err := only(topic.Partitions)
		if err != nil {
			return err
		}
		return brokerError(partition.ErrorCode, partition.ErrorMessage)
	})
	return taken, err
}
