package stream_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

func kcat(t testing.TB, brokers []string, input string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(bounded(t, patience), testenv.Program(t, "kcat"), append(args, "-q", "-b", strings.Join(brokers, ","))...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestPartitionersPlaceKeysWhereKcatDoes(t *testing.T) {
	t.Parallel()
	const partitions, keys = 7, 300
	var input strings.Builder
	for i := range keys {
		fmt.Fprintf(&input, "%s%d:value\n", strings.Repeat("é", i%9), i)
	}
	cluster := testenv.StartKafka(t)
	for name, theirs := range map[string]string{"murmur2": "murmur2_random", "crc32": "consistent_random", "fnv1a": "fnv1a_random"} {
		partitioner, err := stream.ParsePartitioner(name)
		require.NoError(t, err)
		client, topic := withTopic(t, cluster, partitions)
		kcat(t, cluster.Brokers, input.String(), "-P", "-t", topic, "-K:", "-X", "partitioner="+theirs, "-z", "snappy")
		seen := 0
		for partition := range partitions {
			for batch := (stream.Batch{End: 1}); batch.Next < batch.End; {
				batch, err = client.Fetch(t.Context(), topic, partition, batch.Next, 0)
				require.NoError(t, err)
				for _, record := range batch.Records {
					assert.Equal(t, partition, partitioner.Partition(record.Key, partitions), "%s of %q", name, record.Key)
					seen++
				}
			}
		}
		assert.Equal(t, keys, seen)
	}
}

func TestPartitionDoesNotAllocate(t *testing.T) {
	key := []byte("store-17")
	for _, partitioner := range []stream.Partitioner{stream.Murmur2, stream.CRC32, stream.FNV1a} {
		assert.Zero(t, testing.AllocsPerRun(100, func() { partitioner.Partition(key, 12) }), partitioner)
	}
}

// startMockCluster runs librdkafka's mock brokers, which live inside a kcat producer.
func startMockCluster(t testing.TB, topic string) []string {
	t.Helper()
	// The mock replaces the address given.
	command := exec.CommandContext(t.Context(), testenv.Program(t, "kcat"), "-P", "-t", topic, "-b", "127.0.0.1:1", "-X", "test.mock.num.brokers=3")
	input, err := command.StdinPipe()
	require.NoError(t, err)
	log, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		input.Close()
		_ = command.Wait() // The end of the test's context has killed it.
	})
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if _, addresses, ok := strings.Cut(lines.Text(), "replaced with"); ok {
			return regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(addresses, -1)
		}
	}
	require.FailNow(t, "kcat did not print the mock cluster's addresses")
	return nil
}

func TestOnTheMockClusterOfLibrdkafka(t *testing.T) {
	t.Parallel()
	const topic = "smoke"
	brokers := startMockCluster(t, topic)
	kcat(t, brokers, "theirs\n", "-P", "-t", topic, "-p", "0")

	client := connect(t, stream.Config{Brokers: brokers, Compression: "lz4"})
	ours := strings.Repeat("ours", 100)
	require.NoError(t, client.Publish(bounded(t, patience), topic, 0, []stream.Record{
		{Key: []byte("k"), Value: []byte(ours), Headers: []stream.Header{{Key: "h", Value: []byte("1")}}},
	}))
	assert.Equal(t, []string{"theirs", ours}, values(readFrom(t, client, topic, 0)))
	assert.Equal(t, "k h=1 "+ours, kcat(t, brokers, "", "-C", "-t", topic, "-p", "0", "-o", "1", "-c", "1", "-f", "%k %h %s", "-X", "check.crcs=true"))

	m := consume(t, client, stream.Group{Name: "g", Topic: topic})
	assignment := m.next(t)
	assert.Equal(t, []int{0, 1, 2, 3}, assignment.Partitions)
	require.NoError(t, assignment.Commit(0, 2))
	offsets, err := client.GroupOffsets(t.Context(), "g", topic)
	require.NoError(t, err)
	assert.Equal(t, map[int]int64{0: 2}, offsets)
}
