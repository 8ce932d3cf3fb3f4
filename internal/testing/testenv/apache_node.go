package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// jvmTimeout is how long a node may take to start or stop on a crowded machine.
	jvmTimeout = 5 * time.Minute
	classList  = "classes.txt"
	logFile    = "server.log"
)

// KafkaNode is one process of an ApacheKafka.
type KafkaNode struct {
	ID int
	// Addr is its address on the listener PLAINTEXT.
	Addr string

	cluster    *ApacheKafka
	dir        string
	controller string
	listeners  map[string]string
	process    *os.Process
	exited     chan struct{}
	// down tells the helpers that administer the cluster not to ask this node.
	down atomic.Bool
}

func newKafkaNode(t testing.TB, cluster *ApacheKafka, id int) *KafkaNode {
	freeAddr := func() string { return "127.0.0.1:" + strconv.Itoa(FreePort(t)) }
	n := &KafkaNode{ID: id, Addr: freeAddr(), cluster: cluster, dir: t.TempDir(), controller: freeAddr(), listeners: map[string]string{}}
	for name := range cluster.options.Listeners {
		n.listeners[name] = freeAddr()
	}
	return n
}

func (n *KafkaNode) file(name string) string {
	return filepath.Join(n.dir, name)
}

// Log returns the warnings and errors that the node has printed since it last started.
func (n *KafkaNode) Log() string {
	text, _ := os.ReadFile(n.file(logFile)) // A node that never started has none.
	return string(text)
}

func (n *KafkaNode) lastLines() string {
	lines := strings.SplitAfter(n.Log(), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "\tat ") })
	return strings.Join(lines[max(len(lines)-20, 0):], "")
}

// Launch kills the node if it runs, and starts it with the same ports and files. It does not wait,
// since a node cannot finish starting while most controllers are down.
func (n *KafkaNode) Launch(t testing.TB) {
	t.Helper()
	n.Kill()
	log, err := os.Create(n.file(logFile))
	require.NoError(t, err)
	defer log.Close()
	options := []string{
		"-Djava.io.tmpdir=" + n.dir,
		"-XX:DumpLoadedClassList=" + n.file(classList),
		"-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
	}
	main := []string{"kafka.Kafka", n.file("server.properties")}
	// The node outlives a subtest that restarts it, so it does not take that test's context.
	command := exec.Command("java", slices.Concat(jvmOptions(n.cluster.jars), options, n.cluster.options.JVM, main)...)
	command.Dir = n.dir
	command.Stdout, command.Stderr = log, log
	dieWithParent(command)
	require.NoError(t, command.Start())
	exited := make(chan struct{})
	n.process = command.Process
	n.exited = exited
	go func() {
		_ = command.Wait() // Being killed is its usual end.
		close(exited)
	}()
}

// AwaitReady waits until the node has joined the cluster and serves clients.
func (n *KafkaNode) AwaitReady(t testing.TB) {
	t.Helper()
	deadline := time.After(jvmTimeout)
	for !strings.Contains(n.Log(), "Kafka Server started") {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-n.exited:
		case <-deadline:
		}
		t.Fatalf("Kafka node %d did not start:\n%s", n.ID, n.lastLines())
	}
	n.down.Store(false)
}

// Restart is Launch, and waits until the node serves.
func (n *KafkaNode) Restart(t testing.TB) {
	t.Helper()
	n.Launch(t)
	n.AwaitReady(t)
}

// Kill ends the node as kill -9 does. A node that is not running is left alone.
func (n *KafkaNode) Kill() {
	n.down.Store(true)
	if n.process != nil {
		_ = n.process.Kill() // It may have exited.
		<-n.exited
	}
}

// Stop ends the node as an operator does: it hands over its partitions, and then exits.
func (n *KafkaNode) Stop(t testing.TB) {
	t.Helper()
	n.BeginStop(t)
	n.AwaitExit(t)
}

// BeginStop is Stop without the wait.
func (n *KafkaNode) BeginStop(t testing.TB) {
	t.Helper()
	n.down.Store(true)
	n.Signal(t, syscall.SIGTERM)
}

// AwaitExit waits until the node's process has ended.
func (n *KafkaNode) AwaitExit(t testing.TB) {
	t.Helper()
	select {
	case <-n.exited:
	case <-time.After(jvmTimeout):
		t.Fatalf("Kafka node %d did not stop:\n%s", n.ID, n.lastLines())
	}
}

// Signal sends the node's process a signal.
func (n *KafkaNode) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	require.NoError(t, n.process.Signal(signal))
}
