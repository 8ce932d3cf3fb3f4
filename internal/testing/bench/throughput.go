package main

import (
	"errors"
	"fmt"
)

const (
	usualKeys    = 10_000
	usualExperts = 8
	million      = 1_000_000
)

var usual = workload{keys: usualKeys, events: 1_500_000, experts: usualExperts, partitions: 1}

// fewerRepeats is for measurements that take many seconds.
func (l *lab) fewerRepeats() int { return (l.repeats + 1) / 2 }

func (l *lab) fillAll(workloads ...workload) (backlogs []backlog, err error) {
	for _, w := range workloads {
		b, failure := l.fill(w)
		backlogs, err = append(backlogs, b), errors.Join(err, failure)
	}
	return backlogs, err
}

func throughput(l *lab) error {
	split := usual
	split.partitions = 2
	b, err := l.fillAll(usual, split)
	if err != nil {
		return err
	}
	r, err := compare(l.repeats, l.copying(b[0], kafkaGoCopy), l.learning(b[0], hedge, ample), l.learning(b[0], auto, ample),
		l.copying(b[0], streamCopy), l.learning(b[1], hedge, ample), l.learning(b[1], auto, ample))
	if err != nil {
		return err
	}
	const rate = "%.0f events/s, %.1f µs of CPU each"
	baseline := r[0]
	report("Copy loop, kafka-go", goal{}, rate, baseline.rate, baseline.cpuMicros)
	report("Copy loop, package `stream`", goal{}, rate, r[3].rate, r[3].cpuMicros)
	share := func(work string, d drained, least float64) {
		percent := 100 * d.rate / baseline.rate
		report(work, want(fmt.Sprintf("%.0f%% of kafka-go's", least), percent >= least), "%.0f%%: "+rate, percent, d.rate, d.cpuMicros)
	}
	share("`hedge`, `publish: []`", r[1], 70)
	share("Default settings", r[2], 35)
	report("Two partitions against one", goal{}, "`hedge` %.2f times, default settings %.2f times", r[4].rate/r[1].rate, r[5].rate/r[2].rate)
	return nil
}

func millionKeys(l *lab) error {
	for _, c := range []struct {
		name, model      string
		experts, repeats int
	}{{"`hedge`", hedge, usualExperts, l.fewerRepeats()}, {"`auto`", auto, usualExperts, 1}, {"the standard panel", standardPanel, 0, 1}} {
		b, err := l.fillAll(workload{usualKeys, million, c.experts, 1}, workload{million, 2 * million, c.experts, 1})
		if err != nil {
			return err
		}
		r, err := compare(c.repeats, l.learning(b[0], c.model, ample), l.learning(b[1], c.model, ample))
		if err = errors.Join(err, l.discard(b[0].topic.name, b[1].topic.name)); err != nil {
			return err
		}
		few, many, keys := r[0], r[1], float64(b[1].keys)
		var fast, small goal
		if c.model == hedge {
			fast, small = want("50% of 10,000 keys'", many.rate >= few.rate/2), want("1 KB", many.stateBytes/keys <= 1024)
		}
		report("A million keys, "+c.name+": speed", fast, "%.0f%%: %.0f against %.0f events/s; %.0f against %.0f B to Redis each",
			100*many.rate/few.rate, many.rate, few.rate, many.sent, few.sent)
		report("A million keys, "+c.name+": size of a key", small, "%.0f B of state, %.0f B of the whole process, %.0f B in Redis",
			many.stateBytes/keys, many.processBytes/keys, many.redisBytes/keys)
	}
	return nil
}

// memoryLimit has several times more state than fits.
func memoryLimit(l *lab) error {
	const limitMiB = 256
	b, err := l.fill(workload{million, 3 * million / 2, usualExperts, 1})
	if err != nil {
		return err
	}
	d, err := l.learning(b, hedge, fmt.Sprint(limitMiB, "MiB"))()
	if err == nil {
		used := d.processBytes / (1 << 20)
		report(fmt.Sprintf("A million keys, `hedge`, `memory: %dMiB`", limitMiB), want("within it", used <= limitMiB),
			"%.0f MiB, %.0f events/s", used, d.rate)
	}
	return err
}

func growth(l *lab) error {
	const events = 300_000
	b, err := l.fillAll(workload{usualKeys, events, usualExperts, 1}, workload{usualKeys, 10 * events, usualExperts, 1},
		workload{10 * usualKeys, events, usualExperts, 1}, workload{usualKeys, events, 10 * usualExperts, 1})
	if err != nil {
		return err
	}
	var runs []func() (drained, error)
	for _, each := range b {
		runs = append(runs, l.learning(each, hedge, ample))
	}
	r, err := compare(l.fewerRepeats(), runs...)
	if err != nil {
		return err
	}
	for i, what := range []string{"events", "keys", "experts"} {
		times := r[i+1].seconds / r[0].seconds
		report("Ten times the "+what, want("12 times the time", times <= 12), "%.1f times", times)
	}
	// Only watched keys' charts fill up.
	report("Ten times the events: memory", want("no growth", r[1].stateBytes <= 1.1*r[0].stateBytes),
		"state %.1f, then %.1f MB; process %.0f, then %.0f MB", r[0].stateBytes/1e6, r[1].stateBytes/1e6, r[0].processBytes/1e6, r[1].processBytes/1e6)
	return nil
}
