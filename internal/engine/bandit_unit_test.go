package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAUnitsRewardThatIsRetriedAfterItsNextDecisionCountsOnce(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: bandit, arms: [a, b]}}"), newMapStore())
	const purchase = `{"unit":"u","event_id":"order-1","value":1}`
	p.send(`{"type":"predict","id":"first","unit":"u"}`)
	require.Empty(t, p.send(purchase))
	p.restart()
	p.send(`{"type":"predict","id":"second","unit":"u"}`)
	p.restart()
	retried := p.send(purchase)
	require.Len(t, retried, 1)
	assert.Contains(t, retried[0], `"reason":"duplicate"`)
	assert.Empty(t, p.send(`{"unit":"u","event_id":"order-2","value":1}`))
}
