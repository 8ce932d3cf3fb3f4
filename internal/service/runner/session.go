package runner

import (
	"cmp"
	"context"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

const (
	fetchWait  = time.Second
	pulseEvery = 100 * time.Millisecond
	// maxUnpublished is how many turns' outputs may be on their way.
	maxUnpublished = 4
)

// A session is work on a partition under one lease and one set of settings. Its stages overlap:
//
//	fetch → apply → publish → commit
//
// A checkpoint queues behind the outputs that it covers, so it is never stored before them.
type session struct {
	*partition
	// lasting outlives the assignment for a handover. It ends, with the cause, when a stage fails.
	lasting context.Context
	fail    context.CancelCauseFunc

	account     *account
	lease       state.Lease
	routes      Routes
	toPublish   chan publishTask
	spare       chan *Outbox
	unpublished atomic.Int32
	// published wakes the apply stage.
	published chan struct{}
	// applied, committed and tickDue are what the background tasks need to know.
	applied, committed, tickDue atomic.Int64

	// The rest belongs to the apply stage.
	pipeline *pipeline.Pipeline
	mark     stored.Mark
	inForce  model.Models
	// request is for the instance's own settings, if they must go through the log.
	request   *admin.Record
	barrier   *barrier
	steppedAt time.Time
	// The session began at offset start, applies offset next, and ends at until or with its ctx.
	start, offset, until int64
	// end is the log's, and caughtUp is set once a fetch has reached it.
	end      int64
	caughtUp bool
	// held counts the offsets after end, which wait for a producer's open transaction.
	held int64
	// batch is the one being applied, with the records that are left, or nil.
	batch    *fetched
	workedAt time.Time
	saver
	skew skewMeter
	// emptyAt is when the last fetch found the end of the log, or zero if it did not.
	emptyAt time.Time
	shown   engine.Summary
	shownAt time.Time
}

// fetched is one part of a fetch, or why there is none.
type fetched struct {
	stream.Batch
	loan *memory.Loan
	at   time.Time
	err  error
}

// runSession returns nil when ctx ends, or other settings or routes are due, and all is committed.
func (p *partition) runSession(ctx, lasting context.Context, account *account) error {
	defer account.close()
	s := &session{
		partition: p, account: account,
		toPublish: make(chan publishTask, maxUnpublished+1), spare: make(chan *Outbox, maxUnpublished), published: make(chan struct{}, 1),
	}
	s.lasting, s.fail = context.WithCancelCause(lasting)
	defer s.fail(nil)
	working, stopWorking := context.WithCancel(ctx)
	defer stopWorking()
	context.AfterFunc(s.lasting, stopWorking)

	if err := s.begin(working); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return cmp.Or(context.Cause(s.lasting), err)
	}
	var stages sync.WaitGroup
	batches, commits := make(chan fetched), make(chan *state.Checkpoint, 1)
	from := cursor{offset: s.start, topicID: s.mark.TopicID, last: s.mark.Last}
	stages.Go(func() { s.fetch(working, from, batches) })
	stages.Go(func() { s.publish(commits) })
	stages.Go(func() { s.commit(commits) })
	stages.Go(func() { s.appendTicks(working) })
	stages.Go(func() { s.reportOffsets(working) })
	stages.Go(func() { s.awaitNewRoutes(working); stopWorking() })

	err := s.apply(working, batches)
	stopWorking()
	s.account.endTurn()
	s.dropBatch()
	if s.pipeline.Engine.Err() == nil {
		s.passBarrier()
		err = cmp.Or(err, s.saveLast())
	}
	close(s.toPublish)
	stages.Wait()
	if failure := context.Cause(s.lasting); failure != nil {
		return failure
	}
	_ = s.reportOffset() // the next owner reports it too
	if err == nil && ctx.Err() == nil && s.barrier != nil && s.barrier.request.Type == admin.Swap {
		return s.swapIfPrepared(s.barrier.request)
	}
	return err
}

// begin commits once before anything is answered, so that whoever comes after a crash knows
// where this session began and under which settings.
func (s *session) begin(ctx context.Context) error {
	if err := s.resume(ctx); err != nil {
		return err
	}
	s.start, s.mark.Open, s.saved = s.offset, true, make(chan time.Duration, 1)
	first, err := s.takeCheckpoint()
	if err == nil {
		err = s.store(first)
	}
	if err != nil {
		return err
	}
	s.pipeline.Engine.Saved()
	s.writeAdmin(ctx)
	s.shown = s.pipeline.Engine.Summary()
	s.announce()
	s.logger.Info("resumed", "offset", s.offset, "lag", s.end-s.offset)
	return nil
}

// apply is the second stage.
func (s *session) apply(ctx context.Context, batches <-chan fetched) error {
	pulse := time.NewTicker(pulseEvery)
	defer pulse.Stop()
	for s.offset < s.until && ctx.Err() == nil {
		if err := s.checkAfterPause(); err != nil {
			return err
		}
		if time.Since(s.shownAt) >= pulseEvery {
			s.trim()
			s.show()
		}
		if err := s.saveIfDue(); err != nil {
			return err
		}
		var next <-chan fetched
		var turn <-chan struct{}
		switch {
		case s.full() || s.unpublished.Load() >= maxUnpublished || ctx.Err() != nil:
			s.account.endTurn()
		case s.batch == nil:
			next = batches
		default:
			turn = s.account.askTurn()
		}
		var err error
		select {
		case batch := <-next:
			err = s.accept(&batch)
		case <-turn:
			err = s.takeTurn()
		case took := <-s.saved:
			s.confirm(took)
		case <-s.published:
		case <-pulse.C:
		case <-ctx.Done():
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// accept makes a batch the one to apply.
func (s *session) accept(batch *fetched) error {
	if batch.err != nil {
		return batch.err
	}
	s.readAdmin(batch.Records)
	// It is no progress when the broker has records and sends none.
	if batch.Next > s.offset || batch.Next >= batch.End {
		s.progressUnlessPublishing()
	}
	batch.Records = batch.Records[:sort.Search(len(batch.Records), func(i int) bool { return batch.Records[i].Offset >= s.until })]
	s.skew.measure(batch.Records, s.emptyAt, batch.at)
	s.emptyAt = time.Time{}
	if batch.Next >= batch.End {
		s.emptyAt = batch.at
	}
	s.batch = batch
	s.end = batch.End
	s.held = batch.Held
	s.moveOn()
	return nil
}

// progressUnlessPublishing keeps work that goes on for a while from hiding that publishing is stuck.
func (s *session) progressUnlessPublishing() {
	if s.unpublished.Load() == 0 {
		s.progress()
	}
}

// takeTurn applies as much of the batch as there is room for.
func (s *session) takeTurn() error {
	defer s.account.endTurn()
	s.workedAt = time.Now()
	s.trim()
	records, outbox := s.batch.Records, s.takeOutbox()
	done, err := s.pipeline.Advance(records, s.account.outputBytes(), outbox.Add)
	if err != nil {
		return err
	}
	if done > 0 {
		s.mark.Last = stored.FingerprintOf(records[:done])
	}
	s.changed = true
	s.sendOutbox(outbox, done, s.batch.at)
	s.batch.Records = records[done:]
	s.moveOn()
	s.trim()
	return nil
}

// moveOn sets the offset to the batch's next record, or drops the batch if it has none left.
func (s *session) moveOn() {
	if len(s.batch.Records) > 0 {
		s.offset = s.batch.Records[0].Offset
	} else {
		s.offset = min(s.batch.Next, s.until)
		s.dropBatch()
	}
	s.caughtUp = s.offset >= s.end
	s.announce()
}

func (s *session) dropBatch() {
	if s.batch != nil {
		s.batch.Release()
		s.account.repay(s.batch.loan)
		s.batch = nil
	}
}

// show refreshes the partition's status, and tells the observer what has been counted since.
func (s *session) show() {
	summary := s.pipeline.Engine.Summary()
	s.Observer.Counted(s.shown, summary)
	s.warnOfKeyPerUser(s.shown, summary)
	s.shown, s.shownAt = summary, time.Now()
	_, resident := s.pipeline.Engine.Resident()
	committed, skew := s.committed.Load(), s.skew.read(s.shownAt)
	// A stop or a stall may lie in wait at the next record, so it is over only once that has been passed.
	recovered := committed > s.start || s.caughtUp && committed == s.offset
	s.update(func(status *PartitionStatus) {
		if status.Stop == nil && !s.failed || recovered {
			status.State, status.Stop = Running, nil
		}
		status.Offset, status.Committed, status.End = s.offset, committed, s.end+s.held
		status.Summary, status.ResidentBytes = summary, resident
		status.Skew = skew
		status.inForce = s.inForce
	})
}
