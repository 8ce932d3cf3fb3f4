package backtest

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/internal/engine/learner"
)

// tally is what the rows of some keys showed. It outlasts their learners.
type tally struct {
	all      totals
	keys     []KeyResult
	horizons map[int]*totals
	// losses and awake are the experts', in the plan's order.
	losses  []float64
	awake   []int
	shadows map[string]learner.ShadowView
	skipped Skipped
	clamps  uint64
	noMix   string
	trace   Trace
}

func newTally(p *plan) *tally {
	return &tally{
		horizons: map[int]*totals{}, shadows: map[string]learner.ShadowView{},
		losses: make([]float64, len(p.experts)), awake: make([]int, len(p.experts)),
	}
}

// close sums up an evaluator that has been given all its events.
func (p *evaluator) close() (*tally, error) {
	p.solver.Close()
	f := newTally(p.plan)
	f.skipped, f.noMix, f.clamps = p.skipped, p.solver.NoMix, p.engine.Summary().Models[p.Name].Clamps
	for _, k := range p.keys {
		var ofKey totals
		for _, l := range k.learners {
			if l.rounds == 0 {
				continue
			}
			own, err := p.closeLearner(l, f)
			if err != nil {
				return nil, err
			}
			ofKey.add(own)
			f.all.add(own)
			if p.hasHorizons() {
				f.horizon(l.horizon).add(own)
			}
		}
		if p.source.HasKey && ofKey.rounds > 0 {
			f.keys = append(f.keys, KeyResult{k.name, p.summary(&ofKey)})
		}
	}
	return f, nil
}

// closeLearner enters the records of a learner's experts and shadows, and returns its totals.
func (p *evaluator) closeLearner(l *account, f *tally) (*totals, error) {
	view, err := p.engine.Learner(p.Name, l.key.name, l.horizon)
	if err := cmp.Or(err, context.Cause(p.ctx)); err != nil {
		return nil, err
	}
	floats.Add(f.losses, l.history.ExpertLosses())
	for _, expert := range view.Experts {
		f.awake[p.place(expert.Expert)] += int(expert.Rounds)
	}
	poolShadows(f.shadows, view.Shadows)
	t := &totals{
		learners: 1, rounds: l.rounds, loss: l.loss, average: view.EvenMeanLoss * float64(l.rounds),
		weights: make([]float64, len(p.experts)), bestExpert: l.history.BestExpert(), regret: regretOf(view),
		correction: l.correction.total(), intervals: l.intervals,
	}
	for place, name := range p.experts {
		t.weights[place] = view.Weights[name]
	}
	if p.solver.NoMix == "" {
		t.bestMix = l.history.BestMix()
	}
	return t, p.trace.closed(l.key.name, view)
}

func (f *tally) horizon(horizon int) *totals {
	if f.horizons[horizon] == nil {
		f.horizons[horizon] = &totals{}
	}
	return f.horizons[horizon]
}

// merge takes in the tally of the next keys.
func (f *tally) merge(other *tally) {
	if other.all.rounds > 0 {
		f.all.add(&other.all)
	}
	if f.keys == nil {
		f.keys = other.keys
	} else {
		f.keys = append(f.keys, other.keys...)
	}
	for horizon, own := range other.horizons {
		f.horizon(horizon).add(own)
	}
	floats.Add(f.losses, other.losses)
	for place, rounds := range other.awake {
		f.awake[place] += rounds
	}
	for name, shadow := range other.shadows {
		sum := f.shadows[name]
		sum.Rounds += shadow.Rounds
		sum.MeanLoss += shadow.MeanLoss
		sum.LiveMeanLoss += shadow.LiveMeanLoss
		f.shadows[name] = sum
	}
	f.skipped.merge(&other.skipped)
	f.clamps += other.clamps
	f.noMix = cmp.Or(f.noMix, other.noMix)
	f.mergeRecords(other.trace.Records)
}

func (f *tally) mergeRecords(records []Record) {
	if f.trace.Records == nil {
		f.trace.Records = records
		return
	}
	for place, other := range records {
		own := &f.trace.Records[place]
		own.Loss += other.Loss
		own.RuleLoss += other.RuleLoss
		atEnd := own.AtEnd || other.AtEnd
		if other.Time != "" && (own.Time == "" || placeInTime(other.Time) >= placeInTime(own.Time)) {
			own.Seen = other.Seen
		}
		own.AtEnd = atEnd
	}
}
