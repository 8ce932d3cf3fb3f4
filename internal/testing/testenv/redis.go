package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

const (
	startTimeout = 2 * time.Minute
	pollInterval = 10 * time.Millisecond
)

// Redis is a real redis-server on loopback, which is killed when the test ends.
type Redis struct {
	Addr string
	// Client is for the test's own commands.
	Client *redis.Client

	dir     string
	args    []string
	process *os.Process
	exited  chan struct{}
}

// StartRedis starts a server without persistence. Each setting is a line of redis.conf, such as
// "appendonly yes".
func StartRedis(t testing.TB, settings ...string) *Redis {
	t.Helper()
	return startRedis(t, append([]string{`save ""`, "repl-diskless-sync-delay 0"}, settings...))
}

func startRedis(t testing.TB, settings []string, args ...string) *Redis {
	t.Helper()
	port := strconv.Itoa(FreePort(t))
	r := &Redis{Addr: "127.0.0.1:" + port, dir: t.TempDir(), args: append([]string{"redis.conf"}, args...)}
	lines := append([]string{"bind 127.0.0.1", "port " + port, "logfile redis.log"}, settings...)
	require.NoError(t, os.WriteFile(filepath.Join(r.dir, "redis.conf"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	r.Client = redis.NewClient(&redis.Options{Addr: r.Addr, Protocol: 2})
	t.Cleanup(func() {
		r.Client.Close()
		r.Kill()
	})
	r.Restart(t)
	return r
}

// URL returns the server's address as a redis:// URL.
func (r *Redis) URL() string {
	return "redis://" + r.Addr
}

// Kill ends the server as kill -9 does. A server that is not running is left alone.
func (r *Redis) Kill() {
	if r.process != nil {
		_ = r.process.Kill() // It may have exited.
		<-r.exited
	}
}

// Signal sends a signal, such as SIGSTOP to freeze the server and SIGCONT to wake it.
func (r *Redis) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	require.NoError(t, r.process.Signal(signal))
}

// Restart kills the server if it runs, and starts it on the same port with the same files.
func (r *Redis) Restart(t testing.TB) {
	t.Helper()
	r.Kill()
	command := exec.Command(Program(t, "redis-server"), r.args...)
	command.Dir = r.dir
	dieWithParent(command)
	require.NoError(t, command.Start())
	r.process, r.exited = command.Process, make(chan struct{})
	go func() {
		_ = command.Wait() // Being killed is its usual end.
		close(r.exited)
	}()
	for deadline := time.After(startTimeout); !r.ready(t); {
		select {
		case <-time.After(pollInterval):
			continue
		case <-r.exited:
		case <-deadline:
		}
		log, _ := os.ReadFile(filepath.Join(r.dir, "redis.log"))
		t.Fatalf("redis-server did not start:\n%s", log)
	}
}

func (r *Redis) ready(t testing.TB) bool {
	// The client would back off, and log, after a refused connection.
	conn, err := net.Dial("tcp", r.Addr)
	if err != nil {
		return false
	}
	conn.Close()
	err = r.Client.Ping(t.Context()).Err()
	return err == nil || redis.IsAuthError(err)
}
