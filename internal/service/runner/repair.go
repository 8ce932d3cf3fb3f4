package runner

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weighvane/weighvane/internal/base/fence"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/internal/service/stored"
)

const (
	// A command repeats its request every few seconds. After abandonedAfter without one, another
	// repair may take its place, and after expiresAfter its work is thrown away.
	abandonedAfter = 10 * time.Second
	expiresAfter   = 2 * time.Minute
	// A stage is prepared once a pass takes less than longestLastPass, or it has tried mostPasses.
	longestLastPass = time.Second
	mostPasses      = 5
)

// preparation is a repair that a partition makes ready beside its sessions.
type preparation struct {
	request *admin.Record
	mirror  *relearn.Mirror
	stop    context.CancelFunc
	ended   sync.WaitGroup
	// askedAt is when the request was last repeated. Each repeat has the stage catch up, and is replied to.
	askedAt        time.Time
	catchUp, reply chan struct{}
	latest         atomic.Pointer[admin.Record]
	// caughtUpAt is when the last pass ended, in Unix milliseconds.
	caughtUpAt atomic.Int64

	// busy is held by whoever works on the stage, which is nil once it has failed or ended.
	busy   *semaphore.Weighted
	stage  *relearn.Stage
	passes int
}

// prepare takes a request, or a repeat of one, that lies at an offset.
func (s *session) prepare(request *admin.Record, offset int64) {
	// An old request may be from a command that has long ended. One that still runs will ask again.
	if offset < s.ownedFrom {
		return
	}
	p := s.preparing.Load()
	switch {
	case p == nil || time.Since(p.askedAt) > expiresAfter/2:
		p = s.startPreparing(request)
	case p.request.Repair.ID == request.Repair.ID:
	case time.Since(p.askedAt) > abandonedAfter || p.latest.Load().Type == admin.Refused:
		p = s.startPreparing(request)
	default:
		refusal := replyTo(request, admin.Refused, errors.New("`weighvane "+p.request.Repair.Command()+"` is under way: wait for it to end"))
		p.ended.Go(func() { _ = s.append(s.lasting, refusal) })
		return
	}
	p.askedAt = time.Now()
	signal(p.catchUp)
	signal(p.reply)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func replyTo(request *admin.Record, kind admin.Type, cause error) *admin.Record {
	repair := &admin.Repair{ID: request.Repair.ID, Op: request.Repair.Op, Model: request.Repair.Model}
	reply := &admin.Record{Type: kind, At: request.At, Repair: repair, Outcome: &admin.Outcome{}}
	if cause != nil {
		reply.Outcome.Lines = []string{cause.Error()}
	}
	return reply
}

func (s *session) startPreparing(request *admin.Record) *preparation {
	s.stopPreparing()
	ctx, stop := context.WithCancel(context.WithoutCancel(s.lasting))
	p := &preparation{
		request: request, mirror: relearn.NewMirror(request.Repair.Model), stop: stop, busy: semaphore.NewWeighted(1),
		catchUp: make(chan struct{}, 1), reply: make(chan struct{}, 1),
	}
	p.latest.Store(replyTo(request, admin.Preparing, nil))
	s.preparing.Store(p)
	s.logger.Info("preparing a repair", "command", request.Repair.Command())
	owner, partitions := s.partition, s.mark.Partitions
	p.ended.Go(func() { p.work(ctx, owner, partitions) })
	p.ended.Go(func() { p.answer(ctx, owner) })
	return p
}

// stopPreparing throws away the work on a repair, if there is any.
func (p *partition) stopPreparing() {
	if old := p.preparing.Swap(nil); old != nil {
		old.stop()
		old.ended.Wait()
	}
}

// answer tells the command how far the repair is, for as long as it asks.
func (p *preparation) answer(ctx context.Context, owner *partition) {
	defer owner.preparing.CompareAndSwap(p, nil)
	defer p.stop()
	for {
		select {
		case <-p.reply:
			_ = owner.append(ctx, p.latest.Load())
		case <-time.After(expiresAfter):
			return
		case <-ctx.Done():
			return
		}
	}
}

// work keeps the stage close behind the partition's checkpoints until ctx ends.
func (p *preparation) work(ctx context.Context, owner *partition, partitions int) {
	job, release, err := owner.jobs.take(p.request, partitions)
	if err != nil {
		p.refuse(err)
		return
	}
	defer release()
	for err == nil {
		select {
		case <-p.catchUp:
			err = owner.jobs.limit(ctx, func() error { return p.advance(ctx, job, owner.number) })
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	// The job must outlast a swap that is reading from it.
	_ = p.busy.Acquire(context.WithoutCancel(ctx), 1)
	defer p.busy.Release(1)
	p.stage = nil
	if ctx.Err() == nil && p.latest.Load().Type != admin.Refused {
		p.refuse(err)
	}
}

func (p *preparation) refuse(cause error) {
	p.latest.Store(replyTo(p.request, admin.Refused, cause))
	signal(p.reply)
}

func (p *preparation) advance(ctx context.Context, job *relearn.Job, number int) (err error) {
	if err := p.busy.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.busy.Release(1)
	stage := p.stage
	p.stage = nil
	if stage == nil && p.latest.Load().Type != admin.Preparing {
		return errors.New("the swap failed; the service's log says why")
	}
	if stage == nil {
		if stage, err = job.Stage(ctx, number); err != nil {
			return err
		}
	}
	began := time.Now()
	reply := replyTo(p.request, admin.Prepared, nil)
	if reply.Outcome, err = p.reachCheckpoint(stage); err != nil {
		return err
	}
	p.stage = stage
	p.caughtUpAt.Store(nowMillis())
	// The other models wait for the last pass, so a long one is followed by another first.
	if time.Since(began) > longestLastPass && p.latest.Load().Type == admin.Preparing && p.passes < mostPasses {
		p.passes++
		signal(p.catchUp)
		return nil
	}
	if p.latest.Swap(reply).Type == admin.Preparing {
		signal(p.reply)
	}
	return nil
}

func (p *preparation) reachCheckpoint(stage *relearn.Stage) (*admin.Outcome, error) {
	if err := p.mirror.CatchUp(stage); err != nil {
		return nil, err
	}
	position, err := stage.Live()
	if err != nil {
		return nil, err
	}
	return stage.CatchUp(position)
}

// ready reports whether the stage is so close behind that a swap would be brief.
func (p *preparation) ready() bool {
	return p.latest.Load().Type == admin.Prepared && time.Since(time.UnixMilli(p.caughtUpAt.Load())) < abandonedAfter/2
}

// swapIfPrepared puts a prepared repair in place, after the last checkpoint of a session that ended
// at its request. Otherwise the old state stays, and the command will ask again.
func (s *session) swapIfPrepared(request *admin.Record) error {
	p := s.preparing.Load()
	if p == nil || p.request.Repair.ID != request.Repair.ID || !p.ready() || s.offset < s.mark.Answered {
		s.prepare(request, s.offset-1)
		return nil
	}
	began := time.Now()
	err := s.swap(p)
	if err != nil {
		s.logger.Error("the swap of a repair failed", "command", request.Repair.Command(), "error", err)
		p.refuse(err)
		return err
	}
	s.stopPreparing()
	s.logger.Info("repaired", "command", request.Repair.Command(), "offset", s.offset, "took", time.Since(began))
	return nil
}

func (s *session) swap(p *preparation) error {
	// The stage reads under the preparation's context, which the watchdog cannot end by itself.
	defer context.AfterFunc(s.lasting, p.stop)()
	if err := p.busy.Acquire(s.lasting, 1); err != nil {
		return err
	}
	defer p.busy.Release(1)
	stage := p.stage
	p.stage = nil
	switch {
	case stage == nil:
		return errors.New("the prepared state has been given up")
	case stage.Outdated(s.inForce):
		return errors.New("the model's settings changed meanwhile")
	}
	if _, err := p.reachCheckpoint(stage); err != nil {
		return err
	}
	if stage.Offset != s.offset {
		return errors.New("the store has lost the last checkpoint")
	}
	report, err := stage.Finish(p.mirror.Scan)
	if err != nil {
		return err
	}
	report.At = max(report.At, laterThan(s.own.Load().at, laterThan(s.mark.SettingsAt, nowMillis())))
	live := s.writer()
	if report.Repair.Op != admin.Rebuild {
		live.Ctx = fence.Freeing(live.Ctx)
	}
	return live.Swap(report, func(redo *stored.Batch) error {
		return redo.ReplaceModel(report.Repair.Model, live, p.mirror.Scan, stage.Writer)
	}, s.progress)
}

// finishSwap completes or undoes a swap that an earlier session left.
func (s *session) finishSwap() error {
	if s.mark.Swap == nil {
		return nil
	}
	live := s.writer()
	err := live.FinishSwap(s.progress)
	s.mark = live.Mark
	return err
}

func (s *session) writer() *stored.Writer {
	w := stored.NewWriter(s.lasting, s.Store, s.number, s.mark, s.offset)
	w.Lease = s.lease
	return w
}
