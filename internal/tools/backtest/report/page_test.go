package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/tools/backtest/trace"
)

func TestEveryChangeOfTheLeadHasItsDate(t *testing.T) {
	r := play(t, shared(t, "france_load_65.csv"), rule("mlpol"))
	var spells [][]string
	led := map[string]int{}
	for _, row := range r.out {
		leader := r.heaviest(t, row)
		led[leader]++
		if n := len(spells); n == 0 || spells[n-1][2] != leader {
			spells = append(spells, []string{row["time"], "", leader, "0"})
		}
		spell := spells[len(spells)-1]
		spell[1], spell[3] = row["time"], fmt.Sprint(number(t, spell[3])+1)
	}
	delete(led, "(a tie)")
	p := r.pages()[0]
	listed := p.Lead.Spells.Table[1:]
	assert.Subset(t, spells, listed)
	if len(spells) <= trace.MaxSpells {
		assert.Len(t, listed, len(spells))
	} else {
		assert.Equal(t, fmt.Sprintf("The longest 20 of %d spells in the lead", len(spells)), p.Lead.Spells.Title)
	}
	for _, bar := range p.Lead.Rows[:min(len(led), colours)] {
		assert.Equal(t, counted(led[bar.Name], "round"), bar.Rounds)
	}
	assert.GreaterOrEqual(t, len(p.Lead.Axis.Ticks), 12)
}

func TestALeaderIsNeverAmongTheOthers(t *testing.T) {
	// Of 40 experts, the last 14 are exact in turn. The rest carry more weight in all, but never lead.
	text := "time,outcome," + strings.Join(numbered("e", 40), ",") + "\n"
	for round := range 14 {
		cells := slices.Repeat([]string{""}, 40)
		cells[26+round] = "1"
		text += fmt.Sprintf("%d,1,%s\n", round, strings.Join(cells, ","))
	}
	for round := range 100 {
		text += fmt.Sprintf("%d,1%s%s\n", 14+round, strings.Repeat(",2", 26), strings.Repeat(",", 14))
	}
	var names []string
	for _, s := range play(t, text).pages()[0].chart(t, "weights").Series {
		names = append(names, s.Name)
	}
	assert.Equal(t, append(numbered("e", 40)[26:], "26 others that never led"), names)
}

func TestEachDateHasItsOwnValues(t *testing.T) {
	for name, c := range map[string]struct {
		table  string
		stride int
	}{
		"whole":   {madeUp{[]string{"k"}, numbered("e", 5), 700, days}.String(), 1},
		"thinned": {madeUp{[]string{"k"}, numbered("e", 200), 1601, days}.String(), 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := play(t, c.table, rule("mlpol"))
			p, given := r.pages()[0], records(t, c.table)
			require.Len(t, p.Rounds.Table, 2+(len(r.out)-1)/c.stride)
			for i, row := range p.Rounds.Table[1:] {
				want := r.out[i*c.stride]
				require.Equal(t, []string{want["time"], r.heaviest(t, want)}, []string{row[0], row[3]})
				require.Equal(t, number(t, want["outcome"]), number(t, row[1]))
				require.InEpsilon(t, number(t, want["prediction"]), number(t, row[2]), 1e-6)
				require.InDelta(t, number(t, want["weight_e0"]), p.Readout.Weights[i][0], 5.1e-5)
				require.Equal(t, number(t, given[i*c.stride]["e0"]), p.Readout.Forecasts[i][0])
			}
			assert.Equal(t, c.stride > 1, strings.Contains(r.html(t), "holds at most 1,500 rounds of 200 experts"))
		})
	}
}

func TestSleepersAreScoredOnTheirOwnRounds(t *testing.T) {
	text := shared(t, "tennis_bookmakers.csv")
	r := play(t, text)
	var own, ruled, awake float64
	for i, row := range records(t, text) {
		if row["stan_james"] != "" {
			own += math.Pow(number(t, row["stan_james"])-number(t, row["outcome"]), 2)
			ruled += math.Pow(number(t, r.out[i]["prediction"])-number(t, row["outcome"]), 2)
			awake++
		}
	}
	experts := r.experts()
	row := experts.row(t, "stan_james")
	assert.Equal(t, []string{fmt.Sprintf("%.5f", math.Sqrt(own/awake)), fmt.Sprintf("%.5f", math.Sqrt(ruled/awake))}, row[2:4])
	assert.Equal(t, "0.38875", row[2])

	assert.ElementsMatch(t, []string{"pinnacle", "bet365"}, []string{experts.Table[1][0], experts.Table[2][0]})
	gone := experts.row(t, "centrebet")
	assert.Regexp(t, `^\(0\.\d+\)$`, gone[1])
	assert.Equal(t, "2007-09-09", gone[5])
	assert.Regexp(t, `stan_james +\(0\.\d+\) +0\.38875`, r.text(t))
}

func TestOutcomesOfZeroAndOneGetCalibration(t *testing.T) {
	p := play(t, "outcome,a\n0,0.12\n1,0.18\n0,0.15\n0,0.15\n1,1\n").pages()[0]
	require.NotNil(t, p.Calibration)
	assert.Equal(t, [][]string{{"0.1 to 0.2", "0.15000", "0.25000", "4"}, {"0.9 to 1.0", "1.0000", "1.0000", "1"}}, p.Calibration.Bins.Table[1:])
	assert.False(t, slices.ContainsFunc(p.Charts, func(c chart) bool { return c.Name == "forecast" }))
	assert.Nil(t, play(t, "outcome,a\n0,0.1\n1,0.9\n2,1\n").pages()[0].Calibration)
}

func TestVerdictSaysBetterOrWorse(t *testing.T) {
	// The even mix misses by 1, and then a alone by 2.
	r := play(t, "outcome,a,b\n10,12,6\n10,12,6\n", rule("mlpol"))
	assert.Equal(t, "mlpol did worse than the plain average (RMSE 58.1% higher), and better than the best expert (RMSE 20.9% lower).", r.verdict(&r.Summary))

	// Even weights earn 1.25 twice. After the first day mlpol holds a alone, which then halves.
	r = play(t, "time,a,b\n1,2,0.5\n2,0.5,2\n", rule("mlpol"), loss("log_wealth"))
	assert.Contains(t, r.verdict(&r.Summary), "worse than the plain average (final wealth 60.0% lower)")
	assert.Equal(t, "60.0% worse", r.comparison().row(t, "mlpol")[1])
	wealth := r.pages()[0].chart(t, "wealth")
	assert.InDeltaSlice(t, []float64{0.625, 1.5625, 1}, []float64{wealth.end(t, "mlpol"), wealth.end(t, "plain average"), wealth.end(t, "best expert")}, 1e-9)

	r = play(t, "outcome,a\n1,2\n")
	assert.Equal(t, "auto did as well as the plain average, and as well as the best expert.", r.verdict(&r.Summary))
}

func TestQuantilesChartTheBestExpertOfTheVerdict(t *testing.T) {
	r := play(t, shared(t, "covid_deaths_quantiles.csv"))
	for i, p := range r.pages() {
		k, gain := r.keysByGain()[i], p.chart(t, "gain")
		assert.InEpsilon(t, float64(k.Rounds)*(k.BestExpert.MeanLoss-k.PlainAverage.MeanLoss), gain.end(t, "best expert for each quantile"), 1e-9)
		assert.InEpsilon(t, float64(k.Rounds)*(k.MeanLoss-k.PlainAverage.MeanLoss), gain.end(t, "auto"), 1e-9)
		assert.Contains(t, p.chart(t, "weights").Caption, "Each quantile has weights of its own, and their mean is used")
	}
	// This expert never slept, so the rule's loss beside it is the whole of it.
	assert.Equal(t, r.comparison().row(t, "auto")[2], r.experts().row(t, "EuroCOVIDhub_ensemble")[3])
}

func TestEveryKeyIsListedByGainAndLinkedToItsCharts(t *testing.T) {
	r := play(t, madeUp{numbered("key", 150), numbered("e", 3), 6, days}.String())
	keys, pages, html := r.keys(), r.pages(), r.html(t)
	require.Len(t, keys.Table, 151)
	require.Len(t, pages, 150)
	var ratios []float64
	for i, row := range keys.Table[1:] {
		ratios = append(ratios, number(t, row[2])/number(t, row[3]))
		assert.GreaterOrEqual(t, ratios[i], slices.Max(ratios)-1e-3)
		assert.Equal(t, row[0], pages[i].Name)
		assert.True(t, strings.Contains(html, fmt.Sprintf(`<a href="#%s">%s</a>`, pages[i].ID, row[0])))
	}
	assert.Empty(t, r.limits())

	text := r.text(t)
	assert.Contains(t, text, "  "+pages[0].Name+" ")
	assert.Contains(t, text, "  "+pages[149].Name+" ")
	assert.Contains(t, text, "the best 10 and the worst 10, and leaves out 130 keys")
}

func TestAHugeTableNamesTheLimitsThatItMeets(t *testing.T) {
	r := play(t, madeUp{numbered("key", 6000), numbered("e", 2), 2, days}.String(), rule("mlpol"))
	html, keys := r.html(t), r.keys()
	assert.Less(t, len(html), 5<<20)
	assert.True(t, strings.Contains(html, "charts only the first 500 of the table&#39;s 6,000 keys"))
	assert.Contains(t, keys.Notes[1], "the best 2,500 and the worst 2,500")
	for _, key := range numbered("key", trace.MaxKeys) {
		keys.row(t, key)
	}
}

func TestRidgeIsNotFlattened(t *testing.T) {
	p := play(t, shared(t, "france_load_65.csv"), rule("ridge")).pages()[0]
	for _, name := range []string{"weights", "regret"} {
		c := p.chart(t, name)
		drawn := c.extent(nil)
		for _, s := range c.Series {
			assert.NotContains(t, s.Name, "others")
			if s.Name != "bound" {
				drawn = drawn.with(c.extent(s.values))
			}
		}
		s := c.fitScale()
		assert.Greater(t, s.place(drawn.high)-s.place(drawn.low), side/2.0, name)
	}
	assert.Regexp(t, `ends at [\d,]+\. .* run off the chart: bound\.`, p.chart(t, "regret").Caption)
}

func TestLongNamesStayApartOnATerminal(t *testing.T) {
	ends := strings.Repeat("x", 50)
	text := play(t, madeUp{[]string{"k"}, []string{ends + "north" + ends, ends + "south" + ends}, 3, days}.String()).text(t)
	assert.Contains(t, text, "  "+ends+"north"+ends+"\n")
	assert.Contains(t, text, "  "+ends+"south"+ends+"\n")
}

func TestOddTablesGiveFinitePages(t *testing.T) {
	for _, c := range []struct{ loss, table string }{
		{"squared", "outcome,a\n0,0\n"},
		{"squared", "outcome,a,b\n1e50,-1e50,0\n1e-50,0,0\n"},
		{"squared", "time,outcome,a,b,c\n1e300,5,5,5,\n1.7e308,5,5,5,\n"},
		{"squared", "time,outcome,a\n0,5,5\n1e-320,5,5\n"},
		{"squared", "time,outcome,a\n0001-01-01,5,4\n9999-12-31,5,6\n"},
		{"squared", "time,outcome\n1,5\n2,6\n3,7\n4,5\n"},
		{"percentage", "outcome,a,b\n0,1,2\n0,0,0\n"},
		{"log", "outcome,a,b\n1,0,1\n0,1,1\n"},
		{"zero_one", "outcome,a,b\ncat,cat,dog\ndog,,dog\n"},
		{"log_wealth", "a,b\n" + strings.Repeat("1e40,1e-40\n", 20)},
	} {
		r := play(t, c.table, loss(c.loss))
		assert.NotRegexp(t, "NaN|Inf|%!", r.text(t), c.table)
		for _, broken := range []string{"NaN", "Inf", "%!", "ZgotmplZ"} {
			assert.False(t, strings.Contains(r.html(t), broken), "%s in the page of %q", broken, c.table)
		}
	}
}

func TestNamesCannotActOnATerminal(t *testing.T) {
	r := play(t, madeUp{[]string{"\x1b[31mred", "b"}, []string{"<script>x", "c"}, 2, days}.String())
	assert.NotContains(t, r.text(t), "\x1b")
	assert.False(t, strings.Contains(r.html(t), "<script>x"))
}
