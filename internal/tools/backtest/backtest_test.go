package backtest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// noisy returns a table in which a is the best expert, with keys taking turns.
func noisy(rows, keys int) string {
	var text strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	text.WriteString("time,key,outcome,c,a,b\n")
	for i := range rows {
		y := 10 + random.NormFloat64()
		fmt.Fprintf(&text, "%d,k%d,%.2f,%.2f,%.2f,%.2f\n", i, i%keys, y, y+2*random.NormFloat64(), y+random.NormFloat64()/2, y+random.NormFloat64())
	}
	return text.String()
}

func TestRowsThatCannotBeLearnedAreListed(t *testing.T) {
	text := "outcome,a,b\n10,10,\n10,,\n,4,4\n10,1e200,1\n10,7,7\n"
	for _, delay := range []int{0, 2} {
		result, rows := predict(t, text, delayed(delay))
		assert.Equal(t, 2, result.Rounds)
		assert.InDelta(t, 4.5, result.MeanLoss, 1e-12)
		assert.Equal(t, []string{"", "no_advice", "no_value", "out_of_range", ""}, column(rows, "skipped"))
		assert.InDelta(t, 4, rows[2].number(t, "prediction"), 1e-12, "a row without an outcome is still predicted")
		assert.Empty(t, rows[1]["prediction"])
		require.Len(t, result.Skipped.Rows, 3)
		assert.Equal(t, SkippedRow{3, input.NoAdvice, "no expert has a forecast"}, result.Skipped.Rows[0])
		assert.Equal(t, SkippedRow{4, input.NoValue, "no outcome"}, result.Skipped.Rows[1])
		assert.Contains(t, result.Skipped.Rows[2].Detail, "column a: 1e+200")
	}
}

func TestDelayMatchesNaiveHedge(t *testing.T) {
	const delay, keys, eta = 7, 3, 0.05
	text := noisy(4*rowsPerTick, keys)
	options := withRule("hedge")
	options.Model.Eta, options.Delay = new(eta), delay
	result, got := predict(t, text, options)
	require.Equal(t, 4*rowsPerTick, result.Rounds)
	assert.LessOrEqual(t, result.Regret.Regret, *result.Regret.Bound+result.Regret.Measured+result.Regret.Drift)

	rows, losses := records(t, text), map[string]float64{}
	for i, row := range rows {
		sum, total := 0.0, 0.0
		for _, name := range result.Names {
			if known := i - keys*(delay+1); known >= 0 {
				losses[row["key"]+name] += math.Pow(rows[known].number(t, name)-rows[known].number(t, "outcome"), 2)
			}
			weight := math.Exp(-eta * losses[row["key"]+name])
			sum, total = sum+weight*row.number(t, name), total+weight
		}
		require.InEpsilon(t, sum/total, got[i].number(t, "prediction"), 1e-9, "row %d", i)
	}
}

func TestRareKeyWaitsForItsOutcome(t *testing.T) {
	text := strings.Replace(noisy(4*rowsPerTick, 1), "\n0,k0,", "\n0,rare,", 1)
	assert.Equal(t, 4*rowsPerTick, run(t, text, delayed(1)).Rounds)
}

func TestEngineForgetsFinishedRounds(t *testing.T) {
	resident := func(rows int) int {
		in, err := table.Open("-", strings.NewReader("outcome,a,b\n"+strings.Repeat("1,2,3\n,2,3\n", rows/2)))
		require.NoError(t, err)
		source, err := table.NewForecasts(in, table.ForecastOptions{})
		require.NoError(t, err)
		plan, err := newPlan(source, delayed(3))
		require.NoError(t, err)
		p, err := newEvaluator(t.Context(), plan, newTracer(plan), nil)
		require.NoError(t, err)
		for part, err := range plan.timeline.Parts(t.Context()) {
			require.NoError(t, err)
			require.NoError(t, part(p))
		}
		entries, _ := p.engine.Resident()
		return entries
	}
	assert.Less(t, resident(20*rowsPerTick), 2*resident(5*rowsPerTick))
}

func TestKeysLearnApart(t *testing.T) {
	result := run(t, "key,outcome,a,b\n"+strings.Repeat("x,1,1,3\ny,3,1,3\n", 50), Options{})
	require.Len(t, result.Keys, 2)
	assert.Equal(t, []string{"a", "b", ""}, []string{result.Keys[0].BestExpert.Name, result.Keys[1].BestExpert.Name, result.BestExpert.Name})
	assert.Greater(t, result.Keys[0].Weights["a"], 0.9)
	assert.Greater(t, result.Keys[1].Weights["b"], 0.9)
	assert.Zero(t, result.BestExpert.MeanLoss)
	assert.Zero(t, result.BestMix.MeanLoss)
	assert.InDelta(t, 1, result.PlainAverage.MeanLoss, 1e-12)
}

func TestOutcomesAloneUseBuiltInExperts(t *testing.T) {
	text := "time,outcome\n1,5\n2,7\n3,10\n4,\n"
	result, rows := predict(t, text, Options{Model: model.Settings{Kind: model.Series, Experts: map[string]model.Expert{"last": {Kind: "last"}}}})
	assert.Equal(t, []string{"", "5", "7", "10"}, column(rows, "prediction"))
	assert.Equal(t, []string{"too_early", "", "", "no_value"}, column(rows, "skipped"))
	assert.InDelta(t, 6.5, result.MeanLoss, 1e-12)
	assert.InDelta(t, 6.5, result.BestExpert.MeanLoss, 1e-12)

	standard := run(t, text, Options{})
	assert.Contains(t, standard.Settings, "kind: series")
	assert.Contains(t, standard.Names, "season_7")
	_, rows = predict(t, text, Options{Model: model.Settings{Quantiles: []float64{0.1, 0.9}}})
	assert.Equal(t, []string{"0.1", "0.9"}, column(rows[6:], "tau"))
}

func TestBuiltInExpertsJoinColumns(t *testing.T) {
	model := model.Settings{Kind: model.Ensemble, Experts: map[string]model.Expert{"m": {Kind: "constant", Value: new(5.0)}}}
	result, rows := predict(t, "outcome,z,a\n5,9,\n5,9,1\n5,9,2\n", Options{Model: model})
	assert.Equal(t, "m", result.BestExpert.Name)
	assert.Equal(t, []string{"0.5", "0", "0.5"}, []string{rows[0]["weight_z"], rows[0]["weight_a"], rows[0]["weight_m"]})
}

func TestQuantilesComeOutInInputOrder(t *testing.T) {
	result, rows := predict(t, "time,tau,outcome,a,b\n1,0.9,10,12,14\n1,0.1,10,6,8\n", Options{})
	assert.Equal(t, []string{"0.9", "0.1"}, column(rows, "tau"))
	assert.Equal(t, []string{"13", "7"}, column(rows, "prediction"))
	assert.Equal(t, 1, result.Rounds)
	assert.InDelta(t, 0.3, result.MeanLoss, 1e-12)
	assert.InDelta(t, 0.2, result.BestExpert.MeanLoss, 1e-12)
}

func TestLabels(t *testing.T) {
	options := withRule("halving")
	options.Model.Loss = "zero_one"
	result, rows := predict(t, "outcome,a,b,c\nrain,sun,sun,rain\n=up,sun,sun,=up\n1,1.00,,1\n", options)
	assert.Equal(t, []string{"sun", "'=up", "1"}, column(rows, "prediction"))
	assert.InDelta(t, 1.0/3, result.MeanLoss, 1e-12)
	assert.InDelta(t, 2.0/3, result.PlainAverage.MeanLoss, 1e-12)
	assert.Equal(t, BestExpert{Name: "c"}, result.BestExpert)
	assert.Nil(t, result.BestMix)
}

// With one expert the engine and the hindsight must agree, whatever the loss does to odd values.
func TestHindsightScoresAsTheEngineDoes(t *testing.T) {
	for _, model := range []model.Settings{
		{Loss: "squared", Range: []float64{0.2, 0.8}}, {Loss: "absolute"}, {Loss: "percentage"}, {Tau: new(0.8)},
		{Loss: "log"}, {Loss: "brier"}, {Loss: "log_wealth"}, {Loss: "zero_one"},
	} {
		result := run(t, "outcome,a\n0,0.3\n0,0\n1,0\n0.5,0.9\n1,1\n", Options{Model: model})
		assert.InEpsilon(t, result.MeanLoss, result.BestExpert.MeanLoss, 1e-12, result.Loss)
		assert.InEpsilon(t, result.MeanLoss, result.PlainAverage.MeanLoss, 1e-12, result.Loss)
	}
}

func TestRankingMatchesSeparateRuns(t *testing.T) {
	for _, delay := range []int{0, 2} {
		text, options := noisy(80, 2), withRule(AllRules)
		options.Delay = delay
		ranking := run(t, text, options).Ranking
		require.Len(t, ranking, 15)
		for i, ranked := range ranking {
			options.Model.Rule = ranked.Rule
			assert.InEpsilon(t, run(t, text, options).MeanLoss, ranked.MeanLoss, 1e-9, ranked.Rule)
			assert.GreaterOrEqual(t, ranked.MeanLoss, ranking[max(i-1, 0)].MeanLoss)
		}
	}
}

func TestRankingNamesRulesThatCannotPlay(t *testing.T) {
	options := withRule(AllRules)
	options.Model.Loss = "absolute"
	reasons := map[string]string{}
	for _, ranked := range run(t, "outcome,a,b\n1,2,3\n1,,3\n", options).Ranking {
		reasons[ranked.Rule] = ranked.Unranked
	}
	assert.Empty(t, reasons["mlpol"])
	assert.Contains(t, reasons["ogd"], "sleep")
	assert.Contains(t, reasons["ridge"], "needs loss squared")
}

func TestSettingsBlockRunsTheSameModel(t *testing.T) {
	text := "outcome,no,a: b,1e3,${HOME}\n1,2,3,1,0\n2,2,3,1,5\n"
	options := withRule("fixed_share")
	m := &options.Model
	m.Eta, m.Tau, m.Gradient, m.Range = new(1e-7), new(0.9), new(false), []float64{-1e21, 1e21}
	m.Prior = map[string]float64{"no": 0.1, "a: b": 0.2, "1e3": 0.3, "${HOME}": 0.4}
	first := run(t, text, options)
	settings, err := config.Parse("weighvane.yaml", []byte(first.Settings), config.Flags{})
	require.NoError(t, err, first.Settings)
	assert.Equal(t, first, run(t, text, Options{Model: settings.Models["forecast"]}))
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	clean := "time,outcome,a,b\n1,10.5,11.25,\n2,9.5,9,8.75\n3,10,10.5,9.5\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"byte-order mark": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":          wide,
		"decimal commas":  strings.NewReplacer(",", ";", ".", ",").Replace(clean),
		"title and gaps":  "Load forecasts\n\n" + strings.ReplaceAll(clean, "\n", "\n,,,\n"),
		"header":          strings.Replace(clean, "time,outcome,a", "Time, OUTCOME , a", 1),
		"R":               "\"\",\"time\",\"outcome\",\"a\",\"b\"\n\"1\",1,10.5,11.25,NA\n\"2\",2,9.5,9,8.75\n\"3\",3,10,10.5,9.5\n",
		"pandas":          ",b,time,outcome,a\n0,,1,10.5,11.25\n1,8.75,2,9.5,9.0\n2,9.5,3,10.0,10.5\n",
	} {
		assert.Equal(t, run(t, clean, Options{}), run(t, text, Options{}), name)
	}
}

func TestRefusals(t *testing.T) {
	const plain, levels = "outcome,a,b\n1,2,3\n", "time,tau,outcome,a\n1,0.5,1,2\n"
	for _, c := range []struct {
		text    string
		options Options
		misuse  bool
		want    string
	}{
		{plain + "1,two,3\n", Options{}, false, "line 3, column 2 (a)"},
		{plain + "1,,3\n", withRule("ridge"), false, "line 3: rule ridge needs all 2 experts"},
		{"outcome,a\n", Options{}, false, "no rows"},
		{"outcome,a\n,1\n", Options{}, false, "line 2: no outcome"},
		{`{"value":1}`, Options{}, false, "replay"},
		{plain, withRule("best"), true, `rule: "best"`},
		{plain, delayed(-1), true, "delay"},
		{"outcome\n1\n", delayed(1), true, "delay: needs columns"},
		{plain, Options{Model: model.Settings{Prior: map[string]float64{"A": 0.5}}}, true, `prior: "A"`},
		{plain, Options{Model: model.Settings{Kind: model.Series}}, true, "--ignore"},
		{plain, Options{Model: model.Settings{Kind: model.Bandit}}, true, "evaluate"},
		{levels, Options{Model: model.Settings{Tau: new(0.9)}}, true, "tau: contradicts"},
		{levels, Options{Model: model.Settings{Loss: "squared"}}, true, "needs pinball"},
	} {
		_, err := try(t, c.text, c.options)
		require.ErrorContains(t, err, c.want)
		if c.misuse {
			assert.ErrorAs(t, err, new(*model.SettingError), c.want)
		} else {
			assert.NotErrorAs(t, err, new(*model.SettingError), c.want)
		}
	}
}

func TestTextStaysTextInPredictions(t *testing.T) {
	_, rows := predict(t, "time,key,outcome,=a\n-1,=1+1,-2,-3\n@x,-1+1,1,0.30000000000000004\n", Options{})
	assert.Equal(t, []string{"-1", "'@x"}, column(rows, "time"))
	assert.Equal(t, []string{"'=1+1", "'-1+1"}, column(rows, "key"))
	assert.Equal(t, []string{"-3", "0.30000000000000004"}, column(rows, "prediction"))
	assert.Equal(t, []string{"1", "1"}, column(rows, "weight_=a"))
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	in, err := table.Open("-", strings.NewReader(noisy(5000, 1)))
	require.NoError(t, err)
	_, err = Run(ctx, in, Options{})
	assert.ErrorIs(t, err, context.Canceled)
}
