package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service/inspect"
	"github.com/weighvane/weighvane/internal/service/intake"
	"github.com/weighvane/weighvane/internal/service/relay"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/internal/web/httpapi"
	"github.com/weighvane/weighvane/internal/web/metrics"
	"github.com/weighvane/weighvane/stream"
)

// The HTTP server's limits.
const (
	headerTimeout  = 5 * time.Second
	readTimeout    = 30 * time.Second
	writeTimeout   = time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// drainTimeout is how long requests under way get at shutdown.
	drainTimeout = 10 * time.Second
)

// embeddedSessionTimeout is short because a restart after a crash waits that long for its former self.
const embeddedSessionTimeout = 2 * time.Second

// Service is one instance.
type Service struct {
	Connection
	Intake *intake.Intake
	// Inspector knows the models that the instance began with.
	Inspector *inspect.Inspector
	Runner    *runner.Runner
	Relay     *relay.Relay
	// HTTPAddr and BrokerAddr are as bound. BrokerAddr is empty unless the broker is embedded.
	HTTPAddr, BrokerAddr string

	options  Options
	listener net.Listener
	server   *http.Server
	metrics  *metrics.Metrics
	scrapes  http.Handler
	// handler serves the routes under the settings that were read last.
	handler atomic.Pointer[http.Handler]
	probe   servingProbe

	// reloading guards these, which a reload replaces. The settings in options stay as they began.
	reloading sync.Mutex
	settings  *config.Settings
	registry  *format.Registry
}

// Open takes the data directory and the ports, and starts the embedded broker if there is to be
// one. It waits for no other server.
func Open(options Options, brokerListen, version string) (*Service, error) {
	s := &Service{options: options, settings: options.Settings}
	if err := s.open(brokerListen, version); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Service) open(brokerListen, version string) (err error) {
	if err := s.openStore(s.options); err != nil {
		return err
	}
	if err := s.openKafka(brokerListen); err != nil {
		return err
	}
	if s.listener, err = net.Listen("tcp", s.options.Settings.HTTP.Listen); err != nil {
		return explainListen(fmt.Errorf("HTTP: %w", err), "give another address with --listen or http.listen")
	}
	s.closers = append(s.closers, func() { _ = s.listener.Close() })
	s.HTTPAddr = s.listener.Addr().String()
	if err := s.assemble(version); err != nil || s.BrokerAddr == "" {
		return err
	}
	// Nobody is told of the embedded broker before it has its topics.
	if err := s.prepareTopics(context.Background()); err != nil {
		return err
	}
	s.options.Logger.Info("serving the embedded broker", "address", s.BrokerAddr, "data_dir", s.options.DataDir)
	return s.post(s.options, s.BrokerAddr, s.HTTPAddr)
}

func (s *Service) openKafka(brokerListen string) (err error) {
	if s.options.Settings.Kafka.Embedded() {
		s.BrokerAddr, err = s.startBroker(s.options, brokerListen)
	} else if s.Client, err = newClient(s.options, ""); err == nil {
		s.closers = append(s.closers, func() { _ = s.Client.Close() })
	}
	return err
}

func (s *Service) assemble(version string) (err error) {
	settings, logger := s.options.Settings, s.options.Logger
	kafka := &settings.Kafka
	if s.Intake, err = newIntake(s.Client, settings); err != nil {
		return err
	}
	s.closers = append(s.closers, s.Intake.Close)
	s.Inspector = s.newInspector()
	s.metrics = metrics.New(s.metricsConfig(version))
	s.Relay, err = s.newRelay(settings)
	if err != nil {
		return err
	}
	s.metrics.ShowSources(s.Relay.Status)
	group := stream.Group{Name: kafka.Group, Topic: kafka.Topics.Events, SessionTimeout: time.Duration(kafka.SessionTimeout)}
	if kafka.Embedded() {
		group.SessionTimeout = cmp.Or(group.SessionTimeout, embeddedSessionTimeout)
	}
	s.Runner = runner.New(s.Client, runner.Config{
		Store: s.Store, Group: group, Outputs: kafka.Topics.Outputs(), Partitioner: kafka.Partitioner,
		Models: settings.Models, Memory: s.options.budget(), Logger: logger, Observer: s.metrics, Beside: s.Relay.Run,
	})
	s.scrapes = s.metrics.Handler(s.Runner.Status)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.handler.Load()).ServeHTTP(w, r) })
	s.server = &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn), MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
	}
	return s.route()
}

func (s *Service) newInspector() *inspect.Inspector {
	kafka := &s.settings.Kafka
	return inspect.New(s.Client, inspect.Config{
		Store: s.Store, Events: kafka.Topics.Events, Partitioner: kafka.Partitioner, Models: s.settings.Models,
	})
}

func (s *Service) metricsConfig(version string) metrics.Config {
	shown := &s.settings.Metrics
	return metrics.Config{Models: s.settings.Models, Store: s.Store, Keys: shown.Keys, MaxExperts: shown.MaxExperts, Version: version}
}

// route has new requests served under the present settings. Those under way finish under the old.
func (s *Service) route() error {
	handler, err := httpapi.New(httpapi.Config{
		Access: s.settings.HTTP.Access(), Intake: s.Intake, Inspector: s.newInspector(), Sources: s.Relay.Views,
		Status: s.Runner.Status, Metrics: s.scrapes, Memory: s.options.budget(), Reload: s.Reload, Serving: s.serving,
	})
	if err == nil {
		s.handler.Store(&handler)
	}
	return err
}

// Run serves until ctx ends. It then finishes the requests under way, which need the runner, and
// only then has the runner commit its last checkpoint. Call Close afterwards.
func (s *Service) Run(ctx context.Context) error {
	s.options.Logger.Info("serving HTTP", "address", s.HTTPAddr, "dashboard", "http://"+s.HTTPAddr+"/")
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWorking()
	worked, served := make(chan error, 1), make(chan error, 1)
	go func() { worked <- s.work(working) }()
	go func() { served <- s.server.Serve(s.listener) }()

	var failure error
	select {
	case err := <-worked:
		return errors.Join(err, s.server.Close())
	case failure = <-served:
	case <-ctx.Done():
	}
	s.options.Logger.Info("stopping")
	draining, cancel := context.WithTimeout(working, drainTimeout)
	defer cancel()
	if s.server.Shutdown(draining) != nil {
		_ = s.server.Close()
	}
	stopWorking()
	return errors.Join(failure, <-worked)
}

func (s *Service) work(ctx context.Context) (err error) {
	if s.BrokerAddr == "" {
		err = s.prepareTopics(ctx)
	}
	if err == nil {
		err = s.prepareStore(ctx)
	}
	select {
	case <-ctx.Done():
		return nil // stopped while waiting, with nothing to commit
	default:
	}
	if err != nil {
		return err
	}
	s.warnOfLostDefault(ctx)
	return s.Runner.Run(ctx)
}
