package runner

import (
	"context"
	"errors"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/stream"
)

// errOtherTopic ends a session, so that the next compares the state with the new topic.
var errOtherTopic = errors.New("the events topic has been created again")

// A cursor is how far the fetch stage has read, and in which log. Offsets alone do not show that
// a log was replaced and has grown past them while nobody was looking.
type cursor struct {
	offset  int64
	topicID string
	last    *stored.Fingerprint
	// epoch is that of the leader whose log is known to hold last, if confirmed.
	epoch     int
	confirmed bool
}

// fetchNext returns the next batch, once it is known to continue what was read before.
func (s *session) fetchNext(ctx context.Context, c *cursor) (stream.Batch, error) {
	batch, err := s.log.Fetch(ctx, s.Group.Topic, s.number, c.offset, fetchWait)
	if err != nil {
		return batch, err
	}
	if batch.TopicID != c.topicID && batch.TopicID != "" && c.topicID != "" {
		return batch, errOtherTopic
	}
	if c.last != nil && (!c.confirmed || c.epoch != batch.LeaderEpoch) {
		// Retention may have taken the record, which leaves nothing to compare.
		if err := s.confirmLast(ctx, *c.last); err != nil && !errors.Is(err, stream.ErrOffsetOutOfRange) {
			return batch, err
		}
	}
	c.offset = batch.Next
	c.epoch = batch.LeaderEpoch
	c.confirmed = true
	if len(batch.Records) > 0 {
		c.last = stored.FingerprintOf(batch.Records)
	}
	return batch, nil
}

// confirmLast returns a *Stop unless the log still has the last record that was read.
func (s *session) confirmLast(ctx context.Context, last stored.Fingerprint) error {
	for {
		batch, err := s.log.Fetch(ctx, s.Group.Topic, s.number, last.Offset, fetchWait)
		if err != nil {
			return err
		}
		found := stored.FingerprintOf(batch.Records[:min(len(batch.Records), 1)])
		batch.Release()
		// An empty answer proves nothing: the broker may be getting the record from remote storage.
		if batch.Next > last.Offset {
			if stop := CheckLast(last, found); stop != nil {
				return stop
			}
			return nil
		}
		if !clock.Sleep(ctx, pulseEvery) {
			return ctx.Err()
		}
	}
}
