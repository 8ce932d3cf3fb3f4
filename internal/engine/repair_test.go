package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
)

func TestMovedKeysGoOnAsTheyWouldHave(t *testing.T) {
	forEachKind(t, func(t *testing.T, start func() *kindRun) {
		keys := []string{"k", "l"}
		original := start()
		original.run(6, keys...)
		original.checkpoint()

		stores := []*mapStore{newMapStore(), newMapStore()}
		place := func(kafkaKey []byte) int { return int(kafkaKey[0] - 'k') }
		from := []engine.StoredPartition{original.store.clone()}
		require.NoError(t, engine.Move(from, []engine.StoredPartition{stores[0], stores[1]}, place))

		for i, key := range keys {
			unmoved, moved := *original, *original
			unmoved.partition = openPartition(t, original.models, original.store.clone())
			moved.partition = openPartition(t, original.models, stores[i])
			require.Nil(t, moved.view(keys[1-i]))
			require.Equal(t, unmoved.run(4, key), moved.run(4, key))
		}
	})
}
