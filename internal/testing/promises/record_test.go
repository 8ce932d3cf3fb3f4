package promises

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

var record = flag.Bool("record", false, "write the fixture of the present format version, if it has none")

// TestRecord always makes a fixture and checks that the stores agree, but keeps it only with -record.
func TestRecord(t *testing.T) {
	models := fixtureModels(t)
	path, server := filepath.Join(t.TempDir(), "state.db"), testenv.StartRedis(t)
	file, err := state.OpenFile(path)
	require.NoError(t, err)
	defer file.Close()
	inRedis, err := state.OpenRedis(state.RedisConfig{URL: server.URL()})
	require.NoError(t, err)
	defer inRedis.Close()
	p := learnPast(t, models, file, inRedis)
	dump := dumpRedis(t, server.Client)

	// The outputs to record are those of the engine that never stopped.
	next := nextEvents(models)
	want := playSequel(t, inRedis, engine.FormatVersion, next)
	require.Equal(t, apply(t, p, next), want.Outputs)
	if !*record {
		return
	}
	require.NoError(t, file.Close())
	bolt, err := os.ReadFile(path)
	require.NoError(t, err)
	folder := folderOf(engine.FormatVersion)
	require.NoError(t, os.Mkdir(folder, 0o755), "a version's fixture is never written again")
	pack(t, folder, boltFile, bolt)
	for name, value := range map[string]any{redisFile: dump, sequelFile: want} {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		pack(t, folder, name, text)
	}
}

// learnPast stores the same state in each store, and returns the pipeline that learned it.
func learnPast(t *testing.T, models model.Models, stores ...state.Store) *pipeline.Pipeline {
	var offset int64
	learn := func(models model.Models, events []string) *pipeline.Pipeline {
		p, err := pipeline.Open(models, engine.Options{Source: stored.Unfenced(t.Context(), stores[0], partition)})
		require.NoError(t, err)
		apply(t, p, events)
		offset += int64(len(events))
		changes, err := p.Engine.Changes()
		require.NoError(t, err)
		for _, store := range stores {
			lease, err := store.Acquire(t.Context(), partition)
			require.NoError(t, err)
			require.NoError(t, lease.Commit(t.Context(), stored.Checkpoint(changes, markOf(engine.FormatVersion), offset)))
		}
		return p
	}
	learn(beforePromotion, slices.Concat([]string{tick(1)}, promotedRounds("", 20, 25), promotedRounds(untouchedKey, 0, 5)))
	p := learn(models, pastEvents(models))
	for name, totals := range p.Engine.Summary().Models {
		require.NotZero(t, totals.Learned, name)
	}
	return p
}

// beforePromotion holds the first settings of the model promoted.
var beforePromotion = model.Models{"promoted": {
	Kind: model.Ensemble, Learning: model.Learning{Rule: "hedge"}, Shadows: model.Shadows{"mlpol": {}, "boa": {}},
}}

// untouchedKey has no event between the promotion and the fixture, so it is stored under the former rule.
const untouchedKey = "untouched"

func promotedRounds(key string, from, to int) []string {
	events := rounds(beforePromotion, from, to)
	for i, event := range events {
		events[i] = fmt.Sprintf(`{"key":%q,%s`, key, event[1:])
	}
	return events
}

func fixtureModels(t *testing.T) (models model.Models) {
	text, err := os.ReadFile("testdata/models.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalWithOptions(text, &models, yaml.Strict()))
	for _, rule := range aggregator.Names() {
		models["rule_"+string(rule)] = model.Settings{Kind: model.Ensemble, Learning: model.Learning{Rule: string(rule)}}
	}
	return models
}

// pastEvents leaves rounds in every state, sticky units, switches, timers and a rejection.
func pastEvents(models model.Models) []string {
	return slices.Concat(
		[]string{tick(1)}, rounds(models, 0, 8), []string{tick(3)}, rounds(models, 8, 10), manyHorizons(),
		[]string{
			`{"model":"rule_hedge","type":"control","op":"retire","expert":"c"}`,
			`{"model":"rule_boa","type":"control","op":"pin","expert":"a","all":true}`,
			`{"model":"rule_mlpol","type":"control","op":"freeze"}`,
			`{"model":"rule_eg","type":"control","op":"reset","all":true}`,
			`{"model":"sticky","type":"control","op":"add","expert":"d"}`,
			`{"model":"rule_auto","type":"advice","id":"held","advice":{"a":0.5,"new":0.25}}`,
			`{"model":"rule_auto","type":"predict","id":"r9","horizon":24,"advice":{"a":0.5,"b":0.75}}`,
			`{"model":"rule_auto","id":"early","value":0.5}`,
			`{"model":"rule_adahedge","losses":{"a":0.5,"b":0.25,"c":1}}`,
			`{"model":"thompson","id":"early","value":1}`,
			`{"model":"thompson","id":"logged","choice":"a","p":0.25,"value":1}`,
			`{"model":"every_expert","key":"other","id":"monday","value":3}`,
			`{"model":"every_expert"}`,
			`{"model":"experiment","type":"predict","id":"fresh","unit":"buyer"}`,
			`{"model":"experiment","unit":"buyer","event_id":"order","value":0.5}`,
			`{"model":"experiment","type":"control","op":"retire","expert":"c","now":true}`,
			`{"model":"uncoordinated","type":"advice","id":"waiting","advice":{"a":0.5}}`,
			`{"model":"uncoordinated","type":"advice","id":"waiting","advice":{"b":null}}`,
		},
	)
}

func nextEvents(models model.Models) []string {
	return slices.Concat(
		[]string{
			`{"model":"rule_auto","type":"predict","id":"held"}`,
			`{"model":"rule_auto","type":"predict","id":"early","advice":{"a":0.25}}`,
			`{"model":"rule_auto","type":"predict","id":"r0"}`,
			`{"model":"rule_adahedge","losses":{"a":0.5,"b":0.25,"c":1}}`,
			`{"model":"thompson","type":"predict","id":"early"}`,
			`{"model":"experiment","unit":"buyer","event_id":"order","value":0.5}`,
			`{"model":"router","unit":3,"value":1}`,
			`{"model":"every_expert","key":"other","id":"monday","value":3}`,
		},
		manyHorizons(), []string{`{"model":"shadowed","id":"far","value":0.5}`},
		promotedRounds(untouchedKey, 5, 8), promotedRounds("", 25, 26),
		rounds(models, 10, 13), []string{tick(5)}, rounds(models, 13, 15), []string{tick(23)},
	)
}

// manyHorizons makes a round whose predictions are packed, with short and long numbers and a sleeper.
func manyHorizons() (events []string) {
	for horizon := range 20 {
		advice := fmt.Sprintf(`"a":0.25,"b":%g`, 1/float64(horizon+1))
		if horizon != 12 {
			advice += `,"c":0.5`
		}
		events = append(events, fmt.Sprintf(`{"model":"shadowed","type":"predict","id":"far","horizon":%d,"advice":{%s}}`, horizon, advice))
	}
	return events
}

func tick(hour int) string {
	return fmt.Sprintf(`{"type":"tick","time":"2026-01-05T%02d:00:00Z"}`, hour)
}

// rounds gives every model a prediction, and the outcome of the one before.
func rounds(models model.Models, from, to int) (events []string) {
	for n := from; n < to; n++ {
		for _, name := range slices.Sorted(maps.Keys(models)) {
			m := models[name]
			outcome := fmt.Sprint(n * n % 3 % 2)
			if m.Kind == model.Series {
				events = append(events, fmt.Sprintf(`{"model":%q,"features":{"x":%d},"value":%d}`, name, n, n+n*n%5))
				continue
			}
			question := fmt.Sprintf(`"advice":{"a":%s,"b":%s,"c":%s}`, forecast(m, n), forecast(m, 3*n+1), forecast(m, n*n+5))
			if m.Kind == model.Bandit {
				question = fmt.Sprintf(`"unit":%d,"features":{"device":"d%d","visits":%d}`, n%6+n/12*n, n%2, n)
			}
			events = append(events, fmt.Sprintf(`{"model":%q,"type":"predict","id":"r%d",%s}`, name, n, question))
			if n > 0 {
				events = append(events, fmt.Sprintf(`{"model":%q,"id":"r%d","value":%s}`, name, n-1, outcome))
			}
		}
	}
	return events
}

func forecast(m model.Settings, n int) string {
	x := float64(n%7+1) / 8
	switch {
	case m.Quantiles != nil:
		return fmt.Sprintf("[%g,%g]", x/2, x)
	case m.Classes != nil:
		return fmt.Sprintf("[%g,%g]", x, 1-x)
	case m.Loss == "zero_one":
		return []string{"0", "1", `"maybe"`}[n%3]
	}
	return fmt.Sprint(x)
}

func dumpRedis(t *testing.T, client *redis.Client) (dump redisDump) {
	ctx := t.Context()
	add := func(words ...string) {
		var command [][]byte
		for _, word := range words {
			command = append(command, []byte(word))
		}
		dump = append(dump, command)
	}
	for _, key := range slices.Sorted(slices.Values(client.Keys(ctx, "*").Val())) {
		switch kind := client.Type(ctx, key).Val(); kind {
		case "string":
			add("SET", key, client.Get(ctx, key).Val())
		case "set":
			add(append([]string{"SADD", key}, client.SMembers(ctx, key).Val()...)...)
		case "zset":
			for _, z := range client.ZRangeWithScores(ctx, key, 0, -1).Val() {
				add("ZADD", key, fmt.Sprint(z.Score), z.Member.(string))
			}
		default:
			require.Equal(t, "hash", kind, key)
			fields := client.HGetAll(ctx, key).Val()
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				add("HSET", key, field, fields[field])
			}
		}
	}
	return dump
}

func pack(t *testing.T, folder, name string, data []byte) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(data)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	require.NoError(t, os.WriteFile(filepath.Join(folder, name), packed.Bytes(), 0o644))
}
