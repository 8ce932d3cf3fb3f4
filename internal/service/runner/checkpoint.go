package runner

import (
	"context"
	"errors"
	"time"

	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

const (
	// Checkpoints take about one part in restPerEffort of the time, but are never rarer than
	// longestRest, nor more frequent than the pulse.
	restPerEffort = 20
	longestRest   = 2 * time.Second
	// maxUnsavedRecords bounds the work that is done, and repeated, while the store is down.
	maxUnsavedRecords = 1_000_000
)

// saver is the apply stage's knowledge of checkpoints. One at a time is on its way.
type saver struct {
	// saved tells how long the checkpoint on its way took to store.
	saved chan time.Duration
	busy  bool
	// taken is the offset of the latest checkpoint, and encoding how long it took to make.
	taken    int64
	encoding time.Duration
	due      time.Time
	// changed is set once a turn has followed that checkpoint. The offset need not show it.
	changed bool
	// copyLoan is the memory of the checkpoint on its way. The commit stage repays it.
	copyLoan *memory.Loan
	// crowded is set while entries that await a checkpoint keep memory over its budget.
	crowded bool
}

// full reports whether the next checkpoint is due at once. No records are applied until it can start.
func (s *session) full() bool {
	return s.crowded || s.pipeline.Engine.CheckpointDue() || s.offset-s.taken >= maxUnsavedRecords
}

func (s *session) saveIfDue() error {
	select {
	case took := <-s.saved:
		s.confirm(took)
	default:
	}
	if s.busy || s.offset == s.taken && !s.changed || time.Now().Before(s.due) && !s.full() {
		return nil
	}
	return s.save()
}

func (s *session) save() error {
	_, unsaved := s.pipeline.Engine.Unsaved()
	loan, err := s.account.borrow(s.lasting, s.account.budget.Checkpoints, unsaved)
	if err != nil {
		return context.Cause(s.lasting)
	}
	s.copyLoan = loan
	checkpoint, err := s.takeCheckpoint()
	if err == nil {
		s.busy = true
		s.send(publishTask{checkpoint: checkpoint})
	}
	return err
}

func (s *session) takeCheckpoint() (*state.Checkpoint, error) {
	began := time.Now()
	changes, err := s.pipeline.Engine.Changes()
	if err != nil {
		return nil, err
	}
	s.taken, s.encoding, s.changed = s.offset, time.Since(began), false
	if s.pipeline.Engine.Paused() {
		// The record at the offset has been answered in part, so it must be finished under the same settings.
		s.mark.Answered = max(s.mark.Answered, s.offset+1)
	}
	return stored.Checkpoint(changes, &s.mark, s.offset), nil
}

func (s *session) confirm(took time.Duration) {
	s.pipeline.Engine.Saved()
	s.pipeline.Engine.Recycle(s.account.spareBytes(s.account.budget.Checkpoints.Size()))
	s.busy, s.due = false, time.Now().Add(min(max(restPerEffort*(s.encoding+took), pulseEvery/2), longestRest))
	s.trim()
}

// saveLast queues the checkpoint that says that this session answered nothing beyond it.
func (s *session) saveLast() error {
	if s.busy {
		select {
		case took := <-s.saved:
			s.confirm(took)
		case <-s.lasting.Done():
		}
	}
	if s.lasting.Err() != nil {
		return context.Cause(s.lasting)
	}
	s.show()
	s.mark.Open = false
	return s.save()
}

// commit is the last stage.
func (s *session) commit(commits <-chan *state.Checkpoint) {
	for checkpoint := range commits {
		began := time.Now()
		if err := s.store(checkpoint); err != nil {
			s.fail(err)
			return
		}
		s.account.repay(s.copyLoan)
		s.saved <- time.Since(began)
	}
}

func (s *session) store(checkpoint *state.Checkpoint) error {
	defer s.update(func(status *PartitionStatus) { status.SaveError = "" })
	err := s.outlast(func(ctx context.Context) error {
		began := time.Now()
		err := s.lease.Commit(ctx, checkpoint)
		s.Observer.Checkpointed(len(checkpoint.Put)+len(checkpoint.Delete), time.Since(began), err)
		if err != nil {
			s.update(func(status *PartitionStatus) { status.SaveError = err.Error() })
		}
		return err
	})
	if err == nil {
		s.committed.Store(checkpoint.Offset)
		if p := s.preparing.Load(); p != nil {
			p.mirror.Saw(checkpoint)
		}
	}
	return err
}

// load is the engine's source.
func (s *session) load(names []string) (values [][]byte, err error) {
	err = s.outlast(func(ctx context.Context) error {
		// One turn can need more loads than the watchdog would wait for.
		values, err = s.lease.Load(ctx, names)
		if err == nil {
			s.progress()
		}
		return err
	})
	return values, err
}

// outlast repeats a call to the store until the store gives an answer, or the session ends.
func (s *session) outlast(call func(context.Context) error) error {
	var outage backoff
	for s.lasting.Err() == nil {
		err := call(s.lasting)
		if err == nil || errors.Is(err, state.ErrFenced) || errors.Is(err, state.ErrRolledBack) || errors.Is(err, state.ErrUnreadable) {
			return err
		}
		if s.lasting.Err() == nil {
			outage.wait(s.lasting, s.logger, "the store is unavailable; retrying", err)
		}
	}
	return context.Cause(s.lasting)
}
