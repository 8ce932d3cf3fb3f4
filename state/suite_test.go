package state_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weighvane/weighvane/state"
)

var lastPartition atomic.Int64

// A fixture is a partition that nobody has used, in the store under test.
type fixture struct {
	*testing.T
	store     state.Store
	partition int
}

func newFixture(t *testing.T, store state.Store) fixture {
	return fixture{t, store, int(lastPartition.Add(1))}
}

func (f fixture) acquire() state.Lease {
	f.Helper()
	lease, err := f.store.Acquire(f.Context(), f.partition)
	require.NoError(f, err)
	return lease
}

func (f fixture) commit(lease state.Lease, checkpoint *state.Checkpoint) {
	f.Helper()
	require.NoError(f, lease.Commit(f.Context(), checkpoint))
}

// entries returns everything that Scan finds.
func (f fixture) entries() map[string]string {
	f.Helper()
	found := map[string]string{}
	require.NoError(f, f.store.Scan(f.Context(), f.partition, func(name string, value []byte) error {
		if _, repeated := found[name]; repeated {
			return fmt.Errorf("%q was visited twice", name)
		}
		found[name] = string(value)
		return nil
	}))
	return found
}

func (f fixture) index(limit int, spans ...state.Span) []string {
	f.Helper()
	members, err := f.store.Range(f.Context(), f.partition, spans, limit)
	require.NoError(f, err)
	return members
}

// refused checks that every use of the lease fails with the error.
func (f fixture) refused(lease state.Lease, want error) {
	f.Helper()
	_, err := lease.Load(f.Context(), []string{"a"})
	assert.ErrorIs(f, err, want)
	assert.ErrorIs(f, lease.Commit(f.Context(), put(99, "a", "refused")), want)
	assert.ErrorIs(f, lease.Clear(f.Context()), want)
}

func put(offset int64, name, value string) *state.Checkpoint {
	return &state.Checkpoint{Offset: offset, Put: []state.Entry{{Name: name, Value: []byte(value)}}}
}

// runSuite checks what every store promises.
func runSuite(t *testing.T, store state.Store) {
	for name, test := range map[string]func(fixture){
		"an unused partition is empty":          testUnused,
		"the next owner resumes exactly":        testResume,
		"a former owner is fenced":              testFencing,
		"of racing owners one wins":             testRacingOwners,
		"clear drops one partition":             testClear,
		"replace fences and starts afresh":      testReplace,
		"a large checkpoint is whole":           testLargeCheckpoint,
		"readers see whole commits":             testConcurrentReads,
		"a visitor may commit or stop the scan": testVisitor,
		"random histories match a map":          testAgainstAMap,
	} {
		t.Run(name, func(t *testing.T) { test(newFixture(t, store)) })
	}
}

func testUnused(f fixture) {
	values, err := f.store.Read(f.Context(), f.partition, []string{"a"})
	require.NoError(f, err)
	assert.Equal(f, [][]byte{nil}, values)
	assert.Empty(f, f.entries())
	assert.Empty(f, f.index(1, state.Span{}))

	_, stored := f.acquire().Offset()
	assert.False(f, stored)
	_, stored, err = f.store.Offset(f.Context(), f.partition)
	require.NoError(f, err)
	assert.False(f, stored, "acquiring stores no offset")
}

func testResume(f fixture) {
	for _, offset := range []int64{0, 1<<62 + 1} { // The second would not survive a float.
		f.commit(f.acquire(), put(offset, "a", "1"))
		resumed, stored := f.acquire().Offset()
		assert.True(f, stored)
		assert.Equal(f, offset, resumed)
		seen, _, err := f.store.Offset(f.Context(), f.partition)
		require.NoError(f, err)
		assert.Equal(f, offset, seen)
	}
}

func testFencing(f fixture) {
	former := f.acquire()
	f.commit(former, put(1, "a", "1"))
	owner := f.acquire()
	f.refused(former, state.ErrFenced)
	f.commit(owner, put(2, "b", "2"))
	f.refused(former, state.ErrFenced)
	assert.Equal(f, map[string]string{"a": "1", "b": "2"}, f.entries())
}

func testRacingOwners(f fixture) {
	var racers sync.WaitGroup
	var commits atomic.Int64
	for range 4 {
		racers.Go(func() {
			for range 10 {
				lease, err := f.store.Acquire(f.Context(), f.partition)
				if !assert.NoError(f, err) {
					return
				}
				offset, _ := lease.Offset()
				if err := lease.Commit(f.Context(), &state.Checkpoint{Offset: offset + 1}); err == nil {
					commits.Add(1)
				} else {
					assert.ErrorIs(f, err, state.ErrFenced)
				}
			}
		})
	}
	racers.Wait()
	offset, _ := f.acquire().Offset()
	assert.Positive(f, offset)
	assert.Equal(f, commits.Load(), offset, "each accepted commit counts once")
}

func testClear(f fixture) {
	neighbour := newFixture(f.T, f.store)
	neighbour.commit(neighbour.acquire(), put(1, "a", "kept"))
	lease, checkpoint := f.acquire(), put(5, "a", "1")
	checkpoint.Index, checkpoint.Views = []string{"due"}, checkpoint.Put
	f.commit(lease, checkpoint)

	require.NoError(f, lease.Clear(f.Context()))
	assert.Empty(f, f.entries())
	assert.Empty(f, f.index(1, state.Span{}))
	_, stored, err := f.store.Offset(f.Context(), f.partition)
	require.NoError(f, err)
	assert.False(f, stored)
	assert.Equal(f, map[string]string{"a": "kept"}, neighbour.entries())
	f.commit(lease, put(1, "b", "2"))
}

func testReplace(f fixture) {
	old, checkpoint := f.acquire(), put(5, "a", "1")
	checkpoint.Index = []string{"due"}
	f.commit(old, checkpoint)

	lease, err := f.store.Replace(f.Context(), f.partition, put(2, "b", "2"))
	require.NoError(f, err)
	f.refused(old, state.ErrFenced)
	assert.Equal(f, map[string]string{"b": "2"}, f.entries())
	assert.Empty(f, f.index(1, state.Span{}))
	offset, _ := lease.Offset()
	assert.EqualValues(f, 2, offset)
	f.commit(lease, put(3, "c", "3"))
}

func testLargeCheckpoint(f fixture) {
	const count = 10_500
	lease, checkpoint, want := f.acquire(), &state.Checkpoint{}, map[string]string{}
	for i := range count {
		name := fmt.Sprint(i)
		want[name] = name
		checkpoint.Put = append(checkpoint.Put, state.Entry{Name: name, Value: []byte(name)})
		checkpoint.Index = append(checkpoint.Index, name)
	}
	f.commit(lease, checkpoint)
	assert.True(f, maps.Equal(want, f.entries()))
	assert.Equal(f, slices.Sorted(maps.Keys(want)), f.index(2*count, state.Span{}))

	f.commit(lease, &state.Checkpoint{Delete: checkpoint.Index, Unindex: checkpoint.Index})
	assert.Empty(f, f.entries())
	assert.Empty(f, f.index(1, state.Span{}))
}

func testConcurrentReads(f fixture) {
	lease := f.acquire()
	var writer sync.WaitGroup
	var done atomic.Bool
	defer writer.Wait()
	writer.Go(func() {
		defer done.Store(true)
		for i := range 50 { // The offset stays, so only the sequence orders these.
			value := fmt.Append(nil, i)
			assert.NoError(f, lease.Commit(f.Context(), &state.Checkpoint{Put: []state.Entry{{Name: "a", Value: value}, {Name: "b", Value: value}}}))
		}
	})
	for !done.Load() {
		values, err := lease.Load(f.Context(), []string{"a", "b"})
		require.NoError(f, err)
		require.Equal(f, values[0], values[1])
	}
}

func testVisitor(f fixture) {
	lease, stop := f.acquire(), errors.New("stop")
	f.commit(lease, put(1, "a", "1"))
	err := f.store.Scan(f.Context(), f.partition, func(string, []byte) error {
		f.commit(lease, put(2, "large", string(make([]byte, 4<<20))))
		return stop
	})
	assert.ErrorIs(f, err, stop)
}

func testAgainstAMap(f fixture) {
	// Names that a store might mistake for its own syntax.
	awkward := []string{"", "!", "!head", "!!head", "h", "a", "a\x00", "\xff", "\xff\xff", "+", "-", "(a", "{0}", "a b\r\n"}
	name := rapid.SampledFrom(awkward)
	names := rapid.SliceOfN(name, 0, 4)
	entry := rapid.Custom(func(t *rapid.T) state.Entry {
		return state.Entry{Name: name.Draw(t, "name"), Value: rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "value")}
	})
	span := rapid.Custom(func(t *rapid.T) state.Span { return state.Span{From: name.Draw(t, "from"), To: name.Draw(t, "to")} })

	lease, entries, index := f.acquire(), map[string]string{}, map[string]bool{}
	for seed := range 60 {
		c := rapid.Custom(func(t *rapid.T) *state.Checkpoint {
			return &state.Checkpoint{Put: rapid.SliceOfN(entry, 0, 4).Draw(t, "put"),
				Delete: names.Draw(t, "delete"), Index: names.Draw(t, "index"), Unindex: names.Draw(t, "unindex")}
		}).Example(seed)
		f.commit(lease, c)
		maps.DeleteFunc(entries, func(name, _ string) bool { return slices.Contains(c.Delete, name) })
		maps.DeleteFunc(index, func(member string, _ bool) bool { return slices.Contains(c.Unindex, member) })
		for _, e := range c.Put {
			entries[e.Name] = string(e.Value)
		}
		for _, member := range c.Index {
			index[member] = true
		}

		require.Equal(f, entries, f.entries())
		loaded, err := lease.Load(f.Context(), awkward)
		require.NoError(f, err)
		for i, name := range awkward {
			value, present := entries[name]
			require.Equal(f, present, loaded[i] != nil, "seed %d, name %q", seed, name)
			require.Equal(f, value, string(loaded[i]))
		}

		spans, limit := rapid.SliceOfN(span, 0, 4).Example(seed), seed%12
		var want []string
		for _, s := range spans {
			for _, member := range slices.Sorted(maps.Keys(index)) {
				if member >= s.From && (s.To == "" || member < s.To) && len(want) < limit {
					want = append(want, member)
				}
			}
		}
		require.Equal(f, want, f.index(limit, spans...), "seed %d, spans %q", seed, spans)
	}
}
