package metrics_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/web/metrics"
)

func TestIntervalsAreCountedByLevel(t *testing.T) {
	m := metrics.New(metrics.Config{Models: model.Models{"load": {Kind: model.Ensemble, Intervals: []float64{0.8, 0.95}}}})
	totals := func(c forecast.Coverage) engine.Summary {
		return summary("load", engine.Totals{Intervals: forecast.Coverages{c}})
	}
	m.Counted(totals(forecast.Coverage{Level: 0.8, Scored: 5, Covered: 4, Score: 1}), totals(forecast.Coverage{Level: 0.8, Scored: 15, Covered: 11, Score: 3.5}))
	assert.Subset(t, scrape(t, m.Handler(owning())), series{
		`interval_rounds_total{level="0.8",model="load"}`: 10, `interval_covered_total{level="0.8",model="load"}`: 7,
		`interval_score_total{level="0.8",model="load"}`: 2.5, `interval_rounds_total{level="0.95",model="load"}`: 0,
	})
}
