// Package trace records how a backtest went over time, for its report.
//
// Every list by expert is in one order, the caller's. Memory is bounded: when too many rounds have
// come, only every second, fourth or later one is kept. A kept round is never a mean of several.
package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/engine/forecast"
)

const (
	// MaxKeys is how many keys, from the first, are traced.
	MaxKeys = 500
	// MaxPoints is how many rounds are kept over all keys.
	MaxPoints = 20_000
	// MaxCells limits rounds times experts.
	MaxCells = 300_000
	// maxTotals limits the experts' running totals, of which quantiles and horizons multiply the number.
	maxTotals = 8 << 20
	// minPoints is the length below which a key's trace is not thinned.
	minPoints = 16
)

// Round is a scored round. Its lists are only read during the call that it is given to.
type Round struct {
	Key, Time string
	Horizon   int
	// Outcome and Predictions, one for each quantile level, are NaN where they are not numbers.
	Outcome     float64
	Predictions []float64
	Intervals   []forecast.Interval
	Loss        float64
	// Forecasts and Weights come level after level, each with a number for every expert.
	Forecasts, Weights []float64
	Awake              []bool
}

// Standing holds the totals of one learner so far.
type Standing struct {
	// Average is the plain average's loss, and Experts each expert's, level after level.
	Average float64
	Experts []float64
	// Limit is the most that Regret can be, or NaN if no bound holds.
	Regret, Limit float64
}

// Reader gives the present standing of the learner of a key and horizon.
type Reader func(key string, horizon int) (Standing, error)

// Recorder traces the first keys that it is given.
type Recorder struct {
	experts int
	read    Reader
	keys    []*Key
	byName  map[string]*Key
	// points and totals count what all keys hold.
	points, totals int
}

// NewRecorder returns a recorder for rounds with so many experts.
func NewRecorder(experts int, read Reader) *Recorder {
	return &Recorder{experts: experts, read: read, byName: map[string]*Key{}}
}

// Room returns how many rounds can be kept with so many experts.
func Room(experts int) int { return min(MaxPoints, MaxCells/experts) }

// Follows reports whether a key's rounds are traced, or would be.
func (r *Recorder) Follows(key string) bool {
	most := min(MaxKeys, max(Room(r.experts)/minPoints, 1))
	return len(r.keys) < most || r.byName[key] != nil
}

// Add records a round of a key that the recorder follows. The round's learner has just scored it.
func (r *Recorder) Add(round *Round) error {
	k := r.byName[round.Key]
	if k == nil {
		k = newKey(strings.Clone(round.Key), r.experts)
		r.keys = append(r.keys, k)
		r.byName[k.Name] = k
	}
	k.add(round)
	if (k.Rounds-1)%k.Stride != 0 {
		return nil
	}
	if err := k.refresh(r.read); err != nil {
		return err
	}
	r.points++
	r.totals += k.keep()
	for r.points > Room(r.experts) || r.totals > maxTotals {
		longest := slices.MaxFunc(r.keys, func(a, b *Key) int { return cmp.Compare(len(a.Points), len(b.Points)) })
		if len(longest.Points) <= minPoints {
			break
		}
		r.thin(longest)
	}
	return nil
}

func (r *Recorder) thin(k *Key) {
	r.points -= len(k.Points)
	r.totals -= k.totalsHeld()
	k.thin()
	r.points += len(k.Points)
	r.totals += k.totalsHeld()
}

// Close takes the last reading of a key's learners, which need not exist afterwards.
func (r *Recorder) Close(key string) error {
	if k := r.byName[key]; k != nil {
		return k.refresh(r.read)
	}
	return nil
}

// Finish returns the keys in the order in which they came. All must have been closed.
func (r *Recorder) Finish() []*Key {
	for _, k := range r.keys {
		k.finish()
	}
	return r.keys
}
