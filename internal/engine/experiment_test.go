package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/stream"
)

type answer struct {
	Choice, Replaces string
	Weights          map[string]float64
}

func (p *partition) decide(format string, args ...any) (a answer) {
	outputs := p.send(`{"type":"predict",` + fmt.Sprintf(format, args...) + "}")
	require.Len(p.t, outputs, 1)
	require.NoError(p.t, json.Unmarshal([]byte(outputs[0]), &a))
	require.NotEmpty(p.t, a.Choice, outputs[0])
	return a
}

func (p *partition) arm(name string) learner.ArmView {
	for _, arm := range p.learner().Experiment.Arms {
		if arm.Arm == name {
			return arm
		}
	}
	require.Fail(p.t, "no such arm", name)
	return learner.ArmView{}
}

// The arms are equal. Keen users come back and buy, so counting or voiding only those who come back
// would move a rate from 25% toward 100% or 0. A sale while the arm is stopped would move a lift.
func TestStoppingAnArmBiasesNoRate(t *testing.T) {
	const users = 3000
	for name, c := range map[string]struct{ settings, control, request string }{
		"retire":        {"", `"op":"retire","expert":"b"`, `"id":"u%[1]d"`},
		"pin":           {"", `"op":"pin","expert":"a"`, `"id":"u%[1]d"`},
		"sticky retire": {", sticky: 30d", `"op":"retire","expert":"b"`, `"id":"%[2]s%[1]d","unit":"u%[1]d"`},
		"sticky pin":    {", sticky: 30d", `"op":"pin","expert":"a"`, `"id":"%[2]s%[1]d","unit":"u%[1]d"`},
	} {
		t.Run(name, func(t *testing.T) {
			p := openPartition(t, parseModels(t, "{m: {kind: bandit, arms: [a, b, c], rule: fixed, publish: []"+c.settings+"}}"), nil)
			p.send(tickAfter(0))
			for period := range 2 {
				first := map[int]string{}
				for user := period * users; user < (period+1)*users; user++ {
					first[user] = p.decide(c.request, user, "first").Choice
				}
				if period == 1 {
					require.Empty(t, p.send(`{"type":"control","all":true,"now":true,`+c.control+"}"))
				}
				for user := period * users; user < (period+1)*users; user += 4 {
					again := p.decide(c.request, user, "again")
					if period == 1 && first[user] == "b" {
						require.NotEqual(t, "b", again.Choice)
						require.Equal(t, "b", again.Replaces)
					}
					require.Empty(t, p.send(fmt.Sprintf(`{"unit":"u%d","value":1}`, user)))
				}
				p.send(tickAfter(time.Duration(period+1) * time.Hour))
			}
			for _, arm := range p.learner().Experiment.Arms {
				assert.InDelta(t, 0.25, arm.Rate, 0.04, arm.Arm)
				assert.InDelta(t, 0, arm.Lift.Value, 0.05, arm.Arm)
			}
			assert.InDelta(t, users/3, p.arm("b").Trials, 100)
			assert.InDelta(t, 2*users/3, p.arm("a").Trials, 130)
			assert.False(t, p.learner().Experiment.SampleRatioWarning)
			assert.Nil(t, p.learner().Experiment.Verdict.Ship)
		})
	}
}

func TestNarrowingEligibleOnARepeatBiasesNoLift(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: bandit, arms: [a, b], rule: fixed, publish: []}}"), nil)
	p.send(tickAfter(0))
	for user := range 4000 {
		p.decide(`"id":%d`, user)
		if user%4 == 0 {
			require.Equal(t, "a", p.decide(`"id":%d,"eligible":["a"]`, user).Choice)
			p.send(fmt.Sprintf(`{"id":%d,"value":1}`, user))
		}
	}
	p.send(tickAfter(time.Hour))
	assert.Zero(t, p.arm("b").Lift.Value)
	assert.False(t, p.learner().Experiment.SampleRatioWarning)
}

// route sends requests to three endpoints, of whose answers 5% are graded. A dead one's all fail.
func route(p *partition, random *rand.Rand, from, to int, dead string) (toBest float64) {
	quality := map[string]float64{"small": 0.6, "medium": 0.7, "large": 0.85}
	for request := from; request < to; request++ {
		choice := p.decide(`"id":%d`, request).Choice
		if choice == "large" {
			toBest++
		}
		if choice == dead || random.Float64() < 0.05 {
			p.send(fmt.Sprintf(`{"id":%d,"value":%t}`, request, choice != dead && random.Float64() < quality[choice]))
		}
	}
	return toBest / float64(to-from)
}

func TestRoutingAmongEndpoints(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: bandit, arms: [small, medium, large], default_reward: skip, learn: on_reward, publish: []}}"), nil)
	random := rand.New(rand.NewPCG(1, 2))
	p.send(tickAfter(0))
	route(p, random, 0, 20_000, "")
	assert.GreaterOrEqual(t, route(p, random, 20_000, 30_000, ""), 0.95)
	route(p, random, 30_000, 30_200, "large")
	assert.Less(t, route(p, random, 30_200, 30_400, "large"), 0.1)
}

func TestTheVerdictSaysHowLongAtThePaceSoFar(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: bandit, arms: [a, b], rule: fixed, publish: []}}"), nil)
	for day := range 11 {
		p.send(tickAfter(time.Duration(day) * 24 * time.Hour))
		for user := range 1000 {
			arm, conversions := "a", 25
			if user%2 == 1 {
				arm, conversions = "b", 30
			}
			p.send(fmt.Sprintf(`{"choice":%q,"p":0.5,"value":%t}`, arm, user/2 < conversions))
		}
	}
	// 9,300 more, at about 1,000 a day.
	assert.Regexp(t, `^Keep going for about 9,300 more trials \((8|9) days at this pace\): b leads`, p.learner().Experiment.Verdict.Text)

	history, err := p.Engine.History("m", "", 0)
	require.NoError(t, err)
	assert.EqualValues(t, 1, history.Points[0].Round, "the chart keeps its start")
}

func TestUsersAsKeysAreToldFromSegments(t *testing.T) {
	for segments, want := range map[int]bool{36: false, 1e9: true} {
		p := openPartition(t, parseModels(t, "{m: {kind: bandit, arms: [a, b]}}"), nil)
		random := rand.New(rand.NewPCG(1, 2))
		warned := false
		for user := range 300 {
			p.decide(`"id":%d,"key":%d`, user, random.IntN(segments))
			totals := p.Engine.Summary().Models["m"]
			warned = warned || totals.HasKeyPerUser()
		}
		assert.Equal(t, want, warned, segments)
	}
}

func TestARebuildCreditsAnEarlyRewardToThePublishedArm(t *testing.T) {
	for _, arm := range []string{"a", "b"} {
		p := openPartition(t, parseModels(t, "{m: {kind: bandit, arms: [a, b], default_reward: skip, learn: on_reward}}"), nil)
		relearner := engine.NewRelearner(p.Engine, false)
		records := []stream.Record{{Value: []byte(`{"id":"u","value":1}`)}, {Value: []byte(`{"type":"predict","id":"u"}`)}}
		require.NoError(t, p.Each(records, func(_ *stream.Record, event *engine.Event) error {
			if event.Type != engine.PredictEvent {
				return relearner.Apply(event, nil)
			}
			return relearner.Apply(event, &engine.Published{Model: "m", ID: "u", Choice: arm, P: 0.25})
		}))
		assert.EqualValues(t, 1, p.arm(arm).Trials, arm)
	}
}
