package runner

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weighvane/weighvane/stream"
)

const (
	simPartitions  = 2
	sessionTimeout = time.Second
	heartbeatEvery = 200 * time.Millisecond
)

type simLog struct {
	topics       map[string]*[simPartitions][]stream.Record
	groupOffsets map[int]int64
	// written holds the true time of each record of the events topic.
	written [simPartitions][]time.Time
	// grown is closed, and replaced, whenever the events topic grows.
	grown chan struct{}
}

func (l *simLog) append(topic string, partition int, r stream.Record) {
	log := &l.topics[topic][partition]
	r.Partition, r.Offset, r.Time = partition, int64(len(*log)), time.UnixMilli(cmp.Or(r.Time, time.Now()).UnixMilli())
	r.Key, r.Value, r.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), slices.Clone(r.Headers)
	for i := range r.Headers {
		r.Headers[i].Value = bytes.Clone(r.Headers[i].Value)
	}
	*log = append(*log, r)
	if topic == eventsTopic {
		l.written[partition] = append(l.written[partition], time.Now())
		close(l.grown)
		l.grown = make(chan struct{})
	}
}

func (p *process) Fetch(ctx context.Context, topic string, partition int, offset int64, wait time.Duration) (batch stream.Batch, err error) {
	p.mu.Lock()
	ready, grown := offset < int64(len(p.topics[topic][partition])), p.grown
	p.mu.Unlock()
	if !ready {
		select {
		case <-grown:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	err = p.insist(ctx, "fetch", partition, func(dice *rand.Rand) error {
		log := p.topics[topic][partition]
		next := min(offset+1+dice.Int64N(12), int64(len(log)))
		batch = stream.Batch{Records: slices.Clone(log[offset:next]), Next: next, End: int64(len(log))}
		return nil
	})
	return batch, err
}

// Publish goes in two requests, so that a fault can leave a part of the records stored.
func (p *process) Publish(ctx context.Context, topic string, partition int, records []stream.Record) error {
	for part := range slices.Chunk(records, (len(records)+1)/2) {
		err := p.insist(ctx, "publish to "+topic, partition, func(*rand.Rand) error {
			for _, record := range part {
				p.append(topic, partition, record)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *process) Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error) {
	err = p.call(ctx, "offsets", partition, func(*rand.Rand) error {
		end = int64(len(p.topics[topic][partition]))
		return nil
	})
	return 0, end, err
}

func (p *process) Partitions(context.Context, string) (int, error) { return simPartitions, nil }

func (p *process) DescribeTopic(context.Context, string) (stream.TopicInfo, error) {
	return stream.TopicInfo{Partitions: make([]stream.PartitionInfo, simPartitions)}, nil
}

func (p *process) GroupOffsets(context.Context, string, string) (map[int]int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.groupOffsets), nil
}

// simGroup is the coordinator. As Kafka's does, it starts a generation once every member has
// given up its partitions, and drops a member that has been silent for the session timeout.
type simGroup struct {
	generation int
	members    map[string]*member
}

type member struct {
	heard time.Time
	// ready is the generation for which the member has given up its earlier partitions.
	ready int
}

// heartbeat returns the current generation and, if it has started, the process's partitions.
func (p *process) heartbeat(idle bool) (generation int, partitions []int, started bool) {
	if p.members[p.name] == nil {
		p.members[p.name] = &member{}
		p.generation++
	}
	p.members[p.name].heard = time.Now()
	before := len(p.members)
	maps.DeleteFunc(p.members, func(_ string, m *member) bool { return time.Since(m.heard) > sessionTimeout })
	p.generation += before - len(p.members)
	if idle {
		p.members[p.name].ready = p.generation
	}
	for _, m := range p.members {
		if m.ready != p.generation {
			return p.generation, nil, false
		}
	}
	names := slices.Sorted(maps.Keys(p.members))
	for partition := range simPartitions {
		if names[partition%len(names)] == p.name {
			partitions = append(partitions, partition)
		}
	}
	return p.generation, partitions, true
}

// join stands for stream.Client.Consume.
func (p *process) join(ctx context.Context, work func(context.Context, assignment) error) error {
	var (
		ended   chan error // nil while idle
		revoke  = func() {}
		working int
	)
	defer func() { revoke() }()
	report := func(partition int, offset int64) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.dead {
			p.groupOffsets[partition] = offset
		}
		return nil
	}
	for ctx.Err() == nil || ended != nil {
		// A member that is leaving still sends heartbeats.
		beating, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeatEvery)
		var generation int
		var partitions []int
		var started bool
		err := p.call(beating, "heartbeat", 0, func(*rand.Rand) error {
			generation, partitions, started = p.heartbeat(ended == nil)
			return nil
		})
		cancel()
		switch {
		case err != nil:
		case ended != nil && generation != working:
			revoke()
		case ended == nil && started && ctx.Err() == nil:
			assigned, cancel := context.WithCancel(ctx)
			result := make(chan error, 1)
			ended, revoke, working = result, cancel, generation
			go func() { result <- work(assigned, assignment{partitions, report}) }()
		}
		time.Sleep(heartbeatEvery)
		select {
		case err := <-ended:
			revoke()
			if err != nil {
				return err
			}
			ended = nil
			p.rebalanceIf(func() bool { return p.generation == working })
		default:
		}
	}
	p.rebalanceIf(func() bool { delete(p.members, p.name); return true })
	return nil
}

func (p *process) rebalanceIf(needed func() bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.dead && needed() {
		p.generation++
	}
}

type fetcher interface {
	Fetch(ctx context.Context, topic string, partition int, offset int64, wait time.Duration) (stream.Batch, error)
}

// inParts gives a fetch in parts of five records, once memory has admitted it.
func inParts(ctx context.Context, log fetcher, topic string, partition int, offset int64, wait time.Duration, memory stream.FetchMemory) iter.Seq2[stream.Batch, error] {
	return func(yield func(stream.Batch, error) bool) {
		batch, err := log.Fetch(ctx, topic, partition, offset, wait)
		batch.Bytes = 100 * len(batch.Records)
		if err == nil && memory.Admit != nil {
			err = memory.Admit(ctx, batch.Bytes)
		}
		for ; err == nil && len(batch.Records) > 5; batch.Records = batch.Records[5:] {
			part := batch
			part.Records, part.Next = batch.Records[:5], batch.Records[5].Offset
			if !yield(part, nil) {
				return
			}
		}
		yield(batch, err)
	}
}

func (p *process) FetchParts(ctx context.Context, topic string, partition int, offset int64, wait time.Duration, memory stream.FetchMemory) iter.Seq2[stream.Batch, error] {
	return inParts(ctx, p, topic, partition, offset, wait, memory)
}
