package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

// emptyStore counts the round trips that are made to it.
type emptyStore struct{ trips int }

func (s *emptyStore) Load(names []string) ([][]byte, error) {
	s.trips++
	return make([][]byte, len(names)), nil
}

func open(t *testing.T) (*Pipeline, *emptyStore) {
	store := &emptyStore{}
	p, err := Open(model.Models{"default": {Kind: model.Series}, "load": {Kind: model.Ensemble}}, engine.Options{Source: store})
	require.NoError(t, err)
	return p, store
}

func recordsOf(events ...string) []stream.Record {
	records := make([]stream.Record, len(events))
	for i, event := range events {
		records[i] = stream.Record{Offset: int64(i), Value: []byte(event)}
	}
	return records
}

// routes describes each output by its topic, key, cause and whether it answers that.
func routes(t *testing.T, p *Pipeline, records []stream.Record) (described []string) {
	require.NoError(t, p.Process(records, func(o *Output) {
		topic := [...]string{Predictions: "predictions", Scores: "scores", Rejected: "rejected"}[o.Topic]
		described = append(described, fmt.Sprintf("%s %q %d %t", topic, o.Key, o.Cause.Offset, o.Answers))
	}))
	return described
}

func TestOutputsHaveTheirTopicKeyAndCause(t *testing.T) {
	p, _ := open(t)
	records := recordsOf(
		`{"type":"tick","time":"2026-01-01T00:00:00Z"}`, "1", "2",
		`{"model":"load","key":"k","type":"predict","advice":{"a":1}}`, `{"model":"load","key":"early","id":1,"value":1}`,
		`{"type":"tick","time":"2027-01-01T00:00:00Z"}`, "tombstone", "3",
	)
	records[6].Key, records[6].Value = []byte("theirs"), nil
	records[7].Key = []byte(strings.Repeat("k", 2000))
	require.Equal(t, []string{
		`predictions "default" 1 true`, `scores "default" 2 false`, `predictions "default" 2 true`, `predictions "k" 3 true`,
		`rejected "k" 5 false`, `rejected "early" 5 false`, `rejected "theirs" 6 true`, `rejected "" 7 true`,
	}, routes(t, p, records))
}

func TestARetryOfOurOwnWriterCountsOnce(t *testing.T) {
	p, _ := open(t)
	foreign := stream.Header{Key: StampHeader, Value: []byte("not ours")}
	stamps := []stream.Header{Stamp(7, 1), Stamp(7, 2), Stamp(8, 1), Stamp(7, 1), Stamp(7, 2), Stamp(7, 3), foreign, foreign}
	records := recordsOf(slices.Repeat([]string{"1"}, len(stamps))...)
	for i := range records {
		records[i].Headers = stamps[i : i+1]
	}
	var answered []int64
	require.NoError(t, p.Process(records, func(o *Output) {
		if o.Answers {
			answered = append(answered, o.Cause.Offset)
		}
	}))
	require.Equal(t, []int64{0, 1, 2, 5, 6, 7}, answered)
}

func TestABatchOfNewKeysTakesFewRoundTrips(t *testing.T) {
	p, store := open(t)
	var events []string
	for i := range 2000 {
		events = append(events, fmt.Sprintf(`{"model":"load","type":"predict","key":%d,"id":1,"advice":{"a":1}}`, i))
	}
	require.Len(t, routes(t, p, recordsOf(events...)), len(events))
	require.Less(t, store.trips, 10)
}

func TestALargeBatchGivesWhatItsRecordsGiveOneByOne(t *testing.T) {
	var events []string
	for i := range 4 * chunksAtOnce * chunkSize / 5 {
		events = append(events, fmt.Sprintf(`{"key":%d,"value":%d}`, i%7, i), fmt.Sprintf(`{"key":"%d"`, i),
			fmt.Sprintf(`{"model":"load","type":"predict","key":%d,"id":%d,"advice":{"a":%[2]d,"b":1}}`, i%5, i),
			fmt.Sprintf(`{"model":"load","key":%d,"id":%d,"value":2}`, i%5, i-i%2),
			fmt.Sprintf(`{"type":"tick","time":"%d-01-01T00:00:00Z"}`, 2026+i/1500))
	}
	outputs := func(batch int) (all []string) {
		p, _ := open(t)
		for records := range slices.Chunk(recordsOf(events...), batch) {
			require.NoError(t, p.Process(records, func(o *Output) {
				all = append(all, fmt.Sprintf("%d %s %s %d %t", o.Topic, o.Key, o.Value, o.Cause.Offset, o.Answers))
			}))
		}
		return all
	}
	want := outputs(1)
	require.Greater(t, len(want), len(events))
	require.True(t, slices.Equal(want, outputs(len(events))))
}

func TestAWarmKeyAllocatesNothing(t *testing.T) {
	for _, event := range []string{
		`{"key":"s17","value":%d.5}`,
		`{"model":"load","key":"s17","advice":{"gam":101,"gbm":99,"off":null},"value":%d}`,
		`{"model":"load","key":"s17","losses":{"gam":0.2,"gbm":0.%d}}`,
	} {
		p, _ := open(t)
		// The first keys of a model record their history for charts.
		for key := range 100 {
			routes(t, p, recordsOf(strings.Replace(fmt.Sprintf(event, 1), "s17", fmt.Sprint(key), 1)))
		}
		var events []string
		for i := range 100 {
			events = append(events, fmt.Sprintf(event, 90+i%17))
		}
		records, outputs := recordsOf(events...), 0
		count := func(o *Output) {
			if o.Topic != Rejected {
				outputs++
			}
		}
		routes(t, p, records)
		require.Zero(t, testing.AllocsPerRun(5, func() { _ = p.Process(records, count) }), event)
		require.Equal(t, 6*2*len(records), outputs)
	}
}

func TestRecordsAreDividedEvenlyOnceTheirOutputsAreKnown(t *testing.T) {
	p, _ := open(t)
	records := recordsOf(slices.Repeat([]string{`{"model":"load","advice":{"a":1},"value":1}`}, 1000)...)
	advance := func(records []stream.Record) int {
		done, err := p.Advance(records, 100_000, func(*Output) {})
		require.NoError(t, err)
		return done
	}
	fit := advance(records)
	require.Less(t, fit, len(records)/2)
	require.InDelta(t, 0.6*float64(fit), advance(records[:fit*12/10]), 1)
}
