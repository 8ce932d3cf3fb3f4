package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

// lookBack is how far the last record may lie before an offset. Transactions leave markers and
// aborted records in between.
const lookBack = 10_000

// point sets where a shelf's partition goes on, and ties it to the log as that is now.
func (d *Deployment) point(s *shelf, positions []Position, offset int64) error {
	p := &positions[s.partition]
	last, err := d.lastBetween(s.ctx, p, offset-lookBack, offset)
	if p.replaced != "" || offset != s.offset {
		s.mark = stored.Mark{} // what was answered, and under which settings, is about other offsets
	}
	s.mark.Topic, s.mark.Partitions, s.mark.Partitioner = d.Group.Topic, len(positions), d.Partitioner
	s.mark.Last, s.offset = last, offset
	return err
}

// claim is the last step before the store changes. It fails if an instance has run since before
// was surveyed, and sets the group's offsets, which Kafka refuses while the group has members.
// From then on a partition with no state stops rather than start afresh.
func (d *Deployment) claim(ctx context.Context, before []Position, shelves []*shelf) error {
	now, err := d.begin(ctx)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(before, now, func(a, b Position) bool { return a.offset == b.offset }) {
		return errors.New("the stored state or the topic's partitions changed meanwhile: stop every instance, and run the command again")
	}
	offsets := map[int]int64{}
	for _, s := range shelves {
		offsets[s.partition] = s.offset
	}
	return d.Kafka.CommitOffsets(ctx, d.Group.Name, d.Group.Topic, offsets)
}

// replaceAll makes the staged partitions the deployment's whole state. It asks nothing of the old.
func (d *Deployment) replaceAll(ctx context.Context, command string, before []Position, staged []*shelf) (err error) {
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
	live := make([]*shelf, len(staged))
	for i, from := range staged {
		// The counts of automatic ids go in at once, so that running again finds them.
		meta, err := from.Load([]string{engine.MetaName})
		if err != nil {
			return err
		}
		to := &shelf{ctx: ctx, store: d.Store, partition: i, mark: from.mark, offset: from.offset}
		to.mark.Repair = command
		first := &engine.Changes{Put: []engine.Stored{{Name: engine.MetaName, Value: meta[0]}}}
		if to.lease, err = d.Store.Replace(ctx, i, stored.Checkpoint(first, &to.mark, to.offset)); err != nil {
			return err
		}
		live[i] = to
	}
	for i, from := range staged {
		if err := copyEntries(live[i], from, func(name string) bool { return name != stored.MarkName }); err != nil {
			return err
		}
	}
	return release(live)
}

// replaceModel takes one model from the staged partitions, and leaves the others as they are.
func (d *Deployment) replaceModel(ctx context.Context, command, model string, before []Position, staged []*shelf) (err error) {
	if err := d.claim(ctx, before, staged); err != nil {
		return err
	}
	defer urgeRerun(&err)
	live := make([]*shelf, len(staged))
	for i, from := range staged {
		to, err := openShelf(ctx, d.Store, from.partition)
		if err != nil {
			return err
		}
		to.mark.Repair, live[i] = command, to
		if err := to.flush(); err != nil {
			return err
		}
	}
	for i, from := range staged {
		to := live[i]
		meta, err := engine.Graft(to, from, model)
		if err != nil {
			return err
		}
		if err := eraseModel(to, model); err != nil {
			return err
		}
		if err := copyEntries(to, from, func(name string) bool { return engine.ModelOf(name) == model }); err != nil {
			return err
		}
		to.waiting.Put = append(to.waiting.Put, meta)
		// Settings that wait for their offset must not take the model back to those it had.
		for _, change := range to.mark.Pending {
			if delete(change.Models, model); d.has(model) {
				change.Models[model] = d.Models[model]
			}
		}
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

func eraseModel(s *shelf, model string) error {
	err := s.Scan(func(name string, _ []byte) error {
		if engine.ModelOf(name) == model {
			s.waiting.Erase(name)
		}
		return s.flushIfFull(0)
	})
	span := []state.Span{{From: model + ":", To: model + ";"}}
	for more := true; more && err == nil; {
		if s.waiting.Unindex, err = s.store.Range(s.ctx, s.partition, span, batchEntries); err == nil {
			more = len(s.waiting.Unindex) == batchEntries
			err = s.flush()
		}
	}
	return err
}

// copyEntries also makes the index and the views that go with the entries.
func copyEntries(to, from *shelf, wanted func(name string) bool) error {
	e, err := engine.OpenStored(from)
	if err != nil {
		return err
	}
	err = from.Scan(func(name string, value []byte) error {
		if !wanted(name) {
			return nil
		}
		if err := e.Restore(name, value, &to.waiting); err != nil {
			return err
		}
		return to.flushIfFull(len(value))
	})
	if err != nil {
		return err
	}
	return to.flush()
}

// release lets the partitions run again. Partition 0 is last, since those with no mark go by its.
func release(live []*shelf) error {
	for _, s := range slices.Backward(live) {
		s.mark.Repair = ""
		if err := s.flush(); err != nil {
			return err
		}
	}
	return nil
}
