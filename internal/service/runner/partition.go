package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/state"
)

const (
	// waitingAfter without progress shows as Waiting; stalledAfter starts the partition again.
	waitingAfter = 5 * time.Second
	stalledAfter = 2 * time.Minute
	// yieldAfter without progress does so too, if others wait for memory that the session holds.
	yieldAfter = 20 * time.Second
	// stuckAfter is how long abandoned work may take to return before the instance gives up.
	stuckAfter = 20 * time.Second
	// handoverGrace is how long the last outputs and checkpoint may take.
	handoverGrace = 8 * time.Second
	stoppedRetry  = 3 * time.Second
	// Each try after a refusal repeats the outputs that Kafka does take, so those tries grow rarer.
	longestRefusedRetry = time.Minute
)

var (
	errStalled = errors.New("no progress for " + stalledAfter.String())
	errYielded = errors.New("no progress for " + yieldAfter.String() + ", while other partitions wait for memory")
)

// partition is one owned partition, across its sessions.
type partition struct {
	*Config
	log        Log
	number     int
	assignment assignment
	ledger     *ledger
	logger     *slog.Logger
	// progressed is when records were last fetched or published, or state loaded, in Unix nanoseconds.
	progressed atomic.Int64

	own  *atomic.Pointer[ownSettings]
	jobs *jobs
	// preparing is the repair that is being made ready, if any.
	preparing atomic.Pointer[preparation]
	// ownedFrom is where the log ended when the partition became this instance's, and requested
	// its last request for settings. Only the session of the moment uses them.
	ownedFrom int64
	requested *admin.Record
	// failed is set if the last session did, and so may have stored a checkpoint without knowing.
	failed bool

	mu     sync.Mutex
	status PartitionStatus
	// backlog is nil while the partition runs.
	backlog *backlog
}

func newPartition(r *Runner, number int, s assignment, l *ledger) *partition {
	p := &partition{Config: &r.config, log: r.log, number: number, assignment: s, ledger: l, logger: r.config.Logger.With("partition", number)}
	p.own = &r.own
	p.jobs = r.jobs
	p.ownedFrom = math.MaxInt64
	p.status = PartitionStatus{Partition: number, State: Starting}
	p.progress()
	return p
}

// supervise runs one session after another until ctx ends or the partition must be given up.
func (p *partition) supervise(ctx context.Context) error {
	defer p.stopPreparing()
	var outage backoff
	var stopped time.Duration
	for ctx.Err() == nil {
		began := time.Now()
		stuck, err := p.watch(ctx)
		switch stop := StopFor(err); {
		case stuck:
			return fmt.Errorf("partition %d is stuck; leaving the group so that another instance can take it", p.number)
		case err == nil:
		case ctx.Err() != nil:
			p.logger.Warn("left without a last checkpoint; the next owner will repeat some outputs", "error", err)
		case errors.Is(err, state.ErrFenced):
			// Either this instance or the one that fenced it is stale. Only the group knows which.
			p.logger.Warn("another instance took the partition; rejoining the group. " +
				"If this goes on, two deployments share one redis.prefix")
			p.update(func(s *PartitionStatus) { s.State, s.Stop = Starting, nil })
			clock.Sleep(ctx, time.Second)
			return errRejoin
		case stop != nil:
			if again := p.halt(stop); again && stop.Cause == KafkaRefused {
				stopped = min(2*stopped, longestRefusedRetry)
			} else {
				stopped = stoppedRetry
			}
			clock.Sleep(ctx, stopped)
		default:
			if time.Since(began) > stoppedRetry {
				outage = backoff{}
			}
			p.update(func(s *PartitionStatus) {
				if s.Stop == nil {
					s.State = Waiting
				}
			})
			outage.wait(ctx, p.logger, "starting again from the last checkpoint", err)
		}
	}
	return nil
}

// watch runs one session, and abandons it when it stalls or outstays the handover.
func (p *partition) watch(ctx context.Context) (stuck bool, err error) {
	lasting, abandon := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abandon(nil)
	p.progress()
	ended := make(chan error, 1)
	account := p.ledger.newAccount()
	go func() { ended <- p.runSession(ctx, lasting, account) }()

	watchdog := time.NewTicker(time.Second)
	defer watchdog.Stop()
	// Ticks are counted, not timed: a process that wakes from a pause has not stalled.
	var idle, leaving, abandoned time.Duration
	var last standing
	for seen := p.progressed.Load(); abandoned < stuckAfter; {
		select {
		case err := <-ended:
			p.failed = err != nil
			return false, err
		case <-watchdog.C:
		}
		// To wait in a queue that moves is no stall.
		standing := account.standing()
		if standing.waits && standing.returns != last.returns {
			p.progress()
		}
		last = standing
		idle += time.Second
		if now := p.progressed.Load(); now != seen {
			seen, idle = now, 0
		}
		if ctx.Err() != nil {
			leaving += time.Second
		}
		switch {
		case lasting.Err() != nil:
			abandoned += time.Second
		case leaving >= handoverGrace:
			abandon(errors.New("no answer within " + handoverGrace.String()))
		case idle >= stalledAfter:
			abandon(errStalled)
		case idle >= yieldAfter && standing.blocks:
			abandon(errYielded)
		}
	}
	return true, nil
}

// halt reports whether the partition was stopped for that cause already.
func (p *partition) halt(stop *Stop) (again bool) {
	p.update(func(s *PartitionStatus) {
		again = s.Stop != nil && s.Stop.Cause == stop.Cause
		if !again {
			p.logger.Error("partition stopped", "cause", stop.Cause, "detail", stop.Detail, "remedy", stop.Remedy)
		}
		s.State, s.Stop = Stopped, stop
	})
	return again
}

func (p *partition) progress() { p.progressed.Store(time.Now().UnixNano()) }

func (p *partition) update(change func(*PartitionStatus)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.status)
}

func (p *partition) snapshot() PartitionStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := p.status
	if status.State != Stopped && time.Since(time.Unix(0, p.progressed.Load())) > waitingAfter {
		status.State = Waiting
	}
	if status.State != Running && p.backlog != nil {
		uncommitted := status.Offset - status.Committed
		status.Offset, status.End = p.backlog.from, p.backlog.end
		status.Committed = max(status.Offset-uncommitted, 0)
	}
	status.OtherSettings = status.inForce != nil && len(admin.Between(status.inForce, p.own.Load().models)) > 0
	return status
}
