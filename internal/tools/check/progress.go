package check

import (
	"context"
	"time"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/tools/repair"
)

const (
	// stalledAfter outlasts the time between checkpoints, and the handover after a crash.
	stalledAfter = 15 * time.Second
	// heldAfter outlasts an ordinary transaction.
	heldAfter  = 5 * time.Second
	watchEvery = 100 * time.Millisecond
)

// lasting returns the partitions that still meet a condition after so long. It returns as soon as none does.
func lasting(ctx context.Context, partitions []int, long time.Duration, meets func(partition int) (bool, error)) ([]int, error) {
	for start := time.Now(); ; {
		var left []int
		for _, partition := range partitions {
			met, err := meets(partition)
			if err != nil {
				return nil, err
			}
			if met {
				left = append(left, partition)
			}
		}
		if len(left) == 0 || time.Since(start) >= long {
			return left, nil
		}
		if !clock.Sleep(ctx, watchEvery) {
			return nil, ctx.Err()
		}
		partitions = left
	}
}

// progress asks whether the records that wait are being applied. That a partition has an owner
// does not show it: the owner may be stopped, throttled, or another program.
func (c *checker) progress(ctx context.Context, f *findings, positions []repair.Position, lag int64) error {
	var stalled []int
	if c.members > 0 {
		var err error
		stalled, err = c.findStalled(ctx, positions)
		if err != nil || len(stalled) == 0 {
			return err
		}
		// The members may have been instances that had just crashed.
		c.members, err = c.Kafka.GroupMembers(ctx, c.Group.Name)
		if err != nil {
			return err
		}
	}
	if c.members == 0 {
		f.add(Warning, "Start `weighvane run` before retention removes them",
			"the state fits the settings and the log, but no instance is reading; records still to apply: %d", lag)
		return nil
	}
	f.add(Failure, "See /readyz or the log of the instance that owns them. If none does, another program is using the group "+c.Group.Name,
		"partitions %v of %s have records to apply, but have saved nothing for %s", stalled, c.Group.Topic, stalledAfter)
	return nil
}

func (c *checker) findStalled(ctx context.Context, positions []repair.Position) ([]int, error) {
	var behind []int
	for partition := range positions {
		if positions[partition].Lag() > 0 {
			behind = append(behind, partition)
		}
	}
	return lasting(ctx, behind, stalledAfter, func(partition int) (bool, error) {
		p := &positions[partition]
		offset, _, err := c.Store.Offset(ctx, partition)
		return offset <= p.End-p.Lag(), err
	})
}

// transactions looks for events that an open transaction holds back. The log seems to end before
// them, so nothing else here shows that they wait.
func (c *checker) transactions(ctx context.Context) []Finding {
	all := make([]int, c.partitions)
	for partition := range all {
		all[partition] = partition
	}
	ends := map[int]int64{}
	waiting := map[int]int64{}
	held, err := lasting(ctx, all, heldAfter, func(partition int) (bool, error) {
		_, end, err := c.Kafka.Offsets(ctx, c.Group.Topic, partition)
		if before, seen := ends[partition]; err != nil || seen && end != before {
			return false, err
		}
		ends[partition] = end
		written, err := c.Kafka.HighWatermark(ctx, c.Group.Topic, partition)
		waiting[partition] = written - end
		return written > end, err
	})
	// A partition that cannot be read has been reported with the topic or its sample.
	if err != nil || len(held) == 0 {
		return nil
	}
	var count int64
	for _, partition := range held {
		count += waiting[partition]
	}
	f := findings{check: "events"}
	f.add(Warning, "Have the producer commit sooner. If it is gone and this lasts, use Kafka's `kafka-transactions.sh find-hanging`, and abort what that finds",
		"a producer's transaction has been open for over %s on partitions %v of %s; records that wait for it: %d", heldAfter, held, c.Group.Topic, count)
	return f.list
}
