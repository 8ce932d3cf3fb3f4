package runner

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// A barrier is an admin record at which a session ends. Its last checkpoint is fenced, so no owner
// that has lost the partition gets past the record without knowing.
type barrier struct {
	request *admin.Record
	last    *stored.Fingerprint
}

// readAdmin takes the requests among a batch's records. One that may change the answers to later
// records becomes the session's barrier, and so does a report that is untrue of the state.
func (s *session) readAdmin(records []stream.Record) {
	for i := 0; i < len(records) && records[i].Offset < s.until; i++ {
		request, err := admin.Decode(&records[i], s.Group.Name)
		switch {
		case err != nil:
			s.logger.Error("ignoring an admin record", "error", err)
		case request == nil:
		case request.Type == admin.ChangeSettings, request.Type == admin.Swap && request.Repair.ID != s.mark.LastRepair,
			s.mark.Contradicts(request, records[i].Offset):
			s.barrier = &barrier{request, stored.FingerprintOf(records[:i+1])}
			s.until = records[i].Offset
		case request.Type == admin.Prepare && request.Repair.ID != s.mark.LastRepair:
			s.prepare(request, records[i].Offset)
		case request.Type == admin.Abandon:
			if p := s.preparing.Load(); p != nil && p.request.Repair.ID == request.Repair.ID {
				s.stopPreparing()
			}
		}
	}
}

// passBarrier applies the barrier's record if the session has come that far, and otherwise forgets it.
func (s *session) passBarrier() {
	if s.barrier == nil || s.offset < s.until {
		s.barrier = nil
		return
	}
	s.offset++
	s.mark.Last = s.barrier.last
	switch request := s.barrier.request; request.Type {
	case admin.ChangeSettings:
		s.changeSettings(request)
	case admin.SettingsChanged, admin.Repaired, admin.Undone:
		s.correct(request)
	}
}

// writeAdmin appends the mark's reports, and the session's request for its own settings. Learning
// does not depend on either, so a refusal only leaves them for the next session.
func (s *session) writeAdmin(ctx context.Context) {
	for len(s.mark.Unlogged) > 0 {
		if err := s.append(ctx, s.mark.Unlogged[0]); err != nil && !errors.Is(err, stream.ErrTooLarge) {
			return
		}
		s.mark.Unlogged = s.mark.Unlogged[1:]
	}
	// Asking again for what was refused would end each session as soon as it began.
	if s.request != nil && !reflect.DeepEqual(s.request, s.requested) && s.append(ctx, s.request) == nil {
		s.requested = s.request
		s.logger.Info("the earlier settings apply to the records already in the log, which may have been answered")
	}
}

func (p *partition) append(ctx context.Context, record *admin.Record) error {
	err := p.log.Publish(ctx, p.Group.Topic, p.number, []stream.Record{record.Encode(p.Group.Name)})
	if err != nil && ctx.Err() == nil {
		p.logger.Warn("cannot append an admin record to the events topic", "type", record.Type, "error", err)
	}
	return err
}

// longestStep is how long the apply stage may take from one step to the next before it wonders
// whether the whole process was frozen.
const longestStep = 750 * time.Millisecond

// checkAfterPause fails if the process has been frozen and another owner has come meanwhile. That
// one may have started with other settings, so records that are new since must not be answered here.
func (s *session) checkAfterPause() error {
	defer func() { s.steppedAt = time.Now() }()
	if s.steppedAt.IsZero() || time.Since(s.steppedAt) < longestStep {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.lasting, time.Second)
	defer cancel()
	// Answering goes on through an outage of the store, so only a clear no counts.
	if _, err := s.lease.Load(ctx, []string{stored.MarkName}); errors.Is(err, state.ErrFenced) {
		s.fail(err)
		return err
	}
	return nil
}
