package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sync/atomic"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
)

// The values of the label "of": the learner, and the plain average or even split that it is judged by.
const (
	ofLearner = "learner"
	ofEven    = "even"
)

// noModel labels records that named no known model. Their own text would be a label without bounds.
const noModel = ""

// modelCounters turns the totals that partitions store into counters of this process's own work.
type modelCounters struct {
	events, learned, skipped, expired, clamps, formulaFailures *prometheus.CounterVec
	conflicts, rejections, loss, reward, unmatched             *prometheus.CounterVec
	intervals                                                  intervalCounters
	models                                                     atomic.Pointer[model.Models]
}

func newModelCounters(factory promauto.Factory, models model.Models) *modelCounters {
	vector := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"model"}, labels...))
	}
	c := &modelCounters{
		intervals:       newIntervalCounters(vector),
		events:          vector("weighvane_events_total", "Events applied, rejected ones included."),
		learned:         vector("weighvane_learned_rounds_total", "Rounds that were learned from."),
		skipped:         vector("weighvane_skipped_rounds_total", "Rounds scored but not learned from, because of a freeze, pin or reset."),
		expired:         vector("weighvane_expired_rounds_total", "Rounds whose window ended without an outcome or a predict."),
		clamps:          vector("weighvane_clamps_total", "Numbers that were moved into the model's range."),
		formulaFailures: vector("weighvane_formula_failures_total", "Times that a formula expert failed and so slept."),
		conflicts:       vector("weighvane_outcome_conflicts_total", "Outcomes rejected as duplicates that differed from the one their round has."),
		unmatched:       vector("weighvane_unmatched_rewards_total", "Rewards by unit that were dropped, because the unit had no open trial."),
		rejections:      vector("weighvane_rejections_total", "Events rejected.", "reason"),
		loss:            vector("weighvane_loss_total", "Loss of learned rounds. The net loss is this less weighvane_reward_total.", "of"),
		reward:          vector("weighvane_reward_total", "Negative loss of learned rounds: a bandit's reward scaled to [0, 1], or growth in log wealth.", "of"),
	}
	c.declare(models)
	c.events.WithLabelValues(noModel)
	c.declareRejections(noModel)
	return c
}

// declare makes the models' counters exist. Those of a model that has left stay at their last value.
func (c *modelCounters) declare(models model.Models) {
	c.models.Store(&models)
	for name := range models {
		c.add(name, engine.Totals{}, engine.Totals{})
		c.declareRejections(name)
	}
}

func (c *modelCounters) declareRejections(model string) {
	for _, reason := range input.Reasons() {
		c.rejections.WithLabelValues(model, string(reason))
	}
}

func (c *modelCounters) add(model string, before, after engine.Totals) {
	settings, known := (*c.models.Load())[model]
	if !known {
		return // a model of settings that are in force but are not this instance's
	}
	c.events.WithLabelValues(model).Add(float64(after.Events - before.Events))
	c.learned.WithLabelValues(model).Add(float64(after.Learned - before.Learned))
	c.skipped.WithLabelValues(model).Add(float64(after.Skipped - before.Skipped))
	c.expired.WithLabelValues(model).Add(float64(after.Expired - before.Expired))
	c.clamps.WithLabelValues(model).Add(float64(after.Clamps - before.Clamps))
	c.formulaFailures.WithLabelValues(model).Add(float64(after.FormulaFailures - before.FormulaFailures))
	c.conflicts.WithLabelValues(model).Add(float64(after.Conflicts - before.Conflicts))
	c.unmatched.WithLabelValues(model).Add(float64(after.Unmatched - before.Unmatched))
	c.addRejections(model, before.Rejections, after.Rejections)
	c.intervals.add(model, settings.Intervals, before.Intervals, after.Intervals)

	was, is := asLoss(before.Overall, settings.Kind), asLoss(after.Overall, settings.Kind)
	c.addLoss(model, ofLearner, is.Learner-was.Learner)
	c.addLoss(model, ofEven, is.Even-was.Even)
}

// addLoss splits by sign, because a counter cannot fall.
func (c *modelCounters) addLoss(model, of string, loss float64) {
	c.loss.WithLabelValues(model, of).Add(max(loss, 0))
	c.reward.WithLabelValues(model, of).Add(max(-loss, 0))
}

func (c *modelCounters) addRejections(model string, before, after map[input.Reason]uint64) (added uint64) {
	for reason, count := range after {
		count -= before[reason]
		if count > 0 {
			c.rejections.WithLabelValues(model, string(reason)).Add(float64(count))
			added += count
		}
	}
	return added
}

func (c *modelCounters) addStrays(before, after map[input.Reason]uint64) {
	c.events.WithLabelValues(noModel).Add(float64(c.addRejections(noModel, before, after)))
}

// asLoss negates a bandit's rewards, so that one query serves every kind of model.
func asLoss(c learner.Comparison, kind model.Kind) learner.Comparison {
	if kind.Traits().Feedback == model.BanditFeedback {
		return learner.Comparison{Learner: -c.Learner, Even: -c.Even}
	}
	return c
}
