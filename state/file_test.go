package state_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/state"
)

func openFile(t testing.TB, path string) state.Store {
	t.Helper()
	store, err := state.OpenFile(path)
	require.NoError(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func TestFile(t *testing.T) {
	t.Parallel()
	runSuite(t, openFile(t, filepath.Join(t.TempDir(), "new folder", "state.db")))
}

func TestAFileHasOneUserAtATimeAndKeepsItsState(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "state.db")
	f := newFixture(t, openFile(t, path))
	f.commit(f.acquire(), put(7, "a", "1"))

	_, err := state.OpenFile(path)
	require.ErrorIs(t, err, state.ErrLocked)
	assert.ErrorContains(t, err, path)

	require.NoError(t, f.store.Close())
	f.store = openFile(t, path)
	offset, _ := f.acquire().Offset()
	assert.EqualValues(t, 7, offset)
	assert.Equal(t, map[string]string{"a": "1"}, f.entries())
}

func TestAFileOfAnotherKindIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	path, text := filepath.Join(t.TempDir(), "notes.txt"), []byte(strings.Repeat("not a store\n", 1000))
	require.NoError(t, os.WriteFile(path, text, 0o600))
	_, err := state.OpenFile(path)
	require.ErrorIs(t, err, state.ErrUnreadable)
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, text, after)
}

func TestACommitThatAFileRefusesChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, openFile(t, filepath.Join(t.TempDir(), "state.db")))
	lease, checkpoint := f.acquire(), put(1, "a", "1")
	checkpoint.Index = []string{strings.Repeat("x", 32_768)}
	require.ErrorContains(t, lease.Commit(t.Context(), checkpoint), "too large")
	assert.Empty(t, f.entries())
}

func TestFileThatWasCutShortIsUnreadable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	store, err := state.OpenFile(path)
	require.NoError(t, err)
	_, err = store.Replace(t.Context(), 0, put(1, "a", strings.Repeat("x", 1<<20)))
	require.NoError(t, errors.Join(err, store.Close()))
	require.NoError(t, os.Truncate(path, 1<<19))
	_, err = state.OpenFile(path)
	assert.ErrorIs(t, err, state.ErrUnreadable)
}
