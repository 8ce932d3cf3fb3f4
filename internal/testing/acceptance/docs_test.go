//go:build unix

package acceptance

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/testing/testenv"
)

var (
	codeBlock    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	settingsTop  = regexp.MustCompile(`(?m)^(models|kafka|redis|http|metrics|log):`)
	fromVariable = regexp.MustCompile(`\$\{(\w+)\}`)
	namedFile    = regexp.MustCompile(`^# (\S+\.yaml)\n`)
	link         = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
)

// eachPage runs a subtest for every Markdown file.
func eachPage(t *testing.T, test func(t *testing.T, path, text string)) {
	require.NoError(t, fs.WalkDir(os.DirFS(testenv.Root()), ".", func(name string, _ fs.DirEntry, err error) error {
		if path := filepath.Join(testenv.Root(), name); err == nil && filepath.Ext(name) == ".md" {
			t.Run(name, func(t *testing.T) { test(t, path, readText(t, path)) })
		}
		return err
	}))
}

func readText(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestTheDocsSettingsLoad(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			if block[1] != "yaml" || !settingsTop.MatchString(block[2]) {
				continue
			}
			for _, variable := range fromVariable.FindAllStringSubmatch(block[2], -1) {
				t.Setenv(variable[1], "value-of-"+variable[1])
			}
			_, err := config.Parse("block", []byte(block[2]), config.Flags{})
			assert.NoError(t, err, block[2])
		}
	})
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, found := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			if _, err := os.Stat(target); assert.NoError(t, err) && found[2] != "" {
				assert.Contains(t, anchors(readText(t, target)), found[2], "in %s", found[1])
			}
		}
	})
}

func anchors(text string) (names []string) {
	for _, found := range heading.FindAllStringSubmatch(text, -1) {
		words := regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(strings.ToLower(found[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

// A page's sh blocks run in order, as one script in an empty folder. A yaml block that starts
// with a comment naming a file is saved under that name first.
func TestTheDocsCommandsRun(t *testing.T) {
	t.Parallel()
	eachPage(t, func(t *testing.T, _, text string) {
		t.Parallel()
		var script strings.Builder
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			if file := namedFile.FindStringSubmatch(block[2]); block[1] == "yaml" && file != nil {
				fmt.Fprintf(&script, "cat >%s <<'END_OF_BLOCK'\n%sEND_OF_BLOCK\n", file[1], block[2])
			} else if block[1] == "sh" {
				script.WriteString(block[2])
			}
		}
		if script.Len() > 0 {
			runScript(t, onOwnServers(t, script.String()))
		}
	})
}

// onOwnServers swaps the usual ports for free ones, and for servers that the test starts.
func onOwnServers(t *testing.T, script string) string {
	if strings.Contains(script, "localhost:9092") {
		script = strings.ReplaceAll(script, "localhost:9092", testenv.StartFakeKafka(t, kfake.AllowAutoTopicCreation()).Brokers[0])
	}
	if strings.Contains(script, "localhost:6379") {
		script = strings.ReplaceAll(script, "localhost:6379", testenv.StartRedis(t).Addr)
	}
	for _, name := range []string{"curl", "kcat", "redis-cli"} {
		if strings.Contains(script, name+" ") {
			testenv.Program(t, name)
		}
	}
	for _, port := range []string{":8080", ":8081"} {
		free := fmt.Sprint(":", testenv.FreePort(t))
		script = strings.ReplaceAll(script, port, free)
		if port == ":8080" {
			script = "export DOCS_LISTEN=127.0.0.1" + free + "\n" + script
		}
	}
	return script
}

// wrapper stands for the program on the PATH. A flag that the page gives comes later, and wins.
const wrapper = `#!/bin/sh
case $1 in
run) shift; set -- run --listen "$DOCS_LISTEN" "$@"; grep -qs brokers: *.yaml || set -- "$@" --broker-listen 127.0.0.1:0 ;;
demo) shift; set -- demo --listen 127.0.0.1:0 "$@" ;;
esac
exec "$DOCS_PROGRAM" "$@"
`

func runScript(t *testing.T, script string) {
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "weighvane"), []byte(wrapper), 0o700))
	log, err := os.Create(filepath.Join(bin, "log"))
	require.NoError(t, err)
	defer log.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	shell := exec.CommandContext(ctx, testenv.Program(t, "bash"), "-exo", "pipefail", "-c", script)
	shell.Dir, shell.Stdout, shell.Stderr = t.TempDir(), log, log
	shell.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "DOCS_PROGRAM="+program, "TMPDIR="+bin)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, shell.Start())
	err = shell.Wait()
	_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // whatever the page left in the background
	assert.NoError(t, err, readText(t, log.Name()))
}
