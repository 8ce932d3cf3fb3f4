package engine_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

type prediction struct {
	Value, P float64
	Choice   string
	Weights  map[string]float64
}

func parsePrediction(t require.TestingT, text string) (p prediction) {
	require.False(t, isRejection(text), text)
	require.NoError(t, json.Unmarshal([]byte(text), &p))
	return p
}

// The lecture multiplies each weight by exp(−η·loss). Its twin here does so in floats whose
// exponent cannot run out.
func TestHedgeMatchesTheLectureWhereProductsUnderflow(t *testing.T) {
	const eta = 0.8
	p := openPartition(t, parseModels(t, "{m: {kind: ensemble, rule: hedge, eta: 0.8}}"), nil)
	random := rand.New(rand.NewPCG(1, 2))
	products := map[string]*big.Float{"a": big.NewFloat(1), "b": big.NewFloat(1), "c": big.NewFloat(1)}
	for range 5000 {
		losses := map[string]float64{"a": random.Float64(), "b": random.Float64(), "c": random.Float64()}
		event, _ := json.Marshal(map[string]any{"losses": losses})
		total := new(big.Float)
		for name, product := range products {
			total.Add(total, product.Mul(product, big.NewFloat(math.Exp(-eta*losses[name]))))
		}
		for name, weight := range parsePrediction(t, p.send(string(event))[1]).Weights {
			want, _ := new(big.Float).Quo(products[name], total).Float64()
			require.InEpsilon(t, want, weight, 1e-9)
		}
	}
	raw, _ := products["a"].Float64()
	require.Zero(t, raw)
}

// The regret is counted here from what was published, apart from the engine's own sums.
func TestCertificateHoldsUnderDelaySleepingAndJoining(t *testing.T) {
	for _, rule := range aggregator.Names() {
		for seed, settings := range []string{"loss: squared", "loss: absolute", "range: [-1, 9]", "output: sample", "gradient: false"} {
			models := parseModels(t, fmt.Sprintf("{m: {kind: ensemble, rule: %s, %s}}", rule, settings))
			if models.Check() != nil {
				continue
			}
			t.Run(string(rule)+" "+settings, func(t *testing.T) {
				p := openPartition(t, models, nil)
				regrets := playWithDelay(p, rand.New(rand.NewPCG(uint64(seed), 3)), isElastic(t, rule))
				for _, expert := range p.learner().Experts {
					require.InDelta(t, regrets[expert.Expert], expert.Regret, 1e-7)
					if expert.Bound == nil {
						require.NotEmpty(t, expert.NoBound)
						require.Contains(t, []aggregator.Name{aggregator.Halving}, rule, expert.NoBound)
					} else {
						require.LessOrEqual(t, expert.Regret, *expert.Bound+expert.Measured+expert.Drift+1e-7, expert.Expert)
					}
				}
			})
		}
	}
}

func isElastic(t *testing.T, name aggregator.Name) bool {
	rule, err := aggregator.New(name, 2)
	require.NoError(t, err)
	_, elastic := rule.(aggregator.Elastic)
	return elastic
}

// playWithDelay changes the best expert as often as outcomes are late, which hurts most.
func playWithDelay(p *partition, random *rand.Rand, elastic bool) map[string]float64 {
	m, regrets := p.models["m"], map[string]float64{}
	loss := func(x, y float64) float64 {
		if m.Loss == "absolute" {
			return math.Abs(x - y)
		}
		return (x - y) * (x - y)
	}
	var outcomes []string
	for round := range 300 {
		y := float64(round/20%3) + random.Float64()
		advice := map[string]float64{"a": random.Float64(), "b": 1 + random.Float64(), "c": 2 + random.Float64()}
		if elastic && round > 100 {
			advice["joiner"] = y + random.Float64()/4
		}
		if elastic {
			delete(advice, []string{"a", "b", "joiner", "", ""}[random.IntN(5)])
		}
		event, _ := json.Marshal(map[string]any{"type": "predict", "id": round, "advice": advice})
		published := parsePrediction(p.t, p.send(string(event))[0])
		lost := loss(published.Value, y)
		if m.Output == "sample" {
			lost = 0
			for name, x := range advice {
				lost += published.Weights[name] * loss(x, y)
			}
		}
		for name, x := range advice {
			regrets[name] += lost - loss(x, y)
		}
		outcomes = append(outcomes, fmt.Sprintf(`{"id":%d,"value":%v}`, round, y))
		if len(outcomes) > 20 {
			i := random.IntN(len(outcomes))
			p.send(outcomes[i])
			outcomes = slices.Delete(outcomes, i, i+1)
		}
	}
	p.send(outcomes...)
	return regrets
}

func TestExpertsComeAndGoUnderEveryRule(t *testing.T) {
	for _, rule := range aggregator.Names() {
		t.Run(string(rule), func(t *testing.T) {
			p := openPartition(t, parseModels(t, fmt.Sprintf("{m: {kind: ensemble, rule: %s}}", rule)), nil)
			p.send(numbered("20", `{"advice":{"a":0.2,"b":-0.3,"c":0.25},"value":0}`)...)
			before := p.learner().Weights
			changes := []string{
				`{"type":"predict","id":"pending","advice":{"a":1,"b":2,"c":3,"d":4}}`,
				`{"type":"predict","advice":{"a":1,"b":null}}`,
				`{"type":"control","op":"retire","expert":"c"}`,
			}
			outputs := p.send(changes...)
			if !isElastic(t, rule) {
				require.Len(t, outputs, len(changes))
				for _, text := range outputs {
					require.Regexp(t, `"reason":"unsupported".*rule `+rule, text)
				}
				require.Equal(t, before, p.learner().Weights)
				return
			}
			joined := parsePrediction(t, outputs[0]).Weights
			require.InDelta(t, 0.25, joined["d"], 1e-9)
			for name, weight := range before {
				require.InDelta(t, 0.75*weight, joined[name], 1e-9, name)
			}
			require.Equal(t, 1.0, parsePrediction(t, outputs[1]).Value)
			require.Contains(t, p.send(`{"id":"pending","value":1}`)[0], `"type":"score"`)
			after := p.learner()
			require.EqualValues(t, 21, after.Rounds)
			require.NotContains(t, after.Weights, "c")
		})
	}
}

func TestDrawsFollowThePublishedProbabilities(t *testing.T) {
	const n = 4000
	choices := func(settings, event string) (drawn string) {
		p := openPartition(t, parseModels(t, "{m: {prior: {a: 0.2}, "+settings+"}}"), nil)
		for _, text := range p.send(numbered(fmt.Sprint(n), event)...) {
			decision := parsePrediction(t, text)
			require.InDelta(t, map[string]float64{"a": 0.2, "b": 0.8}[decision.Choice], decision.P, 1e-9)
			drawn += decision.Choice
		}
		require.InDelta(t, 0.2*n, strings.Count(drawn, "a"), 4*math.Sqrt(0.2*0.8*n))
		return drawn
	}
	choices("kind: ensemble, rule: hedge, output: sample", `{"type":"predict","key":"k$i","advice":{"a":1,"b":2}}`)
	const bandit, decide = "kind: bandit, arms: [a, b], floor: 0", `{"type":"predict","id":$i}`
	require.NotEqual(t, choices(bandit, decide), choices(bandit+", seed: 1", decide))
}

// Rates of 20, 25 and 30% halve midway. The best arm has most of its trials after the dip, so its
// plain ratio of conversions to trials is too low; its rate must still be the mean, 22.5%.
func TestRatesAllowForChangingAllocation(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: bandit, arms: [a, b, c], floor: 0.1, publish: []}}"), nil)
	random := rand.New(rand.NewPCG(5, 6))
	rates := map[string]float64{"a": 0.2, "b": 0.25, "c": 0.3}
	for hour := range 40 {
		p.send(tickAfter(time.Duration(hour) * time.Hour))
		for i, text := range p.send(numbered("1000", fmt.Sprintf(`{"type":"predict","id":"%d-$i"}`, hour))...) {
			if random.Float64() < rates[parsePrediction(t, text).Choice]/float64(1+hour/20) {
				p.send(fmt.Sprintf(`{"id":"%d-%d","value":1}`, hour, i+1))
			}
		}
	}
	p.send(tickAfter(40 * time.Hour))
	arms := p.learner().Experiment.Arms
	for _, arm := range arms {
		require.InDelta(t, 0.75*rates[arm.Arm], arm.Rate, 0.015, arm.Arm)
	}
	require.True(t, slices.IsSortedFunc(arms, func(a, b learner.ArmView) int { return int(math.Copysign(1, a.Rate-b.Rate)) }))
	require.Greater(t, arms[2].P, 0.7)
}
