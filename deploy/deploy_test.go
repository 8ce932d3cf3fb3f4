// Package deploy_test checks what can be checked of the deployment files without a container engine.
package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/testing/testenv"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// run returns what an installed program prints, which must succeed.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.Command(testenv.Program(t, program), args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestSettingsLoad(t *testing.T) {
	var secret struct {
		Values map[string]string `yaml:"stringData"`
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "kubernetes/secret.example.yaml")), &secret))
	for name, blank := range secret.Values {
		t.Setenv(name, blank)
	}
	_, err := config.Load("kubernetes/weighvane.yaml", config.Flags{})
	assert.ErrorContains(t, err, "is empty", "a secret that was not filled in must not leave the API open")

	for name := range secret.Values {
		t.Setenv(name, "a-long-enough-value-of-"+name)
	}
	paths, err := filepath.Glob("*/weighvane.yaml")
	require.NoError(t, err)
	require.Len(t, paths, 3)
	for _, path := range paths {
		_, err := config.Load(path, config.Flags{})
		assert.NoError(t, err)
	}
}

func TestCompose(t *testing.T) {
	t.Parallel()
	var project struct {
		Services map[string]struct {
			Build          struct{ Context, Dockerfile string }
			Ports, Volumes []string
			Environment    map[string]string
		}
	}
	run(t, "docker-compose", "-f", "compose/compose.yaml", "config", "--quiet")
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "compose/compose.yaml")), &project))
	require.Len(t, project.Services, 5)
	for name, service := range project.Services {
		require.Len(t, service.Ports, 1, name)
		assert.Regexp(t, `^127\.0\.0\.1:\d+:\d+$`, service.Ports[0])
		for _, source := range captures(`(?m)^(\.[^:]+):`, strings.Join(service.Volumes, "\n")) {
			_, err := os.Stat(filepath.Join("compose", source))
			assert.NoError(t, err, "Docker would mount an empty directory in its place")
		}
	}
	build := project.Services["weighvane"].Build
	assert.FileExists(t, filepath.Join("compose", build.Context, build.Dockerfile))

	settings, err := config.Load("compose/weighvane.yaml", config.Flags{})
	require.NoError(t, err)
	assert.Contains(t, project.Services["kafka"].Environment["KAFKA_ADVERTISED_LISTENERS"], "://"+settings.Kafka.Brokers[0])
}

func TestImageGetsAllTheSource(t *testing.T) {
	t.Parallel()
	const module = "github.com/weighvane/weighvane/"
	sent := captures(`(?m)^!(.+)$`, read(t, "../.dockerignore"))
	needed := captures(`(?m)^`+module+`(\w+)`, run(t, "go", "list", "-deps", module+"cmd/weighvane"))
	require.NotEmpty(t, needed)
	assert.Subset(t, sent, needed)
	assert.Equal(t, captures(`(?m)^go (\d+\.\d+)`, read(t, "../go.mod")), captures(`golang:(\S+)`, read(t, "Dockerfile")))
}

func TestSystemdUnit(t *testing.T) {
	t.Parallel()
	// systemd checks that the program exists, and weighvane is not installed here.
	program, err := os.Executable()
	require.NoError(t, err)
	unit := filepath.Join(t.TempDir(), "weighvane.service")
	text := strings.Replace(read(t, "systemd/weighvane.service"), "/usr/local/bin/weighvane", program, 1)
	require.NoError(t, os.WriteFile(unit, []byte(text), 0o644))
	assert.NotContains(t, run(t, "systemd-analyze", "verify", unit), "weighvane.service", "an unknown setting is only a warning")
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=15", unit)
}
