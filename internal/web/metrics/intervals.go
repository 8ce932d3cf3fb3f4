package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/weighvane/weighvane/internal/engine/forecast"
)

// intervalCounters count how the intervals of each level have done.
type intervalCounters struct{ rounds, covered, score *prometheus.CounterVec }

func newIntervalCounters(vector func(name, help string, labels ...string) *prometheus.CounterVec) intervalCounters {
	return intervalCounters{
		rounds:  vector("weighvane_interval_rounds_total", "Scored rounds that had an interval of this level.", "level"),
		covered: vector("weighvane_interval_covered_total", "Those of them whose outcome lay within the interval.", "level"),
		score:   vector("weighvane_interval_score_total", "Their intervals' widths, plus 2/(1 - level) times each miss.", "level"),
	}
}

func (c intervalCounters) add(model string, levels []float64, before, after forecast.Coverages) {
	for _, level := range levels {
		was, is, name := before.At(level), after.At(level), forecast.LevelName(level)
		c.rounds.WithLabelValues(model, name).Add(float64(is.Scored - was.Scored))
		c.covered.WithLabelValues(model, name).Add(float64(is.Covered - was.Covered))
		c.score.WithLabelValues(model, name).Add(is.Score - was.Score)
	}
}
