package backtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/backtest/hindsight"
	"github.com/weighvane/weighvane/internal/tools/timeline"
)

// evaluator hands the events of some keys to an engine, and keeps account of what it answers.
type evaluator struct {
	*plan
	ctx    context.Context
	engine *engine.Engine
	answer predictionSink
	solver *hindsight.Solver
	trace  *tracer
	out    *predictionFile
	writer *predictionWriter

	keys   []*key
	byName map[string]*key
	// recent spares a look-up when a key's rows come together.
	recent  *key
	rows    int
	skipped Skipped
	// waiting holds, by slot, the rows whose outcomes have not arrived.
	waiting []waitingRow
	// ahead and aheadText serve a series with horizons.
	ahead     aheadSink
	aheadText []byte
	clock
}

// key has a learner for each of its horizons, shortest first.
type key struct {
	name     string
	learners []*account
	// blanks counts the rows of a series with horizons since its last outcome.
	blanks int
}

// account is the record of one learner: a key at one horizon.
type account struct {
	key     *key
	horizon int
	history *hindsight.History
	// loss sums the losses of what was published.
	rounds     int
	loss       float64
	correction correctionTrial
	intervals  forecast.Coverages
	// awaiting has a series' predictions at this horizon that are yet to be scored, oldest first.
	awaiting []*forecastAhead
}

// origin is what is kept of a row until it is scored.
type origin struct {
	file, time string
	line       int
}

func newEvaluator(ctx context.Context, plan *plan, trace *tracer, out *predictionFile) (*evaluator, error) {
	e, err := engine.Open(model.Models{plan.Name: plan.engineSettings()}, engine.Options{NoHistory: true, TryCorrection: true})
	if err != nil {
		return nil, err
	}
	p := &evaluator{
		plan: plan, ctx: ctx, engine: e, trace: trace, out: out,
		solver: hindsight.NewSolver(plan.loss, plan.levels, len(plan.experts)), byName: map[string]*key{},
	}
	if out != nil {
		p.writer = newPredictionWriter(plan)
	}
	return p, p.tick()
}

func (p *evaluator) learner(name string, horizon int) *account {
	if p.recent == nil || p.recent.name != name {
		p.recent = p.byName[name]
	}
	if p.recent == nil {
		// A cell shares its memory with its whole line.
		p.recent = &key{name: strings.Clone(name)}
		p.keys = append(p.keys, p.recent)
		p.byName[p.recent.name] = p.recent
	}
	k := p.recent
	place, found := sort.Find(len(k.learners), func(i int) int { return horizon - k.learners[i].horizon })
	if !found {
		k.learners = slices.Insert(k.learners, place, &account{key: k, horizon: horizon, history: p.solver.Open()})
	}
	return k.learners[place]
}

// Forecast predicts a row, and scores it too if its event has the outcome.
func (p *evaluator) Forecast(row *timeline.Row, event *engine.Event) error {
	if err := p.countRow(); err != nil {
		return err
	}
	a, from := &p.answer, origin{row.File, row.Time, row.Line}
	if row.Slot >= timeline.MaxWaiting {
		return p.errorAt(from, fmt.Sprintf("more than %d rows await an outcome: shorten --delay", timeline.MaxWaiting))
	}
	if p.Model.Horizons != nil {
		return p.predictAhead(row, event, from)
	}
	a.reset()
	var err error
	switch {
	case event == nil:
		a.fault = input.Fault{Reason: input.OutOfRange, Detail: "the horizon is below 0, and the service has no such learner"}
	case !p.traits.TakesAdvice:
		err = p.applySeries(event)
	default:
		if !p.timeline.HasHorizons() {
			// The draws of output sample depend on the id, and a delay is not to change them.
			event.ID = nil
		}
		err = p.engine.Apply(event, a)
	}
	if err != nil {
		return err
	}
	if !row.Known && (a.predicted || !p.traits.TakesAdvice) {
		a.fault = input.Fault{Reason: input.NoValue, Detail: "no outcome"}
	}
	if row.Slot >= 0 {
		err = p.await(row, from)
	} else {
		err = p.enter(p.learner(row.Key, row.Horizon), from, &a.prediction, &a.scoreSink)
	}
	if err != nil || p.out == nil {
		return err
	}
	return p.out.put(row.Index, p.writer.round(row, a))
}

func (p *evaluator) countRow() error {
	p.rows++
	if p.rows%64 == 0 && p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	if p.rows%rowsPerTick == 0 {
		return p.tick()
	}
	return nil
}

// applySeries first asks for the prediction, which the previous outcome brought.
func (p *evaluator) applySeries(event *engine.Event) error {
	ask := *event
	ask.Type, ask.Value = engine.PredictEvent, input.Datum{}
	err := p.engine.Apply(&ask, &p.answer)
	if err != nil || event.Type == engine.PredictEvent {
		return err
	}
	p.answer.scoreSink.reset()
	return p.engine.Apply(event, &p.answer.scoreSink)
}

// enter records a row as scored or skipped.
func (p *evaluator) enter(l *account, from origin, said *prediction, v *scoreSink) error {
	s := v.at(l.horizon)
	if s == nil {
		return p.skip(from, &v.fault)
	}
	forecasts := said.forecasts
	if p.loss.Labels {
		forecasts = s.losses
	}
	l.history.Add(forecasts, said.awake, s.outcome)
	l.rounds++
	l.loss += s.loss
	l.correction.add(s, p.delayAt(l.horizon))
	for _, interval := range said.intervals {
		l.intervals.Add(forecast.CoverageOf(interval, s.outcome))
	}
	return p.trace.scored(p.engine, l.key.name, l.horizon, from.time, said, s.outcome, s.loss, l.history)
}

// skip counts a row that cannot be learned from, or fails if the fault is not the row's own.
func (p *evaluator) skip(from origin, fault *input.Fault) error {
	detail := inTableTerms(fault)
	switch fault.Reason {
	case "":
		fault.Reason, detail = tooEarly, "too early for the built-in experts to forecast"
	case input.NoAdvice:
		detail = "no expert has a forecast"
	case input.NoValue, input.OutOfRange:
	default:
		return p.errorAt(from, detail)
	}
	if from.file != "" {
		detail += ", in " + from.file
	}
	p.skipped.add(SkippedRow{Line: from.line, Reason: fault.Reason, Detail: detail})
	return nil
}

func (p *evaluator) errorAt(from origin, problem string) error {
	return fmt.Errorf("%s, line %d: %s", cmp.Or(from.file, p.source.Name), from.line, problem)
}

// inTableTerms names the user's columns, where the engine names an event's fields.
func inTableTerms(fault *input.Fault) string {
	switch {
	case fault.Expert != "":
		return fmt.Sprintf("column %s: %s", fault.Expert, fault.Problem)
	case fault.Field == "value":
		return "outcome: " + fault.Problem
	case fault.Field == "advice":
		return fault.Problem
	}
	return fault.Detail
}
