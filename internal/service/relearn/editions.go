package relearn

import (
	"maps"
	"slices"
	"sort"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
)

// An edition is the settings under which records are relearned, from one offset to the next edition's.
type edition struct {
	from   int64
	models model.Models
}

// A plan holds editions in order. The first is from offset 0.
type plan []edition

// indexAt returns the place of the edition that holds at an offset.
func (p plan) indexAt(offset int64) int {
	return sort.Search(len(p), func(i int) bool { return p[i].from > offset }) - 1
}

// differsFrom reports whether another plan gives a model other settings anywhere before an offset.
func (p plan) differsFrom(other plan, name string, before int64) bool {
	return slices.ContainsFunc(slices.Concat(p, other), func(e edition) bool {
		ours := admin.Lookup(p[p.indexAt(e.from)].models, name)
		theirs := admin.Lookup(other[other.indexAt(e.from)].models, name)
		return e.from < before && !admin.Same(ours, theirs)
	})
}

// editions returns those of a log up to an offset. The models in final are relearned, and end
// under those settings. The others are there as they were, to claim their own events.
func editions(history *admin.History, until int64, inForce, final model.Models, present bool) plan {
	steps := slices.DeleteFunc(history.Steps(), func(step admin.Step) bool { return step.Offset > until })
	offsets := []int64{0}
	for _, step := range steps {
		offsets = append(offsets, step.Offset)
	}
	var actual, planned []edition
	for _, offset := range slices.Compact(offsets) {
		models := history.Before(offset+1, inForce)
		actual = append(actual, edition{offset, models})
		planned = append(planned, edition{offset, maps.Clone(models)})
	}
	for name, settings := range final {
		for i, used := range settingsOver(actual, steps, name, &settings, present) {
			planned[i].models = admin.Changes{name: {To: used}}.Applied(planned[i].models)
		}
	}
	for i := range planned {
		keepFallback(planned[i].models, actual[i].models, unusedName(actual[i].models, final))
	}
	return planned
}

// settingsOver returns a model's settings in each edition, or nil where its events are not learned.
func settingsOver(actual []edition, steps []admin.Step, name string, final *model.Settings, present bool) []*model.Settings {
	used := make([]*model.Settings, len(actual))
	for i := range actual {
		used[i] = admin.Lookup(actual[i].models, name)
	}
	mentioned := false
	for _, step := range steps {
		change, changed := step.Changes[name]
		at := slices.IndexFunc(actual, func(e edition) bool { return e.from == step.Offset })
		switch {
		case step.Type != admin.Repaired || !step.Repair.Covers(name) || step.Repair.Op == admin.Reset:
		case step.Repair.Op == admin.Drop:
			clear(used[:at])
		case step.Repair.PresentSettings && changed, changed && !mentioned:
			fill(used[:at], change.To, true)
		case step.Repair.PresentSettings:
			fill(used[:at], used[at], true)
		case changed:
			fill(used[:at], change.To, false)
		}
		mentioned = mentioned || changed
	}
	// Settings that were never in force are the reason for the rebuild, so they hold throughout.
	if present || !mentioned || !admin.Same(used[len(used)-1], final) {
		fill(used, final, present || !mentioned)
	}
	// What was learned under settings that a reset has ended could not be carried forward.
	later := final
	for i, settings := range slices.Backward(used) {
		if settings == nil {
			continue
		}
		if !carriesOver(name, settings, later) {
			used[i] = later
		}
		later = used[i]
	}
	return used
}

// fill replaces the settings of the editions that have the model, or of all.
func fill(used []*model.Settings, settings *model.Settings, all bool) {
	for i := range used {
		if all || used[i] != nil {
			used[i] = settings
		}
	}
}

func carriesOver(name string, earlier, later *model.Settings) bool {
	compiled, err := model.Models{name: *later}.Compile()
	return err == nil && model.Models{name: *earlier}.Check() == nil && compiled[0].CheckLearnedUnder(*earlier) == nil
}

// unusedName returns a name that none of the models has.
func unusedName(actual, final model.Models) string {
	name := "placeholder"
	for admin.Lookup(actual, name) != nil || admin.Lookup(final, name) != nil {
		name += "_"
	}
	return name
}

// keepFallback sends the events that name no model where they went at the time, if they went anywhere.
// A placeholder stands in for dropped models, since another could become the fallback without them.
func keepFallback(planned, actual model.Models, placeholder string) {
	fallback := actual.Fallback()
	_, existed := actual[fallback]
	for name := range actual {
		if _, kept := planned[name]; kept {
			continue
		}
		planned[placeholder] = model.Settings{Kind: model.Ensemble}
		if name == fallback {
			fallback = placeholder
		}
	}
	if !existed || planned.Fallback() == fallback {
		return
	}
	for name, settings := range planned {
		settings.Default = name == fallback
		planned[name] = settings
	}
}
