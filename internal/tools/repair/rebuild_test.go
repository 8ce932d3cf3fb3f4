package repair_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/tools/repair"
)

// badMinute is seconds 120 to 179.
func badMinute(t *testing.T) []admin.Stretch {
	return []admin.Stretch{must(admin.ParseTimes("2099-01-05T10:02Z..2099-01-05T10:03Z"))(t)}
}

func withoutBadMinute(events []event) []event {
	return slices.DeleteFunc(slices.Clone(events), func(e event) bool {
		return 120 <= e.second && e.second < 180 && e.key != "" && !strings.Contains(e.text, `"control"`)
	})
}

func predictions(t *testing.T, outputs []string, model string) (found []engine.Published) {
	for _, output := range outputs {
		if strings.HasPrefix(output, fmt.Sprintf(`{"type":"prediction","model":%q`, model)) {
			var p engine.Published
			require.NoError(t, json.Unmarshal([]byte(output), &p))
			found = append(found, p)
		}
	}
	return found
}

func (w *world) learner(model, key string) *engine.LearnerView {
	return must(repair.ShowLearner(w.Context(), w.Store, model, key, -1))(w)
}

func TestRebuildWithNothingLeftOutGivesTheSameBytes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 3)
	w.answer(traffic(20, 500)...)
	before := w.dump()
	must(rebuild(w))(t)
	assert.Equal(t, before, w.dump())
}

func TestRebuildEqualsAReplayWithoutTheStretch(t *testing.T) {
	t.Parallel()
	w, events := newWorld(t, fileStore(t), 2), traffic(21, 400)
	first := w.answer(events[:200]...)
	w.send(events[200:220]...)
	must(w.Rebuild(t.Context(), admin.Repair{Skip: badMinute(t)}))(t)
	require.Empty(t, w.published())

	twin := newTwin(t, w.Models)
	twin.apply(withoutBadMinute(events[:200])...)
	want, got := twin.apply(events[200:]...), w.answer(events[220:]...)
	assert.Equal(t, predictions(t, want, "load"), predictions(t, got, "load"))
	for key := range 7 {
		assert.Equal(t, must(twin.Engine.Learner("demand", fmt.Sprint("k", key), 0))(t), w.learner("demand", fmt.Sprint("k", key)))
	}
	used := map[string]bool{}
	for _, p := range predictions(t, append(first, got...), "demand") {
		assert.False(t, used[p.Key+p.ID], "%s of %s was used twice", p.ID, p.Key)
		used[p.Key+p.ID] = true
	}
}

func TestRebuildOfOneModelLeavesTheOthers(t *testing.T) {
	t.Parallel()
	w, events := newWorld(t, fileStore(t), 2), append(traffic(22, 300), tick(1000))
	w.answer(events[:200]...)
	must(w.Rebuild(t.Context(), admin.Repair{Model: "load", Skip: badMinute(t)}))(t)

	twin := newTwin(t, w.Models)
	twin.apply(slices.DeleteFunc(slices.Clone(events[:200]), func(e event) bool {
		return 120 <= e.second && e.second < 180 && strings.Contains(e.text, `"load"`)
	})...)
	assert.Equal(t, twin.apply(events[200:]...), w.answer(events[200:]...))
}

// The rewards in the log answer the arms and ids that were published, not those of a second draw.
func TestRebuildCreditsTheArmThatWasShown(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	live, events := newTwin(t, w.Models), []event{tick(0)}
	live.apply(events...)
	trials := map[string]int64{}
	for second := 1; second < 400; second++ {
		ask := event{"button", `{"type":"predict","model":"button"}`, second}
		shown := predictions(t, live.apply(ask), "button")[0]
		bad := 120 <= second && second < 180
		events = append(events, ask)
		if !bad {
			trials[shown.Choice]++
		}
		if bad && shown.Choice == "b" || !bad && shown.Choice == "a" {
			events = append(events, event{"button", fmt.Sprintf(`{"model":"button","id":%q,"value":1}`, shown.ID), second})
			live.apply(events[len(events)-1])
		}
	}
	w.answer(append(events, tick(400), tick(1000))...)

	// The second starts from a state whose draws a plain replay could not repeat.
	for range 2 {
		must(w.Rebuild(t.Context(), admin.Repair{Skip: badMinute(t)}))(t)
		assert.Empty(t, w.show().Models["button"].Rejections)
		for _, arm := range w.learner("button", "").Experiment.Arms {
			assert.Equal(t, trials[arm.Arm], arm.Trials, arm.Arm)
			assert.InDelta(t, map[string]float64{"a": 1}[arm.Arm], arm.Rate, 0.25, arm.Arm)
		}
	}

	require.NoError(t, w.kafka.Fake.DeleteRecords("outputs", 0, w.seen))
	assert.Contains(t, must(w.Rebuild(t.Context(), admin.Repair{Skip: badMinute(t)}))(t).String(), "which arm was shown: 220 decisions")
	assert.Equal(t, "#400", predictions(t, w.answer(event{"button", `{"type":"predict","model":"button"}`, 1001}), "button")[0].ID)
}

func TestRebuildFollowsOutcomesThatNameAutomaticIDs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	events := []event{{"s", `{"model":"demand","value":0}`, 0}}
	for n := 1; n < 10; n++ {
		events = append(events, event{"s", fmt.Sprintf(`{"model":"demand","id":"#%d","value":%d}`, n, n), n})
	}
	w.answer(events...)
	skip := []admin.Stretch{must(admin.ParseOffsets("0..1"))(t), must(admin.ParseOffsets("0:8.."))(t)}
	must(w.Rebuild(t.Context(), admin.Repair{Skip: skip}))(t)
	assert.EqualValues(t, 5, w.learner("demand", "s").Rounds)
	assert.Equal(t, "#11", predictions(t, w.answer(event{"s", `{"model":"demand","id":"#10","value":1}`, 10}), "demand")[0].ID)
}

func TestRebuildRefusesWhatWouldGoWrongUnseen(t *testing.T) {
	t.Parallel()
	w, events := newWorld(t, fileStore(t), 2), traffic(23, 200)
	refusal := func(what admin.Repair) error {
		before := w.dump()
		_, err := w.Rebuild(t.Context(), what)
		assert.Equal(t, before, w.dump())
		return err
	}
	skipping := func(offsets string) admin.Repair {
		return admin.Repair{Skip: []admin.Stretch{must(admin.ParseOffsets(offsets))(t)}}
	}
	assert.ErrorContains(t, refusal(admin.Repair{}), "nothing to rebuild up to")
	w.answer(events[:100]...)
	assert.ErrorContains(t, refusal(admin.Repair{Model: "laod"}), "the models are button, demand, load")
	assert.ErrorContains(t, refusal(skipping("5..9")), "PARTITION:FIRST..LAST")
	assert.ErrorContains(t, refusal(skipping("2:5..9")), "last partition is 1")
	assert.ErrorContains(t, refusal(admin.Repair{Skip: badMinute(t)}), "nothing was changed")

	w.send(events[100:]...)
	assert.Contains(t, must(w.Rebuild(t.Context(), admin.Repair{Skip: badMinute(t)}))(t).String(), "has yet to apply")

	w.truncate(1, 10)
	assert.ErrorContains(t, refusal(admin.Repair{}), "retention has removed the records of partition 1 before offset 10")
	assert.Contains(t, must(w.Rebuild(t.Context(), admin.Repair{AllowPartial: true}))(t).String(), "Earlier history is lost")
	assert.NotEmpty(t, w.answer())
}

func TestResetForgetsWithoutReusingIDs(t *testing.T) {
	t.Parallel()
	store, server := redisStore(t)
	w, events := newWorld(t, store, 2), traffic(24, 400)
	used := map[string]bool{}
	answer := func(events []event) {
		found := predictions(t, w.answer(events...), "demand")
		require.NotEmpty(t, found)
		for _, p := range found {
			assert.False(t, used[p.Key+p.ID], "%s of %s was used twice", p.ID, p.Key)
			used[p.Key+p.ID] = true
		}
	}
	answer(events[:100])

	others := w.dump()
	maps.DeleteFunc(others, func(name, _ string) bool { return strings.Contains(name, "demand:") })
	must(w.ResetModel(t.Context(), "demand"))(t)
	after := w.dump()
	for name := range others {
		if strings.HasSuffix(name, " meta") {
			others[name] = after[name]
		}
	}
	assert.Equal(t, others, after)
	assert.Zero(t, w.show().Models["demand"].Events)
	assert.Empty(t, server.Client.Keys(t.Context(), "w:view:*").Val())
	answer(events[100:200])

	// After these the clock needs a tick, or the runner would add its own.
	must(resetAll(w))(t)
	answer(append([]event{tick(200)}, events[200:300]...))
	server.Client.FlushAll(t.Context())
	must(resetAll(w))(t)
	answer(append([]event{tick(300)}, events[300:]...))

	_, err := w.ResetModel(t.Context(), "demnad")
	assert.ErrorContains(t, err, `no model "demnad"`)
}

func TestResetFromEitherEnd(t *testing.T) {
	t.Parallel()
	w, events := newWorld(t, fileStore(t), 2), traffic(25, 200)
	first := w.answer(events[:100]...)
	must(w.ResetAll(t.Context(), repair.Earliest))(t)
	assert.Equal(t, first, w.answer())

	learned := w.show().Models
	w.send(events[100:]...)
	must(w.KeepLearned(t.Context(), repair.Latest))(t)
	assert.Empty(t, w.answer())
	assert.Equal(t, learned, w.show().Models)

	// With no sign of how far the service had come, any record may have been answered.
	w.Store, w.Group.Name = fileStore(t), "another"
	must(resetAll(w))(t)
	assert.Empty(t, w.answer())
}
