package stream

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// fetchBytes bounds one reply. A broker sends a larger first batch all the same.
	fetchBytes    = 1 << 20
	readCommitted = 1
)

// Fetch returns about a megabyte at most of the committed records from offset on. When there are
// none yet it waits up to wait for the first, and then returns an empty batch. An offset that is
// not in the log gives ErrOffsetOutOfRange.
func (c *Client) Fetch(ctx context.Context, topic string, partition int, offset int64, wait time.Duration) (Batch, error) {
	p := topicPartition{topic, partition}
	wait = min(max(wait, 0), math.MaxInt32*time.Millisecond)
	var batch Batch
	err := c.onLeader(ctx, p, forever, func(leader int32) error {
		memory := batchMemories.Get().(*batchMemory)
		e := &exchange{formatter: c.formatter, broker: leader, request: fetchRequest(p, offset, wait), reply: memory.reply}
		if err := c.roundTrip(ctx, e, wait); err != nil {
			return err
		}
		fetched, err := fetchedPartition(e.response.(*kmsg.FetchResponse))
		if err != nil {
			return err
		}
		batch, err = decodeFetched(memory.records, fetched, offset)
		memory.reply, memory.records, batch.memory = e.reply, batch.Records, memory
		return err
	})
	if err != nil {
		return Batch{}, fmt.Errorf("stream: fetch offset %d of %v: %w", offset, p, err)
	}
	return batch, nil
}

func fetchRequest(p topicPartition, offset int64, wait time.Duration) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition = int32(p.partition)
	partition.FetchOffset = offset
	partition.PartitionMaxBytes = fetchBytes

	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID = -1
	request.SessionEpoch = -1 // No fetch session.
	request.MaxWaitMillis = int32(wait.Milliseconds())
	request.MinBytes = 1
	request.MaxBytes = fetchBytes
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.FetchRequestTopic{{Topic: p.topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return request
}

func fetchedPartition(response *kmsg.FetchResponse) (*kmsg.FetchResponseTopicPartition, error) {
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	if len(response.Topics) == 0 { // A client over its quota gets an empty reply.
		return nil, kerr.ThrottlingQuotaExceeded
	}
	fetched, err := only(response.Topics[0].Partitions)
	if err != nil {
		return nil, err
	}
	return &fetched, kerr.ErrorForCode(fetched.ErrorCode)
}
