package repair_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/tools/repair"
)

func TestResetWorksOnAFullRedis(t *testing.T) {
	t.Parallel()
	store, server := redisStore(t)
	w, events := newWorld(t, store, 2), traffic(26, 200)
	w.answer(events[:100]...)
	limit := func(bytes string) { require.NoError(t, server.Client.ConfigSet(t.Context(), "maxmemory", bytes).Err()) }
	limit("1")

	must(w.ResetModel(t.Context(), "demand"))(t)
	assert.Zero(t, w.show().Models["demand"].Events)
	assert.NotZero(t, w.show().Models["load"].Events)
	must(w.ResetAll(t.Context(), repair.Latest))(t)
	assert.Zero(t, w.show().Models["load"].Events)

	limit("0")
	assert.NotEmpty(t, w.answer(events[100:]...))
}
