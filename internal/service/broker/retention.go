package broker

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/base/clock"
)

const (
	sweepInterval = 250 * time.Millisecond
	// A write that finds no room waits for some, since a refusal can reorder a producer's batches.
	// longestWait ends before our own client, or Java's, or librdkafka, would hang up.
	longestWait = 8 * time.Second
	waitStep    = 20 * time.Millisecond
	// leastFreeBytes is left on the disk, for checkpoints and the broker's own small files.
	leastFreeBytes = 4 << 20
	warnEvery      = 10 * time.Second
)

// sweep applies retention until the broker closes.
func (b *Broker) sweep() {
	for clock.Sleep(b.life, sweepInterval) {
		b.mu.Lock()
		b.readProgress()
		b.trim()
		b.mu.Unlock()
	}
}

// SetSources replaces the configuration's Sources.
func (b *Broker) SetSources(sources Readers) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sources = sources
	if !b.closed {
		b.readProgress()
	}
}

// readProgress asks how far the events have been learned, and the sources relayed. The events'
// group follows checkpoints.
func (b *Broker) readProgress() {
	b.progress = map[string][]map[int32]kfake.GroupCommit{}
	read := func(topic, name string) {
		var commits map[int32]kfake.GroupCommit
		if group := b.cluster.GroupInfo(name); group != nil {
			commits = group.Commits[topic]
		}
		b.progress[topic] = append(b.progress[topic], commits)
	}
	read(b.config.Events, b.config.Group)
	for topic, groups := range b.sources {
		for _, name := range groups {
			read(topic, name)
		}
	}
}

// neededFrom returns the offset from which a partition's records must stay.
func (b *Broker) neededFrom(where place) int64 {
	offset := int64(math.MaxInt64)
	for _, commits := range b.progress[where.topic] {
		offset = min(offset, commits[where.partition].Offset)
	}
	return offset
}

// trim deletes the oldest records of the partitions that hold too much, as far as it may.
func (b *Broker) trim() {
	keep := amount{b.limits.bytes, b.fairBatches()}
	for where, u := range b.usage {
		start, trimmed := u.trim(keep, b.neededFrom(where))
		if trimmed && b.cluster.DeleteRecords(where.topic, where.partition, start) != nil {
			delete(b.usage, where) // the topic is gone
		}
	}
}

// fairBatches returns the most batches that a partition may keep, once the smaller ones have kept all of theirs.
func (b *Broker) fairBatches() int64 {
	var counts []int64
	for _, u := range b.usage {
		counts = append(counts, u.from(0).batches)
	}
	slices.Sort(counts)
	left := b.limits.batches
	for i, count := range counts {
		if even := left / int64(len(counts)-i); count > even {
			return even
		}
		left -= count
	}
	return math.MaxInt64
}

// admit counts a write once there is room for it, or returns why there is none.
func (b *Broker) admit(request *kmsg.ProduceRequest, size int) error {
	if free, known := freeBytes(b.config.Dir); known && free < leastFreeBytes+int64(size) {
		return b.refuse(fmt.Errorf("the disk that holds %s is full: free some space, and the embedded broker goes on by itself", b.config.Dir))
	}
	wait := min(time.Duration(request.TimeoutMillis)*time.Millisecond, longestWait)
	for began := time.Now(); !b.tryAdmit(request); {
		// A producer that wants no reply would not hear of a refusal, and so never sends again.
		timedOut := request.Acks != 0 && time.Since(began) >= wait
		if timedOut || !clock.Sleep(b.life, waitStep) {
			return b.refuse(fmt.Errorf("the embedded broker is full of events that have not been learned (%d MiB, or up to %d writes): "+
				"send again once the service has caught up, or use a Kafka cluster for longer backlogs", b.limits.bytes>>20, b.limits.batches/2))
		}
	}
	return nil
}

func (b *Broker) refuse(cause error) error {
	b.warn("the embedded broker refuses writes", cause)
	return cause
}

func (b *Broker) warn(message string, cause error) {
	now, last := time.Now().UnixNano(), b.warned.Load()
	if time.Duration(now-last) >= warnEvery && b.warned.CompareAndSwap(last, now) {
		b.config.Logger.Warn(message, "error", cause)
	}
}

func (b *Broker) tryAdmit(request *kmsg.ProduceRequest) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return false
	}
	type write struct {
		place
		bytes int64
	}
	var writes []write
	for _, topic := range request.Topics {
		name := topic.Topic
		if name == "" { // newer clients give only the id
			if info := b.cluster.TopicIDInfo(topic.TopicID); info != nil {
				name = info.Topic
			}
		}
		for _, partition := range topic.Partitions {
			writes = append(writes, write{place{name, partition.Partition}, int64(len(partition.Records))})
		}
	}
	if slices.ContainsFunc(writes, func(w write) bool { return b.full(w.place) }) {
		return false
	}
	for _, w := range writes {
		b.count(w.place, w.bytes)
	}
	return true
}

// full reports whether what awaits learning has used up a partition's bytes, or its share of all
// batches. Events and sources have a share each, since a source can drain only into the events.
func (b *Broker) full(target place) bool {
	if b.progress[target.topic] == nil {
		return false
	}
	var batches int64
	for where, u := range b.usage {
		if (where.topic == b.config.Events) != (target.topic == b.config.Events) {
			continue
		}
		waiting := u.from(b.neededFrom(where))
		if where == target && waiting.bytes >= b.limits.bytes {
			return true
		}
		// The newest stretch is left out: it cannot be told how much of it has been learned.
		batches += waiting.batches - u.from(math.MaxInt64).batches
	}
	if target.topic == b.config.Events {
		return batches >= b.limits.batches/2
	}
	return batches >= b.limits.batches/4
}

func (b *Broker) count(where place, bytes int64) {
	u := b.usage[where]
	if u == nil {
		u = &usage{limits: b.limits}
	}
	if u.needsMark() {
		info := b.cluster.PartitionInfo(where.topic, where.partition)
		if info == nil {
			return // kfake will refuse it
		}
		u.mark(info.HighWatermark)
	}
	u.add(bytes)
	b.usage[where] = u
}
