package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

func uncoordinatedSettings(g *generator) string {
	return fmt.Sprintf("{m: {kind: ensemble, window: 10m, sourced: true, %s, %s, %s}}",
		pick(g, "predict_when: {experts: 2}", "predict_when: {after: 4m}", "predict_when: {experts: 3, after: 9m}"),
		pick(g, "settle: 3m", "settle: 20m", "publish: [scores]"),
		pick(g, "default_outcome: 0", "idle: 40m", "experts: {last: {kind: last}}"))
}

// relayedRecords returns what a relay might write for one key, and last a tick that ends everything.
func relayedRecords(g *generator, count int) (records []stream.Record) {
	now := epoch
	for offset := range count {
		now = now.Add(time.Duration(g.IntN(40)) * time.Second)
		round := fmt.Sprintf(`{"key":"k","id":%d,"horizon":%d`, offset/12+g.IntN(3), g.IntN(4))
		advice := fmt.Sprintf(`,"type":"advice","advice":{%q:%s}}`, pick(g, "a", "b", "c"), pick(g, "1", "2", "3", "null"))
		event := round + pick(g, advice, advice, advice, advice, `,"type":"predict"}`, fmt.Sprintf(`,"value":%d}`, g.IntN(3)))
		records = append(records, relayed(event, engine.SourcePosition{Time: now.UnixMilli(), Feed: []byte("s/t/"), Offset: int64(offset)}))
	}
	return append(records, relayed(tickAfter(0), engine.SourcePosition{Time: now.Add(5 * time.Hour).UnixMilli()}))
}

func relayed(event string, at engine.SourcePosition) stream.Record {
	return stream.Record{Value: []byte(event), Headers: []stream.Header{{Key: pipeline.SourceHeader, Value: pipeline.AppendSource(nil, &at)}}}
}

func forEachUncoordinated(t *testing.T, check func(g *generator, settings string, records []stream.Record, want []string)) {
	for seed := range 27 {
		g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 17))}
		settings, records := uncoordinatedSettings(g), relayedRecords(g, 200)
		steady := openPartition(t, parseModels(t, settings), nil)
		want := steady.process(records...)
		require.Contains(t, strings.Join(want, ""), `"type":"score"`, settings)
		require.Zero(t, steady.Engine.Summary().Models["m"].Open, settings)
		check(g, settings, records, want)
	}
}

func TestRestartsAndRepeatsChangeNoRelayedRound(t *testing.T) {
	forEachUncoordinated(t, func(g *generator, settings string, records []stream.Record, want []string) {
		p := openPartition(t, parseModels(t, settings), newMapStore())
		var got []string
		for from := 0; from < len(records); from += 5 {
			got = append(got, p.process(records[max(from-g.IntN(20), 0):min(from+5, len(records))]...)...)
			p.restart()
		}
		require.Equal(t, want, got, settings)
		for name := range p.store.values {
			kind, _, _ := entries.SplitName(name)
			require.NotEqual(t, entries.Round, kind, "%s is left under %s", name, settings)
		}
	})
}

func TestAMoveKeepsWaitsAndSourcePositions(t *testing.T) {
	forEachUncoordinated(t, func(g *generator, settings string, records []stream.Record, want []string) {
		cut := 1 + g.IntN(len(records)-1)
		before := openPartition(t, parseModels(t, settings), newMapStore())
		got := before.process(records[:cut]...)
		before.checkpoint()
		stores := []*mapStore{newMapStore(), newMapStore()}
		require.NoError(t, engine.Move([]engine.StoredPartition{before.store}, []engine.StoredPartition{stores[0], stores[1]}, func([]byte) int { return 1 }))
		after := openPartition(t, before.models, stores[1])
		require.Equal(t, want, slices.Concat(got, after.process(records...)), settings)
	})
}
