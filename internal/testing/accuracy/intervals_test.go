package accuracy

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/model"
)

var levels = []float64{0.8, 0.95}

func intervalScore(level, low, high, outcome float64) float64 {
	return high - low + 2/(1-level)*max(low-outcome, outcome-high, 0)
}

// quantile interpolates between sorted values.
func quantile(sorted []float64, share float64) float64 {
	at, part := math.Modf(share * float64(len(sorted)-1))
	return sorted[int(at)] + part*(sorted[min(int(at)+1, len(sorted)-1)]-sorted[int(at)])
}

// judge returns the coverage of one level, and its score over that of the usual alternative: the
// prediction plus or minus that quantile of the sizes of the last 100 errors known. Both are scored
// from a key's round 10 + delay on.
func (r *run) judge(at, delay int) (coverage, ratio float64) {
	errors := map[string][]float64{}
	var rounds, covered, ours, rolling float64
	for _, s := range r.scores {
		stream := fmt.Sprint(s.key, s.horizon)
		past, known := errors[stream], len(errors[stream])-delay-max(s.horizon-1, 0)
		errors[stream] = append(past, math.Abs(s.outcome-s.prediction))
		if known < 10 {
			continue
		}
		half := quantile(slices.Sorted(slices.Values(past[max(known-100, 0):known])), levels[at])
		rolling += intervalScore(levels[at], s.prediction-half, s.prediction+half, s.outcome)
		low, high := s.ends[at][0], s.ends[at][1]
		ours += intervalScore(levels[at], low, high, s.outcome)
		rounds++
		if low <= s.outcome && s.outcome <= high {
			covered++
		}
	}
	return covered / rounds, ours / rolling
}

// judgeAll prints a row, checks the coverage of a long file, and returns the ratios of the scores.
func (r *run) judgeAll(name string, rows, delay int) (ratios [2]float64) {
	line := "| " + name + " |"
	for at, level := range levels {
		var coverage float64
		coverage, ratios[at] = r.judge(at, delay)
		line += fmt.Sprintf(" %.1f%% | %.3f |", 100*coverage, ratios[at])
		if rows > 1000 {
			assert.InDelta(r.t, level, coverage, 0.03, name)
		}
	}
	r.t.Log(line)
	return ratios
}

func TestIntervalsOfEnsembles(t *testing.T) {
	for _, correct := range []bool{false, true} {
		t.Logf("| File, correct: %t | Coverage at 80%% | Score | Coverage at 95%% | Score |", correct)
		var narrow, wide []float64
		for _, f := range slices.Concat(onTime, production) {
			tab := read(t, f.name)
			ratios := tab.mix(t, model.Settings{Intervals: levels, Correct: correct}, f.delay).judgeAll(f.String(), len(tab.rows), f.delay)
			if slices.ContainsFunc(tab.rows, func(r row) bool { return r.outcome != 0 && r.outcome != 1 }) {
				narrow, wide = append(narrow, ratios[0]), append(wide, ratios[1])
			}
		}
		t.Logf("| Geometric mean | | %.3f | | %.3f |", geometricMean(narrow), geometricMean(wide))
		if !correct {
			assert.LessOrEqual(t, geometricMean(narrow), 0.96)
			assert.LessOrEqual(t, geometricMean(wide), 0.90)
		}
	}
}

func TestIntervalsOfSeries(t *testing.T) {
	for _, name := range []string{"series/nyc_taxi", "series/m5_daily", "series/m3_monthly", "us_unemployment"} {
		tab := read(t, name)
		tab.series(t, model.Settings{Intervals: levels}).judgeAll(name, len(tab.rows), 0)
	}
	tab := read(t, "series/nyc_taxi")
	r := tab.series(t, model.Settings{Intervals: levels, Horizons: new(12)})
	r.scores = slices.DeleteFunc(r.scores, func(s scored) bool { return s.horizon != 12 })
	r.judgeAll("series/nyc_taxi, horizon 12", len(tab.rows), 0)
}
