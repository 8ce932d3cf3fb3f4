package engine

import (
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
)

// LearnerView is all there is to see of one learner.
type LearnerView struct {
	Model   string `json:"model"`
	Key     string `json:"key"`
	Horizon int    `json:"horizon"`
	// Horizons lists all that the key has.
	Horizons []int      `json:"horizons"`
	Kind     model.Kind `json:"kind"`
	Rule     string     `json:"rule"`
	Loss     string     `json:"loss,omitempty"`
	Switches

	// Rounds counts those learned from; Pending those that await an outcome.
	Rounds  uint64 `json:"rounds"`
	Pending uint64 `json:"pending"`
	Expired uint64 `json:"expired"`
	Skipped uint64 `json:"skipped"`
	learner.Report

	// Watched marks a learner whose history is being recorded.
	Watched bool `json:"watched"`
	// Displaces is for a caller to set from NextDisplaced, since it depends on the partition's other keys.
	Displaces *string `json:"displaces,omitempty"`
}

// Learner describes one learner; nil if there is none. A negative horizon means the key's first.
func (e *Engine) Learner(modelName, key string, horizon int) (*LearnerView, error) {
	k, l := e.peekLearner(modelName, key, horizon)
	if l == nil {
		return nil, e.Err()
	}
	m := k.shard.model
	view := &LearnerView{
		Model: m.Name, Key: key, Horizon: l.Horizon, Horizons: k.horizons(),
		Kind: m.Kind, Rule: string(m.Settings.RuleName()), Loss: m.Loss.Name, Switches: k.viewSwitches(),
		Rounds: l.Rounds, Pending: l.Open, Expired: l.Expired, Skipped: l.Skipped,
		Report: l.Report(m), Watched: k.watched(),
	}
	view.Pending += k.pendingAt(l.Horizon)
	k.completeExperiment(l, view.Experiment)
	return view, e.Err()
}

// peekLearner gives an empty learner for a key that a control has made or reset.
func (e *Engine) peekLearner(modelName, key string, horizon int) (*keyState, *learner.Learner) {
	s := e.byName[modelName]
	if s == nil {
		return nil, nil
	}
	k := s.peek(key)
	switch {
	case k == nil:
		return nil, nil
	case len(k.learners) == 0 && horizon <= 0:
		return k, learner.Empty()
	case len(k.learners) > 0 && horizon < 0:
		return k, &k.learners[0]
	}
	return k, k.learners.At(horizon)
}

// History is the recorded past of a watched learner.
type History struct {
	Points []Point `json:"points"`
	// Predictions and Outcomes are those of the latest rounds, oldest first, where both are numbers.
	// For quantiles the prediction is the middle one.
	Predictions []float64 `json:"predictions"`
	Outcomes    []float64 `json:"outcomes"`
	// Intervals has those of the same rounds, by level.
	Intervals map[string]learner.Band `json:"intervals,omitempty"`
}

// History returns what has been recorded of a learner, which is nothing unless it is watched.
func (e *Engine) History(modelName, key string, horizon int) (History, error) {
	history := History{Points: []Point{}, Predictions: []float64{}, Outcomes: []float64{}}
	k, l := e.peekLearner(modelName, key, horizon)
	if l == nil || l.Recent == nil {
		return history, e.Err()
	}
	history.Points = append(history.Points, k.traceOf(l).points...)
	// The trace's spacing grows, so its last point may be many rounds old.
	if n := len(history.Points); n > 0 && history.Points[n-1].Round < l.Rounds {
		history.Points = append(history.Points, pointOf(k.shard.model, l, e.meta.Now-e.meta.Ahead))
	}
	history.Predictions, history.Outcomes = l.Recent.AppendTo(history.Predictions, history.Outcomes)
	history.Intervals = l.Recent.Bands()
	return history, e.Err()
}
