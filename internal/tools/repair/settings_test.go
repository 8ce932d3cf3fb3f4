package repair_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/stream"
)

// ensemble returns settings with a live rule and shadows.
func ensemble(rule string, shadows ...string) model.Settings {
	settings := model.Settings{Kind: model.Ensemble, Learning: model.Learning{Rule: rule}}
	if len(shadows) > 0 {
		settings.Shadows = map[string]model.Learning{}
	}
	for _, name := range shadows {
		settings.Shadows[name] = model.Learning{Rule: name}
	}
	return settings
}

// request appends a request to change the model load, as a reload does.
func (w *world) request(at time.Time, from, to model.Settings) {
	record := admin.Record{Type: admin.ChangeSettings, At: at.UnixMilli(), Changes: admin.Changes{"load": {From: &from, To: &to}}}
	require.NoError(w, w.Kafka.Publish(w.Context(), w.Group.Topic, 0, []stream.Record{record.Encode(w.Group.Name)}))
}

// stageOf begins the rebuild of a model as the owner of partition 0 would.
func (w *world) stageOf(what admin.Repair) *relearn.Stage {
	what.Op = admin.Rebuild
	config := w.Relearning(w.Kafka, 1)
	config.MemoryBytes = 1 << 20
	job := must(relearn.Start(w.Context(), config, &admin.Record{Repair: &what}))(w)
	w.Cleanup(job.Close)
	return must(job.Stage(w.Context(), 0))(w)
}

func catchUp(stage *relearn.Stage) (*admin.Outcome, error) {
	position, err := stage.Live()
	if err != nil {
		return nil, err
	}
	return stage.CatchUp(position)
}

func TestRebuildFollowsNoSettingsThatDidNotFit(t *testing.T) {
	t.Parallel()
	for name, unlogged := range map[string]bool{"the log has the refusal": false, "only the store has it": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fileStore(t), 1)
			w.Models = model.Models{"load": ensemble("hedge")}
			w.answer(rounds("load", 10)...)
			w.Models = model.Models{"load": ensemble("hedge", "mlpol")}
			w.answer(rounds("load", 10)...)
			w.refusesAdminRecords = unlogged
			w.request(time.Now().Add(time.Hour), w.Models["load"], ensemble("boa"))
			w.answer(rounds("load", 10)...)
			want := w.learner("load", "k")

			must(w.Rebuild(t.Context(), admin.Repair{Model: "load"}))(t)
			assert.Equal(t, want, w.learner("load", "k"))
		})
	}
}

func TestRebuildFollowsNoSettingsThatWereOlderThanAReset(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.Models = model.Models{"load": ensemble("hedge")}
	w.answer(tick(0))
	w.request(time.Now(), ensemble("hedge"), ensemble("hedge", "mlpol"))
	must(w.ResetAll(t.Context(), ""))(t)
	w.answer(rounds("load", 10)...)
	w.Models = model.Models{"load": ensemble("hedge", "mlpol")}
	w.answer(rounds("load", 10)...)
	want := w.learner("load", "k")

	must(w.Rebuild(t.Context(), admin.Repair{Model: "load"}))(t)
	assert.Equal(t, want, w.learner("load", "k"))
}

func TestARebuildUnderWayFollowsNoSettingsThatAreRefusedMeanwhile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.Models = model.Models{"load": ensemble("hedge")}
	w.answer(rounds("load", 10)...)
	w.Models = model.Models{"load": ensemble("hedge", "mlpol")}
	w.answer(rounds("load", 10)...)
	w.request(time.Now().Add(time.Hour), w.Models["load"], ensemble("boa"))
	stage := w.stageOf(admin.Repair{Model: "load"})
	w.refusesAdminRecords = true
	w.answer(rounds("load", 10)...)

	must(catchUp(stage))(t)
	must(stage.Finish(func(func(string, []byte) error) error { return nil }))(t)
	assert.Equal(t, w.dump()["0 k:load:k"], string(must(stage.Load([]string{"k:load:k"}))(t)[0]))
}

func TestARebuildUnderWayRefusesSettingsThatChangedAndChangedBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	plain, shadowed := ensemble("hedge"), ensemble("hedge", "mlpol")
	w.Models = model.Models{"load": shadowed}
	w.answer(rounds("load", 10)...)
	stage := w.stageOf(admin.Repair{Model: "load"})
	must(catchUp(stage))(t)

	w.Models = model.Models{"load": plain}
	w.answer(rounds("load", 10)...)
	_, during := catchUp(stage)
	w.Models = model.Models{"load": shadowed}
	w.answer(rounds("load", 10)...)
	_, after := catchUp(stage)
	assert.ErrorContains(t, errors.Join(during, after), "the settings of model load changed meanwhile")
}

func TestARebuildUnderWayFollowsTheSettingsOfOtherModels(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.Models = model.Models{"load": ensemble("hedge")}
	w.answer(rounds("", 10)...)
	stage := w.stageOf(admin.Repair{Model: "load"})
	must(catchUp(stage))(t)

	w.Models = model.Models{"load": ensemble("hedge"), "price": ensemble("boa")}
	w.answer(slices.Concat(rounds("load", 5), rounds("price", 3), rounds("", 2))...)
	assert.Contains(t, must(catchUp(stage))(t).Lines[0], "relearned 15 rounds")
}

func TestAStretchWithNoEndCountsOnlyWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.Models = model.Models{"load": ensemble("hedge")}
	w.answer(rounds("load", 10)...)
	stage := w.stageOf(admin.Repair{Model: "load", Skip: []admin.Stretch{must(admin.ParseOffsets("6.."))(t)}})
	w.answer(rounds("load", 20)...)
	w.send(rounds("load", 3)...)

	outcome := must(catchUp(stage))(t)
	assert.Contains(t, outcome.Lines[0], "relearned 26 rounds")
	assert.Equal(t, []int{4}, outcome.Skipped)
	assert.Equal(t, []int{0}, outcome.Ahead)
}
