package state_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

const patience = 30 * time.Second

func openRedis(t testing.TB, config state.RedisConfig) state.Store {
	t.Helper()
	store, err := state.OpenRedis(config)
	require.NoError(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

// onRedis starts a server and returns partition 0 in it.
func onRedis(t *testing.T, settings ...string) (fixture, *testenv.Redis) {
	t.Helper()
	server := testenv.StartRedis(t, settings...)
	return fixture{t, openRedis(t, state.RedisConfig{URL: server.URL()}), 0}, server
}

// reconnect waits until the store answers again.
func (f fixture) reconnect() {
	f.Helper()
	require.Eventually(f, func() bool {
		_, _, err := f.store.Offset(f.Context(), f.partition)
		return err == nil
	}, patience, 10*time.Millisecond)
}

// limitedUser has the rules that Check recommends.
const limitedUser = "user learner on >s3cret ~weighvane:* +@read +@write +@transaction +@connection -@dangerous +info +cluster|slots +command"

func TestRedis(t *testing.T) {
	t.Parallel()
	f, _ := onRedis(t)
	runSuite(t, f.store)
}

func TestRedisCluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartRedisCluster(t, limitedUser)
	store := openRedis(t, state.RedisConfig{Cluster: cluster.Addrs[:1], Username: "learner", Password: "s3cret"})
	runSuite(t, store)

	for partition := 1000; partition < 1012; partition++ {
		f := fixture{t, store, partition}
		f.commit(f.acquire(), &state.Checkpoint{Views: []state.Entry{{Name: "{braces}", Value: []byte("1")}}})
	}
	views := 0
	for _, node := range cluster.Nodes {
		keys := node.Client.Keys(t.Context(), "weighvane:{10??}:view:{braces}").Val()
		assert.NotEmpty(t, keys, "partitions spread over the nodes")
		views += len(keys)
	}
	assert.Equal(t, 12, views)

	require.NoError(t, cluster.Nodes[2].Client.ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lru").Err())
	assert.Contains(t, failure(t, store).Cause, "allkeys-lru", "every master is checked")
}

func TestRedisSentinel(t *testing.T) {
	t.Parallel()
	group := testenv.StartRedisSentinel(t)
	f := newFixture(t, openRedis(t, state.RedisConfig{Sentinels: group.Addrs, MasterName: group.MasterName}))
	lease := f.acquire()
	f.commit(lease, put(1, "a", "replicated"))
	require.Eventually(t, func() bool { return group.Replica.Client.DBSize(t.Context()).Val() == 1 }, patience, time.Millisecond)

	// Commits go on throughout, and those that reach the old master after the promotion are lost.
	stopped := make(chan int64)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		offset := int64(1)
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if lease.Commit(t.Context(), put(offset+1, fmt.Sprint(offset+1), "x")) == nil {
				offset++
			}
		}
		stopped <- offset
	}()
	group.Failover(t)
	stop()
	acknowledged := <-stopped
	f.reconnect()

	offset, _, err := f.store.Offset(t.Context(), f.partition)
	require.NoError(t, err)
	assert.Len(t, f.entries(), int(offset), "no commit was accepted over a gap")
	if offset < acknowledged {
		f.refused(lease, state.ErrRolledBack)
	}
	t.Logf("%d of %d acknowledged commits were lost", acknowledged-offset, acknowledged)
	runSuite(t, f.store)
}

func TestRedisWithMutualTLSAndALimitedUser(t *testing.T) {
	t.Parallel()
	certificate, port := testenv.NewCertificate(t), testenv.FreePort(t)
	testenv.StartRedis(t, fmt.Sprint("tls-port ", port), "tls-cert-file "+certificate.CertFile, "tls-key-file "+certificate.KeyFile,
		"tls-ca-cert-file "+certificate.CertFile, "user default off", limitedUser, "appendonly yes")
	url := fmt.Sprintf("rediss://learner:s3cret@127.0.0.1:%d/2", port)
	store := openRedis(t, state.RedisConfig{URL: url, TLS: certificate.Config()})
	runSuite(t, store)
	findings, err := store.Check(t.Context())
	require.NoError(t, err)
	assert.Empty(t, findings)

	_, err = openRedis(t, state.RedisConfig{URL: url}).Check(t.Context())
	assert.ErrorContains(t, err, "certificate")
}

func TestViewsArePlainKeys(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	f := fixture{t, openRedis(t, state.RedisConfig{URL: server.URL(), Prefix: "shop"}), 3}
	lease := f.acquire()
	f.commit(lease, &state.Checkpoint{Views: []state.Entry{{Name: "a", Value: []byte("1")}, {Name: "b", Value: []byte("2")}}})
	f.commit(lease, &state.Checkpoint{Views: []state.Entry{{Name: "a"}}})
	assert.Equal(t, []any{nil, "2"}, server.Client.MGet(t.Context(), "shop:view:a", "shop:view:b").Val())

	require.NoError(t, lease.Clear(t.Context()))
	assert.Equal(t, []string{"shop:{3}:state"}, server.Client.Keys(t.Context(), "*").Val())
}
