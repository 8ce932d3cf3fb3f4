package main

import (
	"errors"
	"log"
	"syscall"
	"time"
)

// drained is how one process worked through a backlog.
type drained struct {
	// rate is in events a second, once each key has been seen. seconds and cpuMicros, which is
	// for one event, cover the whole life of the process.
	rate, seconds, cpuMicros float64
	// The rest is for the service alone, in bytes. sent went to Redis, for one event.
	processBytes, stateBytes, redisBytes, sent float64
}

func medians(samples []drained) drained {
	return fieldMedians(samples, func(d *drained) []*float64 {
		return []*float64{&d.rate, &d.seconds, &d.cpuMicros, &d.processBytes, &d.stateBytes, &d.redisBytes, &d.sent}
	})
}

// compare alternates the measurements, and returns the medians of each.
func compare(repeats int, measurements ...func() (drained, error)) ([]drained, error) {
	samples, err := alternate(repeats, measurements...)
	results := make([]drained, len(samples))
	for i := range samples {
		results[i] = medians(samples[i])
	}
	return results, err
}

// watch times a process, just started, that writes one output for each event. The clock stops
// when finish has ended it.
func (l *lab) watch(label string, b backlog, p *process, outputs topic, finish func() error) (drained, error) {
	started := time.Now()
	warm, err := l.awaitLength(outputs, b.keys)
	if err != nil {
		return drained{}, err
	}
	warmed := time.Now()
	if _, err := l.awaitLength(outputs, b.events); err != nil {
		return drained{}, err
	}
	if err := finish(); err != nil {
		return drained{}, err
	}
	d := drained{
		rate: float64(b.events-warm) / time.Since(warmed).Seconds(), seconds: time.Since(started).Seconds(),
		cpuMicros: float64(p.cpu().Microseconds()) / float64(b.events),
	}
	log.Printf("%s %v: %.0f events/s, %.2f µs of CPU each, %.1f s", label, b.workload, d.rate, d.cpuMicros, d.seconds)
	return d, nil
}

func (l *lab) copying(b backlog, loop string) func() (drained, error) {
	return func() (drained, error) {
		copies, err := l.newTopic(1)
		if err != nil {
			return drained{}, err
		}
		p := l.startRole(loop, l.brokerAddr, b.topic.name, copies.name)
		d, err := l.watch(loop, b, p, copies, func() error { p.stop(syscall.SIGKILL); return nil })
		return d, errors.Join(err, l.discard(copies.name))
	}
}

// learning includes the last checkpoint, which the service stores before it exits.
func (l *lab) learning(b backlog, model, memory string) func() (drained, error) {
	return func() (drained, error) {
		deployed, err := l.deploy(b.topic, model, memory)
		if err != nil {
			return drained{}, err
		}
		before := l.redis.Info(l.ctx).Val()
		service, metrics := l.run(deployed), ""
		d, err := l.watch(model, b, service.process, deployed.predictions, func() (err error) {
			metrics, err = service.metrics()
			service.stop(syscall.SIGTERM)
			return err
		})
		if err != nil {
			return d, err
		}
		after := l.redis.Info(l.ctx).Val()
		read := func(text, name string) float64 {
			value, missing := figure(text, name)
			err = errors.Join(err, missing)
			return value
		}
		d.processBytes, d.stateBytes = read(metrics, "process_resident_memory_bytes"), read(metrics, "weighvane_resident_state_bytes")
		d.sent = (read(after, "total_net_input_bytes") - read(before, "total_net_input_bytes")) / float64(b.events)
		err = errors.Join(err, l.discard(deployed.predictions.name, deployed.name+".scores"))
		// What emptying Redis frees leaves out the memory that Redis takes at each command's first use.
		d.redisBytes = read(after, "used_memory_dataset") - l.redisBytes()
		return d, err
	}
}
