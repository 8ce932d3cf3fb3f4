package memory

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheSharesFitTheBudget(t *testing.T) {
	for _, total := range []int64{256 << 20, 2 << 30, 64 << 30} {
		b := New(total)
		fixed := b.Outputs() + b.Fetches.size + b.Checkpoints.size + b.Broker() + b.Uploads.size + b.Bodies.size + b.Events.size
		assert.LessOrEqual(t, b.State()/4+fixed, b.heapLimit()*livePercent/100, "once the state has given way")
	}
}

func TestStateGivesWayToOtherMemoryAndComesBack(t *testing.T) {
	b := New(256 << 20)
	full := b.State()
	settle := func(other int64) int64 {
		for range 50 {
			b.adjust(b.State() + other)
		}
		return b.State()
	}
	assert.InDelta(t, 104<<20, settle(50<<20)+50<<20, 1<<10, "half of a heap of 208 MiB")
	assert.Equal(t, full/4, settle(1<<30))
	assert.Equal(t, full, settle(5<<20))
}

func TestAPoolMakesCallersWaitAndServesOneThatIsTooLargeAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(10)
		release, err := pool.Take(t.Context(), 1)
		require.NoError(t, err)
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = pool.Take(brief, 1000)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		release()
		release()
		_, err = pool.Take(t.Context(), 1000)
		require.NoError(t, err)
		_, ok := pool.TryTake(1)
		assert.False(t, ok)
	})
}

func TestTheHeapGrowsFurtherOnlyUnderLastingAllocation(t *testing.T) {
	var pace pacer
	var now time.Time
	var allocated uint64
	second := func(mebibytes uint64) {
		now = now.Add(time.Second)
		allocated += mebibytes << 20
		pace.observe(now, allocated)
	}
	second(500)
	assert.Equal(t, 50, pace.percent(32<<20), "a burst leaves it at 16 MiB")
	second(7)
	assert.Equal(t, 50, pace.percent(32<<20), "and so does a trickle")
	second(8)
	second(8)
	assert.Equal(t, 200, pace.percent(32<<20), "64 MiB")
	assert.Equal(t, 25, pace.percent(4<<30), "but always a quarter")
	for range 59 {
		second(0)
	}
	assert.Equal(t, 200, pace.percent(32<<20), "for a minute")
	second(0)
	assert.Equal(t, 50, pace.percent(32<<20))
}
