package replay

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/stream"
)

// partition replays one partition's records under the settings that answered them.
type partition struct {
	*replayer
	number   int
	pipeline *pipeline.Pipeline
	// layout is that of the record being applied.
	layout Layout
	next   int64

	history *admin.History
	inForce model.Models
	// ahead holds the history's steps that have yet to be taken.
	ahead []admin.Step
	// saved holds the state as of the last change of settings.
	saved memoryStore
}

type memoryStore map[string][]byte

func (m memoryStore) Load(names []string) ([][]byte, error) {
	values := make([][]byte, len(names))
	for i, name := range names {
		values[i] = m[name]
	}
	return values, nil
}

// save stores what an engine on the store has changed.
func (m memoryStore) save(e *engine.Engine) error {
	changes, err := e.Changes()
	if err != nil {
		return err
	}
	for _, name := range changes.Delete {
		delete(m, name)
	}
	for _, entry := range changes.Put {
		m[entry.Name] = entry.Value
	}
	e.Saved()
	return nil
}

// partition returns one that starts at the given offset, if it is new.
func (r *replayer) partition(number int, offset int64) (*partition, error) {
	if p := r.partitions[number]; p != nil {
		return p, nil
	}
	p := &partition{replayer: r, number: number, history: r.historyOf(r.Group, number), saved: memoryStore{}}
	r.partitions[number] = p
	p.ahead = p.stepsAfter(offset)
	return p, p.open(p.settingsAt(offset))
}

func (p *partition) open(models model.Models) error {
	opened, err := pipeline.Open(models, engine.Options{Source: p.saved, Partition: p.number, Place: func(key []byte) int {
		return p.layout.Partitioner.Partition(key, p.layout.Partitions)
	}})
	if err == nil {
		p.pipeline = opened
		p.inForce = models
	}
	return err
}

func (p *partition) stepsAfter(offset int64) []admin.Step {
	return slices.DeleteFunc(p.history.Steps(), func(step admin.Step) bool { return step.Offset <= offset })
}

// settingsAt returns the settings for the record at an offset.
func (p *partition) settingsAt(offset int64) model.Models {
	return p.followed(admin.Between(p.Models, p.history.Before(offset+1, p.Models))).Applied(p.Models)
}

// followed leaves out the changes to a model whose given settings were never in force. Whoever
// gives such settings wants to know what they would have done.
func (p *partition) followed(changes admin.Changes) admin.Changes {
	kept := admin.Changes{}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		given := admin.Lookup(p.Models, name)
		if slices.ContainsFunc(p.history.Steps(), func(step admin.Step) bool {
			change, changed := step.Changes[name]
			return changed && (admin.Same(given, change.From) || admin.Same(given, change.To))
		}) {
			kept[name] = changes[name]
		} else {
			p.warn(fmt.Sprintf("the log records other settings of model %s than those given, which are used throughout", name))
		}
	}
	return kept
}

func (p *partition) apply(record stream.Record) error {
	if group, isAdmin := admin.GroupOf(&record); isAdmin && group == p.Group {
		p.discover(&record)
	}
	for ; len(p.ahead) > 0 && p.ahead[0].Offset <= record.Offset; p.ahead = p.ahead[1:] {
		if err := p.take(p.ahead[0]); err != nil {
			return err
		}
	}
	p.next = record.Offset + 1
	p.records = append(p.records[:0], record)
	return p.pipeline.Process(p.records, p.write)
}

// discover takes an admin record that reading ahead may not have reached.
func (p *partition) discover(record *stream.Record) {
	known := p.history.Steps()
	p.add(p.Group, record)
	if slices.Equal(p.history.Steps(), known) {
		return
	}
	p.ahead = p.stepsAfter(p.next - 1)
	if !slices.Equal(p.pastRepairs(p.history.Steps()), p.pastRepairs(known)) {
		p.warn(fmt.Sprintf("the service's state was changed before offset %d of partition %d, which a pipe showed too late: replay from a file",
			record.Offset, p.number))
	}
	if missed := admin.Between(p.inForce, p.settingsAt(p.next-1)); len(missed) > 0 {
		p.warn(fmt.Sprintf("the service answered records before offset %d of partition %d under other settings, "+
			"which a pipe showed too late: replay from a file", record.Offset, p.number))
		p.ahead = slices.Insert(p.ahead, 0, admin.Step{Record: &admin.Record{Changes: missed}})
	}
}

// pastRepairs returns the steps that rewrote or moved the state at offsets that have been replayed.
func (p *partition) pastRepairs(steps []admin.Step) []admin.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step admin.Step) bool {
		return step.Offset >= p.next || step.Type != admin.Repaired && step.Type != admin.Skipped
	})
}

// take changes the settings or the state as the service did.
func (p *partition) take(step admin.Step) error {
	if step.Type == admin.Skipped {
		p.warn(fmt.Sprintf("the service skipped records before offset %d of partition %d, so its outputs can differ from these", step.Offset, p.number))
		return nil
	}
	models := p.followed(step.Changes).Applied(p.inForce)
	misfit := p.pipeline.Engine.Admits(models)
	if step.Type != admin.Repaired && misfit != nil {
		p.warn(fmt.Sprintf("the change of settings at offset %d of partition %d is not followed: %v", step.Offset, p.number, misfit))
		return nil
	}
	if err := p.saved.save(p.pipeline.Engine); err != nil {
		return err
	}
	var forgotten []string
	switch {
	case step.Type != admin.Repaired:
	case step.Repair.Op == admin.Reset && step.Repair.Model == "":
		// The service also forgot its clock, and took its automatic ids from above those of every partition.
		p.warnOfRepair(step)
		used, err := engine.HighestIDs(p.saved)
		if err != nil {
			return err
		}
		forgotten = slices.Sorted(maps.Keys(used))
	case step.Repair.Op != admin.Rebuild:
		forgotten = []string{step.Repair.Model}
	case misfit != nil:
		forgotten = slices.Sorted(maps.Keys(step.Changes))
		fallthrough
	default:
		p.warnOfRepair(step)
	}
	for _, name := range forgotten {
		if err := p.forget(name, models); err != nil {
			return err
		}
	}
	return p.open(models)
}

func (p *partition) warnOfRepair(step admin.Step) {
	p.warn(fmt.Sprintf("`weighvane %s` replaced the service's state at offset %d of partition %d, so its later outputs can differ from these",
		step.Repair.Command(), step.Offset, p.number))
}

// forget resets or drops a model in the saved state.
func (p *partition) forget(name string, models model.Models) error {
	blank := memoryStore{}
	e, err := relearn.Blank(name, models, p.saved, blank)
	if err != nil {
		return err
	}
	if err := blank.save(e); err != nil {
		return err
	}
	meta, err := engine.ReplaceModel(p.saved, blank, name)
	maps.DeleteFunc(p.saved, func(entry string, _ []byte) bool { return entries.ModelOf(entry) == name })
	p.saved[meta.Name] = meta.Value
	return err
}
