package check_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/service/inspect"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/tools/check"
	"github.com/weighvane/weighvane/stream"
)

func TestAnEvictedIndexFailsTheCheckAndTheListOfKeys(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.store()
	connection, err := service.Connect(t.Context(), s.Options)
	require.NoError(t, err)
	defer connection.Close()
	source := stored.Unfenced(t.Context(), connection.Store, 2)
	p, err := pipeline.Open(s.Settings.Models, engine.Options{Source: source})
	require.NoError(t, err)
	for key := range 30 {
		require.NoError(t, p.Process([]stream.Record{{Key: fmt.Append(nil, key), Value: []byte("1")}}, func(*pipeline.Output) {}))
	}
	mark, err := stored.ReadMark(source)
	require.NoError(t, err)
	changes, err := p.Engine.Changes()
	require.NoError(t, err)
	lease, err := connection.Store.Acquire(t.Context(), 2)
	require.NoError(t, err)
	require.NoError(t, lease.Commit(t.Context(), stored.Checkpoint(changes, mark, 0)))
	inspector := inspect.New(connection.Client, inspect.Config{Store: connection.Store, Events: s.Settings.Kafka.Topics.Events, Models: s.Settings.Models})

	require.Empty(t, problems(check.Run(t.Context(), s.Options)))
	page, err := inspector.Keys(t.Context(), "default", inspect.KeyQuery{})
	require.NoError(t, err)
	require.Len(t, page.Keys, 30)

	require.EqualValues(t, 1, s.redis.Client.Del(t.Context(), "weighvane:{2}:index").Val())
	report := check.Run(t.Context(), s.Options)
	require.Error(t, report.Err())
	assert.Contains(t, report.String(), "lists 0 of the 30 keys")
	_, err = inspector.Keys(t.Context(), "default", inspect.KeyQuery{})
	assert.ErrorContains(t, err, "state import --replace")
}
