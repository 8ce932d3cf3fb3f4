package backtest

import (
	"math"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/backtest/hindsight"
	"github.com/weighvane/weighvane/internal/tools/backtest/trace"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// Trace is what the report shows beyond the totals.
type Trace struct {
	// Keys has the course of the first keys, if [Options.Traced] is set.
	Keys []*trace.Key
	// Records is in the order of [Result.Names].
	Records []Record
}

// Record is how an expert did in the rounds in which it was awake.
type Record struct {
	// Loss is its total over those rounds, and RuleLoss the rule's.
	Loss, RuleLoss float64
	trace.Seen
}

// tracer makes a Trace from the rounds that an evaluator scores.
type tracer struct {
	*plan
	// engine holds the learner that was last scored.
	engine    *engine.Engine
	presence  *trace.Presence
	records   []Record
	recorder  *trace.Recorder
	histories map[tracedLearner]*hindsight.History
}

type tracedLearner struct {
	key     string
	horizon int
}

func newTracer(p *plan) *tracer {
	t := &tracer{
		plan: p, presence: trace.NewPresence(len(p.experts), placeInTime),
		records: make([]Record, len(p.experts)), histories: map[tracedLearner]*hindsight.History{},
	}
	t.recorder = trace.NewRecorder(len(p.experts), t.standing)
	return t
}

// placeInTime is 0 for a time that cannot be read.
func placeInTime(time string) float64 {
	for _, dayFirst := range []bool{false, true} {
		if instant, ok := table.ParseInstant(time, dayFirst); ok {
			return instant.At
		}
	}
	return 0
}

// scored takes in a round that the engine has scored and the learner's history has been given.
func (t *tracer) scored(e *engine.Engine, key string, horizon int, time string, said *prediction, outcome, loss float64, history *hindsight.History) error {
	t.presence.Add(key, time, said.awake)
	for place, awake := range said.awake {
		if awake {
			t.records[place].RuleLoss += loss
		}
	}
	if !t.Traced || !t.recorder.Follows(key) {
		return nil
	}
	t.engine = e
	t.histories[tracedLearner{key, horizon}] = history
	round := trace.Round{
		Key: key, Time: time, Horizon: horizon, Outcome: outcome, Predictions: said.numbers, Loss: loss,
		Forecasts: said.forecasts, Weights: said.weights, Awake: said.awake, Intervals: said.intervals,
	}
	switch {
	case t.loss.Labels:
		round.Outcome, round.Predictions = math.NaN(), []float64{math.NaN()}
	case t.loss.PriceRatios:
		round.Outcome = math.NaN()
	}
	return t.recorder.Add(&round)
}

func (t *tracer) standing(key string, horizon int) (trace.Standing, error) {
	view, err := t.engine.Learner(t.Name, key, horizon)
	if err != nil {
		return trace.Standing{}, err
	}
	c := view.Certificate
	s := trace.Standing{
		Average: view.EvenMeanLoss * float64(view.Rounds), Experts: t.histories[tracedLearner{key, horizon}].LevelLosses(),
		Regret: c.Regret, Limit: math.NaN(),
	}
	if c.Bound != nil {
		s.Limit = c.Limit()
	}
	return s, nil
}

// closed takes a learner's last view. Its key must have no more rounds, and still be in the engine.
func (t *tracer) closed(key string, view *engine.LearnerView) error {
	t.presence.Close(key)
	for _, expert := range view.Experts {
		t.records[t.place(expert.Expert)].Loss += expert.MeanLoss * float64(expert.Rounds)
	}
	return t.recorder.Close(key)
}

// result needs every learner to have been closed.
func (t *tracer) result() Trace {
	for place, seen := range t.presence.Seen() {
		t.records[place].Seen = seen
	}
	return Trace{Keys: t.recorder.Finish(), Records: t.records}
}
