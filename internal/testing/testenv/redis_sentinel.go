package testenv

import (
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// RedisSentinel is a master, its replica and one sentinel.
type RedisSentinel struct {
	// Addrs and MasterName are what a client needs.
	Addrs      []string
	MasterName string
	// Master and Replica trade places at each Failover.
	Master, Replica *Redis

	sentinel *redis.SentinelClient
}

// StartRedisSentinel returns once the replica is in step. The settings apply to both data servers.
func StartRedisSentinel(t testing.TB, settings ...string) *RedisSentinel {
	t.Helper()
	s := &RedisSentinel{MasterName: "main", Master: StartRedis(t, settings...), Replica: StartRedis(t, settings...)}
	s.follow(t)
	watcher := startRedis(t, []string{
		"sentinel monitor main " + strings.Replace(s.Master.Addr, ":", " ", 1) + " 1",
		"sentinel failover-timeout main 5000",
	}, "--sentinel")
	s.Addrs = []string{watcher.Addr}
	s.sentinel = redis.NewSentinelClient(&redis.Options{Addr: watcher.Addr, Protocol: 2})
	t.Cleanup(func() { s.sentinel.Close() })
	return s
}

// follow makes the replica copy the master, and waits until it has.
func (s *RedisSentinel) follow(t testing.TB) {
	t.Helper()
	host, port, _ := net.SplitHostPort(s.Master.Addr)
	require.NoError(t, s.Replica.Client.Do(t.Context(), "replicaof", host, port).Err())
	require.Eventually(t, func() bool {
		return s.Replica.Client.InfoMap(t.Context(), "replication").Item("Replication", "master_link_status") == "up"
	}, startTimeout, pollInterval, "the replica did not catch up")
}

// Failover has the sentinel promote the replica, then crashes the old master and brings it back
// as the new replica. Writes that the old master took after the promotion are lost.
func (s *RedisSentinel) Failover(t testing.TB) {
	t.Helper()
	require.Eventually(t, func() bool {
		return s.sentinel.Failover(t.Context(), s.MasterName).Err() == nil
	}, startTimeout, pollInterval, "the sentinel found no replica to promote")
	require.Eventually(t, func() bool {
		master := s.sentinel.Master(t.Context(), s.MasterName).Val()
		return net.JoinHostPort(master["ip"], master["port"]) == s.Replica.Addr
	}, startTimeout, pollInterval, "the sentinel did not promote the replica")
	s.Master, s.Replica = s.Replica, s.Master
	s.Replica.Restart(t)
	s.follow(t)
}
