package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/stream"
)

// Rebuild says what to relearn.
type Rebuild struct {
	// Model is the one to relearn. Empty means all.
	Model string
	Skip  []Stretch
	// AllowPartial accepts that the log no longer holds all that was learned.
	AllowPartial bool
}

// rebuild is one run of the command.
type rebuild struct {
	*Deployment
	Rebuild
	positions []Position
	answers   answers
	// matched counts, for each stretch, the records left out, and ahead those not applied yet.
	matched, ahead []int
	report         Report
}

// Rebuild relearns from the log, under the present settings, up to where the service had come.
// It publishes nothing.
func (d *Deployment) Rebuild(ctx context.Context, what Rebuild) (Report, error) {
	r := &rebuild{Deployment: d, Rebuild: what, matched: make([]int, len(what.Skip)), ahead: make([]int, len(what.Skip))}
	var err error
	if r.positions, err = d.begin(ctx); err != nil {
		return nil, err
	}
	partial, err := r.check(ctx)
	if err != nil {
		return nil, err
	}
	work, err := newScratch()
	if err != nil {
		return nil, err
	}
	defer work.discard()
	if r.answers, err = d.collectAnswers(ctx, work, r.covers); err != nil {
		return nil, err
	}
	var staged []*shelf
	for _, p := range r.positions {
		if r.Model != "" && !p.stored {
			continue
		}
		s, err := openShelf(ctx, work, p.Partition)
		if err == nil {
			err = r.relearn(s, partial)
		}
		if err != nil {
			return nil, err
		}
		staged = append(staged, s)
	}
	for i, stretch := range r.Skip {
		if r.matched[i] == 0 && r.ahead[i] == 0 {
			return nil, fmt.Errorf("no event to leave out lies in %s, so nothing was changed. `weighvane tail --events` shows records' times and offsets", stretch)
		}
		if r.report.addf("Left out %s in %s.", counted(r.matched[i], "record"), stretch); r.ahead[i] > 0 {
			r.report.addf("  The service has yet to apply %s in it, and will learn from them. Rebuild again once it has.", counted(r.ahead[i], "record"))
		}
	}
	if r.Model != "" {
		return r.report, d.replaceModel(ctx, r.command(), r.Model, r.positions, staged)
	}
	return r.report, d.replaceAll(ctx, r.command(), r.positions, staged)
}

func (r *rebuild) command() string {
	if r.Model != "" {
		return "rebuild --model " + r.Model
	}
	return "rebuild"
}

func (r *rebuild) covers(model string) bool { return r.Model == "" || model == r.Model }

// check refuses a rebuild that cannot be right, and reports whether history is missing from the log.
func (r *rebuild) check(ctx context.Context) (partial bool, err error) {
	if r.Model != "" && !r.has(r.Model) {
		return false, unknownModel(r.Model, slices.Collect(maps.Keys(r.Models)))
	}
	for _, stretch := range r.Skip {
		if err := stretch.check(len(r.positions)); err != nil {
			return false, err
		}
	}
	if !anyReached(r.positions) {
		return false, fmt.Errorf("neither the store nor group %q has an offset, so there is nothing to rebuild up to. "+
			"The service will learn from the start of the log", r.Group.Name)
	}
	var missing string
	for _, p := range r.positions {
		if err := r.checkPartition(ctx, &p); err != nil {
			return false, err
		}
		inherited, err := r.Store.Read(ctx, p.Partition, []string{inheritedName})
		switch {
		case err != nil:
			return false, err
		case inherited[0] != nil:
			missing = "the state was brought here from another topic or another layout of partitions"
		case p.First > 0:
			missing = fmt.Sprintf("retention has removed the records of partition %d before offset %d", p.Partition, p.First)
		}
	}
	if missing != "" && !r.AllowPartial {
		return false, fmt.Errorf("%s, so a rebuild would lose what was learned before, and the controls sent then. "+
			"Pass --allow-partial to relearn from what the log still has", missing)
	}
	if missing != "" {
		r.report.addf("Earlier history is lost: %s.", missing)
	}
	return missing != "", nil
}

func (r *rebuild) checkPartition(ctx context.Context, p *Position) error {
	if stop := r.CheckLayout(p.mark, len(r.positions)); stop != nil {
		return stop
	}
	switch {
	case p.replaced != "":
		return fmt.Errorf("partition %d is not the log that was learned from (%s). To learn from this one, "+
			"run `weighvane state reset` with --all or --keep-learned, and --from earliest", p.Partition, p.replaced)
	case r.Model == "":
		return nil
	case !p.stored && p.group > 0:
		return runner.StateLost.Stop(fmt.Sprintf("partition %d has no state, so the other models need rebuilding too", p.Partition))
	}
	// The other models' totals share an entry with this one's, which must therefore be readable.
	_, err := engine.StoredModels(stored.Unfenced(ctx, r.Store, p.Partition))
	return cmp.Or(p.checkUsable(r.command()), explain(err))
}

// relearn stages one partition.
func (r *rebuild) relearn(s *shelf, partial bool) error {
	p := &r.positions[s.partition]
	reached, _ := p.reached()
	until := max(reached, p.First)
	layout := stored.Mark{Partitions: len(r.positions), Partitioner: r.Partitioner}
	pipe, err := pipeline.Open(r.Models, layout.Options(s, s.partition))
	if err != nil {
		return err
	}
	learner := engine.NewRelearner(pipe.Engine, partial)
	err = r.Read(s.ctx, r.Group.Topic, s.partition, p.First, until, func(records []stream.Record) error {
		published, err := r.answers.to(s.partition, records)
		if err != nil {
			return err
		}
		err = pipe.Each(records, func(record *stream.Record, event *engine.Event) error {
			if r.leavesOut(s.partition, record, event, r.matched) {
				return learner.LeaveOut(event, published[record.Offset])
			}
			return learner.Apply(event, published[record.Offset])
		})
		if err != nil {
			return err
		}
		return s.saveIfFull(pipe.Engine)
	})
	if err != nil {
		return err
	}
	if err := r.countAhead(s, pipe, until, p.End); err != nil {
		return err
	}
	err = r.Store.Scan(s.ctx, s.partition, func(name string, value []byte) error {
		if model := engine.ModelOf(name); model != "" && !r.covers(model) {
			return nil
		}
		return errors.Join(learner.KeepIDs(name, value), s.saveIfFull(pipe.Engine))
	})
	if err != nil {
		return err
	}
	if learner.Finish(); r.Model != "" {
		until = p.offset // the other models must not skip what the log has lost
	}
	if err := r.point(s, r.positions, until); err != nil {
		return err
	}
	r.describe(s, pipe.Engine.Summary(), learner.Unconfirmed)
	return s.save(pipe.Engine)
}

// leavesOut reports whether a record is kept from the learners, and counts it for its stretches.
func (r *rebuild) leavesOut(partition int, record *stream.Record, event *engine.Event, counts []int) (out bool) {
	if event.Fault == nil && (event.Type == engine.TickEvent || event.Type == engine.ControlEvent) {
		return false
	}
	if !r.covers(string(event.Model)) {
		return true
	}
	for i, stretch := range r.Skip {
		if stretch.holds(partition, record) {
			counts[i]++
			out = true
		}
	}
	return out
}

func (r *rebuild) countAhead(s *shelf, pipe *pipeline.Pipeline, from, end int64) error {
	if len(r.Skip) == 0 {
		return nil
	}
	return r.Read(s.ctx, r.Group.Topic, s.partition, from, end, func(records []stream.Record) error {
		err := pipe.Each(records, func(record *stream.Record, event *engine.Event) error {
			r.leavesOut(s.partition, record, event, r.ahead)
			return nil
		})
		return errors.Join(err, s.saveIfFull(pipe.Engine))
	})
}

func (r *rebuild) describe(s *shelf, summary engine.Summary, unconfirmed int) {
	var totals engine.Totals
	for name, model := range summary.Models {
		if r.covers(name) {
			totals.Add(model.Totals)
		}
	}
	r.report.addf("Partition %d relearned %s for %s, and goes on from offset %d.",
		s.partition, counted(totals.Learned, "round"), counted(totals.Keys, "key"), s.offset)
	if misplaced := totals.Rejections[engine.WrongPartition]; misplaced > 0 {
		r.report.addf("  Not learned, because their keys belong on other partitions: %s.", counted(misplaced, "record"))
	}
	if unconfirmed > 0 {
		r.report.addf("  Not learned, because %s does not say which arm was shown: %s.", r.Outputs[pipeline.Predictions], counted(unconfirmed, "decision"))
	}
}
