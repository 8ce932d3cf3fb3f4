package repair_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// loadWorld has one partition and one model, which has learned ten rounds.
func loadWorld(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.Models = model.Models{"load": ensemble("hedge")}
	w.answer(rounds("load", 10)...)
	return w
}

// publishingLosses returns settings that fit the same state, and show in every score.
func publishingLosses() model.Settings {
	settings := ensemble("hedge")
	settings.Publish = &[]string{"losses"}
	return settings
}

// replica returns a copy of the store as it is now.
func (w *world) replica() state.Store {
	checkpoint := &state.Checkpoint{Index: must(w.Store.Range(w.Context(), 0, []state.Span{{}}, 1e6))(w)}
	checkpoint.Offset = *w.show().Partitions[0].Offset
	require.NoError(w, w.Store.Scan(w.Context(), 0, func(name string, value []byte) error {
		checkpoint.Put = append(checkpoint.Put, state.Entry{Name: name, Value: bytes.Clone(value)})
		return nil
	}))
	store := fileStore(w.T)
	must(store.Replace(w.Context(), 0, checkpoint))(w)
	return store
}

func (w *world) online(what admin.Repair) {
	require.Nil(w, w.run(func() {
		must(repair.Online{Log: w.Kafka, Group: w.Group, Logger: w.Logger}.Repair(w.Context(), what))(w)
	}))
}

// logged runs the service, and returns its warnings and errors.
func (w *world) logged() string {
	var text bytes.Buffer
	quiet := w.Logger
	w.Logger = slog.New(slog.NewTextHandler(&text, &slog.HandlerOptions{Level: slog.LevelWarn}))
	w.answer()
	w.Logger = quiet
	return text.String()
}

// replayed returns the outputs and the warnings of a replay of the whole log.
func (w *world) replayed() (outputs []string, warnings string) {
	var dump bytes.Buffer
	layout := replay.Layout{Partitions: 1, Partitioner: w.Partitioner}
	end := must(w.Survey(w.Context()))(w)[0].End
	require.NoError(w, w.Read(w.Context(), w.Group.Topic, 0, 0, end, func(records []stream.Record) error {
		for i := range records {
			require.NoError(w, replay.WriteRecord(json.NewEncoder(&dump), &records[i], layout))
		}
		return nil
	}))
	options := replay.Options{Models: w.Models, Group: w.Group.Name}
	options.Warn = func(text string) { warnings += text }
	options.Again = func(read func(io.Reader)) error {
		read(bytes.NewReader(dump.Bytes()))
		return nil
	}
	var text strings.Builder
	require.NoError(w, options.Run(bytes.NewReader(dump.Bytes()), &text))
	return strings.Split(strings.TrimSpace(text.String()), "\n"), warnings
}

// checkReplay has the service answer one more round, and compares a replay with that. It returns the replay's warnings.
func (w *world) checkReplay() string {
	w.Helper()
	w.answer()
	want := w.answer(rounds("load", 1)...)
	outputs, warnings := w.replayed()
	assert.Equal(w, want, slices.Sorted(slices.Values(outputs[len(outputs)-len(want):])))
	return warnings
}

func TestAStoreThatLosesARepairSaysSo(t *testing.T) {
	w := loadWorld(t)
	lagging := w.replica()
	w.online(admin.Repair{Op: admin.Reset, Model: "load"})
	w.send(rounds("load", 3)...)
	require.Empty(t, w.logged())
	require.EqualValues(t, 3, w.learner("load", "k").Rounds)

	w.Store = lagging
	assert.Contains(t, w.logged(), "has lost `weighvane state reset --model load`")
	require.EqualValues(t, 13, w.learner("load", "k").Rounds)
	assert.Empty(t, w.checkReplay())
	assert.Equal(t, []string{"state reset --model load"}, must(w.Survey(t.Context()))(t)[0].LostRepairs())

	must(w.ResetModel(t.Context(), "load"))(t)
	assert.Empty(t, w.logged())
	assert.Empty(t, must(w.Survey(t.Context()))(t)[0].LostRepairs())
	assert.Empty(t, w.checkReplay())
}

func TestManyRepairsInARowAreNotTakenForLost(t *testing.T) {
	w := loadWorld(t)
	for range 40 {
		must(w.ResetModel(t.Context(), "load"))(t)
	}
	assert.Empty(t, w.logged()+w.logged())
}

func TestARebuildOfALostStoreIsNotTakenForALostRepair(t *testing.T) {
	w := loadWorld(t)
	w.send(rounds("load", 3)...)
	must(w.ResetModel(t.Context(), "load"))(t)
	w.answer()
	require.NoError(t, w.Kafka.CommitOffsets(t.Context(), w.Group.Name, w.Group.Topic, map[int]int64{0: 12}))
	w.Store = fileStore(t)
	must(w.Rebuild(t.Context(), admin.Repair{}))(t)
	assert.Empty(t, w.logged()+w.logged())
}

func TestAnOlderExportTakesBackWhatCameAfterIt(t *testing.T) {
	w := loadWorld(t)
	older := w.export()
	must(w.ResetModel(t.Context(), "load"))(t)
	w.answer(rounds("load", 3)...)
	w.Models["load"] = publishingLosses()
	w.answer(rounds("load", 3)...)
	w.answer()
	newer := w.export()

	w.Models["load"] = ensemble("hedge")
	assert.Contains(t, must(w.load(older, true, ""))(t).String(), "`weighvane state reset --model load` at offset 10 is undone")
	assert.Empty(t, w.logged())
	assert.Empty(t, w.checkReplay())

	w.Models["load"] = publishingLosses()
	must(w.load(newer, true, ""))(t)
	assert.Empty(t, w.logged())
	assert.Empty(t, w.checkReplay())
}

func TestReplayFollowsAResetOfEverything(t *testing.T) {
	for name, lost := range map[string]bool{"the store has the former settings": false, "only the log has them": true} {
		t.Run(name, func(t *testing.T) {
			w := loadWorld(t)
			w.Models["load"] = publishingLosses()
			w.answer(rounds("load", 3)...)
			w.Models["load"] = ensemble("hedge")
			if lost {
				w.Store = fileStore(t)
			}
			must(w.ResetAll(t.Context(), ""))(t)
			w.answer()
			want := w.answer(event{"k", `{"key":"k","id":"own","advice":{"x":1,"y":5},"value":2}`, 0})

			outputs, warnings := w.replayed()
			assert.Equal(t, want, outputs[len(outputs)-2:])
			assert.Contains(t, warnings, "`weighvane state reset --all`")
			assert.Contains(t, must(w.Rebuild(t.Context(), admin.Repair{}))(t).String(), "what `weighvane state reset --all` had forgotten")
		})
	}
}

func TestLearningAgainFromTheStartTakesBackEarlierChanges(t *testing.T) {
	w := loadWorld(t)
	must(w.ResetModel(t.Context(), "load"))(t)
	w.Models["load"] = publishingLosses()
	w.answer(rounds("load", 3)...)
	must(w.ResetAll(t.Context(), repair.Earliest))(t)
	assert.Empty(t, w.logged())
	assert.Empty(t, w.checkReplay())
}

func TestSkippingTheBacklogRefusesItsSettings(t *testing.T) {
	for name, skip := range map[string]func(*world) (repair.Report, error){
		"keep-learned": func(w *world) (repair.Report, error) { return w.KeepLearned(w.Context(), repair.Latest) },
		"all":          func(w *world) (repair.Report, error) { return w.ResetAll(w.Context(), repair.Latest) },
		"import":       func(w *world) (repair.Report, error) { return w.load(w.export(), true, repair.Latest) },
	} {
		t.Run(name, func(t *testing.T) {
			w := loadWorld(t)
			w.request(time.Now(), ensemble("hedge"), publishingLosses())
			assert.Contains(t, must(skip(w))(t).String(), "change of settings at offset 10 is skipped")
			assert.Contains(t, w.checkReplay(), "skipped records before offset 11")
		})
	}
}

func TestReplayWarnsOfARebuildThatUndidAReset(t *testing.T) {
	for _, name := range []string{"load", ""} {
		t.Run("model="+name, func(t *testing.T) {
			w := loadWorld(t)
			must(w.ResetModel(t.Context(), "load"))(t)
			w.answer(rounds("load", 3)...)
			must(w.Rebuild(t.Context(), admin.Repair{Model: name}))(t)
			w.answer(rounds("load", 1)...)
			_, warnings := w.replayed()
			assert.Contains(t, warnings, "`weighvane state rebuild")
		})
	}
}

func TestSettingsReadBeforeASwapAreRefusedUntilReadAgain(t *testing.T) {
	w := loadWorld(t)
	read := time.Now()
	w.online(admin.Repair{Op: admin.Reset, Model: "load", Settings: new(publishingLosses())})
	w.Models["load"] = publishingLosses()
	w.request(read, publishingLosses(), ensemble("hedge"))
	assert.Contains(t, w.logged(), "newer than those asked for")
	w.request(time.Now(), publishingLosses(), ensemble("hedge"))
	assert.Empty(t, w.logged())
}
