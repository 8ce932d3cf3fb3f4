package inspect_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/inspect"
	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

const partitions = 3

// The prior is all that counts, since eta is tiny: each prediction is 0.75 a + 0.25 b.
const models = "models: {m: {kind: ensemble, rule: hedge, eta: 1e-12, prior: {a: 0.75, b: 0.25}}, m2: {kind: series}}"

func rounds(key string, n int, outcome float64) []string {
	return slices.Repeat([]string{fmt.Sprintf(`{"model":"m","key":%q,"advice":{"a":0,"b":4},"value":%v}`, key, outcome)}, n)
}

func listAll(t *testing.T, in *inspect.Inspector, query inspect.KeyQuery) (keys []string) {
	for {
		page, err := in.Keys(t.Context(), "m", query)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.Keys), query.Limit)
		for _, key := range page.Keys {
			keys = append(keys, key.Key)
		}
		query.After = page.Next
		if page.Next == "" {
			return keys
		}
	}
}

func TestViewsCoverEveryPartition(t *testing.T) {
	service := apitest.Start(t, apitest.Kafka(t, partitions)+models)
	in := service.Service.Inspector
	// The learner says 1 and the plain average 2, so the gain is 1 - (y-1)²/(y-2)².
	events := slices.Concat(rounds("k9", 32, 3), rounds("k8", 32, 10), rounds("k7", 32, -10), rounds("k6", 32, 1))
	worstFirst := []string{"k9", "k8", "k7", "k6"}
	for _, young := range []string{"", "K", "a/b", "k", "k1", "k10", "k11", "é"} {
		events, worstFirst = append(events, rounds(young, 1, 1)...), append(worstFirst, young)
	}
	service.Send(append(events, `{"model":"m2","key":"k5","value":1}`, `{"model":"m","key":"k1"}`, `{"model":"other"}`)...)

	t.Run("totals", func(t *testing.T) {
		overview := service.Settled()
		m := overview.Models[0]
		assert.Len(t, overview.Partitions, partitions)
		assert.Equal(t, []uint64{137, 136, 12}, []uint64{m.Events, m.Learned, m.Keys})
		assert.InDelta(t, 1-32.0*(4+81+121)/(32*(1+64+144+1)+8), m.Gain, 1e-6)
		assert.Equal(t, map[input.Reason]uint64{input.NoValue: 1}, m.Rejections)
		assert.Equal(t, map[input.Reason]uint64{input.UnknownModel: 1}, overview.Strays)
	})
	t.Run("pages and prefixes", func(t *testing.T) {
		for _, prefix := range []string{"", "k", "k1", "a/", "é", "z"} {
			want := slices.DeleteFunc(slices.Clone(worstFirst), func(key string) bool { return !strings.HasPrefix(key, prefix) })
			if i := slices.Index(want, prefix); i > 0 && prefix != "" {
				want = slices.Insert(slices.Delete(want, i, i+1), 0, prefix)
			}
			for _, limit := range []int{1, 2, 4} {
				got := listAll(t, in, inspect.KeyQuery{Prefix: prefix, Limit: limit})
				assert.Equal(t, strings.Join(want, ","), strings.Join(got, ","), "prefix %q, pages of %d", prefix, limit)
			}
		}
	})
	t.Run("learners", func(t *testing.T) {
		for _, key := range worstFirst {
			view, err := in.Learner(t.Context(), "m", key, -1)
			require.NoError(t, err)
			assert.InDelta(t, 0.75, view.Weights["a"], 1e-6)
		}
		history, err := in.History(t.Context(), "m", "k8", 0)
		require.NoError(t, err)
		assert.Equal(t, slices.Repeat([]float64{10}, 32), history.Outcomes)
		_, err = in.Learner(t.Context(), "m", "k8", 24)
		assert.ErrorIs(t, err, inspect.ErrUnknownLearner)
	})
	t.Run("experts", func(t *testing.T) {
		fleet, err := in.Experts(t.Context(), "m")
		require.NoError(t, err)
		require.Len(t, fleet.Experts, 2)
		a := fleet.Experts[0]
		assert.Equal(t, []any{"a", uint64(136), false}, []any{a.Name, a.Rounds, a.Silent})
		assert.InDelta(t, 0.75, a.Share, 1e-6)
		assert.InDelta(t, (32*(9+100+100+1)+8)/136.0, a.MeanLoss, 1e-9)
	})
	t.Run("rejections", func(t *testing.T) {
		for modelName, want := range map[string]int{"": 2, "m": 1, "m2": 0} {
			rejections, err := in.Rejections(t.Context(), modelName)
			require.NoError(t, err)
			assert.Len(t, rejections, want, modelName)
		}
	})
	t.Run("outages", func(t *testing.T) {
		log := &failingLog{}
		store := &failingStore{Store: service.Service.Store, partition: -1}
		flaky := inspect.New(log, inspect.Config{Store: store, Models: model.Models{"m": {Kind: model.Ensemble}}})
		overview, err := flaky.Overview(t.Context())
		require.NoError(t, err)
		lag := int64(partitions * logEnd)
		for _, p := range overview.Partitions {
			lag -= p.Offset
		}
		assert.Equal(t, &lag, overview.Lag)

		log.err = errors.New("no broker")
		overview, err = flaky.Overview(t.Context())
		require.NoError(t, err)
		assert.Nil(t, overview.Lag)
		assert.EqualValues(t, 137, overview.Models[0].Events)

		store.partition = 1
		overview, err = flaky.Overview(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "no shard", overview.Partitions[1].Error)
		assert.Less(t, overview.Models[0].Events, uint64(137))
	})
}

const logEnd = 1000

type failingLog struct {
	topicID string
	err     error
}

func (l *failingLog) DescribeTopic(context.Context, string) (stream.TopicInfo, error) {
	return stream.TopicInfo{ID: l.topicID}, l.err
}

func (l *failingLog) Partitions(context.Context, string) (int, error) { return partitions, l.err }

func (l *failingLog) Offsets(context.Context, string, int) (int64, int64, error) {
	return 0, logEnd, l.err
}

func (l *failingLog) HighWatermark(context.Context, string, int) (int64, error) { return logEnd, l.err }

type failingStore struct {
	state.Store
	partition int
}

func (s *failingStore) Read(ctx context.Context, partition int, names []string) ([][]byte, error) {
	if partition == s.partition {
		return nil, errors.New("no shard")
	}
	return s.Store.Read(ctx, partition, names)
}
