//go:build unix

package acceptance

import (
	"context"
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
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

const (
	faultPartitions = 3
	// The series has faultKeys in all, and the other models roundKeys on each partition.
	faultKeys, roundKeys = 400, 8
	// Memory is small so that keys keep leaving it, and faults meet loads too. With much less,
	// each checkpoint holds so few keys that a backlog takes minutes on a busy machine.
	faultSettings = `memory: 8MiB
models:
  demand: {kind: series}
  load: {kind: ensemble, window: 1s}
  button: {kind: bandit, arms: [a, b, c], window: 1s, sticky: 2s}
`
)

// pair is two instances on one Kafka and one Redis.
type pair struct {
	*deployment
	instances [2]*process
	settings  *config.Settings
	client    *stream.Client
	store     state.Store
	// withoutBandit leaves out the events of the model button. prompt sends each outcome right after its predict.
	withoutBandit, prompt bool
}

// startPair takes the redis block of the settings, and the same place for the test's own use.
func startPair(t *testing.T, kafka *testenv.Kafka, redisBlock string, redis state.RedisConfig) *pair {
	p := newPair(t, kafka, "redis: "+redisBlock+"\n"+faultSettings, redis)
	p.instances = [2]*process{p.run(), p.run()}
	return p
}

// newPair starts no instance. The settings must have the models of faultSettings.
func newPair(t *testing.T, kafka *testenv.Kafka, settings string, redis state.RedisConfig) *pair {
	p := &pair{deployment: &deployment{t: t, dir: t.TempDir(), kafka: kafka}}
	p.events = p.kafka.Topic(t, faultPartitions)
	p.writeSettings(p.kafkaSettings() + settings)
	var err error
	p.settings, err = config.Load(filepath.Join(p.dir, settingsFile), config.Flags{})
	require.NoError(t, err)
	p.client, err = stream.New(stream.Config{Brokers: p.kafka.Brokers})
	require.NoError(t, err)
	p.store, err = state.OpenRedis(redis)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.client.Close()
		p.store.Close()
	})
	return p
}

// produce sends events for all three kinds of model, some late and some bad, until ctx ends. Each step has
// events for every partition. The producer is idempotent, so the log holds each event once.
// It returns the number of outcomes for the series.
func (p *pair) produce(ctx context.Context, step time.Duration) (outcomes int) {
	producer := p.kafka.Client(p.t, testenv.Impatient()...)
	var keys [faultPartitions][]string
	for i := range faultKeys {
		key := fmt.Sprint("k", i)
		partition := stream.Murmur2.Partition([]byte(key), faultPartitions)
		keys[partition] = append(keys[partition], key)
	}
	dice := rand.New(rand.NewPCG(1, 2))
	delay := func() int {
		if p.prompt {
			return 0
		}
		return roundKeys * dice.IntN(3)
	}
	for n := 0; ctx.Err() == nil; n++ {
		for partition, own := range keys {
			key, x := own[n%roundKeys], dice.Float64()
			events := []struct{ key, body string }{
				{own[n%len(own)], fmt.Sprintf(`"model":"demand","value":%.3f`, x)},
				{key, fmt.Sprintf(`"model":"load","type":"predict","id":%d,"advice":{"a":0.5,"b":%.3f}`, n, x)},
				{key, fmt.Sprintf(`"model":"load","id":%d,"value":%.3f`, n-delay(), dice.Float64())},
				{key, fmt.Sprintf(`"model":"button","type":"predict","id":%d,"unit":%d`, n, dice.IntN(4))},
				{key, fmt.Sprintf(`"model":"button","id":%d,"value":1`, n-delay())},
			}
			if p.withoutBandit {
				events = events[:3]
			}
			for _, e := range events {
				record := &kgo.Record{Topic: p.events, Partition: int32(partition), Key: []byte(e.key), Value: fmt.Appendf(nil, `{"key":%q,%s}`, e.key, e.body)}
				producer.Produce(p.t.Context(), record, func(_ *kgo.Record, err error) {
					if p.t.Context().Err() == nil {
						assert.NoError(p.t, err)
					}
				})
			}
			outcomes++
		}
		time.Sleep(step)
	}
	flushing, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	assert.NoError(p.t, producer.Flush(flushing))
	return outcomes
}

// awaitProgress waits until every partition has committed what its log holds now.
func (p *pair) awaitProgress() {
	for partition := range faultPartitions {
		var end int64
		// A new leader refuses to say where its log ends until its followers have caught up.
		waitFor(p.t, fmt.Sprint("the end of partition ", partition), func() bool {
			ctx, cancel := context.WithTimeout(p.t.Context(), patience/4)
			defer cancel()
			var err error
			_, end, err = p.client.Offsets(ctx, p.events, partition)
			return err == nil
		})
		waitFor(p.t, fmt.Sprint("a checkpoint of partition ", partition), func() bool {
			offset, _, err := p.store.Offset(p.t.Context(), partition)
			return err == nil && offset >= max(end, 1)
		})
	}
	for _, instance := range p.instances {
		require.False(p.t, instance.ended() && !instance.killed, "an instance exited by itself")
	}
}

func (p *pair) kill(victim int) {
	p.instances[victim].kill()
	p.instances[victim] = p.run()
}

// pause wakes the victim only once the other instance has taken over and moved on.
func (p *pair) pause(victim int) {
	p.instances[victim].freeze()
	time.Sleep(p.kafka.SessionTimeout)
	p.awaitProgress()
	p.instances[victim].wake()
}

func (p *pair) rollingRestart(int) {
	for i := range p.instances {
		p.instances[i].stop()
		p.instances[i] = p.run()
	}
}

// runThrough stages faults while events flow, lets the instances finish, and stops them.
// It returns the number of outcomes for the series.
func (p *pair) runThrough(step time.Duration, faults func()) (outcomes int) {
	t := p.t
	producing, stopProducing := context.WithCancel(t.Context())
	var producer sync.WaitGroup
	producer.Go(func() { outcomes = p.produce(producing, step) })
	defer producer.Wait()
	defer stopProducing()
	defer p.dumpStacksIfFailed()
	p.awaitProgress()
	faults()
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
	return outcomes
}

// requireExactThrough is runThrough. Then outputs and state must be those of a replay,
// and each outcome that was sent for the series must have had one prediction.
func (p *pair) requireExactThrough(step time.Duration, faults func()) {
	t := p.t
	outcomes := p.runThrough(step, faults)
	published := p.requireSameAsReplay()
	for partition := range faultPartitions {
		assert.Equal(t, p.replayedState(partition), p.storedState(partition), "partition %d", partition)
	}
	different := published.withoutRepeats()
	assert.Equal(t, outcomes, len(different.ofType("prediction").ofModel("demand")))
	t.Logf("%d outcomes for the series, %d different outputs, %d identical repeats", outcomes, len(different), len(published)-len(different))
}

// dumpStacksIfFailed ends the instances with SIGQUIT, so that their logs show where they were stuck.
func (p *pair) dumpStacksIfFailed() {
	for _, instance := range p.instances {
		if p.t.Failed() && instance.command.Process.Signal(syscall.SIGQUIT) == nil {
			_ = instance.command.Process.Signal(syscall.SIGCONT) // It may be frozen, or gone by now.
			<-instance.exited
		}
	}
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
