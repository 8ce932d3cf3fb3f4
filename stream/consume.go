package stream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weighvane/weighvane/internal/base/clock"
)

const (
	// defaultSessionTimeout is the least that brokers allow by default.
	defaultSessionTimeout = 6 * time.Second
	// longestHeartbeat bounds how long a member takes to notice a rebalance.
	longestHeartbeat = 500 * time.Millisecond
	// rejoinPause keeps a member that cannot work from rebalancing the group in a tight loop.
	rejoinPause = 100 * time.Millisecond
)

// A Group names a consumer group and the topic whose partitions it shares.
type Group struct {
	Name, Topic string
	// SessionTimeout is how long a crashed member keeps its partitions. The default is 6 s.
	SessionTimeout time.Duration
	// RebalanceTimeout is how long the group waits for a member to give up its partitions.
	// The default is 30 s.
	RebalanceTimeout time.Duration
}

// An Assignment is one member's share of the topic until the next rebalance.
type Assignment struct {
	// Partitions is in ascending order, and empty when the group has more members than partitions.
	Partitions []int

	topic      string
	generation *kafka.Generation
}

// Commit stores the group's offset for a partition, where lag monitors look for it. It waits for
// the broker and tries once. It is safe for concurrent use until the work function returns.
func (a *Assignment) Commit(partition int, offset int64) error {
	err := a.generation.CommitOffsets(map[string]map[int]int64{a.topic: {partition: offset}})
	return groupError("commit an offset of", a.generation.GroupID, err)
}

// Consume joins the group and calls work once for each assignment that it gets.
//
// The context of work is cancelled when the group rebalances, the topic's number of partitions
// changes, or ctx ends; the member rejoins or leaves only after work has returned. If work returns
// nil sooner, the member asks for a new assignment. If it returns an error other than its
// context's cancellation, Consume returns that error. When ctx ends, Consume returns nil.
// A topic that is missing, or is deleted later, gives ErrUnknownTopic.
//
// Heartbeats go on by themselves, so work that is stuck keeps its partitions.
func (c *Client) Consume(ctx context.Context, group Group, work func(context.Context, *Assignment) error) error {
	m, err := c.join(ctx, group)
	if err != nil {
		return unlessEnded(ctx, err)
	}
	defer m.leave()
	for {
		var generation *kafka.Generation
		err := c.retry(ctx, forever, func() (err error) {
			generation, err = m.consumers.Next(ctx)
			return err
		})
		if err != nil {
			return unlessEnded(ctx, groupError("join", group.Name, err))
		}
		if err := m.serve(ctx, generation, work); err != nil || ctx.Err() != nil {
			return err
		}
	}
}

func unlessEnded(ctx context.Context, err error) error {
	if errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// serve runs work for one generation. It ends the generation only in order to rejoin: otherwise
// kafka-go would start another rebalance before the member could leave.
func (m *member) serve(ctx context.Context, generation *kafka.Generation, work func(context.Context, *Assignment) error) error {
	workCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	rejoin := make(chan struct{})
	generation.Start(func(alive context.Context) {
		select {
		case <-alive.Done():
			cancel()
		case <-rejoin:
		}
		select {
		case <-rejoin:
		case <-m.leaving:
		}
	})

	var watcher sync.WaitGroup
	var topicGone error
	watcher.Go(func() {
		topicGone = m.awaitTopicChange(workCtx)
		cancel()
	})

	assignment := &Assignment{topic: m.group.Topic, generation: generation}
	for _, partition := range generation.Assignments[m.group.Topic] {
		assignment.Partitions = append(assignment.Partitions, partition.ID)
	}
	slices.Sort(assignment.Partitions)
	idle := len(assignment.Partitions) == 0

	err := unlessEnded(workCtx, work(workCtx, assignment))
	switch {
	case err == nil && idle: // Rejoining would only disturb the members that have partitions.
		<-workCtx.Done()
	case err == nil:
		clock.Sleep(workCtx, rejoinPause)
	}
	cancel()
	watcher.Wait()
	if err = cmp.Or(err, topicGone); err == nil && ctx.Err() == nil {
		close(rejoin)
	}
	return err
}
