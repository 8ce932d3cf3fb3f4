package repair

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/base/fence"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/stored"
)

// ResetAll forgets everything, whatever condition it is in. Unless from says otherwise, no record
// that was answered is answered again.
func (d *Deployment) ResetAll(ctx context.Context, from From) (Report, error) {
	ctx = fence.Freeing(ctx)
	positions, err := d.begin(ctx)
	if err != nil {
		return nil, err
	}
	used, err := d.usedIDs(ctx, positions)
	if err != nil {
		return nil, err
	}
	// Reading the whole of the same log again gives the same ids to the same rounds.
	if from == Earliest && !slices.ContainsFunc(positions, func(p Position) bool { return p.First > 0 || p.replaced != "" }) {
		used = nil
	}
	work, err := newScratch()
	if err != nil {
		return nil, err
	}
	defer work.discard()
	staged, err := openShelves(ctx, work, len(positions))
	if err != nil {
		return nil, err
	}
	report := Report{"Forgot everything that was learned."}
	for i, s := range staged {
		offset, why := restart(positions, i, from)
		if err := errors.Join(d.point(s, positions, offset), d.stageEmpty(s, used)); err != nil {
			return nil, err
		}
		report.resumes(s, why)
	}
	return report, d.replaceAll(ctx, "reset --all", positions, staged)
}

// restart returns where a partition goes on with no state.
func restart(positions []Position, partition int, from From) (offset int64, why string) {
	p := &positions[partition]
	if from == Earliest {
		return p.First, "the start of the log"
	}
	if p.replaced != "" || !anyReached(positions) {
		from = Latest // any record may have been answered
	}
	offset, why, _ = p.resume(from) // fails only for a replaced log with no from
	return offset, why
}

func anyReached(positions []Position) bool {
	return slices.ContainsFunc(positions, func(p Position) bool { return p.stored || p.grouped })
}

func (r *Report) resumes(s *shelf, why string) {
	r.addf("Partition %d goes on from offset %d (%s).", s.partition, s.offset, why)
}

// usedIDs returns, by model, a number that no automatic id is above. Where the state cannot say,
// the offset does, since a record takes one id.
func (d *Deployment) usedIDs(ctx context.Context, positions []Position) (map[string]uint64, error) {
	used := map[string]uint64{}
	for _, p := range positions {
		highest, err := engine.HighestIDs(stored.Unfenced(ctx, d.Store, p.Partition))
		if err != nil && !isUnreadable(err) {
			return nil, err
		}
		for model := range d.Models {
			if reached, _ := p.reached(); len(highest) == 0 && reached > 0 {
				used[model] = max(used[model], uint64(max(reached, p.End))+1)
			}
			used[model] = max(used[model], highest[model])
		}
	}
	return used, nil
}

func (d *Deployment) stageEmpty(s *shelf, usedIDs map[string]uint64) error {
	e, err := engine.Open(d.Models, engine.Options{Source: s})
	if err != nil {
		return err
	}
	for model, highest := range usedIDs {
		e.ReserveIDs(model, highest)
	}
	return s.save(e)
}

// ResetModel forgets one model, which then starts under its present settings. Offsets stay.
func (d *Deployment) ResetModel(ctx context.Context, model string) (Report, error) {
	ctx = fence.Freeing(ctx)
	command := "reset --model " + model
	positions, err := d.begin(ctx)
	if err != nil {
		return nil, err
	}
	work, err := newScratch()
	if err != nil {
		return nil, err
	}
	defer work.discard()
	var staged []*shelf
	var forgotten engine.Totals
	known := map[string]bool{}
	for _, p := range positions {
		if err := p.checkUsable(command); err != nil {
			return nil, err
		}
		if !p.stored {
			continue
		}
		live := stored.Unfenced(ctx, d.Store, p.Partition)
		e, err := engine.OpenStored(live)
		if err != nil {
			return nil, explain(err)
		}
		for name, summary := range e.Summary().Models {
			if known[name] = true; name == model {
				forgotten.Add(summary.Totals)
			}
		}
		used, err := engine.HighestIDs(live)
		if err != nil {
			return nil, err
		}
		s, err := openShelf(ctx, work, p.Partition)
		if err != nil {
			return nil, err
		}
		s.offset, staged = p.offset, append(staged, s)
		if err := d.stageEmpty(s, used); err != nil {
			return nil, err
		}
	}
	switch {
	case !known[model] && d.has(model):
		return Report{fmt.Sprintf("Model %s has no stored state, so nothing was changed.", model)}, nil
	case !known[model]:
		return nil, unknownModel(model, slices.Concat(slices.Collect(maps.Keys(known)), slices.Collect(maps.Keys(d.Models))))
	}
	report := Report{fmt.Sprintf("Forgot model %s: %s, %s learned.", model, counted(forgotten.Keys, "key"), counted(forgotten.Learned, "round"))}
	return report, d.replaceModel(ctx, command, model, positions, staged)
}

func unknownModel(model string, known []string) error {
	slices.Sort(known)
	return fmt.Errorf("there is no model %q; the models are %s", model, strings.Join(slices.Compact(known), ", "))
}

// KeepLearned leaves what was learned, and sets where each partition goes on in the log as it is now.
func (d *Deployment) KeepLearned(ctx context.Context, from From) (Report, error) {
	positions, err := d.begin(ctx)
	if err != nil {
		return nil, err
	}
	report := Report{"Kept what was learned."}
	// Each partition takes one commit, so the plan is kept on shelves that have no lease yet.
	var planned []*shelf
	for _, p := range positions {
		if err := p.checkUsable(""); err != nil {
			return nil, err
		}
		if stop := d.CheckLayout(p.mark, len(positions)); stop != nil {
			return nil, stop
		}
		if !p.stored {
			report.addf("Partition %d has no stored state, and was left alone.", p.Partition)
			continue
		}
		offset, why, err := p.resume(from)
		if err != nil {
			return nil, err
		}
		s := &shelf{ctx: ctx, store: d.Store, partition: p.Partition, mark: *p.mark, offset: p.offset}
		if err := d.point(s, positions, offset); err != nil {
			return nil, err
		}
		planned = append(planned, s)
		report.resumes(s, why)
	}
	if len(planned) == 0 {
		return nil, errors.New("the store has no state to keep; to set where an empty one starts, use `weighvane state reset --all --from`")
	}
	if err := d.claim(ctx, positions, planned); err != nil {
		return nil, err
	}
	for _, s := range planned {
		if s.lease, err = d.Store.Acquire(ctx, s.partition); err != nil {
			return nil, err
		}
		if positions[s.partition].replaced != "" {
			s.markInherited()
		}
		if err := s.flush(); err != nil {
			return nil, err
		}
	}
	return report, nil
}
