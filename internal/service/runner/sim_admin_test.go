package runner

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// fleet is two instances that come back whenever they end.
type fleet struct {
	*world
	stop func()

	mu      sync.Mutex
	running map[string]*Runner
	ends    map[string]context.Context
}

// startFleet starts each instance with the edition that withWeights gives at the time. With
// throughLog, no instance takes its settings at once, as none that has reloaded does.
func startFleet(t *testing.T, w *world, withWeights func() bool, throughLog bool) *fleet {
	f := &fleet{world: w, running: map[string]*Runner{}, ends: map[string]context.Context{}}
	f.stop = w.keepRunning(t, func(running context.Context, p *process, instance string, _ int) *Runner {
		r := p.runner(simModels(withWeights()))
		r.own.Load().reloaded = throughLog
		r.jobs.openScratch = newSimScratch
		f.mu.Lock()
		defer f.mu.Unlock()
		f.running[instance], f.ends[instance] = r, running
		return r
	})
	return f
}

func (f *fleet) reload(instance string, withWeights bool) error {
	f.mu.Lock()
	r, ctx := f.running[instance], f.ends[instance]
	f.mu.Unlock()
	_, err := r.Reload(ctx, simModels(withWeights))
	return err
}

// produceUntil sends events until done, and then waits until all are committed.
func (f *fleet) produceUntil(t *testing.T, dice *rand.Rand, done <-chan struct{}) {
	for n, ended := 0, false; !ended; n++ {
		select {
		case <-time.After(time.Duration(dice.Int64N(int64(160 * time.Millisecond)))):
			f.produce(simEvent(dice, n))
		case <-done:
			ended = true
		}
	}
	time.Sleep(time.Until(f.calmAt) + 5*time.Second)
	for limit := time.Now().Add(time.Minute); !f.settled() && time.Now().Before(limit); {
		time.Sleep(time.Second)
	}
	assert.True(t, f.settled())
	f.stop()
}

// adminRecords returns a partition's, by offset.
func (w *world) adminRecords(t *testing.T, partition int) map[int64]*admin.Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	found := map[int64]*admin.Record{}
	for _, record := range w.topics[eventsTopic][partition] {
		decoded, err := admin.Decode(&record, "")
		assert.NoError(t, err)
		if decoded != nil {
			found[record.Offset] = decoded
		}
	}
	return found
}

// checkOutputs compares the outputs, less exact repeats, with those that expected picks by offset.
func (w *world) checkOutputs(t *testing.T, partition int, editions [2]map[string][]string, expected func(offset int64) int) {
	for _, topic := range outputTopics {
		place := fmt.Sprint(topic, partition)
		var want, got []string
		for edition, outputs := range editions {
			for _, output := range outputs[place] {
				var offset int64
				_, err := fmt.Sscan(output, &offset)
				require.NoError(t, err)
				if expected(offset) == edition {
					want = append(want, output)
				}
			}
		}
		for _, r := range w.topics[topic][partition] {
			got = append(got, fmt.Sprintf("%s %s", r.Headers[1].Value, r.Value))
		}
		slices.Sort(want)
		slices.Sort(got)
		assert.Equal(t, slices.Compact(want), slices.Compact(got), "the outputs on %s", place)
	}
}

// weightsInForce reads, naively, whether the log says that a record was answered with weights.
func weightsInForce(records map[int64]*admin.Record) func(offset int64) int {
	type change struct {
		from int64
		*admin.Record
	}
	var changes []change
	for _, offset := range slices.Sorted(maps.Keys(records)) {
		switch record := records[offset]; record.Type {
		case admin.ChangeSettings:
			changes = append(changes, change{offset + 1, record})
		case admin.SettingsChanged:
			changes = append(changes, change{record.Since, record})
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return int(a.from - b.from) })
	return func(offset int64) (edition int) {
		var newest int64
		for _, c := range changes {
			if c.from <= offset && c.At >= newest {
				newest = c.At
				edition = len(*c.Changes["series"].To.Publish) - 1
			}
		}
		return edition
	}
}

func TestReloadsAnswerEachRecordUnderTheSettingsThatTheLogNames(t *testing.T) {
	changed := 0
	for seed := range *seeds / 6 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, dice := newWorld(seed), rand.New(rand.NewPCG(seed, 1))
				var file sync.Mutex
				withWeights := false
				f := startFleet(t, w, func() bool {
					file.Lock()
					defer file.Unlock()
					return withWeights
				}, seed%2 == 0)
				time.Sleep(2 * time.Second)
				w.mu.Lock()
				w.faults, w.calmAt = []fault{crash, terminate, outage}, time.Now().Add(6*time.Second)
				if seed%2 == 0 {
					w.faults = append(w.faults, pause, rollback)
				}
				w.mu.Unlock()
				done := make(chan struct{})
				go func() {
					defer close(done)
					// Only one instance hears of each change, and a reload may fail halfway.
					for i := range 6 {
						time.Sleep(700 * time.Millisecond)
						file.Lock()
						withWeights = i%2 == 0
						file.Unlock()
						_ = f.reload([]string{"a", "b", "b"}[i%3], i%2 == 0)
					}
				}()
				f.produceUntil(t, dice, done)
				for partition, log := range w.topics[eventsTopic] {
					want, plain := replay(t, log, false)
					_, weighted := replay(t, log, true)
					records := w.adminRecords(t, partition)
					changed += len(records)
					assert.Equal(t, learned(t, want), learned(t, w.current(partition)))
					w.checkOutputs(t, partition, [2]map[string][]string{plain, weighted}, weightsInForce(records))
				}
			})
		})
	}
	assert.GreaterOrEqual(t, changed, int(*seeds/6))
}

// repair does as the command does, and starts again after a refusal. It returns once each partition
// has reported, with the offsets of those reports.
func (f *fleet) repair(t *testing.T, what admin.Repair) (since [simPartitions]int64) {
	for attempt, asked := 0, 0; slices.Contains(since[:], 0); asked++ {
		if !assert.Less(t, asked, 200, "the repair ends") {
			return since
		}
		what.ID = fmt.Sprint(attempt)
		for partition := range simPartitions {
			request := admin.Record{Type: admin.Prepare, Repair: &what}
			records := f.adminRecords(t, partition)
			for _, offset := range slices.Sorted(maps.Keys(records)) {
				switch r := records[offset]; {
				case r.Type == admin.Repaired && since[partition] == 0:
					since[partition] = r.Since
				case r.Repair.ID != what.ID:
				case r.Type == admin.Refused:
					attempt++
				case r.Type == admin.Prepared:
					request.Type = admin.Swap
				}
			}
			if since[partition] == 0 {
				f.world.mu.Lock()
				f.append(eventsTopic, partition, request.Encode(""))
				f.world.mu.Unlock()
			}
		}
		time.Sleep(400 * time.Millisecond)
	}
	return since
}

// The series has no timers and names no ids, so a naive twin is the log without its events in the stretch.
func TestAnOnlineRebuildLeavesTheOldStateOrTheNewAtOneOffset(t *testing.T) {
	staged := map[string]int{}
	for seed := range *seeds / 6 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, dice := newWorld(seed), rand.New(rand.NewPCG(seed, 2))
				for n := range 120 {
					w.produce(simEvent(dice, n))
				}
				w.faults, w.calmAt = []fault{crash, terminate, outage, pause}, time.Now().Add(12*time.Second)
				if seed%2 != 0 {
					w.calmAt, w.aim = time.Now(), &swapAim{stepsLeft: int(seed / 2)}
				}
				f := startFleet(t, w, func() bool { return false }, false)
				stretch := admin.Stretch{Partition: -1, From: 10, To: 30}
				var since [simPartitions]int64
				done := make(chan struct{})
				go func() {
					defer close(done)
					time.Sleep(2 * time.Second)
					var skip []admin.Stretch
					for partition := range simPartitions {
						skip = append(skip, admin.Stretch{Partition: partition, From: stretch.From, To: stretch.To})
					}
					since = f.repair(t, admin.Repair{Op: admin.Rebuild, Model: "series", Skip: skip})
					time.Sleep(time.Second)
				}()
				f.produceUntil(t, dice, done)
				maps.Copy(staged, w.staged)

				for partition, log := range w.topics[eventsTopic] {
					old, before := replay(t, log, false)
					_, after := replay(t, slices.DeleteFunc(slices.Clone(log), func(r stream.Record) bool {
						return stretch.Holds(partition, &r) && strings.Contains(string(r.Value), `"model":"series"`)
					}), false)
					// The rebuilt keys go on from the ids that were published, and the twin does not.
					w.dropIDs(partition, before, after)
					w.checkOutputs(t, partition, [2]map[string][]string{before, after}, func(offset int64) int {
						if offset < since[partition] {
							return 0
						}
						return 1
					})
					got := w.current(partition)
					for name, value := range got.entries {
						if model := entries.ModelOf(name); model != "" && model != "series" {
							assert.Equal(t, old.entries[name], value, name)
						}
						assert.NotContains(t, name, "redo")
					}
					mark, err := stored.ReadMark(got)
					require.NoError(t, err)
					assert.Nil(t, mark.Swap)
					assert.Empty(t, mark.Repair)
					assert.Len(t, mark.Exclusions["series"], 1)
				}
			})
		})
	}
	if *seeds >= 300 {
		for _, step := range []string{"scan", "range", "commit", "publish to events"} {
			assert.True(t, slices.ContainsFunc(slices.Collect(maps.Keys(staged)), func(s string) bool { return strings.HasSuffix(s, step) }), step)
		}
	}
}

// dropIDs takes automatic ids out of the series' outputs, both the published and the expected.
func (w *world) dropIDs(partition int, expected ...map[string][]string) {
	for _, topic := range outputTopics {
		for i, r := range w.topics[topic][partition] {
			w.topics[topic][partition][i].Value = seriesID.ReplaceAll(r.Value, []byte("$1"))
		}
		for _, outputs := range expected {
			for i, output := range outputs[fmt.Sprint(topic, partition)] {
				outputs[fmt.Sprint(topic, partition)][i] = seriesID.ReplaceAllString(output, "$1")
			}
		}
	}
}

var seriesID = regexp.MustCompile(`("model":"series","key":"\w+",)"id":"#\d+"`)

func TestAnOwnerThatHasBeenFrozenAsksTheStoreBeforeItAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &process{world: newWorld(1), name: "a"}
		s := &session{partition: &partition{Config: &Config{Store: p}}}
		s.lasting, s.fail = context.WithCancelCause(t.Context())
		var err error
		s.lease, err = p.Acquire(t.Context(), 0)
		require.NoError(t, err)
		require.NoError(t, s.checkAfterPause())
		time.Sleep(time.Second)
		require.NoError(t, s.checkAfterPause(), "it is still the owner")
		_, err = p.Acquire(t.Context(), 0)
		require.NoError(t, err)
		time.Sleep(time.Second)
		assert.ErrorIs(t, s.checkAfterPause(), state.ErrFenced)
	})
}
