package runner

import (
	"time"

	"github.com/weighvane/weighvane/state"
)

// A publishTask holds an outbox or a checkpoint.
type publishTask struct {
	outbox     *Outbox
	checkpoint *state.Checkpoint
	// events and fetchedAt describe the records that the outbox answers.
	events    int
	fetchedAt time.Time
}

func (s *session) takeOutbox() *Outbox {
	select {
	case outbox := <-s.spare:
		return outbox
	default:
		return s.NewOutbox(s.number, s.routes)
	}
}

func (s *session) sendOutbox(outbox *Outbox, events int, fetchedAt time.Time) {
	s.unpublished.Add(1)
	s.account.addOutputs(outbox.bytes)
	s.send(publishTask{outbox: outbox, events: events, fetchedAt: fetchedAt})
}

func (s *session) send(p publishTask) {
	select {
	case s.toPublish <- p:
	case <-s.lasting.Done():
	}
}

// publish is the third stage. It passes a checkpoint on once everything before it is acknowledged.
func (s *session) publish(commits chan<- *state.Checkpoint) {
	defer close(commits)
	for p := range s.toPublish {
		switch {
		case s.lasting.Err() != nil:
			// A task may have been dropped, and nothing may overtake it.
			return
		case p.checkpoint != nil:
			commits <- p.checkpoint
		default:
			s.deliver(p)
		}
	}
}

func (s *session) deliver(p publishTask) {
	bytes := p.outbox.bytes
	// The log waits out an outage, so an error is a refusal unless the session has ended already.
	if err := p.outbox.Publish(s.lasting, s.log); err != nil {
		s.fail(stopf(KafkaRefused, "%v", err))
		return
	}
	s.progress()
	if p.events > 0 {
		s.Observer.Answered(p.events, time.Since(p.fetchedAt))
	}
	if bytes*int64(len(s.spare)+1) <= s.account.spareBytes(s.account.budget.Outputs()) {
		s.spare <- p.outbox
	}
	s.unpublished.Add(-1)
	s.account.addOutputs(-bytes)
	select {
	case s.published <- struct{}{}:
	default:
	}
}
