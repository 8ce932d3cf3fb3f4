package main

import (
	"cmp"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/weighvane/weighvane/stream"
)

// resume times from the signal that ends a busy instance until its successor answers a new event.
func resume(l *lab) error {
	b, err := l.fill(workload{million, million, usualExperts, 1})
	if err != nil {
		return err
	}
	deployed, err := l.deploy(b.topic, hedge, ample)
	if err != nil {
		return err
	}
	service := l.run(deployed)
	if _, err := l.awaitLength(deployed.predictions, b.events); err != nil {
		return err
	}
	probe := &probe{lab: l, backlog: b, outputs: deployed.predictions, random: rand.New(rand.NewPCG(6, 7))}
	after := func(signal syscall.Signal) func() (float64, error) {
		return func() (float64, error) {
			return probe.resumeAfter(func() {
				service.stop(signal)
				service = l.run(deployed)
			})
		}
	}
	samples, err := alternate(l.fewerRepeats(), after(syscall.SIGTERM), after(syscall.SIGKILL))
	if err == nil {
		report("Resuming with a million keys", goal{}, "%.2f s after SIGTERM, %.1f s after SIGKILL", median(samples[0], itself), median(samples[1], itself))
	}
	return err
}

// A probe adds events to a backlog, to see whether they are answered.
type probe struct {
	*lab
	backlog
	outputs topic
	random  *rand.Rand
	newKeys int
}

// resumeAfter keeps the program busy, has it replaced, and returns the seconds until it answers again.
func (p *probe) resumeAfter(replace func()) (float64, error) {
	if err := p.answer(usualKeys / p.shrink); err != nil {
		return 0, err
	}
	start := time.Now()
	replace()
	err := p.answer(1)
	return time.Since(start).Seconds(), err
}

// answer sends events for stored keys and then for a new one, and waits for the last's output.
func (p *probe) answer(stored int) error {
	var records []stream.Record
	for range stored {
		records = append(records, outcome(p.random, p.random.IntN(p.keys), usualExperts))
	}
	p.newKeys++
	newKey := p.keys + p.newKeys
	records = append(records, outcome(p.random, newKey, usualExperts))
	offset, err := p.length(p.outputs)
	if err = cmp.Or(err, p.kafka.Publish(p.ctx, p.topic.name, 0, records)); err == nil {
		p.follow(p.outputs, offset, func(key int) bool { return key != newKey })
	}
	return cmp.Or(err, p.ctx.Err())
}
