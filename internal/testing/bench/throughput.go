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
func (l *lab) fewerRepeats() int { return max(l.repeats/2, 1) }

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
	share("Default settings", r[2], 40)
	report("Two partitions against one", goal{}, "`hedge` %.2f times, default settings %.2f times", r[4].rate/r[1].rate, r[5].rate/r[2].rate)
	return nil
}

// smallMemoryMiB has room for about a ninth of a million keys under hedge.
const smallMemoryMiB = 256

func millionKeys(l *lab) error {
	b, err := l.fillAll(workload{usualKeys, 3 * million / 2, usualExperts, 1}, workload{million, 3 * million / 2, usualExperts, 1})
	if err != nil {
		return err
	}
	r, err := compare(l.fewerRepeats(), l.learning(b[0], hedge, ample), l.learning(b[1], hedge, ample),
		l.learning(b[1], hedge, fmt.Sprint(smallMemoryMiB, "MiB")))
	if err = errors.Join(err, l.discard(b[0].topic.name, b[1].topic.name)); err != nil {
		return err
	}
	few, many, loading := r[0], r[1], r[2]
	reportKeys("A million keys, `hedge`", few, many, b[1].keys,
		want("50% of 10,000 keys'", many.rate >= few.rate/2), want("1 KB of state", many.stateBytes/float64(b[1].keys) <= 1024))
	work := fmt.Sprintf("A million keys, most not in `memory: %dMiB`", smallMemoryMiB)
	report(work+": speed", want("33% of 10,000 keys'", loading.rate >= few.rate/3), "%.0f%%, or %.0f%% of a million resident: %.0f events/s, %.1f µs of CPU each",
		100*loading.rate/few.rate, 100*loading.rate/many.rate, loading.rate, loading.cpuMicros)
	used := loading.processBytes / mebibyte
	report(work+": memory", want("within it", used <= smallMemoryMiB), "%.0f MiB", used)
	return errors.Join(l.largerKeys("`auto`", auto, usualExperts), l.largerKeys("the standard panel", standardPanel, 0))
}

func (l *lab) largerKeys(name, model string, experts int) error {
	const keys = 200_000
	b, err := l.fillAll(workload{usualKeys, keys, experts, 1}, workload{keys, 2 * keys, experts, 1})
	if err != nil {
		return err
	}
	r, err := compare(1, l.learning(b[0], model, ample), l.learning(b[1], model, ample))
	if err == nil {
		reportKeys(numbers.Sprintf("%d keys, %s", keys, name), r[0], r[1], b[1].keys, goal{}, goal{})
	}
	return errors.Join(err, l.discard(b[0].topic.name, b[1].topic.name))
}

func reportKeys(work string, few, many drained, count int, fast, small goal) {
	keys := float64(count)
	report(work+": speed", fast, "%.0f%%: %.0f against %.0f events/s; %.0f against %.0f B to Redis each",
		100*many.rate/few.rate, many.rate, few.rate, many.sent, few.sent)
	report(work+": size of a key", small, "%.0f B of state, %.0f B of the whole process, %.0f B in Redis",
		many.stateBytes/keys, many.processBytes/keys, many.redisBytes/keys)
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
