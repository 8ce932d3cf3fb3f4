package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weighvane/weighvane/internal/base/fence"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relearn"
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
	work, err := stored.OpenScratch()
	if err != nil {
		return nil, err
	}
	defer work.Close()
	staged, err := stored.OpenWriters(ctx, work, len(positions))
	if err != nil {
		return nil, err
	}
	report := Report{"Forgot everything that was learned."}
	for i, s := range staged {
		offset, why := restart(positions, i, from)
		reached, _ := positions[i].reached()
		if err := errors.Join(d.markReset(s, positions, offset), d.stageEmpty(s, used)); err != nil {
			return nil, err
		}
		report.resumes(s, why)
		if err := d.reconcile(s, &positions[i], reached, madeAnew(s), &report); err != nil {
			return nil, err
		}
	}
	return report, d.replaceAll(ctx, "reset --all", positions, staged)
}

// markReset gives an emptied partition its mark and offset, with the report of the reset.
func (d *Deployment) markReset(s *stored.Writer, positions []Position, offset int64) error {
	p := &positions[s.Partition]
	former, err := d.formerSettings(s.Ctx, p)
	if err != nil {
		return err
	}
	if p.mark != nil {
		s.Mark = stored.Mark{Unlogged: p.mark.Unlogged, Exclusions: p.mark.Exclusions, Taken: p.mark.Taken}
	}
	s.Offset, _ = p.reached()
	// Requests for settings that the log still has are older than this.
	s.Mark.SettingsAt = settingsAt(positions)
	if err := d.point(s, positions, offset); err != nil {
		return err
	}
	s.Mark.Report(&admin.Record{
		Type: admin.Repaired, At: s.Mark.SettingsAt, Since: offset, Changes: admin.Between(former, d.Models),
		Repair: &admin.Repair{Op: admin.Reset}, Outcome: &admin.Outcome{},
	})
	return nil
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

func (r *Report) resumes(s *stored.Writer, why string) {
	r.addf("Partition %d goes on from offset %d (%s).", s.Partition, s.Offset, why)
}

// usedIDs returns, by model, a number that no automatic id is above. Where the state cannot say,
// the offset does, since a record takes one id.
func (d *Deployment) usedIDs(ctx context.Context, positions []Position) (map[string]uint64, error) {
	used := map[string]uint64{}
	for _, p := range positions {
		highest, err := engine.HighestIDs(stored.Unfenced(ctx, d.Store, p.Partition))
		if err != nil && !relearn.IsUnreadable(err) {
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

func (d *Deployment) stageEmpty(s *stored.Writer, usedIDs map[string]uint64) error {
	e, err := engine.Open(d.Models, engine.Options{Source: s})
	if err != nil {
		return err
	}
	for model, highest := range usedIDs {
		e.ReserveIDs(model, highest)
	}
	return s.Save(e, 0)
}

// ResetModel forgets one model, which then starts under its present settings. Offsets stay.
func (d *Deployment) ResetModel(ctx context.Context, model string) (Report, error) {
	return d.forget(ctx, admin.Repair{Op: admin.Reset, Model: model})
}

// Drop deletes what a model that has left the settings had stored.
func (d *Deployment) Drop(ctx context.Context, model string) (Report, error) {
	if d.has(model) {
		return nil, fmt.Errorf("model %s is still in the settings: remove it there, then drop it", model)
	}
	return d.forget(ctx, admin.Repair{Op: admin.Drop, Model: model})
}

func (d *Deployment) forget(ctx context.Context, what admin.Repair) (Report, error) {
	ctx = fence.Freeing(ctx)
	positions, err := d.begin(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range positions {
		if err := p.checkUsable(markedAs(&what)); err != nil {
			return nil, err
		}
	}
	return d.replace(ctx, what, positions)
}

// KeepLearned leaves what was learned, and sets where each partition goes on in the log as it is now.
func (d *Deployment) KeepLearned(ctx context.Context, from From) (Report, error) {
	positions, err := d.begin(ctx)
	if err != nil {
		return nil, err
	}
	report := Report{"Kept what was learned."}
	// Each partition takes one commit, so the plan is kept in writers that have no lease yet.
	var planned []*stored.Writer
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
		s := stored.NewWriter(ctx, d.Store, p.Partition, *p.mark, p.offset)
		if err := d.point(s, positions, offset); err != nil {
			return nil, err
		}
		planned = append(planned, s)
		report.resumes(s, why)
		if offset == p.offset && p.replaced == "" {
			continue
		}
		if err := d.reconcile(s, &p, p.offset, s.Mark.Contradicts, &report); err != nil {
			return nil, err
		}
	}
	if len(planned) == 0 {
		return nil, errors.New("the store has no state to keep; to set where an empty one starts, use `weighvane state reset --all --from`")
	}
	if err := d.claim(ctx, positions, planned); err != nil {
		return nil, err
	}
	for _, s := range planned {
		if s.Lease, err = d.Store.Acquire(ctx, s.Partition); err != nil {
			return nil, err
		}
		if positions[s.Partition].replaced != "" {
			s.MarkInherited()
		}
		if err := s.Flush(); err != nil {
			return nil, err
		}
	}
	return report, nil
}
