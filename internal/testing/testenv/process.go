package testenv

import (
	"bytes"
	"os/exec"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Build compiles a main package, named from the top of the checkout, and returns the program's path.
func Build(t testing.TB, directory string) string {
	t.Helper()
	folder := t.TempDir()
	// Leaving out the symbols shortens the link.
	build := exec.Command("go", "build", "-ldflags=-s", "-o", folder, "./"+directory)
	build.Dir = Root()
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return filepath.Join(folder, path.Base(directory))
}

// Start runs a server until the test ends, and shows what it printed if the test failed.
// It is killed, so its temporary files go in a folder of the test's.
func Start(t testing.TB, program string, args ...string) {
	t.Helper()
	var output bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append(command.Environ(), "TMPDIR="+t.TempDir())
	command.Stdout, command.Stderr = &output, &output
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		if _ = command.Wait(); t.Failed() {
			t.Logf("%s printed:\n%s", filepath.Base(program), &output)
		}
	})
}
