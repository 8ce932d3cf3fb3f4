package admin

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/weighvane/weighvane/internal/model"
)

// History is what a partition's admin records say of its past. The zero value is empty.
type History struct{ steps []Step }

// Step is a change of settings or a repair, with the offset from which it holds.
type Step struct {
	Offset int64
	*Record
}

// Add takes a record that lies at an offset. Requests and replies that change nothing are dropped,
// as are repeats of a report.
func (h *History) Add(record *Record, offset int64) {
	step := Step{record.Since, record}
	switch record.Type {
	case ChangeSettings:
		step.Offset = offset + 1
	case SettingsChanged, SettingsRefused, Repaired, Undone, Skipped:
	default:
		return
	}
	if slices.ContainsFunc(h.steps, func(s Step) bool { return s.Offset == step.Offset && reflect.DeepEqual(s.Record, record) }) {
		return
	}
	h.steps = append(h.steps, step)
	slices.SortStableFunc(h.steps, func(a, b Step) int { return cmp.Compare(a.Offset, b.Offset) })
}

// Steps returns, in order, those that took effect. A request for settings older than those in force
// is left out even before its refusal has been reported.
func (h *History) Steps() []Step {
	var steps []Step
	var newest int64
	for _, step := range h.steps {
		switch {
		case step.Type == SettingsRefused, step.Type == Undone:
		case step.Type == ChangeSettings && (step.At < newest || h.takenBack(step, SettingsRefused)):
		case step.ReportsChange() && h.takenBack(step, Undone):
		default:
			steps = append(steps, step)
			newest = max(newest, step.SettingsAt())
		}
	}
	return steps
}

func (h *History) takenBack(step Step, by Type) bool {
	return slices.ContainsFunc(h.steps, func(s Step) bool {
		return s.Type == by && s.Offset == step.Offset && s.At == step.At
	})
}

// SettingsAt returns the age of the settings that a request or report puts in force, or 0 for a
// report that leaves them as they are.
func (r *Record) SettingsAt() int64 {
	if r.Type == ChangeSettings || r.Type == SettingsChanged || r.Type == Repaired && len(r.Changes) > 0 {
		return r.At
	}
	return 0
}

// Before returns the settings that were in force before an offset, given those that follow every step.
func (h *History) Before(offset int64, last model.Models) model.Models {
	models := model.Models{}
	maps.Copy(models, last)
	seen := map[string]bool{}
	for _, step := range h.Steps() {
		for name, change := range step.Changes {
			switch {
			case step.Offset < offset:
				set(models, name, change.To)
			case !seen[name]:
				set(models, name, change.From)
			}
			seen[name] = true
		}
	}
	return models
}

// Exclusions returns what rebuilds have left out and still leave out. Undoing a rebuild withdraws nothing.
func (h *History) Exclusions() Exclusions {
	var exclusions Exclusions
	for _, step := range h.steps {
		if step.Type == Repaired {
			exclusions = exclusions.After(step.Record)
		}
	}
	return exclusions
}
