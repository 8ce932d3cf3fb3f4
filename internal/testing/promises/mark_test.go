package promises

import (
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/stream"
)

// markOf returns a fixture's mark, which sets every field that its version has.
func markOf(version int) *stored.Mark {
	mark := &stored.Mark{
		Topic: "weighvane.events", Partitions: 3, Partitioner: stream.CRC32, Last: &stored.Fingerprint{Offset: 9, Hash: 1<<63 + 1},
		Open: true, Answered: 12, Pending: []stored.Change{{Offset: 12, Models: model.Models{"later": {Kind: model.Series}}}}, Repair: "state rebuild",
	}
	if version == 1 {
		return mark
	}
	stretches := []admin.Stretch{{ByTime: true, Partition: -1, From: 3, To: 4, Before: 5}}
	changes := admin.Changes{"later": {From: &model.Settings{Kind: model.Ensemble}, To: &model.Settings{Kind: model.Series}}}
	mark.TopicID = "topic"
	mark.Swap = &stored.Swap{Pages: 2, Done: 1, Committed: true}
	mark.SettingsAt = 30
	mark.LastRepair = "repair"
	mark.Exclusions = admin.Exclusions{"later": stretches}
	mark.Taken = []stored.Stamp{{At: 30, Since: 8}}
	mark.Checked = 11
	mark.Lost = map[string]admin.Op{"later": admin.Reset}
	mark.Unlogged = []*admin.Record{
		{Type: admin.SettingsChanged, At: 10, Since: 6, Changes: changes},
		{Type: admin.SettingsRefused, At: 20, Since: 7},
		{Type: admin.Undone, At: 5, Since: 7, Changes: changes},
		{Type: admin.Skipped, At: 25, Since: 8},
		{
			Type: admin.Repaired, At: 30, Since: 8,
			Repair: &admin.Repair{
				ID: "repair", Op: admin.Rebuild, Model: "later", Skip: stretches, Withdraw: []string{"all"}, AllowPartial: true, PresentSettings: true,
			},
			Outcome: &admin.Outcome{Lines: []string{"Done."}, Known: true, Withdrawn: stretches, Exclusions: mark.Exclusions},
		},
	}
	return mark
}
