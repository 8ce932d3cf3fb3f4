package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/stream"
)

const (
	quickEnsemble = "{m: {kind: ensemble, rule: hedge, eta: 1, window: 1h}}"
	openRound     = `{"type":"predict","id":"%v","advice":{"a":1,"b":2}}`
	answerRound   = `{"id":"%v","value":1}`
)

// plainWindows is the rules of a clock that follows records, over a list.
type plainWindows struct {
	clock   time.Time
	running bool
	open    []plainRound
}

type plainRound struct {
	id      string
	started time.Time
}

func (w *plainWindows) advance(to time.Time, tick bool) (expired []string) {
	w.running = tick || w.running && to.Sub(w.clock) <= time.Hour
	if w.running && to.After(w.clock) {
		w.clock = to
	}
	w.open = slices.DeleteFunc(w.open, func(r plainRound) bool {
		due := !r.started.IsZero() && w.clock.Sub(r.started) >= time.Hour
		if due {
			expired = append(expired, r.id)
		}
		return due
	})
	for i := range w.open {
		if w.running && w.open[i].started.IsZero() {
			w.open[i].started = w.clock
		}
	}
	return expired
}

func TestWindowsCloseAsAPlainListSays(t *testing.T) {
	for seed := range uint64(4) {
		p, twin := openPartition(t, parseModels(t, quickEnsemble), newMapStore()), &plainWindows{}
		random, now, closed := rand.New(rand.NewPCG(seed, 4)), epoch, 0
		for step := range 4000 {
			now = now.Add(time.Duration(random.IntN(8)) * time.Second)
			record, tick := stream.Record{Time: now, Value: []byte(earlierTick(now))}, random.IntN(200) == 0
			if !tick && random.IntN(600) == 0 {
				record.Time = now.AddDate(73, 0, 0)
			}
			want := twin.advance(record.Time, tick)
			switch {
			case tick:
			case len(twin.open) > 0 && random.IntN(100) < 20+step%500/10:
				// Mostly the newest, which empties pages in the middle of the queue.
				i := max(len(twin.open)-1-int(random.ExpFloat64()*20), 0)
				record.Value = fmt.Appendf(nil, answerRound, twin.open[i].id)
				twin.open = slices.Delete(twin.open, i, i+1)
			default:
				record.Value = fmt.Appendf(nil, openRound, step)
				twin.open = append(twin.open, plainRound{id: fmt.Sprint(step)})
				twin.advance(record.Time, false)
			}
			require.Equal(t, want, expiredIDs(t, p.process(record)), "seed %d, step %d", seed, step)
			closed += len(want)
			if step%97 == 0 {
				p.restart()
			}
		}
		require.Greater(t, closed, 100)

		p.send(tickAfter(100*time.Hour), tickAfter(200*time.Hour), tickAfter(300*time.Hour))
		p.checkpoint()
		for name := range p.store.values {
			require.NotRegexp(t, "^[qr]:", name, "a round or a page of timers was left behind")
		}
	}
}

func expiredIDs(t *testing.T, outputs []string) (ids []string) {
	for _, text := range outputs {
		if strings.HasPrefix(text, `{"type":"expired"`) {
			var o output
			require.NoError(t, json.Unmarshal([]byte(text), &o))
			ids = append(ids, o.ID)
		}
	}
	return ids
}

func TestACheckpointWritesOnlyWhatChanged(t *testing.T) {
	written := func(open int) (bytes int) {
		p := openPartition(t, parseModels(t, quickEnsemble), newMapStore())
		p.send(tickAfter(0))
		p.send(numbered(fmt.Sprint(open), fmt.Sprintf(openRound, "$i"))...)
		p.restart()
		p.store.reads = 0
		p.send(fmt.Sprintf(answerRound, open/2), fmt.Sprintf(openRound, "next"))
		require.Less(t, p.store.reads, 10)
		changes := p.checkpoint()
		// Two rounds, their key and its chart, three pages of timers and the partition's totals.
		require.LessOrEqual(t, len(changes.Put), 8)
		for _, put := range changes.Put {
			bytes += len(put.Value)
		}
		require.Len(t, p.checkpoint().Put, 1, "nothing has changed since")
		return bytes
	}
	require.Less(t, written(20_000), 2*written(10))
}

func TestTheEndOfALongWaitReadsLittle(t *testing.T) {
	p := openPartition(t, parseModels(t, quickEnsemble), newMapStore())
	p.send(tickAfter(0), fmt.Sprintf(openRound, "slow"))
	for i := range 10_000 {
		p.send(fmt.Sprintf(openRound, i), fmt.Sprintf(answerRound, i))
	}
	p.send(fmt.Sprintf(openRound, "last"))
	p.restart()
	p.store.reads = 0
	p.send(fmt.Sprintf(answerRound, "slow"))
	require.Less(t, p.store.reads, 50)
}

func TestMemoryIsBoundedWhateverTheNumberOfKeys(t *testing.T) {
	const budget = 100_000
	p := openPartition(t, parseModels(t, quickEnsemble), newMapStore())
	events := numbered("2000", `{"key":"k$i","advice":{"a":0,"b":1},"value":0}`)
	p.send(events...)
	require.False(t, p.Engine.Trim(budget), "what is not stored yet must stay")
	p.checkpoint()
	require.True(t, p.Engine.Trim(budget))
	_, resident := p.Engine.Resident()
	require.LessOrEqual(t, resident, int64(budget))
	for _, text := range p.send(events...) {
		require.Contains(t, text, `"id":"#2"`)
	}
}
