package stream

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// fetchBytes bounds one reply. A broker sends a larger first batch all the same.
	fetchBytes    = 1 << 20
	readCommitted = 1
	// lastFetchByName is the last version that names the topic. Later ones give its id.
	lastFetchByName = 12
)

// Fetch returns about a megabyte at most of the committed records from offset on. When there are
// none yet it waits up to wait for the first, and then returns an empty batch. A broker may also
// send an empty batch while it gets records from remote storage, so only Next reaching End means
// that there are no more. An offset that is not in the log gives ErrOffsetOutOfRange.
func (c *Client) Fetch(ctx context.Context, topic string, partition int, offset int64, wait time.Duration) (Batch, error) {
	p := topicPartition{topic, partition}
	wait = min(max(wait, 0), longestWait)
	var batch Batch
	err := c.onLeader(ctx, p, forever, func(ctx context.Context, l *leader) error {
		memory := batchMemories.Get().(*batchMemory)
		e := &exchange{request: fetchRequest(p, l, offset, wait), wait: wait, reply: memory.reply}
		if l.topicID == (topicID{}) {
			e.newest = lastFetchByName
		}
		if err := c.roundTrip(ctx, l.address, e); err != nil {
			return err
		}
		fetched, err := fetchedPartition(e.response.(*kmsg.FetchResponse))
		if err != nil {
			return err
		}
		batch, err = decodeFetched(memory.records, fetched, offset)
		memory.reply, memory.records, batch.memory = e.reply, batch.Records, memory
		batch.TopicID = l.topicID.String()
		batch.LeaderEpoch = int(l.epoch)
		return err
	})
	if err != nil {
		return Batch{}, fmt.Errorf("stream: fetch offset %d of %v: %w", offset, p, err)
	}
	return batch, nil
}

func fetchRequest(p topicPartition, l *leader, offset int64, wait time.Duration) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition = int32(p.partition)
	partition.CurrentLeaderEpoch = l.epoch
	partition.FetchOffset = offset
	partition.PartitionMaxBytes = fetchBytes

	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID = -1
	request.SessionEpoch = -1 // No fetch session.
	request.MaxWaitMillis = millis(wait)
	request.MinBytes = 1
	request.MaxBytes = fetchBytes
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.FetchRequestTopic{{Topic: p.topic, TopicID: l.topicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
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
