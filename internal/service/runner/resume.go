package runner

import (
	"context"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/service/stored"
)

// resume takes the partition's lease, makes sure that its state and its log belong together,
// and opens the engine.
func (s *session) resume(ctx context.Context) error {
	topic, err := s.log.DescribeTopic(ctx, s.Group.Topic)
	if err != nil {
		return err
	}
	s.mark = stored.Mark{Topic: s.Group.Topic, TopicID: topic.ID, Partitions: len(topic.Partitions), Partitioner: s.Partitioner}
	// Looking first keeps a misconfigured instance from fencing a repair, or the rightful owner.
	for _, number := range []int{s.number, 0} {
		if _, err := s.readMark(stored.Unfenced(ctx, s.Store, number)); err != nil {
			return err
		}
	}
	if s.lease, err = s.Store.Acquire(ctx, s.number); err != nil {
		return err
	}
	if p := s.preparing.Load(); p != nil && s.failed {
		p.mirror.Invalidate()
	}
	first, end, err := s.log.Offsets(ctx, s.Group.Topic, s.number)
	if err != nil {
		return err
	}
	var resumed bool
	s.offset, resumed = s.lease.Offset()
	if resumed {
		err = s.verifyLog(ctx, first, end)
	} else {
		s.offset, err = first, s.verifyNew(ctx)
	}
	if err != nil {
		return err
	}
	s.end = end
	if s.mark.Open {
		s.mark.Answered = max(s.mark.Answered, end)
	}
	s.ownedFrom = min(s.ownedFrom, end)
	if err := s.finishSwap(); err != nil {
		return err
	}
	if s.routes, err = s.Routes(ctx, s.log); err != nil {
		return err
	}
	return s.openPipeline()
}

// readMark returns a stored mark, or nil, once it has been found to fit this deployment.
func (s *session) readMark(source entries.Source) (*stored.Mark, error) {
	found, err := stored.ReadMark(source)
	if stop := s.CheckMark(found, s.mark.Partitions); stop != nil {
		return nil, stop
	}
	return found, err
}

func (s *session) verifyNew(ctx context.Context) error {
	offsets, err := s.log.GroupOffsets(ctx, s.Group.Name, s.Group.Topic)
	if stop := s.CheckEmpty(offsets[s.number]); stop != nil {
		return stop
	}
	return err
}

// verifyLog adopts the stored mark, and checks that the log continues where the state ends.
func (s *session) verifyLog(ctx context.Context, first, end int64) error {
	found, err := s.readMark(stored.Source(s.load))
	switch {
	case err != nil:
		return err
	case found == nil:
		return &entries.StateError{Name: stored.MarkName}
	}
	retained := found.Last != nil && found.Last.Offset >= first
	if stop := CheckTopicID(found, s.mark.TopicID, s.offset); stop != nil && !retained {
		return stop
	}
	if stop := CheckOffset(s.offset, first, end); stop != nil {
		return stop
	}
	// A topic with another id but the same last record is a copy, such as a mirror, and will do.
	found.TopicID = s.mark.TopicID
	found.Partitioner = s.Partitioner
	s.mark = *found
	if !retained {
		return nil
	}
	reply := replyLoan{account: s.account}
	defer reply.repay()
	return s.confirmLast(ctx, *found.Last, reply.memory())
}
