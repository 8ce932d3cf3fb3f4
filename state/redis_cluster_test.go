//go:build unix

package state_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

// onReplicatedCluster returns partition 0 with one commit that its master's replica holds too.
func onReplicatedCluster(t *testing.T) (fixture, state.Lease, *testenv.RedisCluster, *testenv.Redis) {
	cluster := testenv.StartReplicatedRedisCluster(t, "cluster-node-timeout 2000", limitedUser)
	master := cluster.Master(t, stateKey, cluster.Nodes[0])
	// The only address that the store is given is that of the node that will fail.
	f := fixture{t, openRedis(t, state.RedisConfig{Cluster: []string{master.Addr}, Username: "learner", Password: "s3cret"}), 0}
	lease := f.acquire()
	f.commit(lease, put(1, "a", "1"))
	require.NoError(t, master.Client.Set(t.Context(), "{0}:behind the commit", 1, 0).Err())
	require.EqualValues(t, 1, master.Client.Wait(t.Context(), 1, patience).Val())
	return f, lease, cluster, master
}

func TestCommitsFollowAClusterFailover(t *testing.T) {
	t.Parallel()
	f, lease, cluster, master := onReplicatedCluster(t)
	master.Kill()
	cluster.AwaitFailover(t, stateKey, master)
	// Left to itself, the client would look for the new master only after a minute.
	require.Eventually(t, func() bool { return lease.Commit(t.Context(), put(2, "b", "2")) == nil }, patience, 50*time.Millisecond)
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, f.entries())
}

func TestCommitsLeaveASilentClusterMaster(t *testing.T) {
	t.Parallel()
	f, lease, cluster, master := onReplicatedCluster(t)
	master.Signal(t, syscall.SIGSTOP)
	require.ErrorContains(t, lease.Commit(t.Context(), put(2, "b", "2")), "did not answer")
	cluster.AwaitFailover(t, stateKey, master)
	require.Eventually(t, func() bool { return lease.Commit(t.Context(), put(2, "b", "2")) == nil }, 2*patience, 50*time.Millisecond)
	master.Signal(t, syscall.SIGCONT)
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, f.entries())
}
