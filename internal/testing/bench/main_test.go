package main

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

func TestATrialRunFillsTheTable(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the harness stops the service with a signal")
	}
	testenv.Program(t, "redis-server")
	trial := exec.CommandContext(t.Context(), testenv.Build(t, "internal/testing/bench"), "-weighvane", testenv.Build(t, "cmd/weighvane"),
		"-test-broker", "-rows", "throughput,latency,keys,ids,resume", "-repeats", "1", "-shrink", "200")
	var progress strings.Builder
	trial.Stderr = &progress
	table, err := trial.Output()
	require.NoError(t, err, "%s", &progress)
	for _, row := range []string{tableHead, "Default settings | 40%", "KB a request", "callers", "memory: 256MiB", "once settled", "after SIGKILL"} {
		require.Contains(t, string(table), row)
	}
}
