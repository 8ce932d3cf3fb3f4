package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/testing/testenv"
)

func output(t *testing.T, environment []string, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append(command.Environ(), environment...)
	text, err := command.CombinedOutput()
	require.NoError(t, err, "%s", text)
	return string(text)
}

func build(t *testing.T, environment ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "samebits")
	output(t, append(environment, "GOGC=400"), "go", "build", "-o", path, ".")
	return path
}

func TestEveryCPUGivesTheSameBits(t *testing.T) {
	if runtime.GOARCH != "amd64" || !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || testing.Short() {
		t.Skip("needs an amd64 CPU with AVX2 and FMA, and three builds")
	}
	native := build(t, "GOAMD64=v1")
	want := output(t, nil, native)
	for _, rule := range aggregator.Names() {
		require.Regexp(t, `scores=1\d\d \{"rule":"`+string(rule)+`"`, want)
	}

	require.Contains(t, want, "formula")

	t.Run("without AVX2 and FMA", func(t *testing.T) {
		assert.Equal(t, want, output(t, []string{"GODEBUG=cpu.avx2=off,cpu.fma=off"}, native))
	})
	t.Run("GOAMD64=v3", func(t *testing.T) {
		assert.Equal(t, want, output(t, nil, build(t, "GOAMD64=v3")))
	})
	t.Run("arm64", func(t *testing.T) {
		emulator := testenv.Program(t, "qemu-aarch64")
		program := build(t, "GOARCH=arm64")
		assert.Equal(t, want, output(t, nil, emulator, program))

		// The events cannot reach every line, so look for the causes too. The compiler fuses
		// a product into a sum unless the product is wrapped in float64().
		suspect := regexp.MustCompile(`\s(FN?M(ADD|SUB)D|CALL math\.(Exp|exp|archExp|Log|log|Pow|pow|Erf|erf|Tanh|tanh|Lgamma)\w*)\b`)
		var found []string
		for line := range strings.Lines(output(t, nil, "go", "tool", "objdump", "-s", "weighvane/weighvane/", program)) {
			if suspect.MatchString(line) {
				found = append(found, strings.Join(strings.Fields(line), " "))
			}
		}
		assert.Empty(t, found)
	})
}
