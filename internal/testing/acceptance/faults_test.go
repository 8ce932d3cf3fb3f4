//go:build unix

package acceptance

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

var faultCount = flag.Int("faults", 5, "how many faults to stage against real processes")

const (
	faultPartitions = 3
	// Memory is small so that keys keep leaving it, and faults meet loads too.
	faultSettings = `memory: 1MiB
models:
  demand: {kind: series}
  load: {kind: ensemble, window: 1s}
  button: {kind: bandit, arms: [a, b, c], window: 1s, sticky: 2s}
`
)

// pair is two instances on one Kafka and a Redis under Sentinel.
type pair struct {
	*deployment
	sentinel  *testenv.RedisSentinel
	instances [2]*process
	settings  *config.Settings
	client    *stream.Client
	store     state.Store
}

func startPair(t *testing.T) *pair {
	p := &pair{deployment: &deployment{t: t, dir: t.TempDir(), kafka: testenv.StartKafka(t)}, sentinel: testenv.StartRedisSentinel(t)}
	p.events = p.kafka.Topic(t, faultPartitions)
	p.writeSettings(fmt.Sprintf("%sredis: {sentinels: [%s], master_name: %s}\n%s",
		p.kafkaSettings(), p.sentinel.Addrs[0], p.sentinel.MasterName, faultSettings))
	var err error
	p.settings, err = config.Load(filepath.Join(p.dir, settingsFile), config.Flags{})
	require.NoError(t, err)
	p.client, err = stream.New(stream.Config{Brokers: p.kafka.Brokers})
	require.NoError(t, err)
	p.store, err = state.OpenRedis(state.RedisConfig{Sentinels: p.sentinel.Addrs, MasterName: p.sentinel.MasterName})
	require.NoError(t, err)
	t.Cleanup(func() { p.client.Close(); p.store.Close() })
	p.instances = [2]*process{p.run(), p.run()}
	return p
}

// produce sends events for all three kinds of model, some late and some bad, until ctx ends.
func (p *pair) produce(ctx context.Context) {
	dice := rand.New(rand.NewPCG(1, 2))
	for n := 0; ctx.Err() == nil; n++ {
		key, x := fmt.Sprint("k", n%50), dice.Float64()
		var records []stream.Record
		for _, body := range []string{
			fmt.Sprintf(`"model":"demand","value":%.3f`, x),
			fmt.Sprintf(`"model":"load","type":"predict","id":%d,"advice":{"a":0.5,"b":%.3f}`, n, x),
			fmt.Sprintf(`"model":"load","id":%d,"value":%.3f`, n-50*dice.IntN(3), dice.Float64()),
			fmt.Sprintf(`"model":"button","type":"predict","id":%d,"unit":%d`, n, dice.IntN(4)),
			fmt.Sprintf(`"model":"button","id":%d,"value":1`, n-50*dice.IntN(3)),
		} {
			records = append(records, stream.Record{Key: []byte(key), Value: fmt.Appendf(nil, `{"key":%q,%s}`, key, body)})
		}
		assert.NoError(p.t, p.client.Publish(p.t.Context(), p.events, stream.Murmur2.Partition([]byte(key), faultPartitions), records))
		time.Sleep(15 * time.Millisecond)
	}
}

// awaitProgress waits until every partition has committed what its log holds now.
func (p *pair) awaitProgress() {
	for partition := range faultPartitions {
		_, end, err := p.client.Offsets(p.t.Context(), p.events, partition)
		require.NoError(p.t, err)
		waitFor(p.t, fmt.Sprint("a checkpoint of partition ", partition), func() bool {
			offset, _, err := p.store.Offset(p.t.Context(), partition)
			return err == nil && offset >= max(end, 1)
		})
	}
}

func (p *pair) kill(victim int) {
	p.instances[victim].kill()
	p.instances[victim] = p.run()
}

// pause wakes the victim only once the other instance has taken over and moved on.
func (p *pair) pause(victim int) {
	p.instances[victim].signal(syscall.SIGSTOP)
	time.Sleep(p.kafka.SessionTimeout)
	p.awaitProgress()
	p.instances[victim].signal(syscall.SIGCONT)
}

func (p *pair) rollingRestart(int) {
	for i := range p.instances {
		p.instances[i].stop()
		p.instances[i] = p.run()
	}
}

// restartRedis brings it back from a snapshot that lacks the latest commits.
func (p *pair) restartRedis(int) {
	require.NoError(p.t, p.sentinel.Master.Client.Save(p.t.Context()).Err())
	p.awaitProgress()
	p.sentinel.Master.Restart(p.t)
}

func (p *pair) failover(int) { p.sentinel.Failover(p.t) }

func TestFaultsChangeNeitherStateNorOutputs(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	producing, stopProducing := context.WithCancel(t.Context())
	var producer sync.WaitGroup
	producer.Go(func() { p.produce(producing) })
	defer producer.Wait()
	defer stopProducing()

	faults, dice := []func(victim int){p.kill, p.pause, p.rollingRestart, p.restartRedis, p.failover}, rand.New(rand.NewPCG(3, 4))
	for n := range *faultCount {
		if n%len(faults) == 0 {
			dice.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		p.awaitProgress()
		time.Sleep(time.Duration(dice.IntN(200)) * time.Millisecond) // or it would always strike just after a checkpoint
		faults[n%len(faults)](dice.IntN(2))
	}
	stopProducing()
	producer.Wait()
	p.awaitProgress()
	for partition := range faultPartitions {
		waitFor(t, "every window to close", func() bool {
			e, err := engine.Open(p.settings.Models, engine.Options{Source: stored.Unfenced(t.Context(), p.store, partition)})
			require.NoError(t, err)
			_, needed := e.NextTick()
			return !needed
		})
	}
	p.awaitProgress()
	for _, instance := range p.instances {
		instance.stop()
	}

	published := p.requireSameAsReplay()
	for partition := range faultPartitions {
		assert.Equal(t, p.replayedState(partition), p.storedState(partition), "partition %d", partition)
	}
	different := len(published.withoutRepeats())
	t.Logf("%d faults, %d different outputs, %d identical repeats", *faultCount, different, len(published)-different)
}

// checksums keeps a failure's message short.
type checksums map[string]uint32

func (c checksums) add(name string, value []byte) error {
	if name != stored.MarkName {
		c[name] = crc32.ChecksumIEEE(value)
	}
	return nil
}

func (p *pair) storedState(partition int) checksums {
	entries := checksums{}
	require.NoError(p.t, p.store.Scan(p.t.Context(), partition, entries.add))
	return entries
}

func (p *pair) replayedState(partition int) checksums {
	empty := stored.Source(func(names []string) ([][]byte, error) { return make([][]byte, len(names)), nil })
	pipe, err := pipeline.Open(p.settings.Models, engine.Options{Source: empty})
	require.NoError(p.t, err)
	for batch := (stream.Batch{End: 1}); batch.Next < batch.End; {
		batch, err = p.client.Fetch(p.t.Context(), p.events, partition, batch.Next, 0)
		require.NoError(p.t, err)
		require.NoError(p.t, pipe.Process(batch.Records, func(*pipeline.Output) {}))
	}
	changes, err := pipe.Engine.Changes()
	require.NoError(p.t, err)
	entries := checksums{}
	for _, entry := range changes.Put {
		require.NoError(p.t, entries.add(entry.Name, entry.Value))
	}
	return entries
}
