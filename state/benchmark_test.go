package state_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

const benchEntries = 50_000

func benchCheckpoint(size int) *state.Checkpoint {
	checkpoint, random := &state.Checkpoint{}, rand.NewChaCha8([32]byte{})
	for i := range benchEntries {
		value := make([]byte, size)
		_, _ = random.Read(value) // Never fails.
		checkpoint.Put = append(checkpoint.Put, state.Entry{Name: fmt.Sprint("demand/store-", i), Value: value})
	}
	return checkpoint
}

// scriptedCommit is the usual alternative to WATCH and MULTI: the check and the writes in Lua.
var scriptedCommit = redis.NewScript(`
if redis.call('HGET', KEYS[1], 'token') ~= ARGV[1] then return redis.error_reply('fenced') end
for i = 2, #ARGV, 2000 do redis.call('HSET', KEYS[1], unpack(ARGV, i, math.min(i + 1999, #ARGV))) end
return 1`)

// BenchmarkRedisCommit alternates between Commit and a script that stores the same entries,
// and reports for each entry the time that passed and the CPU time that Redis used.
func BenchmarkRedisCommit(b *testing.B) {
	for _, size := range []int{300, 1200} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			server, ctx, checkpoint := testenv.StartRedis(b), b.Context(), benchCheckpoint(size)
			lease, err := openRedis(b, state.RedisConfig{URL: server.URL()}).Acquire(ctx, 0)
			require.NoError(b, err)
			require.NoError(b, server.Client.HSet(ctx, "scripted", "token", "mine").Err())
			args := []any{"mine"}
			for _, entry := range checkpoint.Put {
				args = append(args, entry.Name, entry.Value)
			}
			totals := map[string]float64{}
			measure := func(name string, commit func() error) {
				cpu, start := redisCPU(b, server), time.Now()
				require.NoError(b, commit())
				totals[name+"ns/entry"] += float64(time.Since(start))
				totals[name+"redis-ns/entry"] += redisCPU(b, server) - cpu
			}
			for b.Loop() {
				measure("", func() error { return lease.Commit(ctx, checkpoint) })
				measure("script-", func() error { return scriptedCommit.Run(ctx, server.Client, []string{"scripted"}, args...).Err() })
			}
			b.ReportMetric(0, "ns/op")
			for unit, total := range totals {
				b.ReportMetric(total/float64(b.N*benchEntries), unit)
			}
		})
	}
}

// redisCPU returns the nanoseconds of CPU time that the server has used.
func redisCPU(b *testing.B, server *testenv.Redis) (total float64) {
	info := server.Client.InfoMap(b.Context(), "cpu")
	for _, item := range []string{"used_cpu_user", "used_cpu_sys"} {
		seconds, err := strconv.ParseFloat(info.Item("CPU", item), 64)
		require.NoError(b, err)
		total += seconds * 1e9
	}
	return total
}

func BenchmarkFileCommit(b *testing.B) {
	lease, err := openFile(b, filepath.Join(b.TempDir(), "state.db")).Acquire(b.Context(), 0)
	require.NoError(b, err)
	checkpoint := benchCheckpoint(300)
	for b.Loop() {
		require.NoError(b, lease.Commit(b.Context(), checkpoint))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchEntries), "ns/entry")
}
