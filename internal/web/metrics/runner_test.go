package metrics_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/web/metrics"
)

func round(key string) string {
	return fmt.Sprintf(`{"model":"load","key":%q,"advice":{"a":1,"b":3},"value":1}`, key)
}

func TestSeriesDoNotGrowWithKeys(t *testing.T) {
	t.Parallel()
	c := newCluster(t, metrics.Config{Models: model.Models{"load": ensembleModel()}, Keys: map[string][]string{"load": {"k7"}}})
	instance, _ := c.start()
	sent := 0
	grow := func(keys int) []string {
		var events []string
		for ; sent < keys; sent++ {
			events = append(events, round(fmt.Sprint("k", sent)))
			if sent%100 == 0 {
				events = append(events, fmt.Sprintf(`{"model":"typo%d","value":1}`, sent))
			}
		}
		c.send(events...)
		return slices.Sorted(maps.Keys(c.await(series{
			`keys{model="load"}`: float64(keys), `events_total{model="load"}`: float64(keys),
			`rejections_total{model="",reason="unknown_model"}`: float64(keys / 100),
		}, instance)))
	}
	few := grow(100)
	assert.Contains(t, few, `expert_weight{expert="a",horizon="0",key="k7",model="load"}`)
	assert.Equal(t, few, grow(10_000))
}

func TestStaleSeriesGoAndSumsHold(t *testing.T) {
	t.Parallel()
	keys := []string{"k0", "k1", "k2", "k3", "k4", "k5"}
	c := newCluster(t, metrics.Config{Models: model.Models{"load": ensembleModel()}, Keys: map[string][]string{"load": keys}})
	first, stopFirst := c.start()
	sendRounds := func() {
		for _, key := range keys {
			c.send(round(key))
		}
	}
	sendRounds()
	alone := c.await(series{`learned_rounds_total{model="load"}`: 6}, first)
	require.Len(t, alone.named("expert_weight"), 12)
	require.Len(t, alone.named("lag_records"), 2)

	second, _ := c.start()
	joined := c.await(series{`partitions{state="running"}`: 1}, second)
	shared := c.await(series{`partitions{state="running"}`: 2, `keys{model="load"}`: 6, `learned_rounds_total{model="load"}`: 6}, first, second)
	assert.Equal(t, alone.named("expert_weight"), shared.named("expert_weight"), "each weight is on one instance")
	assert.Len(t, scrape(t, first).named("lag_records"), 1, "the revoked partition")
	assert.NotEmpty(t, joined.named("expert_weight"))
	assert.Subset(t, joined, series{`events_total{model="load"}`: 0}, "stored totals are not this process's work")

	sendRounds()
	c.send(`{"type":"control","model":"load","key":"k0","op":"retire","expert":"b"}`)
	retired := c.await(series{`events_total{model="load"}`: 13, `learned_rounds_total{model="load"}`: 12}, first, second)
	assert.Len(t, retired.named("expert_weight"), 11)
	assert.NotContains(t, retired, `expert_weight{expert="b",horizon="0",key="k0",model="load"}`)

	stopFirst()
	left := scrape(t, first)
	assert.Empty(t, left.named("expert_weight"))
	assert.Empty(t, left.named("lag_records"))
	assert.Subset(t, left, series{`keys{model="load"}`: 0, "group_joined": 0})
}

func TestValues(t *testing.T) {
	t.Parallel()
	crowd := ensembleModel()
	crowd.Range = []float64{0, 10}
	hidden := ensembleModel()
	hidden.Intervals = []float64{0.8}
	c := newCluster(t, metrics.Config{
		Models: model.Models{
			"load": ensembleModel(), "crowd": crowd, "hidden": hidden,
			"button": {Kind: model.Bandit, Arms: []string{"x", "y"}, Window: new(model.Duration(60e9))},
		},
		Keys: map[string][]string{"hidden": {}, "crowd": {`a"b`, `a"b`, "absent"}}, MaxExperts: 2,
	})
	events := []string{
		`{"model":"load","advice":{"a":1,"b":3},"value":1}`,
		`{"model":"load","advice":{"a":1,"b":3},"value":1}`,
		`{"type":"predict","model":"load","id":"open","advice":{"a":1,"b":3}}`,
		`{"model":"load","advice":{"a":1}}`,
		`{"model":"hidden","advice":{"a":1,"b":3},"value":1}`,
		`{"model":"crowd","key":"a\"b","advice":{"best":1,"far":99,"good":2,"poor":5},"value":1}`,
		`{"type":"predict","model":"button","id":"u","choice":"x","p":0.5}`,
		`{"model":"button","id":"u","value":1}`,
		`{"type":"tick","model":"button","time":"2200-01-01T00:00:00Z"}`,
		`{"type":"tick","model":"button","time":"2200-01-01T00:02:00Z"}`,
		`not JSON`,
	}
	for horizon := range 30 {
		events = append(events, fmt.Sprintf(`{"type":"predict","model":"crowd","key":"a\"b","id":"r","horizon":%d,"advice":{"best":1}}`, 30-horizon))
	}
	c.send(events...)
	instance, _ := c.start()
	got := c.await(series{
		`learned_rounds_total{model="load"}`: 2, `events_total{model="load"}`: 4, `events_total{model=""}`: 1,
		`rejections_total{model="load",reason="no_value"}`: 1, `rejections_total{model="",reason="invalid_json"}`: 1,
		`events_total{model="crowd"}`: 31, `clamps_total{model="crowd"}`: 1, `learned_rounds_total{model="hidden"}`: 1,
		`learned_rounds_total{model="button"}`: 1, `reward_total{model="button",of="learner"}`: 1, `recent_loss{model="button",of="learner"}`: -1,
	}, instance)

	t.Run("hedge by its formula", func(t *testing.T) {
		// b loses 4 a round, so its weight after n rounds is 1/(1+e^(2n)), and the mix is off by twice that.
		loss := 1 + math.Pow(2/(1+math.Exp(2)), 2)
		assert.InDelta(t, 1/(1+math.Exp(4)), got[`expert_weight{expert="b",horizon="0",key="",model="load"}`], 1e-9)
		assert.InDelta(t, loss, got[`loss_total{model="load",of="learner"}`], 1e-9)
		assert.InDelta(t, 2, got[`loss_total{model="load",of="even"}`], 1e-9)
		assert.InDelta(t, loss, got[`learner_regret{horizon="0",key="",model="load"}`], 1e-9)
		assert.GreaterOrEqual(t, got[`learner_regret_bound{horizon="0",key="",model="load"}`], loss)
		assert.InDelta(t, 1-loss/2, got[`gain_ratio{model="load"}`], 1e-3)
	})
	t.Run("labels are capped", func(t *testing.T) {
		assert.Len(t, got.named("learner_experts"), 1+1+10, "load, button, and ten horizons of crowd")
		assert.Equal(t, 4.0, got[`learner_experts{horizon="0",key="a\"b",model="crowd"}`])
		assert.Len(t, got.named(`expert_weight{expert="good",horizon="0"`), 1)
		assert.Len(t, got.named(`expert_weight{expert="best",horizon="0"`), 1)
		assert.Empty(t, got.named(`expert_weight{expert="poor",horizon="0"`))
	})
	t.Run("one trial ships nothing", func(t *testing.T) {
		assert.Equal(t, series{
			`arm_ship{expert="x",horizon="0",key="",model="button"}`: 0, `arm_ship{expert="y",horizon="0",key="",model="button"}`: 0,
		}, got.named("arm_ship"))
		assert.Equal(t, -1.0, got[`arm_lift{expert="y",horizon="0",key="",model="button",part="low"}`])
	})
	t.Run("promtool accepts them", func(t *testing.T) {
		check := exec.Command(testenv.Program(t, "promtool"), "check", "metrics")
		check.Stdin = strings.NewReader(exposition(t, instance))
		output, err := check.CombinedOutput()
		assert.NoError(t, err, "%s", output)
	})
	t.Run("the manual lists exactly these", func(t *testing.T) {
		manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "monitoring.md"))
		require.NoError(t, err)
		assert.ElementsMatch(t, captures(`# TYPE weighvane_(\w+)`, exposition(t, instance)), captures("(?m)^\\| `weighvane_(\\w+)`", string(manual)))
	})
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
