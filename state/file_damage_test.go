package state_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/state"
)

const pageBytes = 4096

// soundFile has a partition with branches and long values, one that is inline, and free pages.
func soundFile(t *testing.T) (path string, content []byte) {
	path = filepath.Join(t.TempDir(), "state.db")
	store := openFile(t, path)
	large := &state.Checkpoint{}
	for i := range 200 {
		large.Put = append(large.Put, state.Entry{Name: fmt.Sprint(i), Value: make([]byte, 100+i/195*5000)})
		large.Index = append(large.Index, fmt.Sprint(i))
	}
	for partition, checkpoint := range []*state.Checkpoint{large, put(1, "a", "1")} {
		_, err := store.Replace(t.Context(), partition, checkpoint)
		require.NoError(t, err)
	}
	require.NoError(t, store.Close())
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return path, content
}

// useAll reads and then replaces all that soundFile has.
func useAll(t *testing.T, store state.Store) (err error) {
	for partition := range 2 {
		_, ranged := store.Range(t.Context(), partition, []state.Span{{}}, 1000)
		scanned := store.Scan(t.Context(), partition, func(string, []byte) error { return nil })
		_, replaced := store.Replace(t.Context(), partition, put(2, "b", strings.Repeat("x", 20_000)))
		err = errors.Join(err, ranged, scanned, replaced)
	}
	return err
}

func TestADamagedFileIsRefusedWhenOpenedOrElseWorks(t *testing.T) {
	t.Parallel()
	path, sound := soundFile(t)
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	used := len(bytes.TrimRight(sound, "\x00"))/pageBytes + 1
	for trial := range 300 {
		damaged := bytes.Clone(sound)
		page := damaged[random.IntN(used)*pageBytes:][:pageBytes]
		switch trial % 4 {
		case 0:
			clear(page)
		case 1:
			copy(page[8:], damaged[random.IntN(used)*pageBytes+8:])
		default: // headers and elements come first
			page[random.IntN(96)] ^= 1 << random.IntN(8)
		}
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		store, err := state.OpenFile(path)
		if err != nil {
			require.ErrorIs(t, err, state.ErrUnreadable, "trial %d", trial)
			refused++
			continue
		}
		require.NoError(t, useAll(t, store), "trial %d", trial)
		require.NoError(t, store.Close())
	}
	require.Greater(t, refused, 150)
}

func TestDamageToAnOpenFileIsAnError(t *testing.T) {
	t.Parallel()
	for _, read := range []bool{false, true} {
		path, sound := soundFile(t)
		store := openFile(t, path)
		clear(sound[2*pageBytes:])
		require.NoError(t, os.WriteFile(path, sound, 0o600))
		if !read {
			_, err := store.Acquire(t.Context(), 0)
			require.ErrorIs(t, err, state.ErrUnreadable)
		}
		require.ErrorIs(t, useAll(t, store), state.ErrUnreadable)
	}
}
