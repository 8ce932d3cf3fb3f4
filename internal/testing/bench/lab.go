package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"

	"github.com/weighvane/weighvane/stream"
)

const (
	// pollEvery is rare enough that watching a run takes little from it.
	pollEvery = 10 * time.Millisecond
	patience  = 15 * time.Minute
)

// A lab is one suite's processes and files. Its context ends if a process dies unasked.
type lab struct {
	options
	ctx       context.Context
	fail      context.CancelCauseFunc
	dir       string
	processes sync.WaitGroup
	// suite and names make the names of topics and groups unique on a broker that suites share.
	suite string
	names int

	broker      broker
	brokerAddr  string
	kafka       *stream.Client
	redisServer *process
	redis       *redis.Client
}

func inLab(ctx context.Context, o options, measure func(*lab) error) (err error) {
	l := &lab{options: o}
	if l.dir, err = os.MkdirTemp("", "weighvane-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(l.dir)
	l.ctx, l.fail = context.WithCancelCause(ctx)
	defer l.processes.Wait()
	defer l.fail(nil)
	err = measure(l)
	return cmp.Or(context.Cause(l.ctx), err)
}

// withServers runs a suite on a broker and a Redis of its own.
func (l *lab) withServers(s suite, startBroker func() (broker, error)) (err error) {
	if l.broker, err = startBroker(); err != nil {
		return err
	}
	l.suite, l.brokerAddr = s.name, l.broker.addr
	redisAddr := l.freeAddr()
	host, port, _ := net.SplitHostPort(redisAddr)
	l.redisServer = l.start("redis-server", "--bind", host, "--port", port, "--save", "", "--dir", l.dir)
	if err := l.awaitPort(redisAddr); err != nil {
		return err
	}
	l.redis = redis.NewClient(&redis.Options{Addr: redisAddr, Protocol: 2, ReadTimeout: time.Minute})
	defer l.redis.Close()
	// A new Apache Kafka listens some seconds before it answers.
	if l.kafka, err = stream.New(stream.Config{Brokers: []string{l.brokerAddr}, ConnectTimeout: time.Minute}); err != nil {
		return err
	}
	defer l.kafka.Close()
	return s.measure(l)
}

func (l *lab) freeAddr() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		l.fail(err)
		return ""
	}
	defer listener.Close()
	return listener.Addr().String()
}

func (l *lab) awaitPort(addr string) error {
	return l.await(func() (bool, error) {
		conn, refused := net.Dial("tcp", addr)
		return refused == nil && conn.Close() == nil, nil
	})
}

func (l *lab) await(done func() (bool, error)) error {
	for l.ctx.Err() == nil {
		if ok, err := done(); ok || err != nil {
			return err
		}
		time.Sleep(pollEvery)
	}
	return l.ctx.Err()
}

func (l *lab) unique(prefix string) string {
	l.names++
	return l.suite + "-" + prefix + strconv.Itoa(l.names)
}

func (l *lab) newTopic(partitions int) (topic, error) {
	t := topic{l.unique("topic"), partitions}
	return t, l.kafka.CreateTopic(l.ctx, t.name, partitions)
}

type topic struct {
	name       string
	partitions int
}

// length is the number of records in all of a topic's partitions.
func (l *lab) length(t topic) (records int, err error) {
	for partition := range t.partitions {
		_, end, err := l.kafka.Offsets(l.ctx, t.name, partition)
		if err != nil {
			return 0, err
		}
		records += int(end)
	}
	return records, nil
}

// awaitLength returns the first length it sees that is at least the one wanted.
func (l *lab) awaitLength(t topic, wanted int) (records int, err error) {
	err = l.await(func() (bool, error) {
		records, err = l.length(t)
		return records >= wanted, err
	})
	return records, err
}

// discard frees what a run has left in the broker and in Redis.
func (l *lab) discard(topics ...string) error {
	admin := kafka.Client{Addr: kafka.TCP(l.brokerAddr)}
	_, err := admin.DeleteTopics(l.ctx, &kafka.DeleteTopicsRequest{Topics: topics})
	return cmp.Or(err, l.redis.FlushAll(l.ctx).Err())
}

// A process is a child that the lab kills when it ends.
type process struct {
	command        *exec.Cmd
	stopping, done chan struct{}
}

func (l *lab) start(program string, args ...string) *process {
	p := &process{exec.CommandContext(l.ctx, program, args...), make(chan struct{}), make(chan struct{})}
	p.command.Stderr = os.Stderr
	err := p.command.Start()
	l.processes.Go(func() {
		defer close(p.done)
		if err == nil {
			err = p.command.Wait()
		}
		select {
		case <-p.stopping:
		default:
			l.fail(fmt.Errorf("%s ended: %v", p.command, err)) //nolint:errorlint // it may be nil
		}
	})
	return p
}

// startRole runs this very program as the broker or a baseline.
func (l *lab) startRole(args ...string) *process { return l.start(os.Args[0], args...) }

// stop returns once the process has ended.
func (p *process) stop(signal syscall.Signal) {
	close(p.stopping)
	if p.command.Process != nil {
		_ = p.command.Process.Signal(signal) // it may have been killed already
	}
	<-p.done
}

// cpu is known once the process has ended.
func (p *process) cpu() time.Duration {
	return p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime()
}
