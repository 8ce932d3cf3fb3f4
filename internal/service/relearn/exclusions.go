package relearn

import (
	"errors"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/stream"
)

// settleExclusions works out what is left out now, and by later rebuilds.
func (r *rebuild) settleExclusions() {
	remembered := r.history.Exclusions()
	r.outcome.Exclusions = admin.Exclusions{}
	// A model that is out of the settings may come back, so its stretches are carried over too.
	names := slices.AppendSeq(slices.Collect(maps.Keys(r.final)), maps.Keys(remembered))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !r.repair.Covers(name) {
			continue
		}
		var added []admin.Stretch
		if _, relearned := r.final[name]; relearned {
			added = r.repair.Skip
		}
		var kept []admin.Stretch
		for _, stretch := range remembered[name] {
			id := stretch.ID()
			switch {
			case slices.Contains(r.repair.Withdraw, id) || slices.Contains(r.repair.Withdraw, admin.AllStretches):
				r.outcome.Withdrawn = append(r.outcome.Withdrawn, stretch)
			case !slices.ContainsFunc(added, func(again admin.Stretch) bool { return again.ID() == id }):
				kept = append(kept, stretch)
			}
		}
		for _, stretch := range added {
			if closed, remains := stretch.Closed(r.logEnd); remains && stretch.Touches(r.Partition) {
				kept = append(kept, closed)
			}
		}
		if len(kept) > 0 {
			r.outcome.Exclusions[name] = kept
		}
	}
}

// countSkipped counts a record for each of the newly named stretches that keeps it from the learners.
func (r *rebuild) countSkipped(record *stream.Record, event *engine.Event, counts []int) {
	_, relearned := r.final[string(event.Model)]
	if !relearned || event.Fault == nil && (event.Type == engine.TickEvent || event.Type == engine.ControlEvent) {
		return
	}
	for i, stretch := range r.repair.Skip {
		if closed, remains := stretch.Closed(r.logEnd); remains && closed.Holds(r.Partition, record) {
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
