package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

func adviceOf(experts, round int) string {
	said := make([]string, experts)
	for i := range said {
		said[i] = fmt.Sprintf(`"e%d":0.%d`, i, (i+1)*(round+7)%97)
	}
	return `"advice":{` + strings.Join(said, ",") + "}"
}

func largestValue(s *mapStore) (size int) {
	for _, value := range s.values {
		size = max(size, len(value))
	}
	return size
}

func TestAKeyThatWouldOutgrowTheLimitIsRefusedAndGoesOnLearning(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: ensemble, rule: ridge}}"), newMapStore())
	at := func(horizon int) string {
		return p.send(fmt.Sprintf(`{"horizon":%d,%s,"value":1}`, horizon, adviceOf(1000, 0)))[0]
	}
	horizon := 1
	for !isRejection(at(horizon)) {
		horizon++
		require.Less(t, horizon, 20)
	}
	p.restart()
	assert.Contains(t, at(horizon), "one key can take 32 MiB")
	assert.False(t, isRejection(at(1)))
	assert.LessOrEqual(t, largestValue(p.store), input.MaxEntryBytes)
	assert.Greater(t, largestValue(p.store), input.MaxEntryBytes/2)
}

func TestARoundThatHasReachedTheLimitTakesOnlyItsOutcome(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: ensemble, rule: mlpol}}"), nil)
	padded := `{"type":"advice","id":1,"horizon":%d,"advice":{` + strings.Repeat(`"%0250d":1,`, 499) + `"%0250d":1}}`
	arguments := make([]any, 501)
	for i := range arguments {
		arguments[i] = i
	}
	var outputs []string
	for horizon := 1; len(outputs) == 0; horizon++ {
		arguments[0] = horizon
		outputs = p.send(fmt.Sprintf(padded, arguments...))
	}
	assert.Contains(t, outputs[0], "holds 32 MiB already")
	assert.Empty(t, p.send(`{"id":1,"value":1}`))
}

// The limit on a key, and the memory of a new one, rest on this reckoning.
func TestWhatARuleComesToStoreIsReckonedBeforehand(t *testing.T) {
	const experts = 40
	for _, rule := range []aggregator.Name{aggregator.Auto, aggregator.MLPol, aggregator.BOA, aggregator.Ridge, aggregator.FTRL} {
		models := parseModels(t, fmt.Sprintf("{m: {kind: ensemble, rule: %s, range: [0, 1]}}", rule))
		p := openPartition(t, models, newMapStore())
		for round := range 260 {
			require.False(t, isRejection(p.send(fmt.Sprintf(`{%s,"value":0.%d}`, adviceOf(experts, round), round))[0]))
		}
		p.checkpoint()
		compiled, err := models.Compile()
		require.NoError(t, err)
		const recordBytes = 4000 // totals, names and recent values
		assert.Less(t, len(p.store.values["k:m:"]), compiled[0].RuleBytes(experts)*5/4+recordBytes, rule)
	}
}

// countingSource notes the largest read.
type countingSource struct {
	*mapStore
	largest int
}

func (s *countingSource) Load(names []string) ([][]byte, error) {
	values, err := s.mapStore.Load(names)
	size := 0
	for _, value := range values {
		size += len(value)
	}
	s.largest = max(s.largest, size)
	return values, err
}

func TestANewOwnerReadsNoMoreAheadThanItHasRoomFor(t *testing.T) {
	const room = 1 << 20
	p := openPartition(t, parseModels(t, "{m: {kind: ensemble, rule: ridge}}"), newMapStore())
	var records []stream.Record
	for key := range 640 {
		experts := 2
		if key >= 600 {
			experts = 200
		}
		records = append(records, stream.Record{Value: fmt.Appendf(nil, `{"key":"%d",%s,"value":1}`, key, adviceOf(experts, 0))})
	}
	p.process(records...)
	p.checkpoint()
	source := &countingSource{mapStore: p.store}
	p.options.Source = source
	require.NoError(t, p.open())
	p.Engine.SetRoom(entries.Room{ResidentBytes: 2 * room, UnsavedBytes: room, UnsavedEntries: 1000, LoadBytes: room})
	for len(records) > 0 {
		done, err := p.Advance(records, room, func(*pipeline.Output) {})
		require.NoError(t, err)
		_, resident := p.Engine.Resident()
		require.Less(t, resident, int64(4*room))
		records = records[done:]
		p.checkpoint()
		p.Engine.Trim(room)
	}
	assert.Less(t, source.largest, room+largestValue(p.store))
}
