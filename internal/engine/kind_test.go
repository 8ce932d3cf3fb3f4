package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
)

// kindExample is what the shared tests need to know of a kind. Its experts or arms are a and b.
type kindExample struct {
	settings string
	// predict and outcome are the fields of a round's two events. %[1]d is the round's number.
	predict, outcome string
}

var kindExamples = map[model.Kind]kindExample{
	model.Series: {
		settings: "experts: {a: {kind: constant, value: 0.2}, b: {kind: last}}",
		predict:  `"type":"predict","id":"p%d"`,
		outcome:  `"value":0.%d`,
	},
	model.Ensemble: {
		settings: "rule: auto",
		predict:  `"type":"predict","id":%[1]d,"advice":{"a":0.2,"b":0.%[1]d}`,
		outcome:  `"id":%[1]d,"value":0.%[1]d`,
	},
	model.Bandit: {
		settings: "arms: [a, b]",
		predict:  `"type":"predict","id":%d`,
		outcome:  `"id":%[1]d,"value":0.%[1]d`,
	},
}

// kindRun is a partition with one model, m, of the kind under test.
type kindRun struct {
	*partition
	kindExample
	rounds int
}

func forEachKind(t *testing.T, test func(t *testing.T, start func() *kindRun)) {
	for _, kind := range model.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			example, found := kindExamples[kind]
			require.True(t, found, "every kind needs an example")
			models := parseModels(t, fmt.Sprintf("m: {kind: %s, window: 1m, idle: 24h, %s}", kind, example.settings))
			test(t, func() *kindRun {
				r := &kindRun{partition: openPartition(t, models, newMapStore()), kindExample: example}
				r.send(r.tick())
				return r
			})
		})
	}
}

// tick comes two windows after the round before.
func (r *kindRun) tick() string { return tickAfter(time.Duration(r.rounds) * 2 * time.Minute) }

// run completes n rounds for each key, and lets their windows end.
func (r *kindRun) run(n int, keys ...string) (outputs []string) {
	for range n {
		r.rounds++
		for _, key := range keys {
			for _, fields := range []string{r.predict, r.outcome} {
				outputs = append(outputs, r.send(fmt.Sprintf(`{"model":"m","key":%q,%s}`, key, fmt.Sprintf(fields, r.rounds)))...)
			}
		}
		outputs = append(outputs, r.send(r.tick())...)
	}
	return outputs
}

func (r *kindRun) control(op, expert string) {
	require.Empty(r.t, r.send(fmt.Sprintf(`{"type":"control","model":"m","key":"k","op":%q,"expert":%q}`, op, expert)))
}

func (r *kindRun) view(key string) *engine.LearnerView {
	view, err := r.Engine.Learner("m", key, -1)
	require.NoError(r.t, err)
	return view
}

func TestEveryKindLearnsEachRoundOnce(t *testing.T) {
	forEachKind(t, func(t *testing.T, start func() *kindRun) {
		r := start()
		r.run(2, "k")
		before := r.view("k").Rounds
		require.False(t, slices.ContainsFunc(r.run(5, "k"), isRejection))
		require.Equal(t, before+5, r.view("k").Rounds)
	})
}

func TestEveryKindKeepsItsKeysApart(t *testing.T) {
	forEachKind(t, func(t *testing.T, start func() *kindRun) {
		alone, crowded := start(), start()
		alone.run(9, "k")
		crowded.run(9, "other", "k", "third")
		require.Equal(t, alone.view("k").Report, crowded.view("k").Report)
	})
}

func TestEveryKindGoesOnAlikeAfterARestart(t *testing.T) {
	forEachKind(t, func(t *testing.T, start func() *kindRun) {
		steady, restarted := start(), start()
		for range 9 {
			require.Equal(t, steady.run(1, "k"), restarted.run(1, "k"))
			restarted.restart()
		}
	})
}

func TestEveryKindObeysTheControls(t *testing.T) {
	forEachKind(t, func(t *testing.T, start func() *kindRun) {
		r := start()
		r.run(5, "k")
		before := r.view("k")

		r.control("freeze", "")
		r.run(3, "k")
		require.Equal(t, before.Rounds, r.view("k").Rounds)
		require.Equal(t, before.Weights, r.view("k").Weights)

		r.control("resume", "")
		r.control("retire", "a")
		r.run(3, "k")
		require.Greater(t, r.view("k").Rounds, before.Rounds)
		require.InDelta(t, 1, r.view("k").Weights["b"], 1e-12)

		r.control("add", "a")
		r.run(3, "k")
		require.Positive(t, r.view("k").Weights["a"])

		r.control("reset", "")
		r.run(1, "k")
		require.LessOrEqual(t, r.view("k").Rounds, uint64(1))
	})
}

func TestEveryKindLeavesNothingOfAnIdleKey(t *testing.T) {
	forEachKind(t, func(t *testing.T, start func() *kindRun) {
		r := start()
		r.run(5, "k")
		r.send(tickAfter(time.Hour), tickAfter(48*time.Hour))
		r.checkpoint()
		require.Nil(t, r.view("k"))
		for name := range r.store.values {
			require.Contains(t, []string{engine.MetaName, "rejections"}, name)
		}
		require.Empty(t, r.store.index)
	})
}
