package accuracy

import (
	"encoding/csv"
	"flag"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// row is one round of a file. A sleeper's forecast is NaN.
type row struct {
	key       string
	outcome   float64
	forecasts []float64
}

type table struct {
	experts []string
	rows    []row
}

var measure = flag.Bool("measure", false, "play the real data, which takes about a minute")

func read(t *testing.T, name string) table {
	if !*measure {
		t.Skip("needs -measure")
	}
	file, err := os.Open(testenv.Shared(t, "data/"+name+".csv"))
	require.NoError(t, err)
	defer file.Close()
	lines, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	keyAt, outcomeAt := slices.Index(lines[0], "key"), slices.Index(lines[0], "outcome")
	tab := table{experts: lines[0][outcomeAt+1:]}
	for _, line := range lines[1:] {
		numbers := make([]float64, len(line)-outcomeAt)
		for i, cell := range line[outcomeAt:] {
			numbers[i] = math.NaN()
			if cell != "" {
				numbers[i], err = strconv.ParseFloat(cell, 64)
				require.NoError(t, err)
			}
		}
		r := row{outcome: numbers[0], forecasts: numbers[1:]}
		if keyAt >= 0 {
			r.key = line[keyAt]
		}
		tab.rows = append(tab.rows, r)
	}
	return tab
}

// scored is a round as its score showed it.
type scored struct {
	key                       string
	horizon                   int
	prediction, outcome, loss float64
	// ends holds each interval's low and high.
	ends [][2]float64
}

// run is a sink that keeps every score.
type run struct {
	engine.Discard
	t      *testing.T
	engine *engine.Engine
	scores []scored
}

func (r *run) Score(s *engine.Score) {
	kept := scored{key: s.Key, horizon: s.Horizon, prediction: s.Prediction.Number, outcome: s.Outcome.Number, loss: s.Loss}
	for _, interval := range s.Intervals {
		kept.ends = append(kept.ends, [2]float64{interval.Low, interval.High})
	}
	r.scores = append(r.scores, kept)
}

func (r *run) Rejection(x *engine.Rejection) { r.t.Fatal(x.Detail) }

func start(t *testing.T, settings model.Settings) *run {
	e, err := engine.Open(model.Models{"m": settings}, engine.Options{})
	require.NoError(t, err)
	return &run{t: t, engine: e}
}

func (r *run) apply(event engine.Event, key string) {
	event.Model, event.Key = []byte("m"), []byte(key)
	require.NoError(r.t, r.engine.Apply(&event, r))
}

func (r *run) outcome(key, id string, value float64) {
	r.apply(engine.Event{Type: engine.OutcomeEvent, ID: []byte(id), Value: input.Datum{Shape: input.Number, Number: value}}, key)
}

// mix plays an ensemble. Each outcome comes after delay more rows of its key have been predicted.
func (tab table) mix(t *testing.T, settings model.Settings, delay int) *run {
	settings.Kind = model.Ensemble
	r, waiting := start(t, settings), map[string][]int{}
	deliver := func(key string) {
		n := waiting[key][0]
		waiting[key] = waiting[key][1:]
		r.outcome(key, strconv.Itoa(n), tab.rows[n].outcome)
	}
	for n, row := range tab.rows {
		var advice []input.Named
		for i, x := range row.forecasts {
			if !math.IsNaN(x) {
				advice = append(advice, input.Named{Name: []byte(tab.experts[i]), Datum: input.Datum{Shape: input.Number, Number: x}})
			} else if n == 0 || len(waiting[row.key]) == 0 {
				advice = append(advice, input.Named{Name: []byte(tab.experts[i])})
			}
		}
		r.apply(engine.Event{Type: engine.PredictEvent, ID: []byte(strconv.Itoa(n)), Advice: advice}, row.key)
		waiting[row.key] = append(waiting[row.key], n)
		if len(waiting[row.key]) > delay {
			deliver(row.key)
		}
	}
	for _, key := range tab.keys() {
		for len(waiting[key]) > 0 {
			deliver(key)
		}
	}
	r.checkCertificates(tab.keys())
	return r
}

// series plays the outcomes alone.
func (tab table) series(t *testing.T, settings model.Settings) *run {
	settings.Kind = model.Series
	r := start(t, settings)
	for _, row := range tab.rows {
		r.outcome(row.key, "", row.outcome)
	}
	r.checkCertificates(tab.keys())
	return r
}

func (tab table) keys() (keys []string) {
	for _, row := range tab.rows {
		if !slices.Contains(keys, row.key) {
			keys = append(keys, row.key)
		}
	}
	return keys
}

func (r *run) checkCertificates(keys []string) {
	for _, key := range keys {
		view, err := r.engine.Learner("m", key, -1)
		require.NoError(r.t, err)
		for _, expert := range view.Experts {
			require.LessOrEqual(r.t, expert.Regret, expert.Limit()+1e-9*math.Abs(expert.Regret), expert.Expert)
		}
	}
}

func (r *run) meanLoss() (mean float64) {
	for _, s := range r.scores {
		mean += s.loss / float64(len(r.scores))
	}
	return mean
}

func (r *run) rmse() float64 { return math.Sqrt(r.meanLoss()) }

func (tab table) averageRMSE() float64 {
	total := 0.0
	for _, row := range tab.rows {
		sum, count := 0.0, 0.0
		for _, x := range row.forecasts {
			if !math.IsNaN(x) {
				sum += x
				count++
			}
		}
		miss := sum/count - row.outcome
		total += miss * miss
	}
	return math.Sqrt(total / float64(len(tab.rows)))
}

func geometricMean(ratios []float64) float64 {
	sum := 0.0
	for _, ratio := range ratios {
		sum += math.Log(ratio)
	}
	return math.Exp(sum / float64(len(ratios)))
}
