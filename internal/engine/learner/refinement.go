package learner

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/model"
)

// refiner learns what is added to a mix of numbers: a correction, and intervals.
type refiner struct {
	forecast.Learner
	// saved is how much less the published predictions have lost than their mixes.
	saved float64
}

// refine gives a weighted prediction the correction and intervals that the model asks for.
func (l *Learner) refine(w *Workspace, p *Prediction) {
	m := w.model
	if m.Refinement == nil {
		l.refiner = nil // it would be out of date if the setting came back
	}
	if m.Refinement == nil || p.Form != model.NumberForm {
		p.refined = nil
		return
	}
	if l.refiner == nil {
		l.refiner = &refiner{}
	}
	if p.refined == nil {
		p.refined = &forecast.Forecast{}
	}
	w.mix = p.forecast(w.mix, p.Weights(w), noChoice)
	l.refiner.Predict(p.refined, m.Refinement, forecast.Mix{Value: w.mix[0], Spread: p.spread(w, w.mix[0]), Pinned: p.Pinned})
}

// spread is the mean distance of the forecasts from their mix, without those that auto kept out as absurd.
func (p *Prediction) spread(w *Workspace, mix float64) float64 {
	screened := w.model.LiveRule().Name == aggregator.Auto && !p.Pinned
	sum, count := 0.0, 0.0
	for i, x := range p.Forecasts {
		if p.Awake[i] && (!screened || p.weights[i] > 0) {
			sum += math.Abs(x - mix)
			count++
		}
	}
	return sum / count
}

// learnRefinement takes the outcome of a prediction that came after those of delay others.
func (l *Learner) learnRefinement(m *model.Model, p *Prediction, score *Score, delay int) {
	if p.refined == nil || l.refiner == nil || m.Refinement == nil {
		return
	}
	l.refiner.Learn(p.refined, m.Refinement, score.Outcome.Number, delay)
	l.refiner.saved += score.MixLoss - score.Loss
}

// Correction returns what Value holds beyond the mix. If the prediction was made without the
// setting correct, corrected is false.
func (p *Prediction) Correction() (correction float64, corrected bool) {
	if p.refined == nil || !p.refined.Corrected {
		return 0, false
	}
	return p.refined.Centre - p.refined.Mix, true
}

// Intervals returns the prediction's, narrowest first.
func (p *Prediction) Intervals() []forecast.Interval {
	if p.refined == nil {
		return nil
	}
	return p.refined.Intervals
}

// IntervalView is how one level's intervals have done.
type IntervalView struct {
	Rounds uint64 `json:"rounds"`
	// Coverage is the share of the outcomes that lay within their interval.
	Coverage float64 `json:"coverage"`
	// Score is the mean of the width plus 2/(1−level) times any miss. Less is better.
	Score float64 `json:"score"`
}

// ViewOf turns the sums of a level into means.
func ViewOf(c forecast.Coverage) IntervalView {
	rounds := float64(max(c.Scored, 1))
	return IntervalView{Rounds: c.Scored, Coverage: float64(c.Covered) / rounds, Score: c.Score / rounds}
}

func (r *refiner) describe(m *model.Model, rounds uint64, report *Report) {
	if m.Refinement.Correct {
		report.UncorrectedMeanLoss = new(report.MeanLoss + Mean(m, r.saved, rounds))
	}
	report.Intervals = map[string]IntervalView{}
	for _, level := range m.Refinement.Levels {
		report.Intervals[forecast.LevelName(level)] = ViewOf(r.Coverage(level))
	}
}

// The stored forms below follow those of version 1, which have no room for them.

// IsRefined reports whether EncodeRefinement has anything to write.
func (p *Prediction) IsRefined() bool { return p.refined != nil }

// EncodeRefinement writes the prediction's correction and intervals.
func (p *Prediction) EncodeRefinement(w *codec.Writer) {
	w.Bool(p.refined != nil)
	if p.refined != nil {
		p.refined.Write(w)
	}
}

// DecodeRefinement reads what EncodeRefinement wrote, after Decode.
func (p *Prediction) DecodeRefinement(r *codec.Reader) {
	if r.Bool() {
		p.refined = &forecast.Forecast{}
		p.refined.Read(r)
		r.Require(p.Form == model.NumberForm)
	}
}

// IsRefined reports whether EncodeRefinement has anything to write.
func (set Set) IsRefined() bool {
	for i := range set {
		if l := &set[i]; l.refiner != nil || l.corrections() != nil || l.Recent.hasIntervals() {
			return true
		}
	}
	return false
}

func (l *Learner) corrections() []float64 {
	if x, ok := l.policy.(*mixture); ok {
		return x.corrections
	}
	return nil
}

// EncodeRefinement writes what the learners know of corrections and intervals.
func (set Set) EncodeRefinement(w *codec.Writer) {
	for i := range set {
		l := &set[i]
		w.Bool(l.refiner != nil)
		if l.refiner != nil {
			l.refiner.Write(w)
			w.Float(l.refiner.saved)
		}
		w.List(l.corrections())
		if l.Recent != nil {
			l.Recent.encodeIntervals(w)
		}
	}
}

// DecodeRefinement reads what EncodeRefinement wrote, after DecodeSet.
func (set Set) DecodeRefinement(r *codec.Reader) {
	for i := 0; i < len(set) && !r.Failed(); i++ {
		l := &set[i]
		if r.Bool() {
			l.refiner = &refiner{}
			l.refiner.Read(r)
			l.refiner.saved = r.Float()
		}
		if corrections := r.List(); len(corrections) > 0 {
			x, ok := l.policy.(*mixture)
			// A promotion can have emptied the learner.
			r.Require((!l.HasExperts() || ok && len(corrections) == len(x.totals)) && !slices.ContainsFunc(corrections, math.IsNaN))
			if ok {
				x.corrections = corrections
			}
		}
		if l.Recent != nil {
			l.Recent.decodeIntervals(r)
		}
	}
}
