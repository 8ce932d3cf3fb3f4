package stored

import (
	"slices"

	"github.com/weighvane/weighvane/internal/service/admin"
)

// maxTaken keeps the mark small, since every checkpoint stores it.
const maxTaken = 16

// Stamp identifies the report of a change.
type Stamp struct {
	At    int64 `json:"at"`
	Since int64 `json:"since"`
}

func stampOf(report *admin.Record) Stamp { return Stamp{report.At, report.Since} }

func (m *Mark) take(report *admin.Record) {
	m.Taken = append(m.Taken, stampOf(report))
	m.Taken = m.Taken[max(len(m.Taken)-maxTaken, 0):]
}

// has reports whether the state has a reported change. One too old to be listed is taken on trust.
func (m *Mark) has(report *admin.Record) bool {
	tooOld := len(m.Taken) == maxTaken && report.At <= m.Taken[0].At
	return tooOld || slices.Contains(m.Taken, stampOf(report))
}

// Contradicts reports whether the admin record at an offset says what is untrue of the state.
// That happens when the store has gone back to an earlier time, and the log has not.
func (m *Mark) Contradicts(record *admin.Record, offset int64) bool {
	switch {
	case offset < m.Checked:
		return false
	case record.Type == admin.Undone:
		return slices.Contains(m.Taken, stampOf(record))
	}
	return record.ReportsChange() && !m.has(record)
}

// Correct queues the report that takes back an untrue one.
func (m *Mark) Correct(untrue *admin.Record) {
	correction := untrue.Opposite()
	m.Unlogged = append(m.Unlogged, correction)
	if correction.Type != admin.Undone {
		m.take(correction)
		return
	}
	m.Taken = slices.DeleteFunc(slices.Clone(m.Taken), func(stamp Stamp) bool { return stamp == stampOf(untrue) })
	// A stretch stays excluded until it is withdrawn, since its events are no better for the loss.
	if untrue.Type == admin.Repaired {
		m.Exclusions = m.Exclusions.After(untrue)
	}
}

// Lose remembers a repair that the store has lost, until its model is repaired again.
func (m *Mark) Lose(repair *admin.Repair) {
	if m.Lost == nil {
		m.Lost = map[string]admin.Op{}
	}
	m.Lost[repair.Model] = repair.Op
}
