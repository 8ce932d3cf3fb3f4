package runner

import (
	"time"

	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/state"
)

// maxOutboxBytes bounds memory when few records cause many outputs, as a tick can.
const maxOutboxBytes = 4 << 20

// A parcel holds an outbox or a checkpoint.
type parcel struct {
	outbox     *Outbox
	checkpoint *state.Checkpoint
	// events and fetchedAt describe the batch that the outbox completes, if it does.
	events    int
	fetchedAt time.Time
}

func (s *session) emit(output *pipeline.Output) {
	if s.outbox.Add(output); len(s.outbox.text) >= maxOutboxBytes {
		s.sendOutbox(0, time.Time{})
	}
}

func (s *session) sendOutbox(events int, fetchedAt time.Time) {
	s.unpublished.Add(1)
	s.send(parcel{outbox: s.outbox, events: events, fetchedAt: fetchedAt})
	select {
	case s.outbox = <-s.spare:
	default:
		s.outbox = s.NewOutbox(s.number, s.routes)
	}
}

func (s *session) send(p parcel) {
	select {
	case s.parcels <- p:
	case <-s.lasting.Done():
	}
}

// publish is the third stage. It passes a checkpoint on once everything before it is acknowledged.
func (s *session) publish(commits chan<- *state.Checkpoint) {
	defer close(commits)
	for p := range s.parcels {
		switch {
		case s.lasting.Err() != nil:
			// A parcel may have been dropped, and nothing may overtake it.
			return
		case p.checkpoint != nil:
			commits <- p.checkpoint
		default:
			s.deliver(p)
		}
	}
}

func (s *session) deliver(p parcel) {
	// The log waits out an outage, so an error is a refusal unless the session has ended already.
	if err := p.outbox.Publish(s.lasting, s.log); err != nil {
		s.fail(stopf(KafkaRefused, "%v", err))
		return
	}
	s.unpublished.Add(-1)
	if s.progress(); p.events > 0 {
		s.Observer.Answered(p.events, time.Since(p.fetchedAt))
	}
	select {
	case s.spare <- p.outbox:
	default:
	}
}
