package acceptance

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// patience is how long any condition may take on a busy machine.
const patience = 2 * time.Minute

// waitFor polls on the test's own goroutine, so that the condition may fail the test.
func waitFor(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(25 * time.Millisecond) {
		require.Less(t, time.Since(start), patience, "waiting for %s", what)
	}
}

// finish runs a program to its end, and returns its standard output.
func finish(t *testing.T, dir, input, name string, args ...string) string {
	t.Helper()
	var logs bytes.Buffer
	command := exec.CommandContext(t.Context(), name, args...)
	command.Dir, command.Stdin, command.Stderr = dir, strings.NewReader(input), &logs
	output, err := command.Output()
	require.NoError(t, err, "%v: %s%.5000s", args, &logs, output)
	return string(output)
}

// process is a weighvane in the background. It is killed when the test ends.
type process struct {
	t       *testing.T
	command *exec.Cmd
	exited  chan struct{}
	// killed tells an end that the test brought about from one of the process's own.
	killed bool

	mu      sync.Mutex
	printed bytes.Buffer
}

func start(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	return startProgram(t, dir, program, args...)
}

func startProgram(t *testing.T, dir, path string, args ...string) *process {
	t.Helper()
	p := &process{t: t, command: testenv.Command(t, path, args...), exited: make(chan struct{})}
	p.command.Dir, p.command.Stdout, p.command.Stderr = dir, p, p
	p.command.Env = append(os.Environ(), "TMPDIR="+dir)
	require.NoError(t, p.command.Start())
	go func() {
		defer close(p.exited)
		_ = p.command.Wait() // wait reports the exit code
	}()
	t.Cleanup(func() {
		<-p.exited
		if t.Failed() {
			t.Logf("weighvane %v printed:\n%s", args, p.output())
		}
	})
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.Write(text)
}

// output returns both standard output and standard error so far.
func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.String()
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// await waits until the output matches, and returns the match's last group.
func (p *process) await(pattern string) string {
	p.t.Helper()
	var match []string
	waitFor(p.t, pattern, func() bool {
		ended := p.ended()
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.output())
		require.False(p.t, ended && match == nil, "it exited without printing %s", pattern)
		return match != nil
	})
	return match[len(match)-1]
}

// url returns where the process serves a route.
func (p *process) url(route string) string {
	p.t.Helper()
	return "http://" + p.await(`serving HTTP" address=(\S+) `) + route
}

func (p *process) signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.command.Process.Signal(signal))
}

// wait returns the exit code.
func (p *process) wait() int {
	p.t.Helper()
	waitFor(p.t, "the process to exit", p.ended)
	return p.command.ProcessState.ExitCode()
}

// kill is kill -9.
func (p *process) kill() {
	p.t.Helper()
	p.killed = true
	p.signal(os.Kill)
	p.wait()
}

// stop sends SIGTERM, and expects a clean exit.
func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	require.Zero(p.t, p.wait())
}
