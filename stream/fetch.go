package stream

import (
	"context"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// fetchBytes bounds one reply. A broker sends a larger first batch all the same.
	fetchBytes = 1 << 20
	// The isolation levels.
	readUncommitted, readCommitted = 0, 1
	// inflatedBytes is where one batch of records stops decompressing more.
	inflatedBytes = 8 << 20
	// The least and most of what FetchParts asks for, and puts in a part.
	leastFetchBytes  = 32 << 10
	leastPartRecords = 256
	mostPartRecords  = 16 << 10
	// lastFetchByName is the last version that names the topic. Later ones give its id.
	lastFetchByName = 12
)

// Fetch returns about a megabyte at most of the committed records from offset on. When there are
// none yet it waits up to wait for the first, and then returns an empty batch. A broker may also
// send an empty batch while it gets records from remote storage, so only Next reaching End means
// that there are no more. An offset that is not in the log gives ErrOffsetOutOfRange.
func (c *Client) Fetch(ctx context.Context, topic string, partition int, offset int64, wait time.Duration) (Batch, error) {
	reply, err := c.fetch(ctx, topicPartition{topic, partition}, offset, wait, fetchBytes, nil)
	if err != nil {
		return Batch{}, err
	}
	batch, err := reply.part(partLimits{math.MaxInt, inflatedBytes})
	batch.memory = reply.memory
	return batch, err
}

// FetchMemory says how much memory FetchParts may take.
type FetchMemory struct {
	// PartBytes is about what two successive batches take, beside the broker's reply.
	PartBytes int
	// Admit, if set, learns a reply's size before the reply is read, and may wait until there is
	// room for it. A reply is at least as large as what a producer wrote at once, which a broker
	// never splits. After a failed attempt Admit is called again.
	Admit func(ctx context.Context, replyBytes int) error
}

type admitter = func(ctx context.Context, replyBytes int) error

// FetchParts is Fetch for a caller with limited memory. It decompresses and decodes the reply in
// parts, as they are wanted. It yields at least one batch, or one error. Release the batches, if
// at all, in order.
func (c *Client) FetchParts(ctx context.Context, topic string, partition int, offset int64, wait time.Duration, memory FetchMemory) iter.Seq2[Batch, error] {
	limits := partLimits{
		records:       min(max(memory.PartBytes/4/recordBytes, leastPartRecords), mostPartRecords),
		inflatedBytes: min(max(memory.PartBytes/4, leastFetchBytes), inflatedBytes),
	}
	return func(yield func(Batch, error) bool) {
		reply, err := c.fetch(ctx, topicPartition{topic, partition}, offset, wait, min(limits.inflatedBytes, fetchBytes), memory.Admit)
		if err != nil {
			yield(Batch{}, err)
			return
		}
		defer reply.stopInflating()
		for {
			batch, err := reply.part(limits)
			if !yield(batch, err) || err != nil || reply.done() {
				return
			}
		}
	}
}

// A fetchReply is a broker's answer, whose records have yet to be decoded.
type fetchReply struct {
	*replyReader
	place  topicPartition
	topic  topicID
	epoch  int
	memory *batchMemory
}

func (c *Client) fetch(ctx context.Context, p topicPartition, offset int64, wait time.Duration, bytes int, admit admitter) (*fetchReply, error) {
	wait = min(max(wait, 0), longestWait)
	var reply *fetchReply
	err := c.onLeader(ctx, p, forever, func(to target) error {
		var memory *batchMemory
		e := &exchange{request: fetchRequest(p, to.leader, offset, wait, bytes), to: to, wait: wait}
		e.makeRoom = func(size int) ([]byte, error) {
			if admit != nil {
				if err := admit(ctx, size); err != nil {
					return nil, err
				}
			}
			memory = reuseMemory(size)
			return memory.reply, nil
		}
		if to.topicID == (topicID{}) {
			e.newest = lastFetchByName
		}
		if err := c.roundTrip(ctx, to.address, e); err != nil {
			return err
		}
		fetched, err := fetchedPartition(e.response.(*kmsg.FetchResponse))
		if err != nil {
			return err
		}
		memory.reply = e.reply
		reply = &fetchReply{newReplyReader(fetched, offset), p, to.topicID, int(to.epoch), memory}
		return nil
	})
	if err != nil {
		return nil, fetchFailed(p, offset, err)
	}
	return reply, nil
}

// reuseMemory passes over the memory of a much larger reply, which a small one would keep in use.
func reuseMemory(replyBytes int) *batchMemory {
	memory := batchMemories.Get().(*batchMemory)
	if cap(memory.reply) > 2*replyBytes+leastFetchBytes {
		return new(batchMemory)
	}
	return memory
}

func fetchFailed(p topicPartition, offset int64, err error) error {
	return fmt.Errorf("stream: fetch offset %d of %v: %w", offset, p, err)
}

// part leaves the reply's memory to the last batch, after whose release nothing refers to it.
func (r *fetchReply) part(limits partLimits) (Batch, error) {
	batch, err := r.read(r.memory.records, limits)
	if err != nil {
		return Batch{}, fetchFailed(r.place, r.from, err)
	}
	r.memory.records = nil
	if r.done() {
		r.memory.records, batch.memory = batch.Records, r.memory
	}
	batch.Bytes += cap(r.memory.reply)
	batch.TopicID = r.topic.String()
	batch.LeaderEpoch = r.epoch
	return batch, nil
}

func fetchRequest(p topicPartition, l *leader, offset int64, wait time.Duration, bytes int) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition = int32(p.partition)
	partition.CurrentLeaderEpoch = l.epoch
	partition.FetchOffset = offset
	partition.PartitionMaxBytes = int32(bytes)

	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID = -1
	request.SessionEpoch = -1 // No fetch session.
	request.MaxWaitMillis = millis(wait)
	request.MinBytes = 1
	request.MaxBytes = int32(bytes)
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
	partitions := response.Topics[0].Partitions
	if _, err := only(partitions); err != nil {
		return nil, err
	}
	fetched := &partitions[0]
	return fetched, kerr.ErrorForCode(fetched.ErrorCode)
}
