// Package broker runs a single-node Kafka broker inside the process, so that nothing has to be
// installed. It is franz-go's kfake: any Kafka client can reach it, but it has no replication and
// no authentication.
package broker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

const (
	// Starting after a crash reads every retained byte, which is why a partition keeps no more.
	retainOnDisk   = 512 << 20
	retainInMemory = 128 << 20
	// Space is freed a whole segment at a time. kfake starts by reading one segment of every
	// partition at once, so those of one topic together are kept to segmentsBytes.
	segmentsPerPartition = 16
	segmentsBytes        = 8 << 20
	leastSegmentBytes    = 256 << 10
	// indexBytesPerBatch is what kfake keeps in memory for each batch, however small.
	indexBytesPerBatch = 100
	defaultIndexBytes  = 128 << 20
	leastIndexBytes    = 4 << 20
	minSessionTimeout  = 100 * time.Millisecond
)

// Config says where a broker keeps its records and where it listens.
type Config struct {
	// Dir holds the log; empty means memory. Acknowledged records survive a killed process, but
	// are not synced against a power cut. The broker takes no lock on Dir, so the caller must
	// already hold one, such as that of the state file beside it.
	Dir string
	// Listen is a loopback host:port. The default is a free port on 127.0.0.1.
	Listen string
	// RetainBytes is how much of each partition is kept, oldest records going first.
	// The default is 512 MiB on disk and 128 MiB in memory.
	RetainBytes int64
	// IndexBytes is the memory for the index of all batches. Past it the oldest records go too.
	IndexBytes int64
	// Events is a topic whose records stay until Group has committed an offset past them. When
	// those fill a partition, writes to it wait, and are then refused with an error that is retried.
	Events, Group string
	// Sources are kept, and hold their writers back, in the same way.
	Sources Readers
	// Partitions is about how many each topic has.
	Partitions int
	Logger     *slog.Logger
}

// Readers holds, by topic, the groups that must each have read a record before it may go.
type Readers map[string][]string

// A Broker is a running broker.
type Broker struct {
	config  Config
	limits  limits
	cluster *kfake.Cluster
	addr    string
	life    context.Context
	end     context.CancelFunc
	sweeper sync.WaitGroup
	// warned is the time of the last warning, in Unix nanoseconds.
	warned atomic.Int64

	// mu also keeps calls from reaching a cluster that is closed, where they would never return.
	mu      sync.Mutex
	closed  bool
	usage   map[place]*usage
	sources Readers
	// progress holds the offsets of each group that a topic's records are kept for.
	progress map[string][]map[int32]kfake.GroupCommit
}

// Start returns once the broker accepts connections. Topics are not created on first use.
func Start(config Config) (*Broker, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	b := &Broker{config: config, usage: map[place]*usage{}, sources: config.Sources}
	b.limits.bytes = cmp.Or(config.RetainBytes, retainInMemory)
	b.limits.batches = max(cmp.Or(config.IndexBytes, defaultIndexBytes), leastIndexBytes) / indexBytesPerBatch
	if config.Dir != "" {
		b.limits.bytes = cmp.Or(config.RetainBytes, retainOnDisk)
		err := os.MkdirAll(config.Dir, 0o700)
		if err == nil {
			b.usage, err = recoverLogs(config.Dir, b.limits, config.Logger)
		}
		if err != nil {
			return nil, fmt.Errorf("embedded broker: %w", err)
		}
	}
	socket, err := listenOnLoopback(cmp.Or(config.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("embedded broker: %w", err)
	}
	segmentBytes := min(b.limits.bytes/segmentsPerPartition, max(segmentsBytes/int64(max(config.Partitions, 1)), leastSegmentBytes))
	b.life, b.end = context.WithCancel(context.Background())
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cluster, err = kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener{socket, b.admit}, nil }),
		kfake.WithLogger(failureLog{b}),
		kfake.DataDir(config.Dir),
		kfake.ClusterID("weighvane"),
		kfake.DefaultNumPartitions(1),
		kfake.GroupMinSessionTimeout(minSessionTimeout),
		kfake.BrokerConfigs(map[string]string{
			// kfake's retention would delete what has not been learned, so sweep takes its place.
			"log.retention.ms":    "-1",
			"log.retention.bytes": "-1",
			"log.segment.bytes":   strconv.FormatInt(segmentBytes, 10),
		}),
	)
	if err != nil {
		b.closed = true
		b.end()
		socket.Close()
		return nil, fmt.Errorf("embedded broker in %s: %w", config.Dir, err)
	}
	b.addr = socket.Addr().String()
	b.readProgress()
	b.sweeper.Go(b.sweep)
	return b, nil
}

func listenOnLoopback(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("the listen address %q is not of the form host:port, such as 127.0.0.1:9092", address)
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback address, and this broker has no authentication: "+
			"listen on 127.0.0.1:%s, or use a Kafka cluster to serve other machines", address, port)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// failureLog passes on kfake's warnings, which alone say why it could not write to its files.
type failureLog struct{ *Broker }

func (l failureLog) Logf(level kfake.LogLevel, format string, args ...any) {
	if level <= kfake.LogLevelWarn {
		l.warn("the embedded broker reports a fault", fmt.Errorf(format, args...))
	}
}

// Addr returns the host:port that clients connect to.
func (b *Broker) Addr() string {
	return b.addr
}

// Close stops the broker and syncs its files. Close its consumers first: a member that has not
// left is remembered, and holds its partitions after a restart until its session times out.
func (b *Broker) Close() {
	b.end()
	b.sweeper.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.cluster.Close()
}
