package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

func stamped(at time.Duration, format string, args ...any) stream.Record {
	return stream.Record{Time: epoch.Add(at), Value: fmt.Appendf(nil, format, args...)}
}

func ownerTick(at time.Duration, seen int64) stream.Record {
	return stream.Record{Time: epoch.Add(at), Value: wire.AppendOwnerTick(nil, epoch.Add(at), seen)}
}

// tick has the owner tick with nothing on its way, and returns the rounds that expire.
func (p *partition) tick(t *testing.T, at time.Duration) []string {
	return expiredIDs(t, p.process(ownerTick(at, p.offset)))
}

func TestWindowsLastTheirRealTimeWhateverTheTimestamps(t *testing.T) {
	const window, step = 20 * time.Second, 500 * time.Millisecond
	for seed := range uint64(12) {
		p := openPartition(t, parseModels(t, "{m: {kind: ensemble, rule: hedge, window: 20s}}"), newMapStore())
		random, opened := rand.New(rand.NewPCG(seed, 5)), map[string]time.Duration{}
		var delayed []stream.Record
		var now time.Duration
		take := func(record stream.Record) {
			for _, id := range expiredIDs(t, p.process(record)) {
				require.GreaterOrEqual(t, now-opened[id], window, "seed %d: round %s closed early", seed, id)
				delete(opened, id)
			}
		}
		p.tick(t, 0)
		for n := range 400 {
			tick := ownerTick(now, p.offset)
			for i := range random.IntN(3) {
				now += time.Millisecond
				skew := []time.Duration{0, -time.Minute, -72 * time.Hour, 59 * time.Minute, time.Duration(n) * 30 * time.Minute}[random.IntN(5)]
				id := fmt.Sprint(n, ".", i)
				take(stamped(now+skew, openRound, id))
				opened[id] = now
				take(stamped(now+skew, "%s", []string{`{"type":"tick"}`, tickAfter(now + skew)}[random.IntN(2)]))
			}
			take(tick)
			// An owner that was paused delivers its tick much later.
			switch n % 50 {
			case 10:
				delayed = append(delayed, ownerTick(now, p.offset))
			case 40:
				take(delayed[len(delayed)-1])
				p.restart()
			}
			for id, at := range opened {
				require.Less(t, now-at, window+4*step, "seed %d: round %s is still open", seed, id)
			}
			now += step
		}
	}
}

func TestADelayedTickStartsNoWindowThatOpenedAfterIt(t *testing.T) {
	p := openPartition(t, parseModels(t, quickEnsemble), newMapStore())
	p.tick(t, 0)
	p.process(stamped(30*time.Minute, openRound, "a"), ownerTick(time.Second, 1))
	p.tick(t, 30*time.Minute)
	assert.Empty(t, p.tick(t, 89*time.Minute))
	assert.Equal(t, []string{"a"}, p.tick(t, 90*time.Minute))
}

func TestARecordStampedAheadClosesNothingInAFileOfRecords(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: bandit, arms: [a, b]}}"), nil)
	const tick = `{"type":"tick"}`
	p.process(stamped(0, tick), stamped(time.Second, `{"type":"predict","id":"u"}`), stamped(2*time.Minute, tick),
		stamped(62*time.Minute-time.Second, `{"type":"predict","id":"skewed"}`))
	assert.Empty(t, p.process(stamped(3*time.Minute, `{"id":"u","value":1}`)))
	scores := p.process(stamped(150*time.Minute, tick))
	require.Len(t, scores, 1)
	assert.Contains(t, scores[0], `"outcome":1`)
}

func TestAStoredClockThatRanAheadIsPutBack(t *testing.T) {
	p := openPartition(t, parseModels(t, quickEnsemble), newMapStore())
	p.process(stamped(0, `{"type":"tick","time":"2026-01-05T10:00:00.000Z"}`))
	for i := range 96 {
		p.process(stamped(time.Duration(i+1)*30*time.Minute, `{"advice":{"a":1},"value":1}`))
	}
	p.process(stamped(0, openRound, "before"))
	p.restart()
	require.Equal(t, epoch.Add(48*time.Hour).UnixMilli(), p.Engine.Summary().Clock)
	require.True(t, p.Engine.ClockNeedsOwner(epoch.UnixMilli()))

	assert.Empty(t, p.tick(t, time.Minute))
	assert.Equal(t, epoch.Add(time.Minute).UnixMilli(), p.Engine.Summary().Clock)
	assert.False(t, p.Engine.ClockNeedsOwner(epoch.Add(time.Minute).UnixMilli()))
	p.process(stamped(0, openRound, "after"))
	p.tick(t, 2*time.Minute)
	p.restart()
	due, _ := p.Engine.NextTick()
	assert.Equal(t, epoch.Add(61*time.Minute).UnixMilli(), due)

	moved := openPartition(t, p.models, movedToTwo(t, p.store)[len("m")%2])
	for _, p := range []*partition{p, moved} {
		assert.Empty(t, p.tick(t, 60*time.Minute))
		assert.Equal(t, []string{"before"}, p.tick(t, 61*time.Minute))
		assert.Equal(t, []string{"after"}, p.tick(t, 62*time.Minute))
	}
}

func TestATickFromTheFutureClosesWindowsAndTheClockRunsOn(t *testing.T) {
	p := openPartition(t, parseModels(t, quickEnsemble), newMapStore())
	p.tick(t, 0)
	p.process(stamped(time.Second, openRound, "a"))
	assert.Equal(t, []string{"a"}, expiredIDs(t, p.process(stamped(time.Second, "%s", tickAfter(5*time.Hour)))))
	p.process(stamped(2*time.Second, openRound, "b"))
	p.tick(t, 2*time.Second)
	due, _ := p.Engine.NextTick()
	require.Equal(t, epoch.Add(62*time.Second).UnixMilli(), due)
	p.tick(t, 62*time.Second)
	assert.Empty(t, p.tick(t, 61*time.Minute))
	assert.Equal(t, []string{"b"}, p.tick(t, 62*time.Minute))
}
