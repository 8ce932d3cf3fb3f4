package metrics

import (
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weighvane/weighvane/internal/engine"
)

var (
	expertRoundsDesc = describe("weighvane_expert_rounds_total", "Learned rounds in which an expert was awake, over all keys.", "model", "expert")
	expertShareDesc  = describe("weighvane_expert_share_total", "Weight that an expert was given in those rounds.", "model", "expert")
	expertLossDesc   = describe("weighvane_expert_loss_total", "An expert's loss in those rounds. The net loss is this less weighvane_expert_reward_total.", "model", "expert")
	expertRewardDesc = describe("weighvane_expert_reward_total", "An expert's negative loss in those rounds, such as growth in log wealth.", "model", "expert")
)

type expertLabels struct{ model, expert string }

type expertCounts struct{ rounds, share, loss, reward float64 }

// expertCounters has series for the experts that partitions count, whose number the engine limits.
type expertCounters struct {
	mu     sync.Mutex
	counts map[expertLabels]expertCounts
}

// add also gives series at 0 to the experts that a partition starts with, so that increase() sees their next round.
// One that is retired for all keys has none, so that no alert misses it.
func (c *expertCounters) add(model string, before, after []engine.ExpertTotals, retired []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, was := range before {
		if _, counted := engine.FindExpert(after, was.Name); !counted {
			delete(c.counts, expertLabels{model, was.Name})
		}
	}
	for _, totals := range after {
		if slices.Contains(retired, totals.Name) {
			delete(c.counts, expertLabels{model, totals.Name})
			continue
		}
		var was engine.ExpertWork
		if i, found := engine.FindExpert(before, totals.Name); found {
			was = before[i].Work
		}
		labels, is := expertLabels{model, totals.Name}, totals.Work
		counts := c.counts[labels]
		if is.Rounds > was.Rounds {
			loss := is.Loss - was.Loss
			counts.rounds += float64(is.Rounds - was.Rounds)
			counts.share += max(is.Share-was.Share, 0)
			counts.loss += max(loss, 0)
			counts.reward += max(-loss, 0)
		}
		c.counts[labels] = counts
	}
}

// Describe names nothing, which tells the registry that the series come and go.
func (*expertCounters) Describe(chan<- *prometheus.Desc) {}

func (c *expertCounters) Collect(metrics chan<- prometheus.Metric) {
	c.mu.Lock()
	all := maps.Clone(c.counts)
	c.mu.Unlock()
	for labels, counts := range all {
		counter := func(desc *prometheus.Desc, value float64) {
			metrics <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, labels.model, labels.expert)
		}
		counter(expertRoundsDesc, counts.rounds)
		counter(expertShareDesc, counts.share)
		counter(expertLossDesc, counts.loss)
		counter(expertRewardDesc, counts.reward)
	}
}
