package promises

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

func TestAnotherModuleCanUseTheLibrary(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata/user")))
	// With our own requirements and sums, the module needs nothing that is not already downloaded.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(testenv.Root(), name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), text, 0o600))
	}
	goCommand := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Env = folder, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	ours := strings.TrimSuffix(module, "/")
	goCommand("mod", "edit", "-module=example.com/user", "-require="+ours+"@v0.0.0", fmt.Sprintf("-replace=%s=%s", ours, testenv.Root()))

	kafka := testenv.StartFakeKafka(t)
	require.Equal(t, `weights [0.75 0.25]
stored state is damaged, or is not that of this rule with 3 experts
nearest [0.60 0.80]
forecast 16, loss 3.6
total 100 at offset 1
total 123 at offset 2
`, goCommand("run", ".", kafka.Brokers[0], kafka.Topic(t, 1)))
}
