package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// peersFolder holds what a team would write in place of weighvane. The harness runs at the top of the checkout.
const peersFolder = "internal/testing/bench/peers"

const (
	// peerMemoryMiB is both weighvane's setting memory and the JVM's heap.
	peerMemoryMiB = 256
	// peerRate is the peers' fixed learning rate.
	peerRate = 0.001
)

// A contender is a program that writes one output for each event.
type contender struct {
	name string
	// events is enough for several seconds of work after the warm-up.
	events int
	// deploy returns the topic of its outputs, and a function that starts it or its successor.
	deploy func(events topic) (outputs topic, start func() *process, err error)
	// A stateless one is not made to resume. The outputs of a peer are checked.
	stateless, peer bool
}

// peers sets weighvane beside Kafka Streams and Python, each doing Hedge over the usual workload.
func peers(l *lab) error {
	classes := filepath.Join(l.dir, "classes")
	jars := filepath.Join(l.tools, "peers-java", "*")
	if err := l.complete("javac", "-proc:none", "-cp", jars, "-d", classes, filepath.Join(peersFolder, "Hedge.java")); err != nil {
		return fmt.Errorf("%w\n`.ci/install peers` installs the peers' libraries", err)
	}
	contenders := []contender{
		{name: "Copy loop, kafka-go", events: 3 * million, deploy: l.deployCopyLoop, stateless: true},
		{name: "weighvane, `hedge`, `publish: []`", events: 3 * million, deploy: l.deployService(hedge)},
		{name: "weighvane, default settings", events: 3 * million / 2, deploy: l.deployService(auto)},
		{name: "Kafka Streams, at least once", events: 3 * million, deploy: l.deployStreams(classes, "at_least_once"), peer: true},
		{name: "Kafka Streams, exactly once", events: 3 * million, deploy: l.deployStreams(classes, "exactly_once_v2"), peer: true},
		{name: "Python, river and Redis", events: million / 3, deploy: l.deployPython, peer: true},
	}
	var trials []func() (standing, error)
	for _, c := range contenders {
		trials = append(trials, func() (standing, error) { return l.try(c) })
	}
	samples, err := alternate(l.fewerRepeats(), trials...)
	if err != nil {
		return err
	}
	r := make([]standing, len(samples))
	for i := range samples {
		r[i] = medianStanding(samples[i])
	}
	reportRatios(r[0], r[1], r[2], r[3], r[4], r[5])
	fmt.Print(standingsHead)
	for i, c := range contenders {
		fmt.Println(r[i].row(c))
	}
	return nil
}

func reportRatios(copyLoop, lean, defaults, atLeastOnce, exactlyOnce, python standing) {
	const both = "`hedge` %.1f times, default settings %.1f times"
	overExact, overLeast := lean.rate/exactlyOnce.rate, lean.rate/atLeastOnce.rate
	report("Speed over Kafka Streams, exactly once", want("`hedge` 2 times", overExact >= 2), both, overExact, defaults.rate/exactlyOnce.rate)
	report("Speed over Kafka Streams, at least once", want("`hedge` ahead", overLeast > 1), both, overLeast, defaults.rate/atLeastOnce.rate)
	smaller := min(atLeastOnce.processMiB, exactlyOnce.processMiB)
	share := 100 * (lean.processMiB + lean.redisMiB) / smaller
	report("Memory of `hedge` and its Redis over Kafka Streams'", want("25%", share <= 25), "%.0f%%; without Redis %.0f%%", share, 100*lean.processMiB/smaller)
	report("Speed over Python", goal{}, both, lean.rate/python.rate, defaults.rate/python.rate)
	report("Speed over the copy loop", goal{}, "`hedge` %.0f%%, default settings %.0f%%", 100*lean.rate/copyLoop.rate, 100*defaults.rate/copyLoop.rate)
}

func (l *lab) deployCopyLoop(events topic) (topic, func() *process, error) {
	copies, err := l.newTopic(1)
	return copies, func() *process { return l.startRole(kafkaGoCopy, l.brokerAddr, events.name, copies.name) }, err
}

func (l *lab) deployService(model string) func(topic) (topic, func() *process, error) {
	return func(events topic) (topic, func() *process, error) {
		deployed, err := l.deploy(events, model, fmt.Sprint(peerMemoryMiB, "MiB"))
		return deployed.predictions, func() *process { return l.run(deployed).process }, err
	}
}

func (l *lab) deployStreams(classes, guarantee string) func(topic) (topic, func() *process, error) {
	return func(events topic) (topic, func() *process, error) {
		outputs, err := l.newTopic(1)
		args := append(l.javaOptions("peers-java", classes), fmt.Sprintf("-Xmx%dm", peerMemoryMiB), "-XX:+UseParallelGC", "Hedge")
		args = append(args, l.peerArguments(events, outputs)...)
		args = append(args, guarantee, filepath.Join(l.dir, "streams"))
		return outputs, func() *process { return l.start("java", args...) }, err
	}
}

func (l *lab) deployPython(events topic) (topic, func() *process, error) {
	outputs, err := l.newTopic(1)
	python := filepath.Join(l.tools, "peers-python", "bin", "python")
	args := append([]string{"-B", filepath.Join(peersFolder, "hedge.py")}, l.peerArguments(events, outputs)...)
	args = append(args, "redis://"+l.redis.Options().Addr)
	return outputs, func() *process { return l.start(python, args...) }, err
}

func (l *lab) peerArguments(events, outputs topic) []string {
	var experts []string
	for i := range usualExperts {
		experts = append(experts, "model"+strconv.Itoa(i))
	}
	return []string{l.brokerAddr, l.unique("peer"), events.name, outputs.name, strings.Join(experts, ","), fmt.Sprint(peerRate)}
}
