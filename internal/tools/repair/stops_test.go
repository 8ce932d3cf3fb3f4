package repair_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

type command func(*world) (repair.Report, error)

func rebuild(w *world) (repair.Report, error)   { return w.Rebuild(w.Context(), admin.Repair{}) }
func resetAll(w *world) (repair.Report, error)  { return w.ResetAll(w.Context(), "") }
func resetLoad(w *world) (repair.Report, error) { return w.ResetModel(w.Context(), "load") }
func moveState(w *world) (repair.Report, error) { return w.load(w.export(), true, "") }
func keepLearned(w *world) (repair.Report, error) {
	return w.KeepLearned(w.Context(), repair.Earliest)
}

func TestEachRemedyGetsThePartitionRunning(t *testing.T) {
	t.Parallel()
	flush := func(w *world, r *testenv.Redis) { r.Client.FlushAll(w.Context()) }
	breakHead := func(w *world, r *testenv.Redis) { r.Client.HSet(w.Context(), "w:{1}:state", "!head", "?") }
	breakMeta := func(w *world, _ *testenv.Redis) { w.overwrite(engine.MetaName, []byte("damaged")) }
	newer := func(w *world, _ *testenv.Redis) {
		w.overwrite(engine.MetaName, binary.LittleEndian.AppendUint32([]byte{200}, crc32.Checksum([]byte{200}, crc32.MakeTable(crc32.Castagnoli))))
	}
	changeLoss := func(w *world, _ *testenv.Redis) {
		load := w.Models["load"]
		load.Loss = "absolute"
		w.Models["load"] = load
	}
	for name, c := range map[string]struct {
		cause  runner.Cause
		stage  func(*world, *testenv.Redis)
		remedy command
		// exact is set when the outputs that follow must be those of a service that never stopped.
		exact bool
	}{
		"rebuild after a flush":   {runner.StateLost, flush, rebuild, true},
		"reset after a flush":     {runner.StateLost, flush, resetAll, false},
		"rebuild with a bad head": {runner.StateDamaged, breakHead, rebuild, true},
		"reset with a bad head":   {runner.StateDamaged, breakHead, resetAll, false},
		"rebuild with bad totals": {runner.StateDamaged, breakMeta, rebuild, true},
		"reset with bad totals":   {runner.StateDamaged, breakMeta, resetAll, false},
		"rebuild after a newer":   {runner.StateNewer, newer, rebuild, true},
		"truncated": {runner.LogTruncated, func(w *world, _ *testenv.Redis) {
			w.send(tick(199))
			w.truncate(1, must(w.Survey(w.Context()))(w)[1].End)
		}, keepLearned, true},
		"created again": {runner.LogReplaced, func(w *world, _ *testenv.Redis) { w.recreate(2) }, keepLearned, true},
		"created again and refilled": {runner.LogReplaced, func(w *world, _ *testenv.Redis) {
			w.recreate(2)
			for range 200 {
				w.send(tick(199))
			}
		}, keepLearned, true},
		"renamed": {runner.LogReplaced, func(w *world, _ *testenv.Redis) {
			w.Group.Topic = "other"
			require.NoError(w, w.Kafka.CreateTopic(w.Context(), "other", 2))
		}, keepLearned, true},
		"grown":                {runner.PartitionsChanged, func(w *world, _ *testenv.Redis) { w.grow(3) }, moveState, true},
		"created smaller":      {runner.PartitionsChanged, func(w *world, _ *testenv.Redis) { w.recreate(1) }, moveState, true},
		"other partitioner":    {runner.PartitionerChanged, func(w *world, _ *testenv.Redis) { w.Partitioner = stream.CRC32 }, moveState, true},
		"reset after a change": {runner.SettingsConflict, changeLoss, resetLoad, false},
		"rebuild after a change": {runner.SettingsConflict, changeLoss, func(w *world) (repair.Report, error) {
			return w.Rebuild(w.Context(), admin.Repair{Model: "load"})
		}, false},
		"interrupted": {runner.RepairUnfinished, func(w *world, _ *testenv.Redis) { require.True(w, w.interrupt(rebuild, 3)) }, rebuild, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, server := redisStore(t)
			w, events := newWorld(t, store, 2), append(traffic(11, 300), tick(1000))
			twin := newTwin(t, w.Models)
			require.Equal(t, twin.apply(events[:200]...), w.answer(events[:200]...))

			c.stage(w, server)
			stop := w.run()
			require.NotNil(t, stop)
			require.Equal(t, c.cause, stop.Cause, stop)
			assert.Equal(t, []runner.Cause{c.cause}, w.diagnose())

			must(c.remedy(w))(t)
			assert.Empty(t, w.diagnose())
			offsets := must(w.Kafka.GroupOffsets(t.Context(), w.Group.Name, w.Group.Topic))(t)
			for _, p := range w.show().Partitions {
				assert.Equal(t, *p.Offset, offsets[p.Partition])
			}
			require.Empty(t, w.answer(), "history must not be published again")
			outputs := w.answer(events[200:]...)
			assert.NotEmpty(t, outputs)
			if c.exact {
				assert.Equal(t, twin.apply(events[200:]...), outputs)
			}
		})
	}
}

func TestADeletedOutputTopicNeedsOnlyCreating(t *testing.T) {
	t.Parallel()
	w, events := newWorld(t, fileStore(t), 1), traffic(14, 50)
	require.NoError(t, w.kafka.Fake.DeleteTopic("outputs"))
	w.send(events...)
	require.Equal(t, runner.KafkaRefused, w.run().Cause)
	require.NoError(t, w.Kafka.CreateTopic(t.Context(), "outputs", 1))
	assert.Equal(t, newTwin(t, w.Models).apply(events...), w.answer())
}

func (w *world) diagnose() (causes []runner.Cause) {
	positions := must(w.Survey(w.Context()))(w)
	for p := range positions {
		if stop := must(w.Diagnose(w.Context(), positions, p))(w); stop != nil {
			causes = append(causes, stop.Cause)
		}
	}
	return slices.Compact(causes)
}

var errCut = errors.New("cut off")

// cutStore fails every write after so many.
type cutStore struct {
	state.Store
	left *int
}

type cutLease struct {
	state.Lease
	left *int
}

func (s cutStore) Acquire(ctx context.Context, partition int) (state.Lease, error) {
	lease, err := s.Store.Acquire(ctx, partition)
	return cutLease{lease, s.left}, err
}

func (s cutStore) Replace(ctx context.Context, partition int, checkpoint *state.Checkpoint) (state.Lease, error) {
	*s.left--
	if *s.left < 0 {
		return nil, errCut
	}
	lease, err := s.Store.Replace(ctx, partition, checkpoint)
	return cutLease{lease, s.left}, err
}

func (l cutLease) Commit(ctx context.Context, checkpoint *state.Checkpoint) error {
	*l.left--
	if *l.left < 0 {
		return errCut
	}
	return l.Lease.Commit(ctx, checkpoint)
}

// interrupt runs a command for so many writes, and reports whether it wanted more.
func (w *world) interrupt(run command, writes int) bool {
	store := w.Store
	defer func() { w.Store = store }()
	w.Store = cutStore{store, &writes}
	_, err := run(w)
	if err != nil {
		require.ErrorIs(w, err, errCut)
	}
	return err != nil
}

func TestAnInterruptedCommandCanBeRunAgain(t *testing.T) {
	t.Parallel()
	stretch := []admin.Stretch{must(admin.ParseTimes("2099-01-05 10:01..10:02 UTC"))(t)}
	for name, prepare := range map[string]func(w *world, file []byte) command{
		"reset --all":   func(*world, []byte) command { return resetAll },
		"reset --model": func(*world, []byte) command { return resetLoad },
		"rebuild": func(*world, []byte) command {
			return func(w *world) (repair.Report, error) { return w.Rebuild(w.Context(), admin.Repair{Skip: stretch}) }
		},
		"rebuild --model": func(*world, []byte) command {
			return func(w *world) (repair.Report, error) {
				return w.Rebuild(w.Context(), admin.Repair{Model: "demand", Skip: stretch})
			}
		},
		"import": func(w *world, file []byte) command {
			w.Partitioner = stream.CRC32
			return func(w *world) (repair.Report, error) { return w.load(file, true, "") }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fileStore(t), 2)
			w.answer(traffic(12, 150)...)
			file, before := w.export(), w.dump()
			run := prepare(w, file)
			must(run(w))(t)
			want := w.dump()
			require.NotEqual(t, before, want)
			for writes, cut := 0, true; cut; writes++ {
				w.Partitioner = stream.Murmur2
				must(w.load(file, true, ""))(t)
				cut = w.interrupt(prepare(w, file), writes)
				// Each partition is as it was, as it should be, or marked so that nothing runs on it.
				for _, p := range w.show().Partitions {
					now := share(w.dump(), p.Partition)
					assert.True(t, p.Stop != nil || maps.Equal(now, share(before, p.Partition)) || maps.Equal(now, share(want, p.Partition)), writes)
				}
				must(run(w))(t)
				require.Equal(t, want, w.dump(), "cut after %d writes", writes)
			}
		})
	}
}

func share(dump map[string]string, partition int) map[string]string {
	own := maps.Clone(dump)
	maps.DeleteFunc(own, func(name, _ string) bool { return !strings.HasPrefix(name, fmt.Sprint(partition, " ")) })
	return own
}

func TestCommandsWaitForTheServiceAndForEachOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.answer(traffic(13, 50)...)
	file := w.export()
	require.Nil(t, w.run(func() {
		for _, run := range []command{rebuild, resetAll, resetLoad, keepLearned, func(w *world) (repair.Report, error) { return w.load(file, true, "") }} {
			_, err := run(w)
			assert.ErrorContains(t, err, "has 1 live member: stop every instance first. One that crashed still counts for 6s")
		}
	}))

	require.True(t, w.interrupt(rebuild, 1))
	for _, run := range []command{resetLoad, keepLearned, func(w *world) (repair.Report, error) { return repair.Export(t.Context(), w.Store, io.Discard) }} {
		_, err := run(w)
		assert.ErrorContains(t, err, "`weighvane state rebuild` has not finished")
	}
}

func TestTheRunbookCoversEveryCauseAndAlert(t *testing.T) {
	runbook := string(must(os.ReadFile(filepath.Join(testenv.Root(), "docs", "runbook.md")))(t))
	for _, cause := range runner.Causes() {
		assert.Contains(t, runbook, "\n## "+string(cause)+"\n")
	}
	alerts := must(os.ReadFile(filepath.Join(testenv.Root(), "deploy", "prometheus", "alerts.yaml")))(t)
	links := regexp.MustCompile(`runbook\.md#(\w+)`).FindAllSubmatch(alerts, -1)
	require.NotEmpty(t, links)
	for _, link := range links {
		assert.Contains(t, runbook, "\n## "+string(link[1])+"\n")
	}
}
