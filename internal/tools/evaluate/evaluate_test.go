package evaluate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/tools/table"
)

func run(path, text string, options Options, rules ...bandit.Config) (*Result, error) {
	in, err := table.Open(path, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	log, err := Read(in, options)
	if err != nil {
		return nil, err
	}
	return log.Evaluate(rules)
}

func arm(x Experiment, name string) Policy {
	return x.Arms[slices.IndexFunc(x.Arms, func(p Policy) bool { return p.Name == name })]
}

// The expected values were summed with awk, straight from the estimators' definitions.
func TestOpenBanditDataset(t *testing.T) {
	for name, want := range map[string][]float64{ // logged; IPS, SNIPS and ESS of an even split, then of arm 0
		"bts":    {0.0069, 0.00300862632725648, 0.00318942316227741, 655.709849587323, 0.0106084214493909, 0.0105246445492597, 63.3870847951501},
		"random": {0.0046, 0.0046, 0.0046, 10000, 0.0136, 0.0147058823529412, 272},
	} {
		result, err := run(testenv.Shared(t, "data/obd_men_"+name+".csv"), "", Options{})
		require.NoError(t, err)
		x := result.Experiments[0]
		even, first := x.EvenSplit, arm(x, "0")
		assert.InEpsilonSlice(t, want, []float64{
			x.Logged.IPS.Value, even.IPS.Value, even.SNIPS.Value, even.EffectiveSize, first.IPS.Value, first.SNIPS.Value, first.EffectiveSize,
		}, 1e-9, name)
		assert.Len(t, x.Arms, 34)
		assert.Contains(t, x.Warnings[0], "Too few rewards")
	}
}

const scores = `{"type":"prediction","model":"button","key":"","id":"u1","choice":"a","p":0.25,"weights":{"a":0.25,"b":0.75}}
{"type":"score","model":"button","key":"","id":"u1","choice":"a","p":0.25,"outcome":1}
{"type":"score","model":"load","key":"s","id":"r","choice":"gam","p":0.5,"outcome":100,"loss":0.16}
{"type":"rejected","reason":"no_value","event":"{"}

{"type":"score","model":"button","key":"fr","id":"u1","choice":"b","p":0.75,"outcome":0,"defaulted":true}
{"type":"score","model":"button","key":"","id":"u1","choice":"a","p":0.25,"outcome":1}
{"type":"score","model":"price","key":"","id":"u1","choice":"low","p":0.5,"outcome":-20}
{"type":"score","model":"price","key":"","id":"u2","choice":"hi\u001b","p":"0.5","outcome":50}
`

func TestScoresAmongOtherOutputs(t *testing.T) {
	result, err := run("-", scores, Options{}, bandit.Config{Rule: bandit.Auto})
	require.NoError(t, err)
	assert.Equal(t, []int{2, 1, 3}, []int{len(result.Experiments), result.Repeats, result.Others})
	button, price := result.Experiments[0], result.Experiments[1]
	assert.InDelta(t, (0.5/0.25)/2, button.EvenSplit.IPS.Value, 1e-12)
	assert.InDelta(t, 2/(2+2.0/3), button.EvenSplit.SNIPS.Value, 1e-12)
	assert.Equal(t, button.EvenSplit.IPS, button.Rules[0].IPS, "each key's learner starts even")
	assert.InDelta(t, -20, arm(price, "low").SNIPS.Value, 1e-9)
	assert.InDelta(t, 15, price.EvenSplit.SNIPS.Value, 1e-9)

	var text, data strings.Builder
	require.NoError(t, result.WriteText(&text))
	assert.Contains(t, text.String(), "Model button: 2 decisions among 2 arms, over 2 keys")
	assert.Contains(t, text.String(), `arm "hi\x1b"`)
	require.NoError(t, result.WriteJSON(&data))
	var back Result
	require.NoError(t, json.Unmarshal([]byte(data.String()), &back))
	assert.Equal(t, price.Arms, back.Experiments[1].Arms)
}

func TestChoosingModelsAndKeys(t *testing.T) {
	for want, options := range map[string]Options{
		"button/ 1;button/fr 1;price/ 2;": {ByKey: true},
		"button/ 2;":                      {Model: "button"},
		"button/ 1;price/ 2;":             {Key: new("")},
	} {
		result, err := run("-", scores, options)
		require.NoError(t, err)
		got := ""
		for _, x := range result.Experiments {
			got += fmt.Sprintf("%s/%s %d;", x.Model, x.Key, x.Decisions)
		}
		assert.Equal(t, want, got)
	}
}

func TestNamedColumns(t *testing.T) {
	result, err := run("-", "Test 7\nShown;Sales;Share\nNA;2,5;25%\nb;0;75%\n", Options{Arm: "shown", Reward: "sales", Propensity: "share"})
	require.NoError(t, err)
	assert.InDelta(t, 2.5/0.25/2, arm(result.Experiments[0], "NA").IPS.Value, 1e-12)
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"arm,click\na,1\n":                          "name the right one with --propensity",
		"arm,click,conversion,p\na,1,0,1\n":         "choose one with --reward",
		"arm,click,p\na,1,0\n":                      "line 2, column 3 (p): the probability is 0",
		"arm,click,p\na,1,62\n":                     "the probability is 62",
		"arm,click,p\na,,1\n":                       "line 2, column 2 (click): the reward is missing",
		"arm,click,p\n,1,1\n":                       "the chosen arm is missing",
		`[{"choice":"a"}]`:                          "each line must be one whole JSON object",
		"arm,cost,p\na,1,0.5\n":                     "if less is better, with --cost",
		`{"arm":"a","cost":1,"p":0.5}`:              "if less is better, with --cost",
		"arm,click,p\n":                             "has no decisions",
		`{"type":"prediction"}`:                     "passed over: 1 other record",
		scores + `{"type":"sco`:                     "line 10: each line must be one whole JSON object",
		`{"choice":"a","outcome":1}`:                "line 1: the probability of the decision is missing",
		`{"choice":"a","p":1,"outcome":"lots"}`:     `"lots", which is not a number`,
		`{"choice":"a","p":1e-9,"outcome":1.0e300}`: "its size must be at most",
	} {
		_, err := run("-", text, Options{})
		assert.ErrorContains(t, err, want)
	}
	_, err := run("-", scores, Options{}, bandit.Config{Floor: new(0.6)})
	assert.ErrorContains(t, err, "floor 0.6")
}

// simulate logs an 80/20 split, stated as such, between arms that convert at 5% and 15%.
func simulate(random *rand.Rand, decisions int, trueShare float64) *Log {
	log := &Log{experiments: map[subject]*experiment{}}
	for range decisions {
		e, rate := entry{arm: "a", p: 0.8}, 0.05
		if random.Float64() > trueShare {
			e, rate = entry{arm: "b", p: 0.2}, 0.15
		}
		if random.Float64() < rate {
			e.reward = 1
		}
		_ = log.add(e) // far from any limit
	}
	return log
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const runs = 5000
	random, covered := rand.New(rand.NewPCG(1, 2)), make([]float64, 4)
	for range runs {
		result, err := simulate(random, 500, 0.8).Evaluate(nil)
		require.NoError(t, err)
		x := result.Experiments[0]
		for i, e := range []Estimate{x.EvenSplit.IPS, x.EvenSplit.SNIPS, arm(x, "b").IPS, arm(x, "b").SNIPS} {
			if truth := []float64{0.1, 0.15}[i/2]; e.Low <= truth && truth <= e.High {
				covered[i] += 1.0 / runs
			}
		}
	}
	assert.InDeltaSlice(t, []float64{0.955, 0.955, 0.955, 0.955}, covered, 0.015, covered)
}

func TestReplayedRulesFindTheBetterArm(t *testing.T) {
	result, err := simulate(rand.New(rand.NewPCG(3, 4)), 40_000, 0.8).Evaluate([]bandit.Config{{Rule: bandit.Auto}, {Rule: bandit.Thompson}})
	require.NoError(t, err)
	for _, rule := range result.Experiments[0].Rules {
		assert.InDelta(t, 0.975*0.15+0.025*0.05, rule.SNIPS.Value, 0.01, rule.Name)
	}
	assert.Empty(t, result.Experiments[0].Warnings)
}

func TestWrongProbabilitiesAreNoticed(t *testing.T) {
	result, err := simulate(rand.New(rand.NewPCG(5, 6)), 10_000, 0.7).Evaluate(nil)
	require.NoError(t, err)
	assert.Contains(t, result.Experiments[0].Warnings[0], "probabilities do not match")
}

func TestPinnedDecisionsAreLeftOut(t *testing.T) {
	const trials = `{"type":"score","choice":"a","p":0.5,"outcome":0}
{"type":"score","choice":"a","p":0.5,"outcome":1,"trial":true}
{"type":"score","choice":"b","p":0.5,"outcome":0}
`
	const sale = `{"type":"score","choice":"b","p":1,"outcome":1}
{"type":"score","choice":"only_in_the_sale","p":1,"outcome":1}
{"type":"score","choice":"b","p":0.5,"outcome":1,"trial":false}
`
	want, err := run("-", trials, Options{})
	require.NoError(t, err)
	got, err := run("-", sale+trials, Options{})
	require.NoError(t, err)
	assert.Equal(t, want.Experiments, got.Experiments)
	assert.Equal(t, 3, got.Pinned)

	got, err = run("-", sale, Options{})
	require.NoError(t, err)
	assert.Contains(t, got.Experiments[0].Warnings[0], "no experiment")
}

func TestLookAlikeArmsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"arm,p,reward\ngreen,0.5,1\nGreen,0.5,1\nplain,0.5,0\n":                             `["Green" "green"]`,
		"arm,p,reward\nbig red,0.5,1\nbig_red,0.5,1\n":                                      `["big red" "big_red"]`,
		`{"arm":"green ","p":0.5,"reward":1}` + "\n" + `{"arm":"green","p":0.5,"reward":1}`: `["green" "green "]`,
		`{"arm":13,"p":0.5,"reward":1}` + "\n" + `{"arm":13.0,"p":0.5,"reward":1}`:          `["13" "13.0"]`,
		"arm,p,reward\n-5,0.5,1\n5,0.5,1\n1.5,0.5,0\n15,0.5,0\n":                            "Too few rewards",
	} {
		result, err := run("-", text, Options{})
		require.NoError(t, err)
		assert.Contains(t, result.Experiments[0].Warnings[0], want)
	}
}

func TestLessCostIsBetter(t *testing.T) {
	text := "action,cost,probability\n" + strings.Repeat("cheap,0,0.5\ndear,1,0.5\n", 200)
	result, err := run("-", text, Options{Reward: "cost", Cost: true}, bandit.Config{Rule: bandit.Auto})
	require.NoError(t, err)
	x := result.Experiments[0]
	assert.Equal(t, "cheap", x.Arms[0].Name)
	assert.InDelta(t, 0.5, x.EvenSplit.SNIPS.Value, 1e-12)
	assert.Less(t, x.Rules[0].SNIPS.Value, 0.1, "the rule learns to avoid the cost")

	result, err = run("-", text, Options{Reward: "cost"})
	require.NoError(t, err)
	assert.Contains(t, result.Experiments[0].Warnings[0], "use --cost")
}

func TestAContextualPolicyIsEstimatedFromAnEvenSplit(t *testing.T) {
	// Each arm converts 60% on its own device and 20% on the other, so context can earn 59% with the floor.
	random := rand.New(rand.NewPCG(1, 2))
	rows, lines := "Arm,P,Reward,Device,Visits\n", ""
	for range 3000 {
		arm, device, visits, reward := random.IntN(2), random.IntN(2), random.IntN(9), 0
		if random.Float64() < []float64{0.6, 0.2}[arm^device] {
			reward = 1
		}
		rows += fmt.Sprintf("%d,0.5,%d,d%d,%d\n", arm, reward, device, visits)
		lines += fmt.Sprintf(`{"type":"score","choice":"%d","p":0.5,"outcome":%d,"features":{"device":"d%d","visits":%d}}`+"\n", arm, reward, device, visits)
	}
	context := []string{"device", "visits"}
	rules := []bandit.Config{{Rule: bandit.Auto}, {Rule: bandit.Auto, Context: context}}
	fromRows, err := run("-", rows, Options{Context: context}, rules...)
	require.NoError(t, err)
	estimates := fromRows.Experiments[0].Rules
	assert.InDeltaSlice(t, []float64{0.4, 0.59}, []float64{estimates[0].SNIPS.Value, estimates[1].SNIPS.Value}, 0.035)
	fromLines, err := run("-", lines, Options{Context: context}, rules...)
	require.NoError(t, err)
	assert.Equal(t, fromRows, fromLines)

	_, err = run("-", lines, Options{Context: []string{"devise"}})
	assert.ErrorContains(t, err, `no decision has the feature "devise"`)
	_, err = run("-", rows, Options{Context: []string{"reward"}})
	assert.ErrorContains(t, err, "not known before")
}
