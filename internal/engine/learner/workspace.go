// Package learner is one round of learning: advice in and a prediction out, then an outcome in and
// a score out. It knows nothing of stores, ids, time or where results go.
package learner

import (
	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/model"
)

// Workspace is what the learners of one model share: the model, their rosters, and memory that
// each call reuses. It is not safe for concurrent use. No call reads what an earlier one left in
// the buffers; where a result points into one, its function says how long it lasts.
type Workspace struct {
	model   *model.Model
	rosters rosterTable
	// The last new learner's advice had firstNames, which gave it firstRoster. The next one's
	// advice is likely to have the same.
	firstNames  []string
	firstRoster *Roster
	known       knownOrder
	// ruleBytes remembers the model's RuleBytes, by the number of experts.
	ruleBytes map[int]int
	grown     bool
	// widest is the most numbers that a round has had, for which the buffers now have room.
	widest int

	places     []int
	attendance []attendance
	// restated and aligned are a round's advice as its loss, and then the present roster, sees it.
	restated, aligned Advice
	// current and even are weights; playedMix, mix and value are forecasts.
	current, even, playedMix, mix, value []float64
	lossVector, builtinForecasts         []float64
	rawLosses, meanWeights               []float64
	paths                                []float64
	round, linear                        aggregator.Round
}

// NewWorkspace returns a workspace for the learners of a model.
func NewWorkspace(m *model.Model) *Workspace {
	return &Workspace{model: m, ruleBytes: map[int]int{}}
}

// Roster returns the shared roster of these names, which must not change afterwards.
func (w *Workspace) Roster(names []string) *Roster { return w.rosters.intern(names) }

// sized returns s with length n, reusing its memory. The contents are unspecified.
func sized[T float64 | int | bool | attendance](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}
