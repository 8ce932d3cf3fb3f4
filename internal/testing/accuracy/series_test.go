package accuracy

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/model"
)

func TestStandardPanelBesideTheFirstRelease(t *testing.T) {
	for _, f := range []file{
		{"series/nyc_taxi", 0, 1174.64}, {"series/m5_daily", 0, 2.42883}, {"series/m3_monthly", 0, 692.581}, {"us_unemployment", 0, 59.8567},
		{"electric_load", 0, 3771.13}, {"france_load_65", 0, 3061.71}, {"france_load_regions", 0, 319.275},
		{"trump_approval", 0, 0.230693}, {"uk_electricity", 0, 1197.62}, {"tennis_bookmakers", 0, 0.500395},
		{"forecasts/prices_de", 0, 3.67904}, {"forecasts/prices_np", 0, 2.06685}, {"forecasts/srft_temp", 0, 2.93317},
		{"forecasts/flu_hosp_h0", 0, 2.03917}, {"forecasts/football_epl", 0, 0.501968}, {"forecasts/ecb_gdp", 0, 0.793608},
	} {
		rmse := read(t, f.name).series(t, model.Settings{}).rmse()
		t.Logf("| %s | %.4g | %.3f |", f.name, rmse, rmse/f.released)
		limit := 1.01
		if f.name == "series/nyc_taxi" {
			limit = 0.70
		}
		assert.LessOrEqual(t, rmse/f.released, limit, f.name)
	}
}

// A forecast is compared if it was made after first + k·stride values of its key. The seasons are told
// to the rivals, and not to the panel. autoETS has the RMSE at each horizon that autoets.py prints.
var stepsAhead = []struct {
	name          string
	first, stride int
	seasons       []int
	autoETS       map[int]float64
}{
	{"series/nyc_taxi", 1344, 89, []int{48, 336}, map[int]float64{1: 1617.6042, 12: 12035.7556, 48: 5870.7772}},
	{"series/m5_daily", 400, 61, []int{7}, map[int]float64{1: 2.0547, 12: 2.7356, 48: 4.2394}},
	{"series/m3_monthly", 48, 7, []int{12}, map[int]float64{1: 681.2959, 12: 1062.9916, 48: 2011.3292}},
}

func TestSeveralStepsAhead(t *testing.T) {
	t.Log("| File | Horizon | RMSE | Over the best seasonal naive | Over AutoETS |")
	for _, c := range stepsAhead {
		tab, values := read(t, c.name), map[string][]float64{}
		for _, row := range tab.rows {
			values[row.key] = append(values[row.key], row.outcome)
		}
		scores := tab.series(t, model.Settings{Horizons: new(48)}).scores
		for _, horizon := range []int{1, 12, 48} {
			made, naive := map[string]int{}, make([]float64, len(c.seasons))
			var total, rounds float64
			for _, s := range scores {
				if s.horizon != horizon {
					continue
				}
				made[s.key]++ // which is how many values the prediction had seen
				seen := made[s.key]
				if seen < c.first || (seen-c.first)%c.stride != 0 {
					continue
				}
				total, rounds = total+s.loss, rounds+1
				for i, season := range c.seasons {
					miss := values[s.key][seen-season+(horizon-1)%season] - s.outcome
					naive[i] += miss * miss
				}
			}
			rmse, overNaive := math.Sqrt(total/rounds), math.Sqrt(total/min(naive[0], naive[len(naive)-1]))
			t.Logf("| %s | %d | %.4g | %.3f | %.3f |", c.name, horizon, rmse, overNaive, rmse/c.autoETS[horizon])
			assert.Less(t, overNaive, 1.05, "%s, horizon %d", c.name, horizon)
		}
	}
}
