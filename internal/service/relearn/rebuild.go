package relearn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/stream"
)

// rebuild relearns a stage from the log.
type rebuild struct {
	*Stage
	history admin.History
	// The log has been searched for admin records up to scanned, and relearned up to next.
	scanned, next int64
	// missing says why the log lacks the start of what was learned, if it does.
	missing string

	pipeline  *pipeline.Pipeline
	edition   edition
	relearner *engine.Relearner
	// leftOut counts, by model, the events that were kept from the learners, or are another model's.
	leftOut map[string]uint64
	// counted holds what the live partition has counted, by model.
	counted map[string]engine.ModelSummary
	// absent counts, by model, those that came while it was not in the settings.
	absent map[string]uint64
}

func newRebuild(s *Stage) (*rebuild, error) {
	r := &rebuild{Stage: s, leftOut: map[string]uint64{}, absent: map[string]uint64{}}
	for _, stretch := range s.repair.Skip {
		if err := stretch.Check(s.job.Partitions); err != nil {
			return nil, err
		}
	}
	first, _, err := s.job.Log.Offsets(s.Ctx, s.job.Events, s.Partition)
	if err != nil {
		return nil, err
	}
	if err := r.checkComplete(first); err != nil {
		return nil, err
	}
	r.scanned = first
	r.next = first
	if err := r.readHistory(); err != nil {
		return nil, err
	}
	r.settleExclusions(r.scanned)
	s.outcome.Skipped = make([]int, len(s.repair.Skip))
	s.outcome.Ahead = make([]int, len(s.repair.Skip))
	return r, nil
}

// readHistory adds all that the owner has reported so far. A report lies after the offset that it is
// about, so reading only as far as the checkpoint would miss some.
func (r *rebuild) readHistory() error {
	// The mark comes first, since a report that leaves it is in the log by then.
	mark, err := stored.ReadMark(r.live)
	if r.tolerate(err) != nil {
		return err
	}
	_, end, err := r.job.Log.Offsets(r.Ctx, r.job.Events, r.Partition)
	if err != nil {
		return err
	}
	if err := r.scan(end); err != nil {
		return err
	}
	if mark != nil {
		for _, report := range mark.Unlogged {
			r.history.Add(report, end)
		}
	}
	return nil
}

// scan adds the admin records up to an offset to the history.
func (r *rebuild) scan(until int64) error {
	err := r.read(r.scanned, until, func(records []stream.Record) error {
		for i := range records {
			// The owner has ignored one that cannot be read, too.
			if record, _ := admin.Decode(&records[i], r.job.Group); record != nil {
				r.history.Add(record, records[i].Offset)
			}
		}
		return nil
	})
	r.scanned = max(r.scanned, until)
	return err
}

func (r *rebuild) read(from, to int64, visit func([]stream.Record) error) error {
	return r.job.reader().Read(r.Ctx, r.job.Events, r.Partition, from, to, visit)
}

// settleExclusions works out what is left out now, and by later rebuilds.
func (r *rebuild) settleExclusions(logEnd int64) {
	remembered := r.history.Exclusions()
	r.outcome.Exclusions = admin.Exclusions{}
	for _, name := range slices.Sorted(maps.Keys(r.final)) {
		var kept []admin.Stretch
		for _, stretch := range remembered[name] {
			id := stretch.ID()
			switch {
			case slices.Contains(r.repair.Withdraw, id) || slices.Contains(r.repair.Withdraw, admin.AllStretches):
				r.outcome.Withdrawn = append(r.outcome.Withdrawn, stretch)
			case !slices.ContainsFunc(r.repair.Skip, func(again admin.Stretch) bool { return again.ID() == id }):
				kept = append(kept, stretch)
			}
		}
		for _, stretch := range r.repair.Skip {
			if closed, remains := stretch.Closed(logEnd); remains && stretch.Touches(r.Partition) {
				kept = append(kept, closed)
			}
		}
		if len(kept) > 0 {
			r.outcome.Exclusions[name] = kept
		}
	}
}

func (r *rebuild) catchUp(to Position) error {
	r.counted = to.Models
	if err := r.readHistory(); err != nil {
		return err
	}
	if err := r.job.answers.catchUp(r.Ctx); err != nil {
		return err
	}
	plan := editions(&r.history, to.Offset, r.inForce, r.final, r.repair.PresentSettings)
	// editionAt returns the place in the plan of the edition that holds at an offset.
	editionAt := func(offset int64) int {
		return sort.Search(len(plan), func(i int) bool { return plan[i].from > offset }) - 1
	}
	for i := editionAt(r.next); i < len(plan); i++ {
		until := to.Offset
		if i+1 < len(plan) {
			until = plan[i+1].from
		}
		if err := r.open(plan[i]); err != nil {
			return err
		}
		if err := r.read(r.next, until, r.relearn); err != nil {
			return err
		}
		r.next = max(r.next, until)
	}
	if err := r.countAhead(); err != nil {
		return err
	}
	// Between passes a stage takes no memory, however many there are.
	if err := r.Save(r.pipeline.Engine, 0); err != nil {
		return err
	}
	return r.account()
}

// open goes on under an edition.
func (r *rebuild) open(next edition) error {
	if r.pipeline != nil && len(admin.Between(r.edition.models, next.models)) == 0 {
		return nil
	}
	if r.pipeline != nil {
		if err := r.Save(r.pipeline.Engine, 0); err != nil {
			return err
		}
	}
	layout := stored.Mark{Partitions: r.job.Partitions, Partitioner: r.job.Partitioner}
	opened, err := pipeline.Open(next.models, layout.Options(r, r.Partition))
	if err != nil {
		return fmt.Errorf("the settings that held from offset %d of partition %d: %w. Pass --present-settings to relearn without them",
			next.from, r.Partition, err)
	}
	opened.Engine.SetRoom(stored.RoomWithin(r.job.MemoryBytes))
	if r.relearner == nil {
		r.relearner = engine.NewRelearner(opened.Engine, r.missing != "")
	}
	r.relearner.Continue(opened.Engine)
	r.pipeline = opened
	r.edition = next
	return nil
}

func (r *rebuild) relearn(records []stream.Record) error {
	answers, err := r.job.answers.to(r.Partition, records)
	if err != nil {
		return err
	}
	return r.pipeline.Each(records, func(record *stream.Record, event *engine.Event) error {
		answer := answers[record.Offset]
		r.countSkipped(record, event, r.outcome.Skipped)
		_, relearned := r.final[string(event.Model)]
		if _, present := r.edition.models[string(event.Model)]; relearned && !present {
			r.absent[string(event.Model)]++
		}
		apply := r.relearner.Apply
		if !r.learns(record, event, answer) {
			apply = r.relearner.LeaveOut
			// Counting any name would let events fill the memory.
			if _, known := r.counted[string(event.Model)]; relearned || known {
				r.leftOut[string(event.Model)]++
			}
		}
		for again := true; again; again = r.pipeline.Engine.Paused() {
			if err := cmp.Or(apply(event, answer.prediction), r.saveIfFull()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *rebuild) saveIfFull() error { return r.SaveIfFull(r.pipeline.Engine, r.job.MemoryBytes) }

// learns reports whether a record is given to the engine.
func (r *rebuild) learns(record *stream.Record, event *engine.Event, answer answer) bool {
	name := string(event.Model)
	settings, relearned := r.final[name]
	_, present := r.edition.models[name]
	switch {
	case event.Fault == nil && event.Type == engine.TickEvent:
		return true
	case !relearned && (present || r.repair.Model != ""):
		return false
	case event.Fault == nil && event.Type == engine.ControlEvent:
		return true
	case answer.unknownModel && present && event.Type == engine.PredictEvent && settings.Kind.Traits().Feedback == model.BanditFeedback:
		return false // no arm was shown
	}
	return !slices.ContainsFunc(r.outcome.Exclusions[name], func(s admin.Stretch) bool { return s.Holds(r.Partition, record) })
}

// countSkipped counts a record for each of the newly named stretches that keeps it from the learners.
func (r *rebuild) countSkipped(record *stream.Record, event *engine.Event, counts []int) {
	_, relearned := r.final[string(event.Model)]
	if !relearned || event.Fault == nil && (event.Type == engine.TickEvent || event.Type == engine.ControlEvent) {
		return
	}
	for i, stretch := range r.repair.Skip {
		if stretch.Holds(r.Partition, record) {
			counts[i]++
		}
	}
}

// countAhead counts the records of each new stretch that the service has yet to apply.
func (r *rebuild) countAhead() error {
	if len(r.repair.Skip) == 0 {
		return nil
	}
	clear(r.outcome.Ahead)
	return r.read(r.next, r.scanned, func(records []stream.Record) error {
		err := r.pipeline.Each(records, func(record *stream.Record, event *engine.Event) error {
			r.countSkipped(record, event, r.outcome.Ahead)
			return nil
		})
		return errors.Join(err, r.saveIfFull())
	})
}

func (r *rebuild) finish(old stored.Scanner) error {
	if err := r.open(edition{r.next, r.final}); err != nil {
		return err
	}
	meta, err := r.live.Load([]string{engine.MetaName})
	if r.tolerate(err) != nil {
		return err
	}
	if err == nil {
		err = r.relearner.KeepIDs(engine.MetaName, meta[0])
	}
	err = errors.Join(r.tolerate(err), old(func(name string, value []byte) error {
		if _, relearned := r.final[entries.ModelOf(name)]; !relearned {
			return nil
		}
		return errors.Join(r.relearner.KeepIDs(name, value), r.saveIfFull())
	}))
	if err != nil {
		return err
	}
	r.relearner.Finish()
	return r.Save(r.pipeline.Engine, 0)
}
