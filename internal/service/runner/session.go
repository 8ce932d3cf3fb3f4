package runner

import (
	"cmp"
	"context"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

const (
	fetchWait  = time.Second
	pulseEvery = 100 * time.Millisecond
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

	lease       state.Lease
	routes      Routes
	parcels     chan parcel
	spare       chan *Outbox
	unpublished atomic.Int32
	// applied, committed and tickDue are what the chores need to know.
	applied, committed, tickDue atomic.Int64

	// The rest belongs to the apply stage.
	pipeline *pipeline.Pipeline
	mark     stored.Mark
	// The session began at offset start, applies offset next, and ends at until or with its ctx.
	start, offset, until int64
	// end is the log's, and caughtUp is set once a fetch has reached it.
	end      int64
	caughtUp bool
	outbox   *Outbox
	saver
	skew skewMeter
	// emptyAt is when the last fetch found the end of the log, or zero if it did not.
	emptyAt time.Time
	shown   engine.Summary
	shownAt time.Time
}

// fetched is the outcome of one fetch.
type fetched struct {
	stream.Batch
	at  time.Time
	err error
}

// runSession returns nil when ctx ends, or other settings or routes are due, and all is committed.
func (p *partition) runSession(ctx, lasting context.Context) error {
	s := &session{partition: p, parcels: make(chan parcel, 2), spare: make(chan *Outbox, 4)}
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
	if s.pipeline.Engine.Err() == nil {
		err = cmp.Or(err, s.saveLast())
	}
	close(s.parcels)
	stages.Wait()
	if failure := context.Cause(s.lasting); failure != nil {
		return failure
	}
	_ = s.reportOffset() // the next owner reports it too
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
	s.outbox, s.shown = s.NewOutbox(s.number, s.routes), s.pipeline.Engine.Summary()
	s.announce()
	s.logger.Info("resumed", "offset", s.offset, "lag", s.end-s.offset)
	return nil
}

func (s *session) fetch(ctx context.Context, from cursor, batches chan<- fetched) {
	for {
		batch, err := s.fetchNext(ctx, &from)
		if ctx.Err() != nil {
			return
		}
		select {
		case batches <- fetched{batch, time.Now(), err}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func (s *session) apply(ctx context.Context, batches <-chan fetched) error {
	pulse := time.NewTicker(pulseEvery)
	defer pulse.Stop()
	for s.offset < s.until && ctx.Err() == nil {
		if err := s.saveIfDue(); err != nil {
			return err
		}
		if time.Since(s.shownAt) >= pulseEvery {
			s.show()
		}
		next := batches
		if s.full() {
			next = nil
		}
		select {
		case batch := <-next:
			if err := s.applyBatch(batch); err != nil {
				return err
			}
		case took := <-s.saved:
			s.confirm(took)
		case <-pulse.C:
		case <-ctx.Done():
		}
	}
	return nil
}

func (s *session) applyBatch(batch fetched) error {
	if batch.err != nil {
		return batch.err
	}
	defer batch.Release()
	// Fetching goes on for a while when publishing is stuck, and must not hide that. Nor is it
	// progress when the broker has records and sends none.
	if s.unpublished.Load() == 0 && (batch.Next > s.offset || batch.Next >= batch.End) {
		s.progress()
	}
	records := batch.Records
	records = records[:sort.Search(len(records), func(i int) bool { return records[i].Offset >= s.until })]
	s.skew.measure(records, s.emptyAt, batch.at)
	s.emptyAt = time.Time{}
	if batch.Next >= batch.End {
		s.emptyAt = batch.at
	}
	if len(records) > 0 {
		if err := s.pipeline.Process(records, s.emit); err != nil {
			return err
		}
		s.mark.Last = stored.FingerprintOf(records)
		s.sendOutbox(len(records), batch.at)
		s.trim()
	}
	s.offset, s.end = min(batch.Next, s.until), batch.End
	s.caughtUp = s.offset >= s.end
	s.announce()
	return nil
}

// show refreshes the partition's status, and tells the observer what has been counted since.
func (s *session) show() {
	summary := s.pipeline.Engine.Summary()
	s.Observer.Counted(s.shown, summary)
	s.shown, s.shownAt = summary, time.Now()
	_, resident := s.pipeline.Engine.Resident()
	committed, skew := s.committed.Load(), s.skew.read(s.shownAt)
	// A stop may lie in wait at the next record, so it is over only once that has been passed.
	recovered := committed > s.start || s.caughtUp && committed == s.offset
	s.update(func(status *PartitionStatus) {
		if status.Stop == nil || recovered {
			status.State, status.Stop = Running, nil
		}
		status.Offset, status.Committed, status.End = s.offset, committed, s.end
		status.Summary, status.ResidentBytes = summary, resident
		status.Skew = skew
	})
}
