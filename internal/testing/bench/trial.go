package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// A standing is how one contender did.
type standing struct {
	// rate is in events a second. cpuMicros is its own for one event, and serversMicros the broker's and Redis's.
	rate, cpuMicros, serversMicros float64
	delays
	// processMiB is its peak resident set, and redisMiB what it has added to Redis.
	processMiB, redisMiB float64
	resumeSeconds        float64
}

const standingsHead = "\n| Program | Events a second | CPU for an event, µs | With the servers' | p50, ms | p99, ms | Memory, MiB | In Redis | " +
	"Resumes after a crash, s |\n|---|---|---|---|---|---|---|---|---|\n"

func (s standing) row(c contender) string {
	resume := fmt.Sprintf("%.1f", s.resumeSeconds)
	if c.stateless {
		resume = ""
	}
	return numbers.Sprintf("| %s | %.0f | %.1f | %.1f | %.1f | %.1f | %.0f | %.0f | %s |",
		c.name, s.rate, s.cpuMicros, s.cpuMicros+s.serversMicros, s.p50, s.p99, s.processMiB, s.redisMiB, resume)
}

func medianStanding(samples []standing) standing {
	return fieldMedians(samples, func(s *standing) []*float64 {
		return []*float64{&s.rate, &s.cpuMicros, &s.serversMicros, &s.p50, &s.p99, &s.processMiB, &s.redisMiB, &s.resumeSeconds}
	})
}

// try has a contender work through a backlog, answer paced events, crash and resume.
func (l *lab) try(c contender) (s standing, err error) {
	b, err := l.fill(workload{usualKeys, c.events, usualExperts, 1})
	if err != nil {
		return s, err
	}
	outputs, start, err := c.deploy(b.topic)
	if err != nil {
		return s, err
	}
	running := start()
	if s, err = l.steadyRate(running, outputs, b.events); err != nil {
		return s, err
	}
	probe := &probe{lab: l, backlog: b, outputs: outputs, random: rand.New(rand.NewPCG(6, 7))}
	if err := probe.answer(0); err != nil {
		return s, err
	}
	// The broker stalls for tenths of a second while the kernel writes the backlog to disk.
	if err := l.complete("sync"); err != nil {
		return s, err
	}
	// The first run warms up the code for small batches.
	for range 2 {
		if s.delays, err = l.relaying(b.topic, outputs)(); err != nil {
			return s, err
		}
	}
	s.processMiB = peakMiB(running.command.Process.Pid)
	filled := l.redisBytes()
	if !c.stateless {
		s.resumeSeconds, err = probe.resumeAfter(func() {
			running.stop(syscall.SIGKILL)
			running = start()
		})
	}
	running.stop(syscall.SIGKILL)
	if c.peer && err == nil {
		err = l.checkHedge(b, outputs)
	}
	err = errors.Join(err, l.discard(b.topic.name, outputs.name))
	s.redisMiB = max(filled-l.redisBytes(), 0) / mebibyte
	log.Print(s.row(c))
	return s, err
}

// steadyRate times the last two thirds of a backlog. The first lets a JVM compile its code.
func (l *lab) steadyRate(p *process, outputs topic, events int) (standing, error) {
	warm, err := l.awaitLength(outputs, events/3)
	if err != nil {
		return standing{}, err
	}
	began, own, servers := time.Now(), l.cpuSeconds(p), l.cpuSeconds(l.broker.process, l.redisServer)
	_, err = l.awaitLength(outputs, events)
	count := float64(events - warm)
	return standing{
		rate:          count / time.Since(began).Seconds(),
		cpuMicros:     1e6 * (l.cpuSeconds(p) - own) / count,
		serversMicros: 1e6 * (l.cpuSeconds(l.broker.process, l.redisServer) - servers) / count,
	}, err
}

// cpuSeconds is what running processes have used so far. A failure to tell fails the lab.
func (l *lab) cpuSeconds(processes ...*process) (seconds float64) {
	for _, p := range processes {
		var stat procfs.ProcStat
		proc, err := procfs.NewProc(p.command.Process.Pid)
		if err == nil {
			stat, err = proc.Stat()
		}
		if err != nil {
			l.fail(err)
		}
		seconds += stat.CPUTime()
	}
	return seconds
}

func (l *lab) redisBytes() float64 {
	used, err := figure(l.redis.Info(l.ctx).Val(), "used_memory_dataset")
	if err != nil {
		l.fail(err)
	}
	return used
}

// checkHedge compares a peer's first predictions with the formula, so that none is fast by doing less.
func (l *lab) checkHedge(b backlog, outputs topic) error {
	count := min(5*b.keys, b.events)
	events, eventsErr := l.firstRounds(b.topic, count)
	predictions, err := l.firstRounds(outputs, count)
	if err = cmp.Or(eventsErr, err); err != nil {
		return err
	}
	losses := map[[2]string]float64{}
	for n, event := range events {
		var sum, total float64
		for expert, forecast := range event.Advice {
			weight := math.Exp(-peerRate * losses[[2]string{event.Key, expert}])
			sum += weight * forecast
			total += weight
			losses[[2]string{event.Key, expert}] += (forecast - event.Value) * (forecast - event.Value)
		}
		if got := predictions[n]; got.Key != event.Key || math.Abs(got.Value-sum/total) > 1e-6 {
			return fmt.Errorf("prediction %d is %v for %s, and Hedge gives %v for %s", n, got.Value, got.Key, sum/total, event.Key)
		}
	}
	return nil
}

// A round is an event or a prediction.
type round struct {
	Key    string             `json:"key"`
	Advice map[string]float64 `json:"advice"`
	Value  float64            `json:"value"`
}

func (l *lab) firstRounds(t topic, count int) (rounds []round, err error) {
	for offset := int64(0); len(rounds) < count; {
		batch, err := l.kafka.Fetch(l.ctx, t.name, 0, offset, time.Second)
		if err != nil {
			return nil, err
		}
		for _, record := range batch.Records {
			var r round
			if err := json.Unmarshal(record.Value, &r); err != nil {
				return nil, err
			}
			rounds = append(rounds, r)
		}
		offset = batch.Next
	}
	return rounds[:count], nil
}
