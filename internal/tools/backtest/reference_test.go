package backtest

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOperaCases(t *testing.T) {
	rules := map[string]string{"EWA": "hedge", "FS": "fixed_share", "MLpol": "mlpol", "BOA": "boa", "MLprod": "mlprod", "OGD": "ogd", "Ridge": "ridge"}
	cases := records(t, shared(t, "reference/cases.csv"))
	require.Len(t, cases, 32)
	for _, c := range cases {
		t.Run(c["file"], func(t *testing.T) {
			options := withRule(rules[c["rule"]])
			m := &options.Model
			m.Gradient = new(c["gradient"] == "true")
			for name, setting := range map[string]**float64{"tau": &m.Tau, "eta": &m.Eta, "alpha": &m.Alpha, "lambda": &m.Lambda} {
				if c[name] != "" {
					*setting = new(c.number(t, name))
				}
			}
			rounds := int(c.number(t, "rounds"))
			result, got := predict(t, strings.Join(strings.Split(shared(t, "data/"+c["data"]), "\n")[:1+rounds], "\n"), options)
			assert.Equal(t, rounds, result.Rounds)
			assert.InEpsilon(t, c.number(t, "mean_loss"), result.MeanLoss, 1e-9)
			require.Len(t, got, rounds)
			for i, want := range records(t, shared(t, "reference/"+c["file"])) {
				require.InEpsilon(t, want.number(t, "prediction"), got[i].number(t, "prediction"), 1e-9, "round %d", i+1)
				for _, name := range result.Names {
					require.InDelta(t, want.number(t, name), got[i].number(t, "weight_"+name), 1e-9, "round %d, %s", i+1, name)
				}
			}
		})
	}
}

func TestStockWealth(t *testing.T) {
	prices := shared(t, "data/nyse_o.csv")
	header, _, _ := strings.Cut(prices, "\n")
	for _, want := range records(t, shared(t, "reference/nyse_wealth.csv")) {
		options := withRule("eg")
		options.Model.Eta, options.Model.Loss = new(0.05), "log_wealth"
		if want["stocks"] != "all" {
			options.Table.Ignore = slices.DeleteFunc(strings.Split(header, ","), func(name string) bool { return strings.Contains(want["stocks"], name) })
		}
		got := run(t, prices, options)
		assert.InEpsilon(t, want.number(t, "eg_eta_0.05"), *got.Wealth, 1e-9)
		assert.InEpsilon(t, want.number(t, "uniform_rebalanced"), *got.PlainAverage.Wealth, 1e-9)
		assert.InEpsilon(t, want.number(t, "best_stock"), *got.BestExpert.Wealth, 1e-9)
		assert.InEpsilon(t, want.number(t, "best_rebalanced"), *got.BestMix.Wealth, 1e-5)
	}
}

// TestSummary checks the comparisons against opera's, and auto against the best of its self-tuning
// rules. With -v it prints the accuracy table of the docs.
func TestSummary(t *testing.T) {
	var ratios []float64
	for _, want := range records(t, shared(t, "reference/summary.csv")) {
		options, measure := Options{}, func(s Score) float64 { return *s.RMSE }
		best := func(a, b float64) bool { return a < b }
		switch want["metric"] {
		case "mean_pinball":
			measure = func(s Score) float64 { return s.MeanLoss }
		case "final_wealth":
			options.Model.Loss, measure, best = "log_wealth", func(s Score) float64 { return *s.Wealth }, func(a, b float64) bool { return a > b }
		}
		got := run(t, shared(t, "data/"+want["data"]+".csv"), options)
		assert.InEpsilon(t, want.number(t, "uniform"), measure(got.PlainAverage), 1e-7, want["data"])
		assert.InEpsilon(t, want.number(t, "best_expert"), measure(got.BestExpert.Score), 1e-7, want["data"])
		// opera shares a sleeper's weight among the others by their own weights, and we share it evenly.
		tolerance := 1e-5
		if got.Sleepers {
			tolerance = 0.01
		}
		assert.InEpsilon(t, want.number(t, "convex_oracle"), measure(got.BestMix.Score), tolerance, want["data"])
		require.NotNil(t, got.Regret.Bound, want["data"])
		assert.LessOrEqual(t, got.Regret.Regret, *got.Regret.Bound+got.Regret.Measured, want["data"])

		rival := "MLpol"
		for _, rule := range []string{"BOA", "MLprod", "MLewa", "EWA", "FS"} {
			if best(want.number(t, rule), want.number(t, rival)) {
				rival = rule
			}
		}
		ratio := measure(got.Score) / want.number(t, rival)
		t.Logf("%s %s: auto %.4g, %s %.4g, ratio %.3f, average %.4g, expert %.4g, mix %.4g", want["data"], want["metric"], measure(got.Score),
			rival, want.number(t, rival), ratio, measure(got.PlainAverage), measure(got.BestExpert.Score), measure(got.BestMix.Score))
		if want["metric"] == "rmse" {
			ratios = append(ratios, ratio)
		}
	}
	require.Len(t, ratios, 6)
	mean := 1.0
	for _, ratio := range ratios {
		mean *= math.Pow(ratio, 1.0/6)
	}
	t.Logf("geometric mean of the RMSE ratios: %.3f", mean)
	assert.LessOrEqual(t, mean, 0.99)
	assert.LessOrEqual(t, slices.Max(ratios), 1.02)
}
