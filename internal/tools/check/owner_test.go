//go:build unix

package check_test

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/tools/check"
)

func TestRootLeavesNoFileOfItsOwnInAnotherUsersDataDirectory(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can write in another user's directory")
	}
	const user = 54321
	options := embedded(t)
	options.Settings.HTTP.Listen, options.Logger = "127.0.0.1:0", slog.New(slog.DiscardHandler)
	running, err := service.Open(options, "", "test")
	require.NoError(t, err)
	running.Close()
	each := func(visit func(path string)) {
		require.NoError(t, filepath.WalkDir(options.DataDir, func(path string, _ fs.DirEntry, err error) error {
			visit(path)
			return err
		}))
	}
	ownerOf := func(path string) int {
		info, err := os.Lstat(path)
		require.NoError(t, err)
		return int(info.Sys().(*syscall.Stat_t).Uid)
	}
	outside := filepath.Join(t.TempDir(), "outside")
	require.NoError(t, os.WriteFile(outside, nil, 0o600))
	require.NoError(t, os.Symlink(outside, filepath.Join(options.DataDir, "kafka", "link")))
	each(func(path string) { require.NoError(t, os.Lchown(path, user, user)) })

	assert.Empty(t, problems(check.Run(t.Context(), options)))
	each(func(path string) { assert.Equal(t, user, ownerOf(path), path) })
	assert.Zero(t, ownerOf(outside))
}
