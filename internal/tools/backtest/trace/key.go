package trace

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/internal/engine/forecast"
)

// Key is the trace of one key, with its horizons together.
type Key struct {
	Name string
	// Rounds counts all that were scored. Points has the first, one in every Stride after it, and the last.
	Rounds, Stride int
	Points         []Point
	Horizons       int
	// Best lists the experts that had the least loss at some horizon and level.
	Best []int
	// Lead and Calibration cover every round, kept or not.
	Lead        Lead
	Calibration Calibration

	learners  []*learner
	byHorizon map[int]*learner
	// last is the latest round, and pool the sum of the learners' latest weights.
	last Point
	pool []float64
}

// Point is one round, and where its key stood after it.
type Point struct {
	// Round counts from 1.
	Round, Horizon int
	Time           string
	Outcome, Loss  float64
	Predictions    []float64
	Intervals      []forecast.Interval
	// Forecasts are those at the middle level, and NaN for a sleeper.
	Forecasts []float64
	// Played are the round's weights, as a mean over levels. Weights are the mean of each horizon's latest.
	Played, Weights []float64
	// Leader is the expert with the most of Weights, or NoLeader.
	Leader int
	Total  Total

	// standings has the experts' totals for each learner. Points share those that did not change.
	standings [][]float64
}

// Total holds sums over a key's rounds so far.
type Total struct {
	// Best is the loss of the expert that proves best in the end, chosen for each horizon and level.
	Rule, Average, Best float64
	Experts             []float64
	// Limit is the most that Regret can be, or NaN if no bound holds.
	Regret, Limit float64
}

// learner is what is known of one horizon.
type learner struct {
	horizon  int
	weights  []float64
	standing Standing
	stale    bool
}

func newKey(name string, experts int) *Key {
	list := func() []float64 { return make([]float64, experts) }
	return &Key{
		Name: name, Stride: 1, Lead: Lead{Rounds: make([]int, experts)}, byHorizon: map[int]*learner{},
		last: Point{Forecasts: list(), Played: list(), Weights: list()}, pool: list(),
	}
}

func (k *Key) learner(horizon int) *learner {
	l := k.byHorizon[horizon]
	if l == nil {
		l = &learner{horizon: horizon, weights: make([]float64, len(k.pool))}
		k.learners = append(k.learners, l)
		k.byHorizon[horizon] = l
		k.Horizons++
	}
	return l
}

func (k *Key) add(round *Round) {
	k.Rounds++
	p, experts, levels := &k.last, len(k.pool), len(round.Predictions)
	p.Round, p.Horizon, p.Time = k.Rounds, round.Horizon, round.Time
	p.Outcome, p.Loss = round.Outcome, round.Loss
	p.Predictions = append(p.Predictions[:0], round.Predictions...)
	p.Intervals = append(p.Intervals[:0], round.Intervals...)
	p.Total.Rule += round.Loss

	middle := (levels - 1) / 2
	copy(p.Forecasts, round.Forecasts[middle*experts:])
	for place, awake := range round.Awake {
		if !awake {
			p.Forecasts[place] = math.NaN()
		}
	}
	clear(p.Played)
	for weights := range slices.Chunk(round.Weights, experts) {
		floats.AddScaled(p.Played, 1/float64(levels), weights)
	}

	l := k.learner(round.Horizon)
	l.stale = true
	floats.Sub(k.pool, l.weights)
	copy(l.weights, p.Played)
	floats.Add(k.pool, l.weights)
	floats.ScaleTo(p.Weights, 1/float64(k.Horizons), k.pool)

	p.Leader = leader(p.Weights)
	k.Lead.add(p)
	k.Calibration.add(round.Predictions[middle], round.Outcome)
}

// refresh reads the learners that have scored a round since they were last read.
func (k *Key) refresh(read Reader) error {
	for _, l := range k.learners {
		if !l.stale {
			continue
		}
		standing, err := read(k.Name, l.horizon)
		if err != nil {
			return err
		}
		l.standing, l.stale = standing, false
	}
	return nil
}

// keep makes a point of the latest round, and returns how many more totals are held.
func (k *Key) keep() int {
	p := k.last
	// A cell shares its memory with its whole line.
	p.Time = strings.Clone(p.Time)
	p.Predictions, p.Forecasts = slices.Clone(p.Predictions), slices.Clone(p.Forecasts)
	p.Intervals = slices.Clone(p.Intervals)
	p.Played, p.Weights = slices.Clone(p.Played), slices.Clone(p.Weights)
	for _, l := range k.learners {
		p.Total.Average += l.standing.Average
		p.Total.Regret += l.standing.Regret
		p.Total.Limit += l.standing.Limit
		p.standings = append(p.standings, l.standing.Experts)
	}
	k.Points = append(k.Points, p)
	return k.totalsOf(&p)
}

// totalsOf returns the most words of memory that a point's standings can add to those of the point before.
func (k *Key) totalsOf(p *Point) int {
	const sliceHeader = 3
	return sliceHeader*len(p.standings) + min(k.Stride, len(p.standings))*len(p.standings[0])
}

func (k *Key) totalsHeld() int {
	held := 0
	for i := range k.Points {
		held += k.totalsOf(&k.Points[i])
	}
	return held
}

func (k *Key) thin() {
	k.Stride *= 2
	k.Points = slices.Clone(slices.DeleteFunc(k.Points, func(p Point) bool { return (p.Round-1)%k.Stride != 0 }))
}

// finish keeps the last round, and works out the totals that depend on who was best in the end.
func (k *Key) finish() {
	if k.Points[len(k.Points)-1].Round < k.Rounds {
		k.keep()
	}
	k.Lead.finish()
	experts := len(k.pool)
	for i := range k.Points {
		k.Points[i].Total.Experts = make([]float64, experts)
	}
	for h, l := range k.learners {
		for from := 0; from < len(l.standing.Experts); from += experts {
			best := floats.MinIdx(l.standing.Experts[from:][:experts])
			k.Best = append(k.Best, best)
			for i := range k.Points {
				if p := &k.Points[i]; h < len(p.standings) {
					losses := p.standings[h][from:][:experts]
					floats.Add(p.Total.Experts, losses)
					p.Total.Best += losses[best]
				}
			}
		}
	}
	slices.Sort(k.Best)
	k.Best = slices.Compact(k.Best)
}
