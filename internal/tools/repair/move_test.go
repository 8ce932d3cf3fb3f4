package repair_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

func TestRoundTripThroughRedisKeepsEveryByte(t *testing.T) {
	t.Parallel()
	w, events := newWorld(t, fileStore(t), 2), traffic(1, 400)
	twin := newTwin(t, w.Models)
	require.Equal(t, twin.apply(events[:200]...), w.answer(events[:200]...))
	before, file := w.dump(), w.export()

	store, server := redisStore(t)
	w.Store = store
	must(w.load(file, false, ""))(t)
	assert.Equal(t, before, w.dump())
	assert.Contains(t, server.Client.Get(t.Context(), "w:view:demand:k1").Val(), `"weights"`)

	file, w.Store = w.export(), fileStore(t)
	must(w.load(file, false, ""))(t)
	assert.Equal(t, before, w.dump())
	assert.Equal(t, twin.apply(events[200:]...), w.answer(events[200:]...))

	_, err := w.load(file, false, "")
	require.ErrorContains(t, err, "--replace")
	assert.Contains(t, must(w.load(file, true, ""))(t).String(), "will answer the records before that again")
	assert.Equal(t, before, w.dump())
}

func TestKeysGoOnAsBeforeInAnotherLayout(t *testing.T) {
	t.Parallel()
	for seed, c := range []struct {
		from, to    int
		partitioner stream.Partitioner
	}{{1, 4, stream.Murmur2}, {3, 5, stream.Murmur2}, {4, 1, stream.Murmur2}, {3, 3, stream.CRC32}, {5, 2, stream.FNV1a}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			old, events := newWorld(t, fileStore(t), c.from), append(traffic(uint64(seed), 900), tick(2000))
			twin := newTwin(t, old.Models)
			require.Equal(t, twin.apply(events[:600]...), old.answer(events[:600]...))
			before := old.show()

			// The same store, so that partitions which are left over have to go.
			w := newWorld(t, old.Store, c.to)
			w.Partitioner = c.partitioner
			must(w.load(old.export(), true, ""))(t)
			after := w.show()
			require.Len(t, after.Partitions, c.to)
			for name, was := range before.Models {
				is := after.Models[name]
				assert.InDelta(t, was.Overall.Learner, is.Overall.Learner, 1e-6)
				was.Overall, was.Recent = is.Overall, is.Recent
				// Sums over other partitions may differ in their last bits.
				require.Len(t, is.Activity.Experts, len(was.Activity.Experts))
				for i, expert := range is.Activity.Experts {
					before := &was.Activity.Experts[i]
					assert.InDelta(t, before.Share, expert.Share, 1e-6)
					assert.InDelta(t, before.Loss.Learner, expert.Loss.Learner, 1e-6)
					before.Share, before.Loss = expert.Share, expert.Loss
				}
				was.Activity.Forgotten.Overall = is.Activity.Forgotten.Overall
				assert.Equal(t, was, is, name)
			}
			indexed := 0
			for name := range w.dump() {
				indexed += strings.Count(name, " index demand:")
			}
			assert.EqualValues(t, before.Models["demand"].Keys, indexed)
			assert.Equal(t, must(twin.Engine.Learner("button", "k2", 0))(t), must(repair.ShowLearner(t.Context(), w.Store, "button", "k2", 0))(t))
			moved := must(engine.OpenStored(stored.Unfenced(t.Context(), w.Store, c.partitioner.Partition([]byte("k3"), c.to))))(t)
			assert.Equal(t, must(twin.Engine.History("demand", "k3", 0))(t), must(moved.History("demand", "k3", 0))(t))

			assert.Equal(t, twin.apply(events[600:]...), w.answer(events[600:]...))
		})
	}
}

func TestGrownTopicLosesNoneOfItsBacklog(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 2)
	// A control for all keys reaches only the partitions that there are when it is sent.
	events := append(slices.DeleteFunc(traffic(7, 600), func(e event) bool { return strings.Contains(e.text, `"all"`) }), tick(2000))
	twin := newTwin(t, w.Models)
	require.Equal(t, twin.apply(events[:200]...), w.answer(events[:200]...))
	w.send(events[200:300]...)
	w.grow(3)
	w.send(events[300:400]...)

	assert.Contains(t, must(w.load(w.export(), true, ""))(t).String(), "written under the old layout")
	assert.Equal(t, twin.apply(events[200:]...), w.answer(events[400:]...))

	_, err := w.Rebuild(t.Context(), admin.Repair{})
	assert.ErrorContains(t, err, "another layout of partitions")
}

func TestAnotherTopicWithRecordsNeedsFrom(t *testing.T) {
	t.Parallel()
	old, events := newWorld(t, fileStore(t), 2), traffic(2, 300)
	twin := newTwin(t, old.Models)
	twin.apply(events[:100]...)
	old.answer(events[:100]...)
	file := old.export()

	w := newWorld(t, fileStore(t), 2)
	w.send(events[100:]...)
	_, err := w.load(file, false, "")
	require.ErrorContains(t, err, "--from earliest")
	assert.Empty(t, w.dump())

	must(w.load(file, false, repair.Latest))(t)
	assert.Empty(t, w.answer())
	must(w.load(file, true, repair.Earliest))(t)
	assert.Equal(t, twin.apply(events[100:]...), w.answer())
}

func TestImportRefusesSettingsThatDoNotFit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.answer(traffic(3, 60)...)
	file := w.export()
	w.Store, w.Models["load"] = fileStore(t), model.Settings{Kind: model.Ensemble, Loss: "absolute"}
	_, err := w.load(file, false, "")
	require.ErrorContains(t, err, `loss was "squared"`)
	assert.Empty(t, w.dump())
}

func TestDamagedFilesAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 2)
	w.answer(traffic(4, 40)...)
	file := w.export()
	read := func(data []byte) error {
		archive, err := repair.ReadArchive(t.Context(), bytes.NewReader(data))
		if err == nil {
			archive.Close()
		}
		return err
	}
	const header = len("weighvane state 1\n") + 10 // gzip's own has fields that nothing reads
	for at := len(file) - 1; at > header; at -= 1 + (len(file)-at)/3 {
		require.ErrorContains(t, read(file[:at]), "cut short", at)
		flipped := bytes.Clone(file)
		flipped[at] ^= 1
		require.ErrorContains(t, read(flipped), "damaged", at)
	}
	assert.ErrorContains(t, read(nil), "not one that")
	assert.ErrorContains(t, read([]byte("time,outcome\n1,2\n")), "not one that")
	assert.ErrorContains(t, read(append([]byte("\xff\xfe"), file...)), "saved as text")
	assert.ErrorContains(t, read(slices.Concat(file, file)), "damaged")
	assert.ErrorContains(t, read(bytes.Replace(file, []byte("state 1"), []byte("state 2"), 1)), "format version 2")

	w.overwrite("k:load:k1", entries.Seal(entries.Version1, []byte("no learner")))
	assert.ErrorContains(t, read(w.export()), `"k:load:k1" is damaged`)
	w.overwrite("k:load:k1", []byte("no checksum"))
	_, err := repair.Export(t.Context(), w.Store, &bytes.Buffer{})
	assert.ErrorContains(t, err, "state_damaged")
}

// busyStore lets the service work while a scan is under way.
type busyStore struct {
	state.Store
	meanwhile func()
}

func (s busyStore) Scan(ctx context.Context, partition int, visit func(string, []byte) error) error {
	s.meanwhile()
	return s.Store.Scan(ctx, partition, visit)
}

func TestExportNoticesACheckpointMeanwhile(t *testing.T) {
	t.Parallel()
	w, events := newWorld(t, fileStore(t), 1), traffic(5, 40)
	w.answer(events[:20]...)
	_, err := repair.Export(t.Context(), busyStore{w.Store, func() { w.answer(events[20:]...) }}, &bytes.Buffer{})
	assert.ErrorContains(t, err, "changed while it was being read")
}
