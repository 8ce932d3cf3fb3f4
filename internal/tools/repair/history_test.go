package repair_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/tools/repair"
)

// withEitherLog runs a test on a log that records changes of settings, and on one that does not.
func withEitherLog(t *testing.T, test func(t *testing.T, w *world)) {
	for name, unrecorded := range map[string]bool{"recorded": false, "as the first release left it": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fileStore(t), 1)
			w.noAdminRecords = unrecorded
			test(t, w)
		})
	}
}

// rounds returns whole rounds of an ensemble's key k. The name may be empty.
func rounds(name string, count int) (events []event) {
	for n := range count {
		events = append(events, event{"k", fmt.Sprintf(`{"model":%q,"key":"k","advice":{"x":1,"y":5},"value":%d}`, name, n%4), 0})
	}
	return events
}

func (w *world) refusal(what admin.Repair) error {
	before := w.dump()
	_, err := w.Rebuild(w.Context(), what)
	assert.True(w, maps.Equal(before, w.dump()), "a refusal changes nothing")
	return err
}

func TestRebuildLosesNoRoundsThatNamedNoModel(t *testing.T) {
	t.Parallel()
	withEitherLog(t, func(t *testing.T, w *world) {
		w.Models = model.Models{"load": {Kind: model.Ensemble}}
		w.answer(append(rounds("", 100), rounds("load", 1)...)...)
		w.Models = model.Models{"load": {Kind: model.Ensemble}, "price": {Kind: model.Ensemble}}
		w.answer(rounds("price", 1)...)
		want := w.learner("load", "k")
		require.EqualValues(t, 101, want.Rounds)

		if w.noAdminRecords {
			for _, name := range []string{"load", ""} {
				assert.ErrorContains(t, w.refusal(admin.Repair{Model: name}), "would lose rounds. If the others name no model, set default_model: load")
			}
			w.Models["load"] = model.Settings{Kind: model.Ensemble, Default: true}
		}
		assert.Contains(t, must(w.Rebuild(t.Context(), admin.Repair{Model: "load"}))(t).String(), "relearned 101 rounds")
		assert.Equal(t, want, w.learner("load", "k"))
	})
}

func TestRebuildLosesNoRoundsOfAModelThatLeftUnrecordedAndCameBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.noAdminRecords = true
	w.answer(rounds("load", 100)...)
	delete(w.Models, "load")
	w.answer(tick(0))
	w.noAdminRecords = false
	w.Models = testModels()
	w.answer(rounds("load", 1)...)

	assert.ErrorContains(t, w.refusal(admin.Repair{Model: "load"}), "would lose rounds. --present-settings")
	must(w.Rebuild(t.Context(), admin.Repair{Model: "load", PresentSettings: true}))(t)
	assert.EqualValues(t, 101, w.learner("load", "k").Rounds)
	assert.Contains(t, must(w.Rebuild(t.Context(), admin.Repair{Model: "load"}))(t).String(), "relearned 101 rounds")
}

func TestRebuildGivesNoModelTheRoundsOfAnother(t *testing.T) {
	t.Parallel()
	withEitherLog(t, func(t *testing.T, w *world) {
		w.Models = model.Models{"load": {Kind: model.Ensemble}}
		w.answer(rounds("", 100)...)
		w.Models = model.Models{"price": {Kind: model.Ensemble}}
		w.answer(rounds("", 3)...)

		for _, name := range []string{"price", ""} {
			if w.noAdminRecords {
				assert.ErrorContains(t, w.refusal(admin.Repair{Model: name}), "could give it the rounds of model load")
			} else {
				must(w.Rebuild(t.Context(), admin.Repair{Model: name}))(t)
			}
			assert.EqualValues(t, 3, w.learner("price", "k").Rounds)
		}
	})
}

func TestRebuildMakesNoTrialsOfRequestsThatCameBeforeTheModel(t *testing.T) {
	t.Parallel()
	withEitherLog(t, func(t *testing.T, w *world) {
		requests := func(from, to int) (events []event) {
			for n := from; n < to; n++ {
				events = append(events, event{"button", fmt.Sprintf(`{"type":"predict","model":"button","id":"r%d"}`, n), 0})
			}
			return events
		}
		trials := func() (sum int64) {
			for _, arm := range w.learner("button", "").Experiment.Arms {
				sum += arm.Trials
			}
			return sum
		}
		delete(w.Models, "button")
		w.answer(append([]event{tick(0)}, requests(0, 11)...)...)
		w.Models = testModels()
		w.answer(append(requests(11, 81), tick(10), tick(1000))...)
		require.EqualValues(t, 70, trials())

		for _, what := range []admin.Repair{{Model: "button"}, {}, {Model: "button", PresentSettings: true}} {
			must(w.Rebuild(t.Context(), what))(t)
			assert.EqualValues(t, 70, trials(), "%+v", what)
		}
		require.NoError(t, w.kafka.Fake.DeleteRecords("outputs", 0, w.seen))
		if _, err := w.Rebuild(t.Context(), admin.Repair{Model: "button"}); err != nil {
			assert.ErrorContains(t, err, "could invent trials")
		}
		assert.EqualValues(t, 70, trials())
	})
}

func TestExclusionsAreRememberedListedAndWithdrawn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.Models = model.Models{"load": {Kind: model.Ensemble}, "price": {Kind: model.Ensemble}}
	w.answer(append(rounds("load", 50), rounds("price", 5)...)...)
	bad := must(admin.ParseOffsets("10..19"))(t)
	learned := func(what admin.Repair) int {
		must(w.Rebuild(t.Context(), what))(t)
		return int(w.learner("load", "k").Rounds)
	}
	require.Equal(t, 40, learned(admin.Repair{Model: "load", Skip: []admin.Stretch{bad}}))
	// The first time only the store knows of the stretch, and the second time the log does.
	for range 2 {
		assert.Equal(t, 40, learned(admin.Repair{Model: "price"}))
		assert.Equal(t, 40, learned(admin.Repair{Model: "load"}))
		assert.Equal(t, 40, learned(admin.Repair{}))
		assert.Equal(t, []repair.Exclusion{{ID: bad.ID(), Stretch: "offsets 10 to 19", Models: []string{"load"}}}, w.show().Exclusions)
		w.answer()
	}
	assert.ErrorContains(t, w.refusal(admin.Repair{Model: "price", Withdraw: []string{bad.ID()}}), "names no stretch")
	assert.Equal(t, 50, learned(admin.Repair{Model: "load", Withdraw: []string{bad.ID()}}))
	w.answer()
	assert.Equal(t, 50, learned(admin.Repair{}))
	assert.Empty(t, w.show().Exclusions)
}

func TestRebuildSaysThatItUndoesAReset(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.answer(rounds("load", 5)...)
	must(w.ResetModel(t.Context(), "load"))(t)
	assert.Contains(t, must(w.Rebuild(t.Context(), admin.Repair{Model: "load"}))(t).String(), "what `weighvane state reset --model load` had forgotten")
	assert.EqualValues(t, 5, w.learner("load", "k").Rounds)
}

func TestAnExclusionOutlastsAMoveOfTheOffsets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.Models = model.Models{"load": {Kind: model.Ensemble}}
	w.answer(rounds("load", 50)...)
	must(w.Rebuild(t.Context(), admin.Repair{Model: "load", Skip: []admin.Stretch{must(admin.ParseOffsets("10..19"))(t)}}))(t)
	w.send(tick(0))
	must(w.KeepLearned(t.Context(), repair.Latest))(t)
	w.answer()
	require.Len(t, w.show().Exclusions, 1)
	must(w.Rebuild(t.Context(), admin.Repair{Model: "load"}))(t)
	assert.EqualValues(t, 40, w.learner("load", "k").Rounds)
}

func TestAStretchWithNoEndLeavesOutNothingThatCameAfterItsRebuild(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 8)
	w.Models = model.Models{"load": {Kind: model.Ensemble}}
	w.answer(rounds("load", 5)...) // which leaves seven partitions empty
	must(w.Rebuild(t.Context(), admin.Repair{Skip: []admin.Stretch{must(admin.ParseTimes("2099-01-01T00:00Z.."))(t)}}))(t)
	var later []event
	for n := range 20 {
		later = append(later, event{fmt.Sprint("k", n), fmt.Sprintf(`{"key":"k%d","advice":{"x":1,"y":5},"value":2}`, n), 0})
	}
	w.answer(later...)
	must(w.Rebuild(t.Context(), admin.Repair{}))(t)
	assert.EqualValues(t, 20, w.show().Models["load"].Learned)
}

func TestAnExclusionOutlastsARebuildWhileItsModelIsAway(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	both := model.Models{"load": {Kind: model.Ensemble}, "price": {Kind: model.Ensemble}}
	w.Models = both
	w.answer(append(rounds("load", 50), rounds("price", 5)...)...)
	must(w.Rebuild(t.Context(), admin.Repair{Model: "load", Skip: []admin.Stretch{must(admin.ParseOffsets("10..19"))(t)}}))(t)
	w.Models = model.Models{"price": both["price"]}
	w.answer(tick(0))
	must(w.Rebuild(t.Context(), admin.Repair{Skip: []admin.Stretch{must(admin.ParseOffsets("50..51"))(t)}}))(t)

	w.Models = both
	w.answer(tick(0))
	must(w.Rebuild(t.Context(), admin.Repair{Model: "load"}))(t)
	assert.EqualValues(t, 40, w.learner("load", "k").Rounds)
}

func TestRebuildGivesNoModelTheRoundsOfOneThatWasDropped(t *testing.T) {
	t.Parallel()
	plain, byDefault := model.Settings{Kind: model.Ensemble}, model.Settings{Kind: model.Ensemble, Default: true}
	for name, first := range map[string]model.Models{
		"it was the default":       {"load": byDefault, "price": plain},
		"there was none":           {"load": plain, "price": plain},
		"it was alone":             {"load": plain},
		"another is named default": {"load": byDefault, "price": plain, "default": plain},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fileStore(t), 1)
			w.Models = first
			w.answer(append(rounds("", 100), rounds("load", 1)...)...)
			w.Models = model.Models{"price": plain, "default": plain}
			w.answer(rounds("price", 3)...)
			must(w.Drop(t.Context(), "load"))(t)
			w.Models = model.Models{"load": plain, "price": plain, "default": plain}
			w.answer(rounds("load", 5)...)

			for _, what := range []admin.Repair{{Model: "load"}, {}} {
				must(w.Rebuild(t.Context(), what))(t)
				assert.EqualValues(t, 5, w.learner("load", "k").Rounds)
				assert.EqualValues(t, 3, w.learner("price", "k").Rounds)
				assert.Zero(t, w.show().Models["default"].Learned)
				assert.ElementsMatch(t, []string{"load", "price", "default"}, slices.Collect(maps.Keys(w.show().Models)))
			}
		})
	}
}
