package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/weighvane/weighvane/internal/service/relay"
)

var (
	sourceRecordsDesc = describe("weighvane_source_records_total", "Records of a source, by what became of them.", "source", "result")
	sourceActiveDesc  = describe("weighvane_source_active", "1 while this instance is the one that relays the source.", "source")
	sourcePausedDesc  = describe("weighvane_source_paused", "1 while the source cannot be read. The log says why.", "source")
	sourceLagDesc     = describe("weighvane_source_lag_records", "Records of a source that are not yet in the events topic.", "source")
	sourceDelayDesc   = describe("weighvane_source_delay_seconds", "How far the time of the source's models is behind the real one.", "source")
)

// ShowSources adds the series of sources, taken from status at each scrape. Call it once.
func (m *Metrics) ShowSources(status func() []relay.Status) {
	m.registry.MustRegister(sourceSeries(status))
}

type sourceSeries func() []relay.Status

// Describe names nothing, which tells the registry that the series come and go.
func (sourceSeries) Describe(chan<- *prometheus.Desc) {}

func (status sourceSeries) Collect(metrics chan<- prometheus.Metric) {
	out := scrape(metrics)
	for _, s := range status() {
		for result, count := range map[string]uint64{"relayed": s.Relayed, "skipped": s.Skipped, "rejected": s.Rejected, "lost": s.Lost} {
			out <- prometheus.MustNewConstMetric(sourceRecordsDesc, prometheus.CounterValue, float64(count), s.Name, result)
		}
		out.flag(sourceActiveDesc, s.Active, s.Name)
		if s.Active {
			out.flag(sourcePausedDesc, s.Problem != "", s.Name)
			out.gauge(sourceLagDesc, float64(s.Lag), s.Name)
			out.gauge(sourceDelayDesc, s.Delay.Seconds(), s.Name)
		}
	}
}
