// Package broker runs a single-node Kafka broker inside the process, so that nothing has to be
// installed. It is franz-go's kfake: any Kafka client can reach it, but it has no replication and
// no authentication.
package broker

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

const (
	// Starting after a crash reads every retained byte, which is why a partition keeps no more.
	retainOnDisk   = 512 << 20
	retainInMemory = 128 << 20
	// Space is freed a whole segment at a time.
	segmentsPerPartition = 16
	sweepInterval        = time.Second
	minSessionTimeout    = 100 * time.Millisecond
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
}

// A Broker is a running broker.
type Broker struct {
	cluster *kfake.Cluster
	addr    string
	closing chan struct{}
	sweeper sync.WaitGroup
	once    sync.Once
}

// Start returns once the broker accepts connections. Topics are not created on first use.
func Start(config Config) (*Broker, error) {
	retain := cmp.Or(config.RetainBytes, retainInMemory)
	if config.Dir != "" {
		retain = cmp.Or(config.RetainBytes, retainOnDisk)
		if err := os.MkdirAll(config.Dir, 0o700); err != nil {
			return nil, fmt.Errorf("embedded broker: %w", err)
		}
	}
	listener, err := listenOnLoopback(cmp.Or(config.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("embedded broker: %w", err)
	}
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
		kfake.DataDir(config.Dir),
		kfake.ClusterID("weighvane"),
		kfake.DefaultNumPartitions(1),
		kfake.GroupMinSessionTimeout(minSessionTimeout),
		kfake.BrokerConfigs(map[string]string{
			// Age would be judged by the records' own timestamps, and drop replayed history at once.
			"log.retention.ms":    "-1",
			"log.retention.bytes": strconv.FormatInt(retain, 10),
			"log.segment.bytes":   strconv.FormatInt(retain/segmentsPerPartition, 10),
		}),
	)
	if err != nil {
		listener.Close()
		return nil, fmt.Errorf("embedded broker in %s: %w", config.Dir, err)
	}
	b := &Broker{cluster: cluster, addr: listener.Addr().String(), closing: make(chan struct{})}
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

// sweep applies retention. kfake's own timer ignores broker-wide limits and stays off after a restart.
func (b *Broker) sweep() {
	for {
		select {
		case <-b.closing:
			return
		case <-time.After(sweepInterval):
			b.cluster.ApplyRetention()
		}
	}
}

// Addr returns the host:port that clients connect to.
func (b *Broker) Addr() string {
	return b.addr
}

// Close stops the broker and syncs its files. Close its consumers first: a member that has not
// left is remembered, and holds its partitions after a restart until its session times out.
func (b *Broker) Close() {
	b.once.Do(func() {
		close(b.closing)
		b.sweeper.Wait()
		b.cluster.Close()
	})
}
