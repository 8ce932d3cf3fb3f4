package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/tools/repair"
)

// checkedEntries is how many entries, over all partitions, have their checksums verified.
const checkedEntries = 50_000

func (c *checker) state(ctx context.Context) []Finding {
	f := findings{check: "state"}
	compare := c.compareWithLog
	if c.partitions == 0 {
		compare = c.expectNoState
	}
	summary, err := compare(ctx, &f)
	if err != nil {
		f.add(Failure, "Correct the failures above, and check again", "%v", err)
	}
	return f.orOK("%s", summary)
}

func (c *checker) expectNoState(ctx context.Context, f *findings) (string, error) {
	overview, err := repair.Show(ctx, c.Store, "")
	if err == nil && slices.ContainsFunc(overview.Partitions, func(p repair.PartitionOverview) bool { return p.Offset != nil && *p.Offset > 0 }) {
		stop := runner.LogReplaced.Stop(fmt.Sprintf("the store has state, but %s does not exist", c.Group.Topic))
		f.add(Failure, stop.Remedy, "%s: %s", stop.Cause, stop.Detail)
	}
	return "nothing has been learned yet", err
}

func (c *checker) compareWithLog(ctx context.Context, f *findings) (string, error) {
	positions, err := c.Survey(ctx)
	if err != nil {
		return "", err
	}
	// One cause usually stops every partition, and is told once.
	var stops []*runner.Stop
	stopped := map[runner.Cause][]int{}
	var lag int64
	var unindexed *stored.IndexError
	for partition := range positions {
		lag += positions[partition].Lag()
		stop, err := c.Diagnose(ctx, positions, partition)
		if stop == nil && err == nil {
			stop, err = c.findDamage(ctx, partition, checkedEntries/len(positions))
		}
		if stop == nil && err == nil && unindexed == nil {
			unindexed, err = c.findUnindexed(ctx, partition, checkedEntries/len(positions))
		}
		if err != nil {
			return "", err
		}
		if stop == nil {
			continue
		}
		stopped[stop.Cause] = append(stopped[stop.Cause], partition)
		if len(stopped[stop.Cause]) == 1 {
			stops = append(stops, stop)
		}
	}
	for _, stop := range stops {
		partitions := stopped[stop.Cause]
		f.add(Failure, stop.Remedy, "%s stops partitions %v. On partition %d, %s", stop.Cause, partitions, partitions[0], stop.Detail)
	}
	if unindexed != nil {
		f.add(Failure, stored.IndexRemedy, "%v", unindexed)
	}
	warnOfLostRepairs(f, positions)
	if lag > 0 && len(stops) == 0 {
		err = c.progress(ctx, f, positions, lag)
	}
	return fmt.Sprintf("fits the settings and the log; records still to apply: %d", lag), err
}

func warnOfLostRepairs(f *findings, positions []repair.Position) {
	lost := map[string][]int{}
	for _, p := range positions {
		for _, command := range p.LostRepairs() {
			lost[command] = append(lost[command], p.Partition)
		}
	}
	for _, command := range slices.Sorted(maps.Keys(lost)) {
		f.add(Warning, runner.LostRepairRemedy, "the store has lost `weighvane %s` on partitions %v, which have the state from before it", command, lost[command])
	}
}

func (c *checker) findDamage(ctx context.Context, partition, limit int) (*runner.Stop, error) {
	enough := errors.New("enough")
	err := c.Store.Scan(ctx, partition, func(name string, value []byte) error {
		limit--
		if limit < 0 {
			return enough
		}
		err := engine.Verify(name, value)
		return err
	})
	if stop := runner.StopFor(err); stop != nil || errors.Is(err, enough) {
		return stop, nil
	}
	return nil, err
}

func (c *checker) findUnindexed(ctx context.Context, partition, limit int) (*stored.IndexError, error) {
	err := stored.CheckIndex(ctx, c.Store, partition, "", limit)
	if unindexed, ok := errors.AsType[*stored.IndexError](err); ok {
		return unindexed, nil
	}
	return nil, err
}
