package engine

import (
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
)

// forecasting is what the kinds with full information have in common.
type forecasting struct {
	*shard
	// forecasts is a buffer for the advice of one round.
	forecasts   []input.Named
	expertIndex expertIndex
}

// builtinState is what a key's built-in experts remember.
type builtinState struct {
	learner.Builtins
	// next is a series' prediction that awaits its outcome, if pending.
	next    learner.Prediction
	pending bool
	// further holds its predictions at horizons 2, 3 and so on.
	further []horizonQueue
}

func (f *forecasting) checkChange(*keyState, Op, string) *input.Fault {
	if rule := f.model.LiveRule(); !rule.Elastic {
		return input.Faultf(input.Unsupported, "op: experts cannot come or go under rule %s", rule.Name)
	}
	return nil
}

// add has nothing to do: the expert joins with its next forecast.
func (*forecasting) add(*keyState, string) {}

func (*forecasting) fit(*keyState) {}

// accept checks advice and, only if nothing is wrong, writes it to dst and returns its learner.
func (f *forecasting) accept(k *keyState, dst *learner.Prediction, advice *learner.Submission) (*learner.Learner, *input.Fault) {
	advice.Retired = k.retired()
	l, clamps, fault := k.learners.Accept(f.workspace, &dst.Advice, advice)
	if fault != nil {
		return nil, fault
	}
	k.use()
	f.Clamps += clamps
	return l, nil
}

// weigh makes accepted advice a prediction.
func (f *forecasting) weigh(k *keyState, l *learner.Learner, p *learner.Prediction) {
	p.Controls = f.ControlCount
	l.Predict(f.workspace, p, k.pinned())
}

// answer draws an expert if the model samples, and publishes the prediction unless it is quiet.
func (f *forecasting) answer(k *keyState, p *learner.Prediction, id []byte, quiet bool) {
	if f.model.Sampled {
		k.draw(p, id)
	}
	if !quiet {
		k.publishPrediction(p, id)
	}
}

// clampOutcome returns a checked outcome as it is learned.
func (f *forecasting) clampOutcome(d input.Datum, form model.Form) input.Datum {
	if d.Shape == input.Number && (form == model.NumberForm || form == model.QuantileForm) && !f.model.Loss.PriceRatios {
		d.Number = f.clamp(d.Number)
	}
	return d
}

// settle scores a prediction and learns from it. The outcome must have been checked and clamped,
// and the key marked as used.
func (f *forecasting) settle(k *keyState, p *learner.Prediction, id []byte, outcome *input.Datum, quiet bool) {
	f.settleAs(k, p, id, outcome, scoring{quiet: quiet})
}

// scoring says how an outcome is to be treated.
type scoring struct {
	quiet bool
	// defaulted marks the model's default outcome, and frozen one that came while its key was frozen.
	defaulted, frozen bool
}

// settleAs is settle for an outcome that may be the model's default, or have waited for corrections.
func (f *forecasting) settleAs(k *keyState, p *learner.Prediction, id []byte, outcome *input.Datum, how scoring) {
	var score learner.Score
	p.Score(f.workspace, &score, outcome)
	if f.model.Publishes.Scores && !how.quiet {
		k.publishScore(p, id, &score, how.defaulted)
	}
	for _, interval := range p.Intervals() {
		f.Intervals.Add(forecast.CoverageOf(interval, score.Outcome.Number))
	}
	l := k.learnerOf(p)
	if l == nil || k.isFrozen() || how.frozen {
		f.countSkipped(l)
		return
	}
	result, learned := l.Learn(f.workspace, p, &score)
	if !learned {
		f.countSkipped(l)
		return
	}
	k.countLearned(l, result)
	f.countExperts(p, &score, result.Even)
	if k.watch != 0 {
		k.record(l, p.Value(f.workspace), score.Outcome, p.Intervals())
	}
}

func (f *forecasting) builtinsOf(k *keyState) *builtinState {
	if k.builtins == nil {
		k.builtins = &builtinState{Builtins: learner.NewBuiltins(f.model)}
	}
	return k.builtins
}

// observe shows a round's outcome to the built-in experts. While the key is frozen they see its
// prediction instead, which keeps a bad feed out and their seasons in step. P may be nil.
func (f *forecasting) observe(k *keyState, p *learner.Prediction, outcome *input.Datum) {
	if len(f.model.Builtins) == 0 {
		return
	}
	seen := *outcome
	if k.isFrozen() {
		if p == nil || p.Form == model.ClassForm {
			return
		}
		seen = p.Value(f.workspace)
	}
	switch seen.Shape {
	case input.Number:
		f.builtinsOf(k).Observe(f.model, input.Saturate(seen.Number))
	case input.List:
		f.builtinsOf(k).Observe(f.model, seen.List[len(seen.List)/2])
	}
}
