// Package metrics shows one instance to Prometheus.
//
// Counters hold what this process has done, and gauges what it owns at the moment of the scrape,
// so both can be summed over instances. The number of series depends on the settings and on the
// partitions owned. Only experts' names come from events, and the engine limits how many it counts.
package metrics

import (
	"net/http"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/state"
)

// DefaultMaxExperts is how many experts of one learner get series unless told otherwise.
const DefaultMaxExperts = 20

// Config says what to show.
type Config struct {
	Models model.Models
	// Store is where the learners of Keys are read from.
	Store state.Store
	// Keys names, by model, the keys whose learners are shown. A model that is left out shows
	// its empty key, and one with an empty list shows none.
	Keys map[string][]string
	// MaxExperts limits the experts shown of each learner to those with the most weight.
	MaxExperts int
	Version    string
}

// Metrics is a runner.Observer that counts what it hears.
type Metrics struct {
	reloads
	config   Config
	gauges   *gauges
	registry *prometheus.Registry
	models   *modelCounters
	experts  *expertCounters

	records, checkpointEntries, checkpointFailures prometheus.Counter
	latency, checkpointDuration                    prometheus.Histogram
}

var _ runner.Observer = (*Metrics)(nil)

var durationBuckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}

// New returns metrics whose counters all exist at 0, so that increase() sees the first event.
func New(config Config) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "weighvane_build_info", Help: "Always 1. The labels say what is running.",
		ConstLabels: prometheus.Labels{"version": config.Version, "goversion": runtime.Version()},
	}).Set(1)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	histogram := func(name, help string) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: durationBuckets})
	}
	experts := &expertCounters{counts: map[expertLabels]expertCounts{}}
	registry.MustRegister(experts)
	return &Metrics{
		reloads: newReloads(factory), config: config, registry: registry, experts: experts, models: newModelCounters(factory, config.Models),

		records:            counter("weighvane_records_total", "Records of the events topic that were applied and answered, ticks included."),
		checkpointEntries:  counter("weighvane_checkpoint_entries_total", "Entries that checkpoints wrote to the store."),
		checkpointFailures: counter("weighvane_checkpoint_failures_total", "Attempts to commit a checkpoint that failed."),
		latency:            histogram("weighvane_batch_latency_seconds", "Time from fetching a batch of records until Kafka has all its outputs."),
		checkpointDuration: histogram("weighvane_checkpoint_duration_seconds", "Time taken by each checkpoint that was committed."),
	}
}

// Handler serves the metrics, with gauges taken from status at each scrape. Call it once.
func (m *Metrics) Handler(status func() runner.Status) http.Handler {
	m.gauges = &gauges{status: status}
	m.gauges.learners.Store(newLearners(m.config))
	m.registry.MustRegister(m.gauges, settingsInForce(status))
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// Reconfigure shows other models and keys from now on. It must follow Handler.
func (m *Metrics) Reconfigure(config Config) {
	m.models.declare(config.Models)
	m.gauges.learners.Store(newLearners(config))
}

// Answered counts a batch.
func (m *Metrics) Answered(records int, took time.Duration) {
	m.records.Add(float64(records))
	m.latency.Observe(took.Seconds())
}

// Checkpointed counts an attempt to commit.
func (m *Metrics) Checkpointed(entries int, took time.Duration, err error) {
	if err != nil {
		m.checkpointFailures.Inc()
		return
	}
	m.checkpointEntries.Add(float64(entries))
	m.checkpointDuration.Observe(took.Seconds())
}

// Counted adds what a partition did between two summaries.
func (m *Metrics) Counted(before, after engine.Summary) {
	for name, summary := range after.Models {
		was := before.Models[name]
		m.models.add(name, was.Lifetime(), summary.Lifetime())
		m.experts.add(name, was.Activity.Experts, summary.Activity.Experts, summary.Retired)
	}
	m.models.addStrays(before.Strays, after.Strays)
}
