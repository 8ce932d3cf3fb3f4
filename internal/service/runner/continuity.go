package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/base/memory"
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

// fetch is the first stage.
func (s *session) fetch(ctx context.Context, from cursor, batches chan<- fetched) {
	var err error
	for err == nil {
		err = s.fetchOnce(ctx, &from, batches)
	}
	if ctx.Err() == nil {
		_ = deliver(ctx, batches, fetched{err: err}) // the session is ending either way
	}
}

func deliver(ctx context.Context, batches chan<- fetched, batch fetched) error {
	select {
	case batches <- batch:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// fetchOnce delivers the parts of one reply, once it is known to continue what was read before.
func (s *session) fetchOnce(ctx context.Context, c *cursor, batches chan<- fetched) error {
	reply := replyLoan{account: s.account}
	defer reply.repay()
	var lastBytes int
	for batch, err := range s.log.FetchParts(ctx, s.Group.Topic, s.number, c.offset, fetchWait, reply.memory()) {
		if err == nil {
			err = s.follow(ctx, c, &batch)
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		lastBytes = batch.Bytes
		s.account.addUser(reply.loan)
		if err := deliver(ctx, batches, fetched{Batch: batch, loan: reply.loan, at: time.Now()}); err != nil {
			s.account.repay(reply.loan)
			return err
		}
	}
	if reply.loan != nil {
		reply.loan.Keep(int64(lastBytes))
	}
	return nil
}

// A replyLoan borrows the memory for one reply and its parts, when the reply arrives. A fetch that
// waits for records thus holds none.
type replyLoan struct {
	account *account
	loan    *memory.Loan
}

func (r *replyLoan) memory() stream.FetchMemory {
	a := r.account
	return stream.FetchMemory{PartBytes: int(a.partBytes()), Admit: func(ctx context.Context, replyBytes int) (err error) {
		r.repay()
		r.loan, err = a.borrow(ctx, a.budget.Fetches, int64(replyBytes)+a.partBytes()+memory.DecompressorBytes)
		return err
	}}
}

func (r *replyLoan) repay() {
	r.account.repay(r.loan)
	r.loan = nil
}

// follow moves the cursor past a batch, if that continues what was read before.
func (s *session) follow(ctx context.Context, c *cursor, batch *stream.Batch) error {
	if batch.TopicID != c.topicID && batch.TopicID != "" && c.topicID != "" {
		return errOtherTopic
	}
	if c.last != nil && (!c.confirmed || c.epoch != batch.LeaderEpoch) {
		// This fetch borrows nothing, since two sessions that each held a loan and waited for
		// another could wait for good. Retention may have taken the record, which leaves nothing to compare.
		if err := s.confirmLast(ctx, *c.last, stream.FetchMemory{}); err != nil && !errors.Is(err, stream.ErrOffsetOutOfRange) {
			return err
		}
	}
	c.offset = batch.Next
	c.epoch = batch.LeaderEpoch
	c.confirmed = true
	if len(batch.Records) > 0 {
		c.last = stored.FingerprintOf(batch.Records)
	}
	return nil
}

// confirmLast returns a *Stop unless the log still has the last record that was read.
func (s *session) confirmLast(ctx context.Context, last stored.Fingerprint, room stream.FetchMemory) error {
	room.PartBytes = 0 // One record is enough.
	for {
		for batch, err := range s.log.FetchParts(ctx, s.Group.Topic, s.number, last.Offset, fetchWait, room) {
			if err != nil {
				return err
			}
			// An empty answer proves nothing: the broker may be getting the record from remote storage.
			if batch.Next <= last.Offset {
				continue
			}
			if stop := CheckLast(last, stored.FingerprintOf(batch.Records[:min(len(batch.Records), 1)])); stop != nil {
				return stop
			}
			return nil
		}
		if !clock.Sleep(ctx, pulseEvery) {
			return ctx.Err()
		}
	}
}
