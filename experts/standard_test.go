package experts_test

import (
	"encoding/csv"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// mixed returns the forecasts of the standard panel under the default rule. The first is 0.
func mixed(series []float64) []float64 {
	panel := experts.Standard()
	rule := must(aggregator.New(aggregator.Auto, len(panel)))
	advice, weights, awake := make([]float64, len(panel)), make([]float64, len(panel)), make([]bool, len(panel))
	made := make([]float64, len(series))
	var round aggregator.Round
	for t, outcome := range series {
		for i, expert := range panel {
			advice[i], awake[i] = expert.Forecaster.Forecast()
			expert.Forecaster.Observe(outcome)
		}
		if t == 0 {
			continue
		}
		rule.Weights(weights, awake)
		for i, weight := range weights {
			made[t] += weight * advice[i]
		}
		round.Observe(experts.Squared(), advice, awake, made[t], outcome)
		rule.Update(&round)
	}
	return made
}

// againstLast is the panel's RMSE over that of repeating the last value: the geometric mean over
// the series, and the worst.
func againstLast(all [][]float64) (mean, worst float64) {
	for _, series := range all {
		ratio := rmse(mixed(series), series, 1) / rmse(forecasts(experts.Last(), series), series, 1)
		mean, worst = mean+math.Log(ratio), max(worst, ratio)
	}
	return math.Exp(mean / float64(len(all))), worst
}

func (p process) samples(count, rounds int) [][]float64 {
	all := make([][]float64, count)
	for seed := range all {
		all[seed] = p.sample(rounds, uint64(seed))
	}
	return all
}

func TestStandardPanelOnMadeSeries(t *testing.T) {
	for _, c := range []struct {
		name  string
		p     process
		limit float64 // on the RMSE over 1,000 rounds, where the best possible is 1
	}{
		{"level", level, 1.04},
		{"trend", trend, 1.05},
		{"autoregression", autoregressive(0.7), 1.04},
		{"oscillation", autoregressive(1.2, -0.6), 1.05},
		{"period 4", cycle(4), 1.3},
		{"period 5", cycle(5), 1.3},
		{"period 7", cycle(7), 1.3},
		{"period 12", cycle(12), 1.3},
		{"period 24", cycle(24), 1.3},
	} {
		short, _ := againstLast(c.p.samples(20, 100))
		long, worst := againstLast(c.p.samples(10, 1000))
		series := c.p.sample(1000, 1)
		fit := rmse(mixed(series), series, 100)
		t.Logf("%-16s 100 rounds %.3f, 1000 rounds %.3f; from round 100 %.3f of the least possible", c.name, short, long, fit)
		assert.Less(t, short, 1.0, c.name)
		assert.Less(t, worst, 1.0, c.name)
		assert.Less(t, fit, c.limit, c.name)
	}
}

func TestStandardPanelCostsLittleOnARandomWalk(t *testing.T) {
	for _, rounds := range []int{100, 300, 1000} {
		mean, worst := againstLast(randomWalk.samples(30, rounds))
		t.Logf("%d rounds: %.3f, worst %.3f", rounds, mean, worst)
		assert.Less(t, mean, 1.03)
		if rounds >= 300 {
			assert.Less(t, worst, 1.03)
		}
	}
}

// outcomes returns a data file's outcome column, key by key.
func outcomes(t *testing.T, name string) [][]float64 {
	file, err := os.Open(testenv.Shared(t, "data/"+name+".csv"))
	require.NoError(t, err)
	defer file.Close()
	rows := must(csv.NewReader(file).ReadAll())
	keyAt, tauAt, outcomeAt := slices.Index(rows[0], "key"), slices.Index(rows[0], "tau"), slices.Index(rows[0], "outcome")
	byKey := map[string][]float64{}
	for _, row := range rows[1:] {
		key := ""
		if keyAt >= 0 {
			key = row[keyAt]
		}
		if tauAt < 0 || row[tauAt] == "0.5" {
			byKey[key] = append(byKey[key], must(strconv.ParseFloat(row[outcomeAt], 64)))
		}
	}
	return slices.Collect(maps.Values(byKey))
}

func TestStandardPanelOnRealSeries(t *testing.T) {
	const beats, matches = 0.95, 1.03
	for name, limit := range map[string]float64{
		"us_unemployment": beats, "france_load_65": beats, "france_load_regions": beats, "uk_electricity": beats,
		"tennis_bookmakers": beats, "covid_deaths_quantiles": beats,
		// The steps of these two are uncorrelated, as in a random walk.
		"electric_load": matches, "trump_approval": matches,
	} {
		mean, worst := againstLast(outcomes(t, name))
		t.Logf("%-24s %.3f, worst key %.3f", name, mean, worst)
		assert.Less(t, mean, limit, name)
	}
}

func TestStandardPanelShrugsOffAGlitchAndFollowsAShift(t *testing.T) {
	for name, p := range map[string]process{"level": level, "trend": trend, "walk": randomWalk, "cycle": cycle(7)} {
		clean := p.sample(500, 3)
		for _, at := range []int{0, 1, 2, 10, 200} {
			glitched, shifted := slices.Clone(clean), slices.Clone(clean)
			glitched[at] = 1e9
			for i := at; i < len(shifted); i++ {
				shifted[i] += 1e4
			}
			want := rmse(mixed(clean), clean, at+50)
			assert.Less(t, rmse(mixed(glitched), glitched, at+50)/want, 1.1, "%s, glitch in round %d", name, at)
			assert.Less(t, rmse(mixed(shifted), shifted, at+50)/want, 1.1, "%s, shift in round %d", name, at)
		}
	}
}

// Sizes between the noise and a plain glitch are the hard ones: a model can take them for pattern.
func TestStandardPanelRecoversFromAJumpOfAnySize(t *testing.T) {
	for _, c := range []struct {
		name  string
		p     process
		limit float64
	}{{"level", level, 1.15}, {"trend", trend, 1.15}, {"walk", randomWalk, 1.03}, {"period 7", cycle(7), 1.7}, {"period 24", cycle(24), 1.8}} {
		var shifts, spikes []float64
		for _, clean := range c.p.samples(3, 500) {
			for _, at := range []int{10, 200} {
				want := rmse(mixed(clean), clean, at+50)
				for _, size := range []float64{10, -30, 100, -200, 300, -1000, 1e4} {
					moved := slices.Clone(clean)
					moved[at] += size
					spikes = append(spikes, rmse(mixed(moved), moved, at+50)/want)
					for i := at + 1; i < len(moved); i++ {
						moved[i] += size
					}
					shifts = append(shifts, rmse(mixed(moved), moved, at+50)/want)
				}
			}
		}
		for kind, ratios := range map[string][]float64{"shift": shifts, "spike": spikes} {
			slices.Sort(ratios)
			median, worst := ratios[len(ratios)/2], slices.Max(ratios)
			t.Logf("%-10s %s: median %.2f, worst %.2f", c.name, kind, median, worst)
			assert.Less(t, median, 1.1, "%s, %s", c.name, kind)
			assert.Less(t, worst, c.limit, "%s, %s", c.name, kind)
		}
	}
}

// A great shift cannot be told from a glitch until the next round, so its error is paid twice.
func TestStandardPanelPaysForAGreatShiftAtMostTwice(t *testing.T) {
	all := level.samples(10, 100)
	for _, series := range all {
		for i := 60; i < len(series); i++ {
			series[i] += 1000
		}
	}
	mean, worst := againstLast(all)
	t.Logf("%.2f, worst %.2f", mean, worst)
	assert.Less(t, worst, 1.01*math.Sqrt2)
}

func TestStandardPanelLearnsJumpsThatArePartOfTheSeason(t *testing.T) {
	series := level.sample(24*30, 1)
	for i := range series {
		if hour := i % 24; hour >= 9 && hour < 18 {
			series[i] += 20
		}
	}
	assert.Less(t, rmse(mixed(series), series, 24*20), 1.5, "repeating the last value scores 5.9")
}

func TestStandardPanelGrowsWithAgeUpToALimit(t *testing.T) {
	for rounds, limit := range map[int]int{30: 2600, 5000: 8500} {
		var stored []byte
		for _, expert := range experts.Standard() {
			forecasts(expert.Forecaster, level.sample(rounds, 1))
			stored = must(expert.Forecaster.AppendBinary(stored))
		}
		t.Logf("%d bytes after %d rounds", len(stored), rounds)
		assert.Less(t, len(stored), limit)
	}
}

func BenchmarkStandardPanel(b *testing.B) {
	panel, series := experts.Standard(), cycle(7).sample(1001, 1)
	for t := 0; b.Loop(); t++ {
		for _, expert := range panel {
			expert.Forecaster.Forecast()
			expert.Forecaster.Observe(series[t%len(series)])
		}
	}
}

func TestStandardPanelLearnsSpikesThatKeepComing(t *testing.T) {
	series := level.sample(24*40, 1)
	for i := 20; i < len(series); i += 24 {
		series[i] += 1000
	}
	assert.Less(t, rmse(mixed(series), series, 24*35), 10.0, "repeating the last value scores 289")
}
