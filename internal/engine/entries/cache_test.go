package entries_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine/entries"
)

type store struct {
	values map[string][]byte
	trips  int
	err    error
}

func (s *store) Load(names []string) ([][]byte, error) {
	s.trips++
	values := make([][]byte, len(names))
	for i, name := range names {
		values[i] = s.values[name]
	}
	return values, s.err
}

func (s *store) commit(changes *entries.Changes) {
	for _, name := range changes.Delete {
		delete(s.values, name)
	}
	for _, put := range changes.Put {
		s.values[put.Name] = put.Value
	}
}

func openCache() (*entries.Cache, *store) {
	s := &store{values: map[string][]byte{}}
	return entries.NewCache(s, newCounter), s
}

func deriveNothing([]entries.Entry, *entries.Changes) error { return nil }

func TestACacheAgreesWithAMapWhateverItEvicts(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		cache, s := openCache()
		twin := map[string]uint64{}
		var writing *entries.Changes
		for range 500 {
			name := fmt.Sprint("n", random.IntN(12))
			c := cache.Get([]byte(name)).(*counter)
			want, exists := twin[name]
			require.Equal(t, want, c.count)
			require.Equal(t, exists, c.Exists())
			switch action := random.IntN(8); {
			case action == 0:
				c.count = 0
				cache.Remove(c)
				delete(twin, name)
			case action == 1:
				cache.Trim(random.Int64N(2000))
			case action == 2 && writing == nil:
				var err error
				writing, err = cache.Changes(deriveNothing)
				require.NoError(t, err)
			case action == 2:
				s.commit(writing)
				cache.Saved()
				writing = nil
			default:
				c.count++
				cache.Touch(c)
				twin[name]++
			}
		}
	}
}

func TestACheckpointHoldsOnlyWhatChanged(t *testing.T) {
	cache, s := openCache()
	s.values["read"] = sealed(&counter{count: 1})
	s.values["removed"] = sealed(&counter{count: 1})
	cache.Get([]byte("read"))
	cache.Remove(cache.Get([]byte("removed")))
	cache.Touch(cache.Get([]byte("new")))

	changes, err := cache.Changes(deriveNothing)
	require.NoError(t, err)
	require.Equal(t, []entries.Stored{{Name: "new", Value: sealed(&counter{})}}, changes.Put)
	require.Equal(t, []string{"removed"}, changes.Delete)

	require.False(t, cache.Trim(0), "the store may not have them yet")
	cache.Saved()
	require.True(t, cache.Trim(0))
}

func TestWantedEntriesComeInOneTrip(t *testing.T) {
	cache, s := openCache()
	s.values["a"] = sealed(&counter{count: 7})
	cache.Want([]byte("a"))
	cache.Want([]byte("absent"))
	cache.Load()
	require.Equal(t, uint64(7), cache.Get([]byte("a")).(*counter).count)
	require.False(t, entries.Exists(cache.Get([]byte("absent"))))
	require.Equal(t, 1, s.trips)
}

func TestNoCheckpointFollowsAFailedLoad(t *testing.T) {
	cache, s := openCache()
	s.err = errors.New("unreachable")
	cache.Touch(cache.Get([]byte("a")))
	_, err := cache.Changes(deriveNothing)
	require.Equal(t, s.err, err)

	cache, s = openCache()
	s.values["a"] = []byte("not sealed")
	cache.Touch(cache.Get([]byte("a")))
	_, err = cache.Changes(deriveNothing)
	require.Equal(t, &entries.StateError{Name: "a"}, err)
}
