package repair

import (
	"context"
	"slices"

	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/stream"
)

// adminRecords returns the group's from an offset to the end of a partition's log, each with its own offset.
func (d *Deployment) adminRecords(ctx context.Context, p *Position, from int64) (found []admin.Step, err error) {
	err = d.Read(ctx, d.Group.Topic, p.Partition, max(from, p.First), p.End, func(records []stream.Record) error {
		for i := range records {
			// An owner ignores one that cannot be read, too.
			if record, _ := admin.Decode(&records[i], d.Group.Name); record != nil {
				found = append(found, admin.Step{Offset: records[i].Offset, Record: record})
			}
		}
		return nil
	})
	return found, err
}

// A verdict says whether the admin record at an offset is untrue of a state.
type verdict func(record *admin.Record, offset int64) bool

// madeAnew is the verdict for a state that was just made, and so supersedes every change up to its offset.
func madeAnew(s *stored.Writer) verdict {
	return func(record *admin.Record, _ int64) bool { return record.ReportsChange() && record.Since > s.Offset }
}

// reconcile makes the log's history true of a state that had reached an offset, and now goes on from
// the writer's. It refuses the requests for settings in between, and takes back the untrue reports.
func (d *Deployment) reconcile(s *stored.Writer, p *Position, reached int64, untrue verdict, report *Report) error {
	if p.replaced != "" {
		s.Mark.Checked = p.End // whatever a copy of another log reports, it is about other offsets
		return nil
	}
	found, err := d.adminRecords(s.Ctx, p, min(reached, s.Offset))
	if err != nil {
		return err
	}
	for i, step := range found {
		skipped := reached <= step.Offset && step.Offset < s.Offset
		switch {
		case step.Type == admin.ChangeSettings && skipped:
			s.Mark.Report(&admin.Record{Type: admin.SettingsRefused, At: step.At, Since: step.Offset + 1})
			report.addf("  The change of settings at offset %d is skipped. Start the instances with the settings that you want.", step.Offset)
		case !untrue(step.Record, step.Offset):
		case step.Type != admin.Undone && isUndone(step.Record, found[i:]):
		default:
			s.Mark.Correct(step.Record)
			if step.Type == admin.Repaired {
				report.addf("  On partition %d, `weighvane %s` at offset %d is undone.", p.Partition, step.Repair.Command(), step.Since)
			}
		}
	}
	if len(found) > 0 {
		s.Mark.Checked = p.End
	}
	return nil
}

func isUndone(report *admin.Record, later []admin.Step) bool {
	return slices.ContainsFunc(later, func(step admin.Step) bool {
		return step.Type == admin.Undone && step.At == report.At && step.Since == report.Since
	})
}
