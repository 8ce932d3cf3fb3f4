package repair

import (
	"context"
	"strings"
	"time"

	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/internal/service/stored"
)

// markedAs returns the command that partitions name while a repair of a stopped service is unfinished.
func markedAs(what *admin.Repair) string {
	if what.Op == admin.Drop {
		return "reset --model " + what.Model // which does the same to a model that has left the settings
	}
	return strings.TrimPrefix(what.Command(), "state ")
}

// settingsAt dates the command's settings after all that have been in force.
func settingsAt(positions []Position) int64 {
	at := time.Now().UnixMilli()
	for _, p := range positions {
		if p.mark != nil {
			at = max(at, p.mark.SettingsAt+1)
		}
	}
	return at
}

// replace stages a repair of a stopped service, and puts it in the place of the stored state.
func (d *Deployment) replace(ctx context.Context, what admin.Repair, positions []Position) (Report, error) {
	what.Settings = admin.Lookup(d.Models, what.Model)
	config := d.Relearning(d.Kafka, len(positions))
	config.MemoryBytes = d.stateBytes()
	config.Stopped = true
	job, err := relearn.Start(ctx, config, &admin.Record{At: settingsAt(positions), Repair: &what})
	if err != nil {
		return nil, err
	}
	defer job.Close()
	var staged []*stored.Writer
	var reports []*admin.Record
	var outcomes []*admin.Outcome
	var undone Report
	for _, p := range positions {
		if what.Model != "" && !p.stored {
			continue
		}
		stage, report, err := d.stage(ctx, job, &what, positions, p.Partition)
		if err != nil {
			return nil, explain(err)
		}
		if what.Model == "" {
			if err := d.reconcile(stage, &p, stage.Offset, madeAnew(stage), &undone); err != nil {
				return nil, err
			}
		}
		staged = append(staged, stage)
		reports = append(reports, report)
		outcomes = append(outcomes, report.Outcome)
	}
	if err := checkOutcomes(&what, outcomes); err != nil {
		return nil, err
	}
	switch report := describe(&what, outcomes); {
	case what.Model == "":
		return append(report, undone...), d.replaceAll(ctx, markedAs(&what), positions, staged)
	case len(staged) == 0:
		return Report{"The store has no state, so nothing was changed."}, nil
	default:
		return report, d.replaceModel(ctx, markedAs(&what), positions, staged, reports)
	}
}

func (d *Deployment) stage(ctx context.Context, job *relearn.Job, what *admin.Repair, positions []Position, partition int) (*stored.Writer, *admin.Record, error) {
	p := &positions[partition]
	stage, err := job.Stage(ctx, partition)
	if err != nil {
		return nil, nil, err
	}
	target, err := stage.Live()
	if err != nil {
		return nil, nil, err
	}
	// One model's repair must not make the others skip what the log has lost.
	if reached, _ := p.reached(); what.Model == "" {
		target.Offset = max(reached, p.First)
	}
	if _, err := stage.CatchUp(target); err != nil {
		return nil, nil, err
	}
	report, err := stage.Finish(func(visit func(string, []byte) error) error { return d.Store.Scan(ctx, partition, visit) })
	if err != nil || what.Model != "" {
		return stage.Writer, report, err
	}
	if p.mark != nil {
		stage.Mark.Unlogged = p.mark.Unlogged
		stage.Mark.SettingsAt = p.mark.SettingsAt
		stage.Mark.Taken = p.mark.Taken
	}
	stage.Mark.Report(report)
	return stage.Writer, report, d.point(stage.Writer, positions, target.Offset)
}
