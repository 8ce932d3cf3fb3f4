// Package service puts the parts together: the store, the broker, the runner and the HTTP server.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"

	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service/broker"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// What a data directory holds.
const (
	// stateFile is the embedded store. Whoever has it open owns the directory.
	stateFile = "state.db"
	brokerDir = "kafka"
	// noticeFile is there while a service runs the embedded broker.
	noticeFile = "running.json"
)

// Options says what to connect to.
type Options struct {
	Settings *config.Settings
	// DataDir holds the embedded broker's log and the embedded store.
	DataDir string
	Logger  *slog.Logger
	// Memory is optional. Without it the parts keep to their shares, but nothing governs the heap.
	Memory *memory.Budget
	// Load reads the settings again. It is nil when they come from no file.
	Load func() (*config.Settings, error)
}

// GovernMemory returns the budget that the settings give, and holds the process to it until ctx ends.
func GovernMemory(ctx context.Context, settings *config.Settings) *memory.Budget {
	budget := memory.New(int64(settings.Memory))
	go budget.Govern(ctx)
	return budget
}

func (o *Options) budget() *memory.Budget {
	if o.Memory == nil {
		o.Memory = memory.New(int64(o.Settings.Memory))
	}
	return o.Memory
}

// Connection is the Kafka client and the store of a configuration.
type Connection struct {
	Client *stream.Client
	Store  state.Store

	// embedded is set if this process runs the embedded broker.
	embedded *broker.Broker
	closers  []func()
}

// Close releases everything, the embedded broker before the lock that guards it.
func (c *Connection) Close() {
	for i := len(c.closers) - 1; i >= 0; i-- {
		c.closers[i]()
	}
	c.closers = nil
}

// Connect opens the client and the store without running anything, or waiting for a server.
// It uses the embedded broker of a running service if there is one, and otherwise starts it on a
// private port. While a service has the embedded store open, the error wraps state.ErrLocked.
func Connect(ctx context.Context, options Options) (*Connection, error) {
	c := &Connection{}
	err := c.openStore(options)
	if err == nil {
		err = c.openClient(ctx, options)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Connection) openStore(options Options) (err error) {
	if options.Settings.Redis.Embedded() {
		c.Store, err = c.lock(options)
		return err
	}
	settings, err := options.Settings.RedisConfig()
	if err != nil {
		return err
	}
	if c.Store, err = state.OpenRedis(settings); err == nil {
		c.closers = append(c.closers, func() { _ = c.Store.Close() })
	}
	return err
}

// lock opens the embedded store. Every commit is synced, so closing it can lose nothing.
func (c *Connection) lock(options Options) (state.Store, error) {
	dir := options.DataDir
	store, err := state.OpenFile(filepath.Join(dir, stateFile))
	if errors.Is(err, state.ErrLocked) {
		return nil, fmt.Errorf("the data directory %s: %w; stop that weighvane, or give another --data-dir", dir, state.ErrLocked)
	}
	if errors.Is(err, state.ErrUnreadable) {
		return nil, damagedStore{err}
	}
	if err == nil {
		c.closers = append(c.closers, func() {
			// While the lock is held, no service can meet a file that it may not open.
			if err := returnToOwner(dir); err != nil {
				cmp.Or(options.Logger, slog.Default()).Warn("cannot give the data directory's new files to its owner", "error", err)
			}
			_ = store.Close()
		})
	}
	return store, err
}

// damagedStore adds the remedy to the error of a file that cannot be opened.
type damagedStore struct{ error }

func (d damagedStore) Error() string { return runner.StateDamaged.Stop(d.error.Error()).Error() }
func (d damagedStore) Unwrap() error { return d.error }

func (c *Connection) openClient(ctx context.Context, options Options) (err error) {
	c.Client, err = Dial(ctx, options)
	if errors.Is(err, ErrNotRunning) {
		_, err = c.startBroker(options, "")
	} else if err == nil {
		c.closers = append(c.closers, func() { _ = c.Client.Close() })
	}
	return err
}

// startBroker starts the embedded broker and a client of it, and returns its address.
func (c *Connection) startBroker(options Options, listen string) (string, error) {
	if !options.Settings.Redis.Embedded() {
		if _, err := c.lock(options); err != nil {
			return "", err
		}
	}
	kafka := &options.Settings.Kafka
	embedded, err := broker.Start(broker.Config{
		Dir: filepath.Join(options.DataDir, brokerDir), Listen: listen, IndexBytes: options.budget().Broker(),
		Events: kafka.Topics.Events, Group: kafka.Group, Partitions: kafka.Partitions, Logger: options.Logger,
		Sources: readersOfSources(options.Settings),
	})
	if err != nil {
		return "", explainListen(err, "give another --broker-listen, or use a running Kafka with --brokers")
	}
	c.embedded = embedded
	c.closers = append(c.closers, embedded.Close)
	if c.Client, err = newClient(options, embedded.Addr()); err == nil {
		c.closers = append(c.closers, func() { _ = c.Client.Close() })
	}
	return embedded.Addr(), err
}

// OrFreePort returns the address if it can be listened on, and otherwise one that takes any free port on loopback.
func OrFreePort(address string) string {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "127.0.0.1:0"
	}
	listener.Close()
	return address
}

// explainListen adds a remedy to the failure to take a port.
func explainListen(err error, remedy string) error {
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "listen" {
		return fmt.Errorf("%w: %s", err, remedy)
	}
	return err
}

func newClient(options Options, embedded string) (*stream.Client, error) {
	settings, err := options.Settings.StreamConfig()
	if err != nil {
		return nil, err
	}
	settings.Logger = options.Logger
	if embedded != "" {
		settings.Brokers = []string{embedded}
	}
	return stream.New(settings)
}
