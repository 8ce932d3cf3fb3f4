package state_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

const stateKey = "weighvane:{0}:state"

func TestARestartFromAnOlderSnapshotIsARollback(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(fixture, state.Lease) state.Lease{
		"a commit":                     func(f fixture, l state.Lease) state.Lease { f.commit(l, put(2, "a", "lost")); return l },
		"a commit at the same offset":  func(f fixture, l state.Lease) state.Lease { f.commit(l, put(1, "a", "lost")); return l },
		"the acquisition of the lease": func(f fixture, _ state.Lease) state.Lease { return f.acquire() },
	} {
		t.Run(name, func(t *testing.T) {
			f, server := onRedis(t)
			lease := f.acquire()
			f.commit(lease, put(1, "a", "saved"))
			require.NoError(t, server.Client.Save(t.Context()).Err())
			lease = lose(f, lease)
			server.Restart(t)
			f.reconnect()
			f.refused(lease, state.ErrRolledBack)
			assert.Equal(t, map[string]string{"a": "saved"}, f.entries())
		})
	}
}

func TestAFlushStopsTheOwnerAndCannotRevalidateIt(t *testing.T) {
	t.Parallel()
	f, server := onRedis(t)
	former := f.acquire()
	f.commit(former, put(1, "a", "1"))
	require.NoError(t, server.Client.FlushAll(t.Context()).Err())
	f.refused(former, state.ErrRolledBack)

	f.commit(f.acquire(), put(1, "a", "1")) // The same sequence and offset as before.
	f.refused(former, state.ErrFenced)
}

func TestALeaseOutlastsAnOutageThatLosesNothing(t *testing.T) {
	t.Parallel()
	f, server := onRedis(t, "appendonly yes", "appendfsync always")
	lease := f.acquire()
	f.commit(lease, put(1, "a", "1"))
	server.Kill()
	err := lease.Commit(t.Context(), put(2, "b", "2"))
	require.Error(t, err)
	assert.NotErrorIs(t, err, state.ErrRolledBack)

	server.Restart(t)
	f.reconnect()
	f.commit(lease, put(2, "b", "2"))
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, f.entries())
}

// A tap sits between a store and Redis, and calls a hook when a transaction's EXEC passes.
type tap struct {
	// beforeExec runs once. If it returns true, Redis gets the EXEC and the client never hears back.
	beforeExec atomic.Pointer[func() (loseReply bool)]
	// target is where new connections lead, as a name in DNS would say.
	target atomic.Pointer[string]
}

func throughTap(t *testing.T, server *testenv.Redis) (fixture, *tap) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &tap{}
	p.target.Store(&server.Addr)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, *p.target.Load())
		}
	}()
	return fixture{t, openRedis(t, state.RedisConfig{URL: "redis://" + listener.Addr().String()}), 0}, p
}

func (p *tap) relay(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	for buffer := make([]byte, 1<<16); ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		if bytes.HasSuffix(buffer[:n], []byte("exec\r\n")) {
			if hook := p.beforeExec.Swap(nil); hook != nil && (*hook)() {
				client.Close()
			}
		}
		if _, err := server.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func TestACommitWhoseReplyWasLostIsAppliedOnce(t *testing.T) {
	t.Parallel()
	direct, server := onRedis(t)
	f, tap := throughTap(t, server)
	lease := f.acquire()
	tap.beforeExec.Store(new(func() bool { return true }))
	require.Error(t, lease.Commit(t.Context(), put(1, "a", "1")))
	require.Eventually(t, func() bool { return direct.entries()["a"] == "1" }, patience, time.Millisecond)

	_, err := lease.Load(t.Context(), []string{"a"})
	require.NoError(t, err, "a store that is ahead has lost nothing")
	require.ErrorContains(t, lease.Commit(t.Context(), put(2, "b", "2")), "must be repeated first")

	before := server.Client.HGetAll(t.Context(), stateKey).Val()
	f.commit(lease, put(1, "a", "1"))
	assert.Equal(t, before, server.Client.HGetAll(t.Context(), stateKey).Val())
	f.commit(lease, put(2, "b", "2"))
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, f.entries())
}

func TestAnOwnerThatArrivesInsideACommitFencesIt(t *testing.T) {
	t.Parallel()
	rival, server := onRedis(t)
	f, tap := throughTap(t, server)
	lease := f.acquire()
	tap.beforeExec.Store(new(func() bool { return rival.acquire() == nil }))
	require.ErrorIs(t, lease.Commit(t.Context(), put(1, "a", "1")), state.ErrFenced)
	assert.Empty(t, f.entries())
}

func TestACommitThatRedisHasNoRoomForChangesNothing(t *testing.T) {
	t.Parallel()
	f, server := onRedis(t, "maxmemory 4mb")
	lease, checkpoint := f.acquire(), put(1, "a", "1")
	checkpoint.Views = []state.Entry{{Name: "large", Value: make([]byte, 8<<20)}}
	require.ErrorContains(t, lease.Commit(t.Context(), checkpoint), "OOM")
	assert.Empty(t, f.entries())

	require.NoError(t, server.Client.ConfigSet(t.Context(), "maxmemory", "0").Err())
	f.commit(lease, checkpoint)
}

// Hosted services fail over by moving a name, and leave old connections open to what is now a replica.
func TestAConnectionToADemotedMasterIsDropped(t *testing.T) {
	t.Parallel()
	demoted, promoted := testenv.StartRedis(t), testenv.StartRedis(t)
	f, tap := throughTap(t, demoted)
	f.acquire()
	host, port, _ := net.SplitHostPort(promoted.Addr)
	require.NoError(t, demoted.Client.Do(t.Context(), "replicaof", host, port).Err())
	tap.target.Store(&promoted.Addr)

	_, err := f.store.Acquire(t.Context(), 0)
	require.ErrorContains(t, err, "READONLY")
	f.commit(f.acquire(), put(1, "a", "1"))
	assert.Equal(t, "1", promoted.Client.HGet(t.Context(), stateKey, "a").Val())
}

func TestADeadlineInterruptsASilentRedis(t *testing.T) {
	t.Parallel()
	f, server := onRedis(t)
	lease := f.acquire()
	require.NoError(t, server.Client.ClientPause(t.Context(), 5*time.Second).Err())
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := lease.Load(ctx, nil)
	assert.ErrorContains(t, err, "timeout", "waiting out the pause would have succeeded")
}

func TestOnlyAHeadOfFormatOneIsAccepted(t *testing.T) {
	t.Parallel()
	f, server := onRedis(t)
	const one = `1 token="ABC" sequence=4 offset=17 stored=true`
	require.NoError(t, server.Client.HSet(t.Context(), stateKey, "!head", one, "a", "1", "!!b", "2").Err())
	offset, _ := f.acquire().Offset()
	assert.EqualValues(t, 17, offset)
	assert.Equal(t, map[string]string{"a": "1", "!b": "2"}, f.entries())

	for _, head := range []string{"", "2" + one[1:], one[:30], one + "x"} {
		require.NoError(t, server.Client.HSet(t.Context(), stateKey, "!head", head).Err())
		_, err := f.store.Acquire(t.Context(), 0)
		assert.ErrorIs(t, err, state.ErrUnreadable, "%q", head)
		assert.Equal(t, head, server.Client.HGet(t.Context(), stateKey, "!head").Val())
	}
}
