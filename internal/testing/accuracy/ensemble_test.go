package accuracy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/model"
)

// file is a data set with the delay of its outcomes, and the RMSE that auto had on it in the first release.
type file struct {
	name     string
	delay    int
	released float64
}

func (f file) String() string { return fmt.Sprintf("%s, delay %d", f.name, f.delay) }

var (
	onTime = []file{
		{"electric_load", 0, 1392.62}, {"france_load_65", 0, 1022.6}, {"france_load_regions", 0, 141.159},
		{"trump_approval", 0, 0.505325}, {"uk_electricity", 0, 969.42}, {"tennis_bookmakers", 0, 0.399417},
	}
	delayed = []file{
		{"electric_load", 6, 1505.87}, {"france_load_65", 6, 1186.37}, {"france_load_regions", 6, 152.5},
		{"trump_approval", 6, 0.753175}, {"uk_electricity", 6, 958.352}, {"tennis_bookmakers", 6, 0.399412},
	}
	production = []file{
		{"forecasts/prices_de", 23, 6.04674}, {"forecasts/prices_np", 23, 3.19474}, {"forecasts/srft_temp", 1, 3.0058},
		{"forecasts/flu_hosp_h0", 0, 2.07625}, {"forecasts/football_epl", 9, 0.459722}, {"forecasts/ecb_gdp", 3, 1.54622},
	}
	everyFile = slices.Concat(onTime, delayed, production)
)

func withRule(rule string) model.Settings {
	return model.Settings{Learning: model.Learning{Rule: rule}}
}

func TestAutoBesideTheAverageAndOtherRules(t *testing.T) {
	t.Log("| File | RMSE | Over the average | Over the best of mlpol, boa and mlprod | Over the first release |")
	for g, group := range [][]file{onTime, delayed, production} {
		var overAverage, overRivals, overReleased []float64
		for i, f := range group {
			tab, rival := read(t, f.name), math.Inf(1)
			rmse := tab.mix(t, model.Settings{}, f.delay).rmse()
			for _, rule := range []string{"mlpol", "boa", "mlprod"} {
				rival = min(rival, tab.mix(t, withRule(rule), f.delay).rmse())
			}
			overAverage, overRivals, overReleased = append(overAverage, rmse/tab.averageRMSE()), append(overRivals, rmse/rival), append(overReleased, rmse/f.released)
			t.Logf("| %s | %.4g | %.3f | %.3f | %.3f |", f, rmse, overAverage[i], overRivals[i], overReleased[i])
			limit := 1.01
			if len(tab.rows) < 200 {
				limit = 1.02
			}
			if g > 0 {
				assert.LessOrEqual(t, overAverage[i], limit, f)
				assert.LessOrEqual(t, overRivals[i], 1.025, f)
			}
		}
		t.Logf("| Geometric mean | | %.3f | %.3f | %.3f |", geometricMean(overAverage), geometricMean(overRivals), geometricMean(overReleased))
		assert.LessOrEqual(t, geometricMean(overReleased), []float64{1.005, 1.015, 1}[g])
	}
}

// withGlitches multiplies one forecast by ten in 1% of the rows.
func (tab table) withGlitches(seed uint64) table {
	random, hit := rand.New(rand.NewPCG(seed, 1)), table{tab.experts, slices.Clone(tab.rows)}
	for _, n := range random.Perm(len(tab.rows))[:(len(tab.rows)+50)/100] {
		forecasts := slices.Clone(tab.rows[n].forecasts)
		order := random.Perm(len(forecasts))
		forecasts[order[slices.IndexFunc(order, func(i int) bool { return !math.IsNaN(forecasts[i]) })]] *= 10
		hit.rows[n].forecasts = forecasts
	}
	return hit
}

func TestForecastsTenTimesTooLarge(t *testing.T) {
	var all []float64
	for _, f := range slices.Concat(onTime, production) {
		tab := read(t, f.name)
		clean := tab.mix(t, model.Settings{}, f.delay).rmse()
		var ratios []float64
		for seed := range uint64(3) {
			ratios = append(ratios, tab.withGlitches(seed).mix(t, model.Settings{}, f.delay).rmse()/clean)
		}
		t.Logf("| %s | %.3f |", f, ratios)
		all = append(all, ratios...)
	}
	t.Logf("| Geometric mean | %.3f | worst %.3f |", geometricMean(all), slices.Max(all))
	assert.LessOrEqual(t, geometricMean(all), 1.02)
}

func TestRareEventsWithOneModelStuck(t *testing.T) {
	for seed, delay := range []int{0, 100} {
		random, tab := rand.New(rand.NewPCG(uint64(seed), 7)), table{experts: []string{"good", "noisy", "stuck"}}
		losses := make([]float64, len(tab.experts))
		for range 50_000 {
			chance := 0.002 * math.Exp(random.NormFloat64()-0.5)
			r := row{outcome: math.Floor(chance + random.Float64()), forecasts: []float64{chance, chance * math.Exp(0.7*random.NormFloat64()), 0.0001}}
			for i, x := range r.forecasts {
				losses[i] -= math.Log(math.Abs(1-r.outcome-x)) / 50_000
			}
			tab.rows = append(tab.rows, r)
		}
		ratio := tab.mix(t, model.Settings{Loss: model.Log}, delay).meanLoss() / slices.Min(losses)
		t.Logf("| delay %d | %.4f of the best expert's log loss |", delay, ratio)
		assert.LessOrEqual(t, ratio, 1.01)
	}
}

func TestCorrection(t *testing.T) {
	var all []float64
	for _, f := range everyFile {
		tab := read(t, f.name)
		ratio := tab.mix(t, model.Settings{Correct: true}, f.delay).rmse() / tab.mix(t, model.Settings{}, f.delay).rmse()
		t.Logf("| %s | %.3f |", f, ratio)
		all = append(all, ratio)
		limit := 1.015
		if f.name == "forecasts/srft_temp" || f.name == "electric_load" && f.delay == 0 {
			limit = 0.92
		}
		assert.LessOrEqual(t, ratio, limit, f)
	}
	t.Logf("| Geometric mean | %.3f |", geometricMean(all))
}
