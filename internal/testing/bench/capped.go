package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/weighvane/weighvane/internal/service/relay"
	"github.com/weighvane/weighvane/stream"
)

const (
	mebibyte = 1 << 20
	// allowedPeak is how many times the setting memory a process may take.
	allowedPeak = 1.15
)

// A site is one deployment whose processes run under a cap on memory.
type site struct {
	*lab
	name, file string
	// input is the topic that takes the load.
	input      string
	memoryMiB  int
	partitions int
	// An embedded site has its own broker and store. The others use the lab's broker, and Redis.
	embedded bool
	broker   string
	client   *stream.Client
}

const siteFormat = `
kafka:
  group: %[1]s
  partitions: %[2]d
  topics: {events: %[1]s, predictions: %[1]s.predictions, scores: %[1]s.scores, rejected: %[1]s.rejected}
  %[3]s
memory: %[4]dMiB
log: {level: error}
models: {m: %[5]s}
`

func (l *lab) newSite(load load, embedded bool) (*site, error) {
	s := &site{
		lab: l, name: l.unique("site"), memoryMiB: cmp.Or(load.memoryMiB, 256), partitions: cmp.Or(load.partitions, 1),
		embedded: embedded, broker: l.brokerAddr,
	}
	s.file = filepath.Join(l.dir, s.name+".yaml")
	servers := fmt.Sprintf("brokers: [%s]\nredis: {url: 'redis://%s', prefix: %s}", l.brokerAddr, l.redis.Options().Addr, s.name)
	if embedded {
		s.broker, servers = l.freeAddr(), ""
	}
	var err error
	if s.client, err = stream.New(stream.Config{Brokers: []string{s.broker}, Compression: load.compression}); err != nil {
		return nil, err
	}
	settings := fmt.Appendf(nil, siteFormat, s.name, s.partitions, servers, s.memoryMiB, load.model)
	s.input = s.name
	if load.relayed {
		s.input += ".source"
		settings = fmt.Appendf(settings, "sources: {s: {topic: %s, from: earliest}}\n", s.input)
	}
	return s, os.WriteFile(s.file, settings, 0o600)
}

func (s *site) dataDir() string { return filepath.Join(s.dir, s.name) }

func (s *site) close() error {
	err := errors.Join(s.client.Close(), os.RemoveAll(s.dataDir()))
	if s.embedded {
		return err
	}
	topics := slices.Compact([]string{s.input, s.name, s.name + ".predictions", s.name + ".scores", s.name + ".rejected"})
	return errors.Join(err, s.discard(topics...))
}

// command returns the arguments with which sh runs weighvane under the cap. The kernel then refuses
// it more writable memory than that, on which a Go program dies. Threads' stacks count in full, so they are made small.
func (s *site) command(args ...string) []string {
	const addressSpaceMiB = 128 // for Go's own tables, which it maps but hardly touches
	limit := fmt.Sprint((int(allowedPeak*float64(s.memoryMiB)) + addressSpaceMiB) << 10)
	args = append(args, "--config", s.file, "--data-dir", s.dataDir())
	return append([]string{"-c", `ulimit -s 256 && ulimit -d "$0" && GOTRACEBACK=none exec "$@"`, limit, s.binary}, args...)
}

// serve returns once the service has its topics.
func (s *site) serve() (instance, error) {
	addr := s.freeAddr()
	args := []string{"run", "--listen", addr}
	if s.embedded {
		args = append(args, "--broker-listen", s.broker)
	}
	service := instance{s.start("sh", s.command(args...)...), "http://" + addr}
	return service, s.await(func() (bool, error) {
		_, silent := service.metrics()
		return silent == nil, nil
	})
}

// cost is what one process took.
type cost struct {
	peakMiB float64
	cpu     time.Duration
}

var peakPattern = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMiB returns the most that a process has had resident, or 0 once it has ended. The figure
// that wait gives would include its parent's.
func peakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := peakPattern.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kibibytes, _ := strconv.ParseFloat(string(match[1]), 64) // they are digits
	return kibibytes / 1024
}

// finish ends a process, and watches its memory to the last.
func finish(p *process, signal syscall.Signal) cost {
	peak := peakMiB(p.command.Process.Pid)
	go p.stop(signal)
	for {
		peak = max(peak, peakMiB(p.command.Process.Pid))
		select {
		case <-p.done:
			return cost{peak, p.cpu()}
		case <-time.After(pollEvery):
		}
	}
}

// repair runs a state command to its end.
func (s *site) repair(args ...string) (cost, error) {
	command := exec.CommandContext(s.ctx, "sh", s.command(append([]string{"state"}, args...)...)...)
	command.Stderr = os.Stderr
	if err := command.Start(); err != nil {
		return cost{}, err
	}
	p := &process{command: command, stopping: make(chan struct{}), done: make(chan struct{})}
	var err error
	go func() {
		defer close(p.done)
		err = command.Wait()
	}()
	spent := finish(p, syscall.Signal(0))
	return spent, err
}

// write appends so many records, each partition's in batches as large as Kafka takes.
func (s *site) write(count int, record func(n int) stream.Record) error {
	if err := s.client.CreateTopic(s.ctx, s.input, s.partitions); err != nil {
		return err
	}
	const roundBytes = 64 * mebibyte
	for n := 0; n < count; {
		batches := make([][]stream.Record, s.partitions)
		for size := 0; n < count && size < roundBytes; n++ {
			r := record(n)
			partition := stream.Murmur2.Partition(r.Key, s.partitions)
			batches[partition] = append(batches[partition], r)
			size += len(r.Value)
		}
		for partition, batch := range batches {
			if err := s.client.Publish(s.ctx, s.input, partition, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitLearned returns once checkpoints cover all that has been written.
func (s *site) awaitLearned() error {
	if s.input != s.name {
		if err := s.awaitCommitted(relay.GroupOf(s.name, "s"), s.input); err != nil {
			return err
		}
	}
	return s.awaitCommitted(s.name, s.name)
}

func (s *site) awaitCommitted(group, topic string) error {
	for partition := range s.partitions {
		_, end, err := s.client.Offsets(s.ctx, topic, partition)
		if err != nil {
			return err
		}
		err = s.await(func() (bool, error) {
			offsets, err := s.client.GroupOffsets(s.ctx, group, topic)
			if offsets[partition] < end {
				time.Sleep(10 * pollEvery) // the embedded broker's answers count as the service's work
			}
			return offsets[partition] >= end, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
