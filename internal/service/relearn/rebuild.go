package relearn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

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
	// plan is that of the last pass.
	plan plan
	// logEnd is where the log ended when the rebuild began, and so where a stretch with no end does.
	logEnd int64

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
	r.logEnd = r.scanned
	r.settleExclusions()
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

func (r *rebuild) catchUp(to Position) error {
	r.counted = to.Models
	if err := r.readHistory(); err != nil {
		return err
	}
	if err := r.job.answers.catchUp(r.Ctx); err != nil {
		return err
	}
	if err := r.replan(to.Offset); err != nil {
		return err
	}
	for i := r.plan.indexAt(r.next); i < len(r.plan); i++ {
		until := to.Offset
		if i+1 < len(r.plan) {
			until = r.plan[i+1].from
		}
		if err := r.open(r.plan[i]); err != nil {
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

// replan extends the plan to an offset. It refuses if earlier passes should have used other settings.
func (r *rebuild) replan(until int64) error {
	next := editions(&r.history, until, r.inForce, r.final, r.repair.PresentSettings)
	if r.plan != nil && r.plan.differsFrom(next, r.repair.Model, r.next) {
		return fmt.Errorf("the settings of model %s changed meanwhile: run the command again", r.repair.Model)
	}
	r.plan = next
	return nil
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
