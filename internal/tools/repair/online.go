package repair

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/stream"
)

const (
	// askEvery spaces the repeats of a request, which carry it to a new owner after a crash or a rebalance.
	askEvery = 2 * time.Second
	// silenceLimit is how long a partition may say nothing. An owner is silent while it swaps.
	silenceLimit = 2 * time.Minute
	tellEvery    = 10 * time.Second
)

// Online has the running service repair one model. It talks to the partitions' owners through the
// events topic, and needs no store.
type Online struct {
	Log    runner.Log
	Group  stream.Group
	Logger *slog.Logger
}

// reply is what a partition's owner said last.
type reply struct {
	partition int
	*admin.Record
	at time.Time
}

// Repair returns once every partition has the new state. None is swapped before all are prepared.
func (o Online) Repair(ctx context.Context, what admin.Repair) (Report, error) {
	what.ID = rand.Text()
	count, err := o.Log.Partitions(ctx, o.Group.Topic)
	if err != nil {
		return nil, err
	}
	listening, stop := context.WithCancel(ctx)
	readers, listening := errgroup.WithContext(listening)
	c := &conversation{Online: o, what: &what, at: time.Now(), replies: make(chan reply), latest: make([]reply, count)}
	for partition := 0; partition < count && err == nil; partition++ {
		var end int64
		c.latest[partition] = reply{partition, &admin.Record{}, time.Now()}
		if _, end, err = o.Log.Offsets(ctx, o.Group.Topic, partition); err == nil {
			readers.Go(func() error { return c.listen(listening, partition, end) })
		}
	}
	if err == nil {
		err = c.run(listening)
	}
	failed := listening.Err() != nil
	stop()
	if cause := readers.Wait(); failed && cause != nil && err != nil {
		err = cause
	}
	if err != nil {
		c.abandon(ctx)
		return nil, c.explain(err)
	}
	return describe(&what, c.outcomes()), nil
}

// conversation is one run of Online.Repair.
type conversation struct {
	Online
	what    *admin.Repair
	at      time.Time
	replies chan reply
	latest  []reply
	// swapping is set from the first request to swap.
	swapping bool
}

func (c *conversation) listen(ctx context.Context, partition int, offset int64) error {
	return relearn.Reader{Log: c.Log}.Follow(ctx, c.Group.Topic, partition, offset, func(records []stream.Record) {
		for i := range records {
			record, _ := admin.Decode(&records[i], c.Group.Name) // one that cannot be read is not ours
			if record == nil || record.Outcome == nil || record.Repair == nil || record.Repair.ID != c.what.ID {
				continue
			}
			select {
			case c.replies <- reply{partition, record, time.Now()}:
			case <-ctx.Done():
			}
		}
	})
}

func (c *conversation) run(ctx context.Context) error {
	repeat := time.NewTicker(askEvery)
	defer repeat.Stop()
	told := time.Now()
	err := c.ask(ctx)
	for err == nil && len(c.those(admin.Repaired)) < len(c.latest) {
		select {
		case r := <-c.replies:
			err = c.hear(ctx, r)
		case <-repeat.C:
			err = c.ask(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		}
		if time.Since(told) > tellEvery {
			told = time.Now()
			c.Logger.Info("the service is working on the repair", "partitions", len(c.latest), "not_heard_from", len(c.those("")),
				"prepared", len(c.those(admin.Prepared)), "done", len(c.those(admin.Repaired)))
		}
	}
	return err
}

func (c *conversation) hear(ctx context.Context, r reply) error {
	switch {
	case c.latest[r.partition].Type == admin.Repaired:
		return nil
	case r.Type == admin.Refused:
		return fmt.Errorf("partition %d: %s", r.partition, strings.Join(r.Outcome.Lines, " "))
	}
	c.latest[r.partition] = r
	if c.swapping || len(c.those(admin.Prepared)) < len(c.latest) {
		return nil
	}
	if err := checkOutcomes(c.what, c.outcomes()); err != nil {
		return err
	}
	c.swapping = true
	return c.ask(ctx)
}

// ask sends each partition that is not done the request for its next step.
func (c *conversation) ask(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	var writes errgroup.Group
	for _, r := range c.latest {
		request := &admin.Record{Type: admin.Prepare, At: c.at.UnixMilli(), Repair: c.what}
		switch {
		case r.Type == admin.Repaired:
			continue
		case time.Since(r.at) > silenceLimit:
			writes.Go(func() error {
				return fmt.Errorf("partition %d has not answered for %s: it has stopped, lags far behind, or runs a release that "+
					"cannot repair beside the service. See `weighvane check`, or stop every instance", r.partition, silenceLimit)
			})
			continue
		case c.swapping && r.Type == admin.Prepared:
			request.Type = admin.Swap
		}
		writes.Go(func() error {
			return c.Log.Publish(ctx, c.Group.Topic, r.partition, []stream.Record{request.Encode(c.Group.Name)})
		})
	}
	return writes.Wait()
}

// abandon frees the partitions for the next command. One that does not hear frees itself a little later.
func (c *conversation) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askEvery)
	defer cancel()
	request := &admin.Record{Type: admin.Abandon, At: c.at.UnixMilli(), Repair: c.what}
	var writes sync.WaitGroup
	for partition := range c.latest {
		writes.Go(func() {
			_ = c.Log.Publish(ctx, c.Group.Topic, partition, []stream.Record{request.Encode(c.Group.Name)})
		})
	}
	writes.Wait()
}

// those returns the partitions whose last reply is of a type.
func (c *conversation) those(kind admin.Type) (partitions []int) {
	for _, r := range c.latest {
		if r.Record != nil && r.Type == kind {
			partitions = append(partitions, r.partition)
		}
	}
	return partitions
}

func (c *conversation) outcomes() (outcomes []*admin.Outcome) {
	for _, r := range c.latest {
		outcomes = append(outcomes, r.Outcome)
	}
	return outcomes
}

// explain says how far a repair had come when it failed.
func (c *conversation) explain(err error) error {
	if !c.swapping {
		return fmt.Errorf("%w. The service goes on with the old state", err)
	}
	return fmt.Errorf("%w. Each partition has its old state or its new, and %d of %d are known to have the new: run the same command again",
		err, len(c.those(admin.Repaired)), len(c.latest))
}
