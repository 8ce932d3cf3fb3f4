package runner

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

// world is the simulated Kafka, store and group. It runs in a synctest bubble, where time moves
// only when every goroutine waits. Each call to it takes effect at an instant of its own, drawn
// from the seed, so one seed gives one order of events.
type world struct {
	aim *swapAim

	seed uint64
	// faults may happen at any step until calmAt.
	faults []fault
	calmAt time.Time

	mu sync.Mutex
	simLog
	simStore
	simGroup
	// down holds the kinds of call that fail for now: on all partitions, or on one, as in "commit 0".
	down map[string]bool
	// trace is a hash of all that happened, and staged counts the faults by step.
	trace  *xxhash.Digest
	staged map[string]int
}

func newWorld(seed uint64) *world {
	w := &world{seed: seed, calmAt: time.Now().Add(6 * time.Second), trace: xxhash.New(), staged: map[string]int{}}
	w.topics, w.groupOffsets, w.grown = map[string]*[simPartitions][]stream.Record{}, map[int]int64{}, make(chan struct{})
	w.members = map[string]*member{}
	for _, topic := range append(outputTopics[:], eventsTopic) {
		w.topics[topic] = new([simPartitions][]stream.Record)
	}
	return w
}

func (w *world) produce(event stream.Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.append(eventsTopic, stream.Murmur2.Partition(event.Key, simPartitions), event)
}

type fault string

const (
	// A crashed process never acts again, and a paused one wakes up unaware that time has passed.
	crash fault = "crash"
	pause fault = "pause"
	// A rolling restart: the process is told to stop.
	terminate fault = "terminate"
	// An outage before a call loses the request, and after it the reply.
	outage fault = "outage"
	// The store forgets its last few writes, as Redis can in a failover.
	rollback fault = "rollback"
)

var errOutage = errors.New("simulated outage")

// process is one run of an instance. It is the runner's Log and Store.
type process struct {
	*world
	unusedStore
	name   string
	stop   context.CancelFunc
	dead   bool
	wakeAt time.Time
}

func (p *process) runner(models model.Models) *Runner {
	r := newRunner(p, Config{Store: p, Group: stream.Group{Topic: eventsTopic}, Outputs: outputTopics, Models: models})
	r.join = p.join
	return r
}

// dice depends on who asks and when, never on the order in which goroutines get to ask.
func (p *process) dice(step string) *rand.Rand {
	return rand.New(rand.NewPCG(p.seed, xxhash.Sum64String(fmt.Sprint(p.name, step, time.Now().UnixNano()))))
}

// call carries one request to the world and its reply back, with a chance of a fault each way.
func (p *process) call(ctx context.Context, kind string, partition int, effect func(*rand.Rand) error) error {
	if err := p.travel(ctx, "before "+kind, partition); err != nil {
		return err
	}
	p.mu.Lock()
	err := errOutage
	if !p.down[kind] && !p.down[fmt.Sprint(kind, " ", partition)] {
		err = effect(p.dice(kind))
	}
	fmt.Fprintln(p.trace, time.Now().UnixNano(), p.name, kind, partition, err)
	p.mu.Unlock()
	if lost := p.travel(ctx, "after "+kind, partition); lost != nil {
		return lost
	}
	return err
}

func (p *process) travel(ctx context.Context, step string, partition int) error {
	dice := p.dice(fmt.Sprint(step, partition))
	latency := func() time.Duration { return time.Duration(1 + dice.Int64N(int64(10*time.Millisecond))) }
	time.Sleep(latency())
	err := p.stage(step, partition, dice)
	for {
		p.mu.Lock()
		dead, asleep := p.dead, time.Until(p.wakeAt)
		p.mu.Unlock()
		switch {
		case dead:
			<-ctx.Done()
			return ctx.Err()
		case asleep > 0:
			time.Sleep(asleep + latency())
		case ctx.Err() != nil && dice.IntN(2) == 0: // A request that has left cannot be called back.
			return ctx.Err()
		default:
			return err
		}
	}
}

func (p *process) stage(step string, partition int, dice *rand.Rand) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	aimed := p.aim.hits(p, step, partition)
	if p.dead || time.Now().Before(p.wakeAt) || time.Now().After(p.calmAt) && !aimed || len(p.faults) == 0 {
		return nil
	}
	chosen := p.faults[dice.IntN(len(p.faults))]
	odds := map[fault]int{crash: 120, pause: 60, terminate: 120, outage: 6, rollback: 15}
	if !aimed && dice.IntN(odds[chosen]) != 0 {
		return nil
	}
	p.staged[fmt.Sprint(chosen, " ", step)]++
	switch chosen {
	case crash:
		p.dead = true
		p.stop()
	case pause:
		p.wakeAt = time.Now().Add(time.Duration(dice.Int64N(int64(3 * sessionTimeout))))
	case terminate:
		p.stop()
	case outage:
		return errOutage
	case rollback:
		p.forget(partition, 1+dice.IntN(4))
	}
	return nil
}

// swapAim picks one step of the first swap for a fault, since random ones seldom let a repair come that far.
type swapAim struct {
	stepsLeft int
	owner     *process
	partition int
}

func (a *swapAim) hits(p *process, step string, partition int) bool {
	if a == nil {
		return false
	}
	if a.owner == nil && step == "before range" { // only a swap reads a range
		a.owner, a.partition = p, partition
	}
	if a.owner != p || a.partition != partition {
		return false
	}
	a.stepsLeft--
	return a.stepsLeft == -1
}

// insist repeats a call through outages, as the Kafka client does.
func (p *process) insist(ctx context.Context, kind string, partition int, effect func(*rand.Rand) error) error {
	for {
		if err := p.call(ctx, kind, partition, effect); !errors.Is(err, errOutage) {
			return err
		}
	}
}

// keepRunning runs two instances, and starts each again whenever it ends, until stop is called.
// The context that newRunner gets ends with that run.
func (w *world) keepRunning(t *testing.T, newRunner func(running context.Context, p *process, instance string, run int) *Runner) (stop func()) {
	ctx, stopAll := context.WithCancel(t.Context())
	var instances sync.WaitGroup
	var keepAlive func(instance string, run int)
	keepAlive = func(instance string, run int) {
		running, stop := context.WithCancel(ctx)
		defer stop()
		p := &process{world: w, name: fmt.Sprint(instance, run), stop: stop}
		r := newRunner(running, p, instance, run)
		instances.Go(func() {
			<-running.Done()
			if ctx.Err() == nil {
				time.Sleep(time.Duration(p.dice("restart").Int64N(int64(time.Second))))
				keepAlive(instance, run+1)
			}
		})
		assert.NoError(t, r.Run(running))
	}
	for _, instance := range []string{"a", "b"} {
		instances.Go(func() { keepAlive(instance, 0) })
	}
	return func() {
		stopAll()
		instances.Wait()
	}
}
