package metrics

import (
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/runner"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	joinedDesc      = describe("weighvane_group_joined", "1 while this instance has an assignment from its consumer group, even an empty one.")
	rebalancesDesc  = describe("weighvane_rebalances_total", "Assignments received from the consumer group, the first included.")
	partitionsDesc  = describe("weighvane_partitions", "Partitions owned.", "state")
	topicDesc       = describe("weighvane_topic_partitions", "Partitions of the events topic, which the instances should own between them.")
	stoppedDesc     = describe("weighvane_stopped_partitions", "Partitions owned that cannot go on without an operator.", "cause")
	lagDesc         = describe("weighvane_lag_records", "Records not yet applied.", "partition")
	uncommittedDesc = describe("weighvane_uncommitted_records", "Records applied since the last checkpoint, which a crash would repeat.", "partition")
	skewDesc        = describe("weighvane_producer_skew_seconds", "How far records' timestamps have lately been from this instance's clock, at most.", "direction")
	stateBytesDesc  = describe("weighvane_resident_state_bytes", "Estimated size of the state that is in memory.")

	modelDesc       = describe("weighvane_model_info", "Always 1. The labels describe a model in the settings.", "model", "kind")
	keysDesc        = describe("weighvane_keys", "Keys in the partitions owned.", "model")
	openDesc        = describe("weighvane_open_rounds", "Rounds that are waiting for an event or for their window to end.", "model")
	lastLearnedDesc = describe("weighvane_last_learned_timestamp_seconds", "The log's time at the last round learned.", "model")
	recentLossDesc  = describe("weighvane_recent_loss", "Net loss summed over about the last thousand rounds of each partition.", "model", "of")
	gainDesc        = describe("weighvane_gain_ratio", "Share by which this instance's recent loss beats the plain average's or even split's.", "model")
)

// gauges makes its series afresh at each scrape, so none outlives the partition or expert behind it.
type gauges struct {
	status func() runner.Status
	// learners also holds the models, so that a scrape sees one edition of the settings.
	learners atomic.Pointer[learners]
}

// Describe names nothing, which tells the registry that the series come and go.
func (*gauges) Describe(chan<- *prometheus.Desc) {}

func (g *gauges) Collect(metrics chan<- prometheus.Metric) {
	out, status := scrape(metrics), g.status()
	out.flag(joinedDesc, status.Joined)
	out <- prometheus.MustNewConstMetric(rebalancesDesc, prometheus.CounterValue, float64(status.Rebalances))
	out.gauge(topicDesc, float64(status.TopicPartitions))
	out.partitions(status.Partitions)
	shown := g.learners.Load()
	for name, model := range shown.models {
		out.model(name, model.Kind, status.Partitions)
	}
	views, ok := shown.read(status.Partitions)
	out.flag(readableDesc, ok)
	for _, view := range views {
		out.learner(view, shown.maxExperts)
	}
}

// scrape takes the series of one scrape.
type scrape chan<- prometheus.Metric

func (out scrape) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (out scrape) flag(desc *prometheus.Desc, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	out.gauge(desc, value, labels...)
}

func (out scrape) partitions(owned []runner.PartitionStatus) {
	states, causes := map[runner.State]float64{}, map[runner.Cause]float64{}
	var resident int64
	var ahead, behind float64
	for _, p := range owned {
		states[p.State]++
		if p.Stop != nil {
			causes[p.Stop.Cause]++
		}
		resident += p.ResidentBytes
		ahead = max(ahead, p.Skew.Ahead.Seconds())
		behind = max(behind, p.Skew.Behind.Seconds())
		number := strconv.Itoa(p.Partition)
		out.gauge(lagDesc, float64(max(p.End-p.Offset, 0)), number)
		out.gauge(uncommittedDesc, float64(max(p.Offset-p.Committed, 0)), number)
	}
	for _, state := range []runner.State{runner.Starting, runner.Running, runner.Waiting, runner.Stopped} {
		out.gauge(partitionsDesc, states[state], string(state))
	}
	for _, cause := range runner.Causes() {
		out.gauge(stoppedDesc, causes[cause], string(cause))
	}
	out.gauge(stateBytesDesc, float64(resident))
	out.gauge(skewDesc, ahead, "ahead")
	out.gauge(skewDesc, behind, "behind")
}

func (out scrape) model(name string, kind model.Kind, owned []runner.PartitionStatus) {
	var total engine.ModelSummary
	for _, p := range owned {
		summary := p.Summary.Models[name]
		total.Keys += summary.Keys
		total.Open += summary.Open
		total.Learned += summary.Learned
		total.LearnedAt = max(total.LearnedAt, summary.LearnedAt)
		total.Recent.Add(summary.Recent)
	}
	out.gauge(modelDesc, 1, name, string(kind))
	out.gauge(keysDesc, float64(total.Keys), name)
	out.gauge(openDesc, float64(total.Open), name)
	if total.Learned == 0 {
		return
	}
	recent := asLoss(total.Recent, kind)
	out.gauge(lastLearnedDesc, float64(total.LearnedAt)/1000, name)
	out.gauge(recentLossDesc, recent.Learner, name, ofLearner)
	out.gauge(recentLossDesc, recent.Even, name, ofEven)
	out.gauge(gainDesc, total.Recent.Gain(kind), name)
}
