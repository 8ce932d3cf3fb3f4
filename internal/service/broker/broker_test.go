package broker_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/service/broker"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

const (
	topic    = "events"
	patience = 30 * time.Second
	// childDir makes the test binary serve that folder until it is killed.
	childDir = "WEIGHVANE_TEST_BROKER_DIR"
)

// A member of this group that was remembered would outlast any test.
var group = stream.Group{Name: "learners", Topic: topic, SessionTimeout: 4 * patience, RebalanceTimeout: 4 * patience}

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		b, err := broker.Start(broker.Config{Dir: dir})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(b.Addr())
		_, _ = io.Copy(io.Discard, os.Stdin) // Ends with the parent.
		return
	}
	m.Run()
}

func startChild(t *testing.T, dir string) (addr string, kill func()) {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childDir+"="+dir), os.Stderr
	_, err := child.StdinPipe()
	require.NoError(t, err)
	output, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	addr, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(addr), func() {
		require.NoError(t, child.Process.Kill())
		require.Error(t, child.Wait())
	}
}

func start(t *testing.T, config broker.Config) *broker.Broker {
	t.Helper()
	b, err := broker.Start(config)
	require.NoError(t, err)
	t.Cleanup(b.Close)
	return b
}

func connect(t *testing.T, addr string) *stream.Client {
	t.Helper()
	client, err := stream.New(stream.Config{Brokers: []string{addr}})
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	require.NoError(t, client.CreateTopic(t.Context(), topic, 1))
	return client
}

func stored(t *testing.T, client *stream.Client) (values []string) {
	t.Helper()
	batch, err := client.Fetch(t.Context(), topic, 0, 0, 0)
	require.NoError(t, err)
	for _, record := range batch.Records {
		values = append(values, string(record.Value))
	}
	return values
}

// segments returns the files that hold records, and their size in all.
func segments(t *testing.T, dir string) (paths []string, size int64) {
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && filepath.Ext(path) == ".dat" {
			paths, size = append(paths, path), size+info.Size()
		}
		return nil
	}))
	return paths, size
}

func TestAKillLosesNothingAndLeavesNoMemberInTheWay(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	start(t, broker.Config{Dir: dir}).Close()
	var want []string
	for life := range int64(4) {
		addr, kill := startChild(t, dir)
		client := connect(t, addr)
		require.Equal(t, want, stored(t, client))
		offsets, err := client.GroupOffsets(t.Context(), group.Name, topic)
		require.NoError(t, err)
		require.Equal(t, life, offsets[0])

		ctx, stop := context.WithTimeout(t.Context(), patience)
		require.NoError(t, client.Consume(ctx, group, func(ctx context.Context, assignment *stream.Assignment) error {
			want = append(want, fmt.Sprint("life ", life))
			require.NoError(t, client.Publish(ctx, topic, 0, []stream.Record{{Value: []byte(want[life])}}))
			require.NoError(t, assignment.Commit(0, life+1))
			kill()
			stop()
			return nil
		}))
		require.Len(t, want, int(life)+1, "the member never got its partition")

		// As if the kill had come in the middle of the next write.
		paths, _ := segments(t, dir)
		whole, err := os.ReadFile(paths[len(paths)-1])
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(paths[len(paths)-1], append(whole, whole[:30]...), 0o600))
	}
	assert.Equal(t, want, stored(t, connect(t, start(t, broker.Config{Dir: dir}).Addr())))
}

func TestRetentionBoundsTheLogAfterARestartAndIgnoresAge(t *testing.T) {
	t.Parallel()
	config := broker.Config{Dir: t.TempDir(), RetainBytes: 1 << 20}
	first := start(t, config)
	connect(t, first.Addr())
	first.Close()

	client := connect(t, start(t, config).Addr())
	for range 100 {
		require.NoError(t, client.Publish(t.Context(), topic, 0, []stream.Record{{Time: time.Unix(1, 0), Value: make([]byte, 50_000)}}))
	}
	require.Eventually(t, func() bool {
		_, size := segments(t, config.Dir)
		return size < config.RetainBytes*5/4
	}, patience, 20*time.Millisecond)
	oldest, end, err := client.Offsets(t.Context(), topic, 0)
	require.NoError(t, err)
	assert.Equal(t, []int64{80, 100}, []int64{oldest, end}, "twenty records fit in a mebibyte")
}

func TestKcatCanWriteAndRead(t *testing.T) {
	t.Parallel()
	kcat := testenv.Program(t, "kcat")
	addr := start(t, broker.Config{Listen: "localhost:0"}).Addr()
	connect(t, addr)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	producer := exec.CommandContext(ctx, kcat, "-P", "-b", addr, "-t", topic)
	producer.Stdin = strings.NewReader("1\n2\n")
	require.NoError(t, producer.Run())
	output, err := exec.CommandContext(ctx, kcat, "-b", addr, "-o", "beginning", "-c", "2", "-G", "readers", topic).Output()
	require.NoError(t, err)
	assert.Equal(t, "1\n2\n", string(output))
}

func TestOnlyAFreeLoopbackAddressIsAccepted(t *testing.T) {
	t.Parallel()
	taken := start(t, broker.Config{}).Addr()
	for listen, want := range map[string]string{
		":0":        "no authentication",
		"0.0.0.0:0": "no authentication",
		"[::]:0":    "no authentication",
		"9092":      "host:port",
		taken:       taken,
	} {
		_, err := broker.Start(broker.Config{Listen: listen})
		assert.ErrorContains(t, err, want)
	}
}
