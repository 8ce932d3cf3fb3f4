package backtest

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/backtest/hindsight"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// player turns rows into events, and keeps account of what the engine answers.
type player struct {
	*plan
	file   string
	engine *engine.Engine
	events eventMaker
	answer answer
	book   *hindsight.Book
	trace  *tracer

	keys    []*key
	byName  map[string]*key
	rows    int
	skipped Skipped
	// firstTime and lastTime are those of the first key.
	firstTime, lastTime string
	clock
}

// key is the account of one learner.
type key struct {
	name   string
	text   []byte
	ledger *hindsight.Ledger
	// loss sums the losses of what was published.
	rounds int
	loss   float64
	// waiting holds the rows that are predicted but whose outcomes have not arrived, oldest first.
	waiting []waitingRow
}

func newPlayer(plan *plan, file string) (*player, error) {
	e, err := engine.Open(engine.Models{plan.Name: plan.played()}, engine.Options{})
	if err != nil {
		return nil, err
	}
	p := &player{
		plan: plan, file: file, engine: e, events: newEventMaker(plan), answer: answer{engine: e},
		book: hindsight.NewBook(plan.loss, plan.levels, len(plan.experts)), byName: map[string]*key{}, trace: newTracer(plan),
	}
	return p, p.tick()
}

func (p *player) key(name string) *key {
	k := p.byName[name]
	if k == nil {
		// A cell shares its memory with its whole line.
		k = &key{name: strings.Clone(name), text: []byte(name), ledger: p.book.Open()}
		p.keys, p.byName[k.name] = append(p.keys, k), k
	}
	return k
}

// play predicts a row, leaving the prediction in p.answer, and hands over the outcome that is due.
func (p *player) play(row *table.Round) error {
	if p.rows++; p.rows%rowsPerTick == 0 {
		if err := p.tick(); err != nil {
			return err
		}
	}
	k, a, outcome := p.key(row.Key), &p.answer, p.events.outcome(row)
	if a.reset(); k == p.keys[0] && row.Time != "" {
		p.firstTime, p.lastTime = cmp.Or(p.firstTime, row.Time), row.Time
	}
	known := outcome.Shape != engine.Absent || p.loss == "log_wealth"
	series := p.Model.Kind == engine.Series
	if known && p.Delay == 0 && !series {
		if err := p.engine.Apply(p.events.round(engine.OutcomeEvent, k, row, outcome), a); err != nil {
			return err
		}
		return p.account(k, row.Line, row.Time, &a.played, &a.verdict)
	}

	if err := p.engine.Apply(p.events.round(engine.PredictEvent, k, row, engine.Datum{}), a); err != nil {
		return err
	}
	switch {
	case !known && (a.predicted || series):
		a.fault = engine.Fault{Reason: engine.NoValue, Detail: "no outcome"}
	case series:
		// The outcome of a series brings the prediction for the next row, which is asked for then.
		a.verdict = verdict{}
		if err := p.engine.Apply(p.events.answer(k, nil, outcome), &a.verdict); err != nil {
			return err
		}
	}
	if p.Delay > 0 {
		return p.postpone(k, row, outcome)
	}
	return p.account(k, row.Line, row.Time, &a.played, &a.verdict)
}

// account enters a row as scored or skipped.
func (p *player) account(k *key, line int, time string, said *played, v *verdict) error {
	if !v.scored {
		return p.skip(line, &v.fault)
	}
	forecasts := said.forecasts
	if p.Table.Labels {
		forecasts = v.losses
	}
	k.ledger.Add(forecasts, said.awake, v.outcome)
	k.rounds, k.loss = k.rounds+1, k.loss+v.loss
	return p.trace.scored(p.engine, k.name, 0, time, said, v.outcome, v.loss, k.ledger)
}

// skip counts a row that cannot be learned from, or fails if the fault is not the row's own.
func (p *player) skip(line int, fault *engine.Fault) error {
	// The engine names an event's fields, where the user has columns.
	detail := fault.Detail
	if rest, found := strings.CutPrefix(detail, "advice."); found {
		detail = "column " + rest
	} else if rest, found := strings.CutPrefix(detail, "value: "); found {
		detail = "outcome: " + rest
	}
	switch fault.Reason {
	case "":
		fault.Reason, detail = tooEarly, "too early for the built-in experts to forecast"
	case engine.NoAdvice:
		detail = "no expert has a forecast"
	case engine.NoValue, engine.OutOfRange:
	case engine.TooMany:
		if strings.HasPrefix(detail, "id:") {
			detail = fmt.Sprintf("more than %d rows await an outcome: shorten --delay", maxWaiting)
		}
		fallthrough
	default:
		return fmt.Errorf("%s, line %d: %s", p.file, line, strings.TrimPrefix(detail, "advice: "))
	}
	p.skipped.add(SkippedRow{Line: line, Reason: fault.Reason, Detail: detail})
	return nil
}

// played is a prediction with what it was made from, in the order of the plan's experts, level after level.
type played struct {
	forecasts, weights []float64
	awake              []bool
	// numbers holds the prediction itself, one for each level; NaN for a label.
	numbers []float64
}

// verdict is a sink that keeps what became of an outcome.
type verdict struct {
	engine.Discard
	scored        bool
	outcome, loss float64
	losses        []float64
	fault         engine.Fault
}

func (v *verdict) Score(s *engine.Score) {
	v.scored, v.outcome, v.loss = true, s.Outcome.Number, s.Loss
	v.losses = append(v.losses[:0], s.Losses.Values...)
}

func (v *verdict) Rejection(r *engine.Rejection) { v.fault = r.Fault }

// answer is a sink that also keeps the prediction.
type answer struct {
	verdict
	played
	engine    *engine.Engine
	predicted bool
	id        []byte
	label     []byte
}

func (a *answer) reset() { a.predicted, a.scored, a.fault = false, false, engine.Fault{} }

func (a *answer) Prediction(made *engine.Prediction) {
	said := a.engine.Forecasts(made)
	a.predicted, a.id, a.label = true, append(a.id[:0], made.ID...), append(a.label[:0], made.Value.Text...)
	a.forecasts, a.weights = append(a.forecasts[:0], said.Values...), append(a.weights[:0], made.Weights.Values...)
	a.awake = append(a.awake[:0], said.Awake...)
	switch a.numbers = a.numbers[:0]; made.Value.Shape {
	case engine.Number:
		a.numbers = append(a.numbers, made.Value.Number)
	case engine.List:
		a.numbers = append(a.numbers, made.Value.List...)
	default:
		a.numbers = append(a.numbers, math.NaN())
	}
}
