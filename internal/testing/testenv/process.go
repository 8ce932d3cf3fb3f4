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

// Command returns a command that is killed when the test ends, however it ends.
func Command(t testing.TB, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), program, args...)
	dieWithParent(command)
	return command
}

// Output runs a command to its end, requires success, and returns its standard output.
func Output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var logs bytes.Buffer
	command.Stderr = &logs
	output, err := command.Output()
	require.NoError(t, err, "%s\n%s%s", command, output, &logs)
	return string(output)
}

// Start runs a server until the test ends, and shows what it printed if the test failed.
// It is killed, so its temporary files go in a folder of the test's.
func Start(t testing.TB, program string, args ...string) {
	t.Helper()
	var output bytes.Buffer
	command := Command(t, program, args...)
	command.Env = append(command.Environ(), "TMPDIR="+t.TempDir())
	command.Stdout, command.Stderr = &output, &output
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait()
		if t.Failed() {
			t.Logf("%s printed:\n%s", filepath.Base(program), &output)
		}
	})
}
