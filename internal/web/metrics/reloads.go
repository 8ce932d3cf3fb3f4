package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weighvane/weighvane/internal/service/runner"
)

// reloads shows whether the instance runs under the settings that its operator thinks it does.
type reloads struct {
	successful, succeededAt prometheus.Gauge
}

func newReloads(factory promauto.Factory) reloads {
	r := reloads{
		successful: factory.NewGauge(prometheus.GaugeOpts{
			Name: "weighvane_config_last_reload_successful", Help: "0 if the last attempt to reload the settings failed, otherwise 1.",
		}),
		succeededAt: factory.NewGauge(prometheus.GaugeOpts{
			Name: "weighvane_config_last_reload_success_timestamp_seconds", Help: "When the instance last read its settings with success.",
		}),
	}
	r.Reloaded(true)
	return r
}

// Reloaded notes an attempt to read the settings.
func (r reloads) Reloaded(successful bool) {
	if !successful {
		r.successful.Set(0)
		return
	}
	r.successful.Set(1)
	r.succeededAt.SetToCurrentTime()
}

func settingsInForce(status func() runner.Status) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "weighvane_config_in_force", Help: "0 while a partition of this instance runs under other models than its settings have, otherwise 1.",
	}, func() float64 {
		if slices.ContainsFunc(status().Partitions, func(p runner.PartitionStatus) bool { return p.OtherSettings }) {
			return 0
		}
		return 1
	})
}
