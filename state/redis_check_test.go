package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

// failure returns the only failure that Check finds.
func failure(t *testing.T, store state.Store) state.Finding {
	t.Helper()
	findings, err := store.Check(t.Context())
	require.NoError(t, err)
	findings = slices.DeleteFunc(findings, func(f state.Finding) bool { return f.Severity != state.Failure })
	require.Len(t, findings, 1)
	return findings[0]
}

func TestCheckWarnsOfMissingPersistenceAndLeavesNoKeys(t *testing.T) {
	t.Parallel()
	f, server := onRedis(t, "maxmemory-policy volatile-lru")
	findings, err := f.store.Check(t.Context())
	require.NoError(t, err)
	require.Len(t, findings, 1)
	assert.Equal(t, state.Warning, findings[0].Severity)
	assert.Contains(t, findings[0].Remedy, "appendonly yes")
	assert.Empty(t, server.Client.Keys(t.Context(), "*").Val())
}

func TestCheckGivesTheRemedyForEachFailure(t *testing.T) {
	t.Parallel()
	for remedy, settings := range map[string][]string{
		"noeviction":                         {limitedUser, "maxmemory-policy allkeys-lru"},
		"raise maxmemory":                    {limitedUser, "maxmemory 1"},
		"connect to the master":              {limitedUser, fmt.Sprint("replicaof 127.0.0.1 ", testenv.StartRedis(t).Addr[len("127.0.0.1:"):])},
		"correct the username and password":  {"user learner on >another ~* +@all"},
		"ACL rules ~weighvane:*":             {"user learner on >s3cret ~other:* +@all"},
		strings.Split(limitedUser, ":* ")[1]: {limitedUser + " -zadd"},
	} {
		t.Run(remedy, func(t *testing.T) {
			server := testenv.StartRedis(t, settings...)
			found := failure(t, openRedis(t, state.RedisConfig{URL: server.URL(), Username: "learner", Password: "s3cret"}))
			assert.Contains(t, found.Remedy, remedy)
			assert.NotContains(t, found.Cause, "s3cret")
		})
	}
}

func TestBadRedisSettingsAreRefusedWithoutShowingThePassword(t *testing.T) {
	t.Parallel()
	addrs := []string{"127.0.0.1:1"}
	for _, c := range []struct {
		config state.RedisConfig
		want   string
	}{
		{state.RedisConfig{}, "are needed"},
		{state.RedisConfig{Sentinels: addrs}, "master name"},
		{state.RedisConfig{Sentinels: addrs, MasterName: "m", Cluster: addrs}, "keep one"},
		{state.RedisConfig{Cluster: addrs, URL: "redis://:s3cret@localhost/3"}, "only database 0"},
		{state.RedisConfig{Cluster: addrs, Prefix: "{}"}, "brace"},
		{state.RedisConfig{URL: "localhost:6379"}, "must look like"},
		{state.RedisConfig{URL: "s3cret:x@localhost"}, "must look like"},
		{state.RedisConfig{URL: "redis://u:s3cret%@localhost"}, "percent-encoded"},
		{state.RedisConfig{URL: "redis://u:1/s3cret@localhost"}, "percent-encoded"},
		{state.RedisConfig{URL: "redis://u:1#s3cret@localhost"}, "percent-encoded"},
	} {
		_, err := state.OpenRedis(c.config)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestCheckSaysWhatItCouldNotReadFromINFO(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ settings, causes []string }{
		"disabled": {[]string{`rename-command INFO ""`}, []string{"does not offer INFO"}},
		// This INFO answers with the name of the only key, which has no field that a check looks for.
		"without the fields": {[]string{`rename-command INFO ""`, "rename-command RANDOMKEY INFO"},
			[]string{"eviction was not checked", "persistence was not checked"}},
	} {
		t.Run(name, func(t *testing.T) {
			f, server := onRedis(t, c.settings...)
			require.NoError(t, server.Client.Set(t.Context(), "# Server\r\nredis_version:7.0.0\r\n", 1, 0).Err())
			findings, err := f.store.Check(t.Context())
			require.NoError(t, err)
			require.Len(t, findings, len(c.causes))
			for i, cause := range c.causes {
				assert.Equal(t, state.Warning, findings[i].Severity)
				assert.Contains(t, findings[i].Cause, cause)
			}
		})
	}
}
