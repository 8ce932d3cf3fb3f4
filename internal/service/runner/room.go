package runner

import (
	"time"

	"github.com/weighvane/weighvane/internal/engine/entries"
)

const (
	// maxUnsavedEntries bounds the time that the store spends on one checkpoint.
	maxUnsavedEntries = 20_000
	// The least and most of the outputs of one turn, and of two successive parts of a fetch.
	leastOutputBytes, mostOutputBytes = 256 << 10, 4 << 20
	mostPartBytes                     = 8 << 20
	// After idleAfter without records, a partition leaves memory to the others.
	idleAfter = 10 * time.Second
)

// unsavedBytes is how much state may await one checkpoint. It is also how far a turn may go past
// the partition's assignment.
func (l *ledger) unsavedBytes() int64 {
	return l.budget.Checkpoints.Size() / min(int64(l.budget.Workers()), l.partitions)
}

// outputBytes is the size of outputs at which a turn ends.
func (l *ledger) outputBytes() int {
	return int(min(max(l.budget.Outputs()/l.partitions/4, leastOutputBytes), mostOutputBytes))
}

// spareBytes is how much of a share each partition may keep for reuse.
func (l *ledger) spareBytes(share int64) int64 { return share / l.partitions }

func (l *ledger) partBytes() int64 { return min(l.budget.Fetches.Size()/8, mostPartBytes) }

// trim evicts the state beyond the partition's assignment, and gives the engine its room for the next turn.
func (s *session) trim() {
	e, unsaved := s.pipeline.Engine, s.account.unsavedBytes()
	share := s.account.stateShare(time.Since(s.workedAt) > idleAfter)
	s.crowded = !e.Trim(share)
	e.SetRoom(entries.Room{ResidentBytes: share + unsaved, UnsavedBytes: unsaved, UnsavedEntries: maxUnsavedEntries, LoadBytes: unsaved/3 + 1})
	_, resident := e.Resident()
	s.account.setState(resident)
}
