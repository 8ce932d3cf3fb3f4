package backtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
)

// sharingBias is a table of two keys whose experts all fall short by the same amount.
func sharingBias(bias float64) string {
	random, lines := rand.New(rand.NewPCG(1, 2)), []string{"key,outcome,a,b"}
	for row := range 600 {
		level := 100 + 10*random.NormFloat64()
		lines = append(lines, fmt.Sprintf("k%d,%g,%g,%g", row%2, level+bias+random.NormFloat64(), level+random.NormFloat64(), level+random.NormFloat64()))
	}
	return strings.Join(lines, "\n")
}

func TestEveryBacktestSaysWhatACorrectionWouldGain(t *testing.T) {
	for _, delay := range []int{0, 3} {
		options := delayed(delay)
		plain := run(t, sharingBias(3), options)
		options.Model.Correct = true
		corrected := run(t, sharingBias(3), options)
		assert.Equal(t, &Correction{Without: plain.Score, With: corrected.Score, Clear: true}, plain.Correction)
		assert.Equal(t, &Correction{Without: plain.Score, With: corrected.Score, Clear: true, Applied: true}, corrected.Correction)
		assert.Less(t, *corrected.RMSE, 0.6**plain.RMSE)
		assert.Equal(t, corrected.Settings, plain.Settings)
		assert.Contains(t, plain.Settings, "correct: true")
		assert.InDelta(t, plain.Regret.Regret+600*(corrected.MeanLoss-plain.MeanLoss), corrected.Regret.Regret, 1e-6)
		assert.InDelta(t, corrected.Regret.Regret-plain.Regret.Regret, corrected.Regret.Correction, 1e-6)

		assert.NotContains(t, run(t, sharingBias(0), delayed(delay)).Settings, "correct")
	}
	assert.Nil(t, run(t, sharingBias(3), Options{Model: model.Settings{Tau: new(0.9)}}).Correction)
}

func TestCoverageAndScoreAreThoseOfThePredictionsFile(t *testing.T) {
	for _, delay := range []int{0, 3} {
		options := delayed(delay)
		options.Model.Intervals = []float64{0.975, 0.57}
		result, rows := predict(t, sharingBias(0), options)
		for level, percent := range map[float64]string{0.57: "57", 0.975: "97.5"} {
			var rounds, covered, score float64
			for _, row := range rows[2*(5+delay):] {
				low, high, outcome := row.number(t, "lo_"+percent), row.number(t, "hi_"+percent), row.number(t, "outcome")
				miss := max(low-outcome, outcome-high, 0)
				rounds, score = rounds+1, score+high-low+2/(1-level)*miss
				if miss == 0 {
					covered++
				}
			}
			got := result.Intervals[fmt.Sprint(level)]
			assert.EqualValues(t, rounds, got.Rounds)
			assert.InDelta(t, covered/rounds, got.Coverage, 1e-12)
			assert.InDelta(t, score/rounds, got.Score, 1e-9)
			assert.InDelta(t, level, got.Coverage, 0.05)
		}
	}
}

func TestASeriesIsScoredAtEveryHorizon(t *testing.T) {
	lines := []string{"time,key,outcome"}
	for time := range 8 {
		outcome := ""
		if time < 5 {
			outcome = fmt.Sprint(time * time)
		}
		lines = append(lines, fmt.Sprintf("%d,a,%s", time, outcome), fmt.Sprintf("%d,b,%s", time, outcome))
	}
	options := Options{Model: model.Settings{Horizons: new(2), Experts: map[string]model.Expert{"last": {Kind: "last"}}}}
	result, rows := predict(t, strings.Join(lines, "\n"), options)

	var got []string
	for _, row := range rows {
		if row["key"] == "b" {
			got = append(got, strings.Join([]string{row["time"], row["cutoff"], row["horizon"], row["prediction"], row["skipped"]}, " "))
		}
	}
	assert.Equal(t, []string{
		"0  1  too_early", "1 0 1 0 ", "2 1 1 1 ", "2 0 2 0 ", "3 2 1 4 ", "3 1 2 1 ", "4 3 1 9 ", "4 2 2 4 ",
		"5 4 1 16 no_value", "6 4 2 16 no_value", "7  1  no_value",
	}, got)
	require.Len(t, result.Horizons, 2)
	assert.InDelta(t, math.Sqrt((1+9+25+49)/4.0), *result.Horizons[0].RMSE, 1e-12)
	assert.InDelta(t, math.Sqrt((16+64+144)/3.0), *result.Horizons[1].RMSE, 1e-12)

	_, err := try(t, sharingBias(0), Options{Model: model.Settings{Horizons: new(2)}})
	assert.ErrorContains(t, err, "outcomes alone")
}
