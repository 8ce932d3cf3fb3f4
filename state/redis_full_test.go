package state_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/base/fence"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

// fill leaves a server over its limit, whatever is deleted from it.
func fill(t *testing.T, server *testenv.Redis) {
	require.NoError(t, server.Client.ConfigSet(t.Context(), "maxmemory", "1").Err())
}

func TestAFullRedisTakesOnlyTheWritesThatFreeIt(t *testing.T) {
	t.Parallel()
	f, server := onRedis(t)
	former, large := f.acquire(), &state.Checkpoint{Offset: 1, Index: []string{"m"}, Views: []state.Entry{{Name: "v", Value: []byte("1")}}}
	var names []string
	for i := range 2500 {
		names = append(names, fmt.Sprint("!", i))
		large.Put = append(large.Put, state.Entry{Name: names[i], Value: []byte("\x00\xff")})
	}
	f.commit(former, large)
	fill(t, server)
	require.ErrorContains(t, former.Commit(t.Context(), put(2, "b", "2")), "OOM")

	freeing := fence.Freeing(t.Context())
	lease, err := f.store.Acquire(freeing, 0)
	require.NoError(t, err)
	f.refused(former, state.ErrFenced)
	require.NoError(t, lease.Commit(freeing, &state.Checkpoint{Offset: 1, Delete: names[1:]}))
	assert.Equal(t, map[string]string{"!0": "\x00\xff"}, f.entries())

	for partition := range 2 { // The second has no head yet.
		_, err = f.store.Replace(freeing, partition, put(7, "new", ""))
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"new": ""}, fixture{t, f.store, partition}.entries())
	}
	assert.ElementsMatch(t, []string{stateKey, "weighvane:{1}:state"}, server.Client.Keys(t.Context(), "*").Val())
}

func TestAFullRedisWithoutScriptsIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, limitedUser)
	f := fixture{t, openRedis(t, state.RedisConfig{URL: server.URL(), Username: "learner", Password: "s3cret"}), 0}
	f.commit(f.acquire(), put(1, "a", "1"))
	fill(t, server)
	_, err := f.store.Replace(fence.Freeing(t.Context()), 0, &state.Checkpoint{})
	require.ErrorContains(t, err, "raise maxmemory, or allow EVAL")
	assert.Equal(t, map[string]string{"a": "1"}, f.entries())
}
