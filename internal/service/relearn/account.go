package relearn

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/base/plural"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
)

// checkComplete refuses, without consent, a log that lacks the start of what was learned.
func (r *rebuild) checkComplete(first int64) error {
	inherited, err := r.live.Load([]string{stored.InheritedName})
	switch {
	case r.tolerate(err) != nil:
		return err
	case err == nil && inherited[0] != nil:
		r.missing = "the state was brought here from another topic or another layout of partitions"
	case first > 0:
		r.missing = fmt.Sprintf("retention has removed the records of partition %d before offset %d", r.Partition, first)
	}
	if r.missing != "" && !r.repair.AllowPartial {
		return fmt.Errorf("%s, so a rebuild would lose what was learned before, and the controls sent then. "+
			"Pass --allow-partial to relearn from what the log still has", r.missing)
	}
	return nil
}

// account sets what has been relearned beside what the live partition has counted, and describes it.
func (r *rebuild) account() error {
	rebuilt := r.pipeline.Engine.Summary().Models
	var totals engine.Totals
	var notes []string
	var absent uint64
	for _, name := range slices.Sorted(maps.Keys(r.final)) {
		totals.Add(rebuilt[name].Totals)
		absent += r.absent[name]
		if reset := r.undoneReset(name); reset != nil {
			notes = append(notes, fmt.Sprintf("  Learned again for %s: what `weighvane %s` had forgotten.", name, reset.Command()))
		}
		was, counted := r.counted[name]
		_, running := rebuilt[name]
		if !counted || !running || r.missing != "" {
			continue
		}
		if doubt := r.compare(name, was.Events, rebuilt[name].Events); doubt != "" && !r.repair.AllowPartial {
			return fmt.Errorf("%s. Nothing was changed there. Pass --allow-partial to rebuild all the same", doubt)
		} else if doubt != "" {
			notes = append(notes, "  Accepted: "+doubt+".")
		}
	}
	if r.missing != "" {
		notes = append(notes, fmt.Sprintf("  Earlier history is lost: %s.", r.missing))
	}
	if misplaced := totals.Rejections[input.WrongPartition]; misplaced > 0 {
		notes = append(notes, fmt.Sprintf("  Not learned, because their keys belong on other partitions: %s.", plural.Counted(misplaced, "record")))
	}
	if unconfirmed := r.relearner.Unconfirmed; unconfirmed > 0 {
		notes = append(notes, fmt.Sprintf("  Not learned, because %s does not say which arm was shown: %s.",
			r.job.Predictions, plural.Counted(unconfirmed, "decision")))
	}
	if absent > 0 {
		notes = append(notes, fmt.Sprintf("  Not learned, because the model was not in the settings then: %s. --present-settings learns them.",
			plural.Counted(absent, "record")))
	}
	r.outcome.Lines = append([]string{fmt.Sprintf("Partition %d relearned %s for %s, and goes on from offset %d.",
		r.Partition, plural.Counted(totals.Learned, "round"), plural.Counted(totals.Keys, "key"), r.Offset)}, notes...)
	return nil
}

// shortModel returns a model that is not relearned, and has had more events than the log now has for it, or "".
func (r *rebuild) shortModel() string {
	for _, name := range slices.Sorted(maps.Keys(r.counted)) {
		if _, relearned := r.final[name]; !relearned && r.leftOut[name] < r.counted[name].Events {
			return name
		}
	}
	return ""
}

// undoneReset returns a relearned model's last repair if that was a reset, which a rebuild undoes.
func (r *rebuild) undoneReset(name string) *admin.Repair {
	for _, step := range slices.Backward(r.history.Steps()) {
		switch {
		case step.Type != admin.Repaired || !step.Repair.Covers(name):
		case step.Repair.Op == admin.Reset && step.Offset > 0:
			return step.Repair
		default:
			return nil
		}
	}
	return nil
}

// compare says how a model that was given so many events would lose or invent rounds, or returns "".
func (r *rebuild) compare(name string, had, given uint64) string {
	found := given + r.leftOut[name]
	assumed := r.relearner.Assumed[name]
	switch {
	case found < had && r.absent[name] > 0:
		return fmt.Sprintf("model %s has had %s on partition %d, but the log has it in the settings for only %d, "+
			"so a rebuild would lose rounds. --present-settings learns the others too",
			name, plural.Counted(had, "event"), r.Partition, found)
	case found < had:
		return fmt.Sprintf("model %s has had %s on partition %d, but only %d in the log belong to it under these settings, "+
			"so a rebuild would lose rounds. If the others name no model, set default_model: %s",
			name, plural.Counted(had, "event"), r.Partition, found, name)
	case given > had && r.shortModel() != "":
		return fmt.Sprintf("model %s has had %s on partition %d, but %d in the log belong to it under these settings, "+
			"so a rebuild could give it the rounds of model %s, whose events named no model",
			name, plural.Counted(had, "event"), r.Partition, given, r.shortModel())
	case given > had && assumed > 0:
		return fmt.Sprintf("model %s has had %s on partition %d, but the log has %d for it, and %s has no answer to %s, "+
			"so a rebuild could invent trials that nobody saw",
			name, plural.Counted(had, "event"), r.Partition, given, r.job.Predictions, plural.Counted(assumed, "request"))
	}
	return ""
}
