package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

// lookBack is how far the last record may lie before an offset. Transactions leave markers and
// aborted records in between.
const lookBack = 10_000

// point sets where a writer's partition goes on, and ties it to the log as that is now.
func (d *Deployment) point(s *stored.Writer, positions []Position, offset int64) error {
	p := &positions[s.Partition]
	last, err := d.lastBetween(s.Ctx, p, offset-lookBack, offset)
	switch {
	case p.replaced != "":
		s.Mark = stored.Mark{SettingsAt: s.Mark.SettingsAt}
	case offset != s.Offset:
		s.Mark = moved(&s.Mark, max(s.Offset, p.First), offset)
	}
	s.Mark.Topic, s.Mark.Partitions, s.Mark.Partitioner = d.Group.Topic, len(positions), d.Partitioner
	s.Mark.TopicID = p.topicID
	s.Mark.Last, s.Offset = last, offset
	return err
}

// moved returns what still holds of a mark when its partition goes on from another offset. What was
// answered, and under which settings, is about other offsets.
func moved(old *stored.Mark, from, to int64) stored.Mark {
	mark := stored.Mark{SettingsAt: old.SettingsAt, Exclusions: old.Exclusions, Taken: old.Taken, Checked: old.Checked, Lost: old.Lost}
	// The reports of earlier repairs are still owed to the log, where later rebuilds look for exclusions.
	mark.Unlogged = slices.DeleteFunc(slices.Clone(old.Unlogged), func(report *admin.Record) bool {
		return report.Since > to && report.Type != admin.Undone
	})
	// Settings that are due have been obeyed, as far as the log can tell.
	for _, change := range old.Pending {
		if change.Offset <= min(from, to) {
			mark.Pending = append(mark.Pending, change)
		}
	}
	if to > from {
		mark.Report(&admin.Record{Type: admin.Skipped, At: time.Now().UnixMilli(), Since: to})
	}
	return mark
}

// claim is the last step before the store changes. It fails if an instance has run since before
// was surveyed, and sets the group's offsets, which Kafka refuses while the group has members.
// From then on a partition with no state stops rather than start afresh.
func (d *Deployment) claim(ctx context.Context, before []Position, staged []*stored.Writer) error {
	now, err := d.begin(ctx)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(before, now, func(a, b Position) bool { return a.offset == b.offset }) {
		return errors.New("the stored state or the topic's partitions changed meanwhile: stop every instance, and run the command again")
	}
	offsets := map[int]int64{}
	for _, s := range staged {
		offsets[s.Partition] = s.Offset
	}
	return d.Kafka.CommitOffsets(ctx, d.Group.Name, d.Group.Topic, offsets)
}

// replaceAll makes the staged partitions the deployment's whole state. It asks nothing of the old.
func (d *Deployment) replaceAll(ctx context.Context, command string, before []Position, staged []*stored.Writer) (err error) {
	old, err := readAllSaved(ctx, d.Store)
	if err != nil {
		return err
	}
	if err := d.claim(ctx, before, staged); err != nil {
		return err
	}
	defer urgeRerun(&err)
	// A topic with fewer partitions leaves some over. They go first, while marks still count them.
	for partition := len(old) - 1; partition >= len(staged); partition-- {
		lease, err := d.Store.Replace(ctx, partition, &state.Checkpoint{})
		if err == nil {
			err = lease.Clear(ctx)
		}
		if err != nil {
			return err
		}
	}
	live := make([]*stored.Writer, len(staged))
	for i, from := range staged {
		// The counts of automatic ids go in at once, so that running again finds them.
		meta, err := from.Load([]string{engine.MetaName})
		if err != nil {
			return err
		}
		to := stored.NewWriter(ctx, d.Store, i, from.Mark, from.Offset)
		to.Mark.Repair = command
		first := &entries.Changes{Put: []entries.Stored{{Name: engine.MetaName, Value: meta[0]}}}
		if to.Lease, err = d.Store.Replace(ctx, i, stored.Checkpoint(first, &to.Mark, to.Offset)); err != nil {
			return err
		}
		live[i] = to
	}
	for i, from := range staged {
		if err := live[i].Copy(from, func(name string) bool { return name != stored.MarkName }); err != nil {
			return err
		}
	}
	return release(live)
}

// replaceModel takes one model from the staged partitions, and leaves the others as they are.
func (d *Deployment) replaceModel(ctx context.Context, command string, before []Position, staged []*stored.Writer, reports []*admin.Record) (err error) {
	if err := d.claim(ctx, before, staged); err != nil {
		return err
	}
	defer urgeRerun(&err)
	live := make([]*stored.Writer, len(staged))
	for i, from := range staged {
		to, err := stored.OpenWriter(ctx, d.Store, from.Partition)
		if err != nil {
			return err
		}
		to.Mark.Repair, live[i] = command, to
		if err := to.Flush(); err != nil {
			return err
		}
	}
	for i, from := range staged {
		to := live[i]
		if err := to.ReplaceModel(reports[i].Repair.Model, to, to.Scan, from); err != nil {
			return err
		}
		to.Mark.Report(reports[i])
	}
	return release(live)
}

func urgeRerun(err *error) {
	if *err != nil {
		*err = fmt.Errorf("%w. The repair is unfinished: run the same command again", *err)
	}
}

func (d *Deployment) has(model string) bool {
	_, found := d.Models[model]
	return found
}

// release lets the partitions run again. Partition 0 is last, since those with no mark go by its.
func release(live []*stored.Writer) error {
	for _, s := range slices.Backward(live) {
		s.Mark.Repair = ""
		if err := s.Flush(); err != nil {
			return err
		}
	}
	return nil
}
