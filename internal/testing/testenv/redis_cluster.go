package testenv

import (
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// RedisCluster is a Redis Cluster of three masters, with or without a replica of each.
type RedisCluster struct {
	Addrs []string
	// Nodes starts with the first masters, in the order of their slots.
	Nodes []*Redis
}

const redisMasters, redisSlots = 3, 16384

// StartRedisCluster returns once every node serves. The settings apply to each node.
func StartRedisCluster(t testing.TB, settings ...string) *RedisCluster {
	t.Helper()
	c := &RedisCluster{}
	for i := range redisMasters {
		node := c.add(t, settings)
		first := i * redisSlots / redisMasters
		last := (i+1)*redisSlots/redisMasters - 1
		require.NoError(t, node.Client.Do(t.Context(), "cluster", "addslotsrange", first, last).Err())
	}
	c.AwaitHealthy(t)
	return c
}

// StartReplicatedRedisCluster also gives each master a replica, which takes over if the master fails.
func StartReplicatedRedisCluster(t testing.TB, settings ...string) *RedisCluster {
	t.Helper()
	// A replica with no data yet is not offered to clients, so masters ping theirs early.
	settings = append([]string{"repl-ping-replica-period 1"}, settings...)
	c := StartRedisCluster(t, settings...)
	for _, master := range c.Nodes[:redisMasters] {
		replica := c.add(t, settings)
		id := master.Client.ClusterMyID(t.Context()).Val()
		require.Eventually(t, func() bool {
			return replica.Client.ClusterReplicate(t.Context(), id).Err() == nil
		}, startTimeout, pollInterval, "the replica did not meet its master")
	}
	c.AwaitHealthy(t)
	return c
}

func (c *RedisCluster) add(t testing.TB, settings []string) *Redis {
	t.Helper()
	bus := strconv.Itoa(FreePort(t))
	node := StartRedis(t, append([]string{"cluster-enabled yes", "cluster-port " + bus}, settings...)...)
	host, port, _ := net.SplitHostPort(node.Addr)
	for _, earlier := range c.Nodes {
		require.NoError(t, earlier.Client.Do(t.Context(), "cluster", "meet", host, port, bus).Err())
	}
	c.Addrs = append(c.Addrs, node.Addr)
	c.Nodes = append(c.Nodes, node)
	return node
}

// AwaitHealthy waits until every node serves and knows every replica, and the replicas are in step.
func (c *RedisCluster) AwaitHealthy(t testing.TB) {
	t.Helper()
	for _, node := range c.Nodes {
		require.Eventually(t, func() bool {
			known := node.Client.ClusterNodes(t.Context()).Val()
			return strings.Contains(node.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok") &&
				strings.Count(known, "slave") == len(c.Nodes)-redisMasters && !strings.Contains(known, "fail") &&
				node.Client.InfoMap(t.Context(), "replication").Item("Replication", "master_link_status") != "down"
		}, startTimeout, 5*pollInterval, "the cluster did not form")
	}
}

// Master returns the node that holds a key, as seen by one node, or nil while that node does not serve.
func (c *RedisCluster) Master(t testing.TB, key string, seenBy *Redis) *Redis {
	t.Helper()
	if !strings.Contains(seenBy.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok") {
		return nil
	}
	slot := int(seenBy.Client.ClusterKeySlot(t.Context(), key).Val())
	for _, slots := range seenBy.Client.ClusterSlots(t.Context()).Val() { //nolint:staticcheck // it is what the store's client goes by
		if slots.Start <= slot && slot <= slots.End {
			return c.Nodes[slices.Index(c.Addrs, slots.Nodes[0].Addr)]
		}
	}
	return nil
}

// AwaitFailover waits until another node than the failed one serves a key.
func (c *RedisCluster) AwaitFailover(t testing.TB, key string, failed *Redis) {
	t.Helper()
	witness := c.Nodes[(slices.Index(c.Nodes, failed)+1)%len(c.Nodes)]
	require.Eventually(t, func() bool {
		master := c.Master(t, key, witness)
		return master != nil && master != failed
	}, startTimeout, 5*pollInterval, "no replica took over")
}
