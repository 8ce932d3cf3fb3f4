package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

const everyExpert = `{last: {kind: last}, mean: {kind: mean}, half: {kind: constant, value: 0.5},
	average: {kind: moving_average, window: 3}, ewma: {kind: ewma}, holt: {kind: holt}, seasonal: {kind: seasonal, period: 3},
	winters: {kind: holt_winters, period: 2}, ar: {kind: autoregression}, formula: {kind: expr, expr: "mean(history) + features.x"}}`

var (
	forecastSettings = []string{
		"kind: series", "kind: series, experts: " + everyExpert, "kind: series, quantiles: [0.1, 0.5, 0.9]", "kind: series, loss: log",
		"kind: ensemble", "kind: ensemble, experts: " + everyExpert, "kind: ensemble, range: [0, 1]", "kind: ensemble, output: sample",
		"kind: ensemble, quantiles: [0.1, 0.5, 0.9]", "kind: ensemble, loss: percentage", "kind: ensemble, loss: percentage, range: [0, 2]",
		"kind: ensemble, loss: absolute, prior: {a: 0.7}", "kind: ensemble, loss: log", "kind: ensemble, loss: brier, range: [0, 1]",
		"kind: ensemble, loss: log, classes: [x, y, z]", "kind: ensemble, loss: zero_one", "kind: ensemble, loss: zero_one, output: sample",
		"kind: ensemble, loss: log_wealth", "kind: ensemble, half_life: 5", "kind: ensemble, shadows: {ridge: {}, boa: {}, ogd: {}}",
	}
	banditSettings = []string{"floor: 0", "sticky: 30m", "sticky: 3m, rewards: sum, range: [-1, 3], half_life: 5", "prior: {a: 0.8}, floor: 0.3"}
	extraSettings  = []string{"publish: [weights, scores]", "max_rounds: 4", "idle: 30m", "redis_view: true"}
)

// generator makes settings, and events that are mostly sensible for them and sometimes not.
type generator struct {
	*rand.Rand
	models model.Models
	names  []string
	now    time.Time
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// newGenerator takes the rule from the seed in turn, so that a run of seeds covers them all.
func newGenerator(t require.TestingT, seed int) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), models: model.Models{}, now: epoch}
	add := func(name, settings string) {
		parsed := parseModels(t, fmt.Sprintf("{%s: {%s, window: 10m, %s}}", name, strings.ReplaceAll(settings, "\n\t", " "), pick(g, extraSettings...)))
		if parsed.Check() == nil {
			g.models[name], g.names = parsed[name], append(g.names, name)
		}
	}
	rules := aggregator.Names()
	add("first", fmt.Sprintf("%s, rule: %s", forecastSettings[(seed+seed/60)%len(forecastSettings)], rules[seed%len(rules)]))
	add("second", fmt.Sprintf("%s, rule: %s", pick(g, forecastSettings...), pick(g, rules...)))
	add("bandit", fmt.Sprintf("kind: bandit, arms: [a, b, c], %s, rule: %s", pick(g, banditSettings...), pick(g, "auto", "thompson", "exp3_ix")))
	return g
}

func (g *generator) records(n int) []stream.Record {
	records := make([]stream.Record, n)
	for i := range records {
		g.now = g.now.Add(time.Duration(g.IntN(20_000)) * time.Millisecond)
		if g.IntN(150) == 0 {
			g.now = g.now.Add(pick(g, 20*time.Minute, 2*time.Hour))
		}
		records[i] = stream.Record{Time: g.now, Value: []byte(g.event())}
	}
	return records
}

func (g *generator) sometimes(oneIn int, text string) string {
	if g.IntN(oneIn) == 0 {
		return text
	}
	return ""
}

// earlierTick is spelled as in the logs whose clock follows records' timestamps.
func earlierTick(at time.Time) string {
	return `{"type":"tick","time":"` + at.Format("2006-01-02T15:04:05.000Z") + `"}`
}

func (g *generator) event() string {
	name := pick(g, g.names...)
	m := g.models[name]
	start := fmt.Sprintf(`{"model":%q`, name)
	switch n := g.IntN(100); {
	case n < 3:
		return earlierTick(g.now)
	case n < 4:
		return pick(g, "", "{", "\xff", `{"model":"nobody"}`, start+`,"value":[]}`)
	case n < 10:
		op := pick(g, "freeze", "resume", "pin", "unpin", "retire", "add", "reset", "watch", "resume", "resume", "unpin", "add")
		return start + fmt.Sprintf(`,"type":"control","op":%q,"expert":%q,%s}`, op, pick(g, "a", "b", "c", "d", "last"), pick(g, `"all":true`, `"key":"k"`))
	}
	start += pick(g, `,"key":"k"`, `,"key":"k"`, `,"key":"k"`, "") + g.sometimes(40, `,"quiet":true`) + g.sometimes(2, `,"features":{"x":0.1}`)
	id := fmt.Sprintf(`,"id":"%s%d"`, g.sometimes(10, "#"), g.IntN(25))
	switch m.Kind {
	case model.Series:
		return start + g.sometimes(10, id) + g.sometimes(20, `,"type":"predict"`) + g.outcome(m) + "}"
	case model.Bandit:
		predict := `,"type":"predict"` + g.sometimes(3, fmt.Sprintf(`,"unit":%d`, g.IntN(4))) + g.sometimes(5, `,"eligible":["a","c"]`)
		logged := g.sometimes(6, fmt.Sprintf(`,"choice":"b","p":%s`, pick(g, "0.5", "1e-9", "1")))
		return start + pick(g, id, id, id, "") + logged + pick(g, predict, `,"value":`+g.number()) + "}"
	}
	advice := `,"advice":` + g.perExpert(func() string { return g.forecast(m) })
	return start + g.sometimes(6, `,"horizon":2`) + pick(g,
		advice+g.outcome(m), advice+g.outcome(m), id+advice+g.outcome(m), id+g.outcome(m), id+g.outcome(m), g.outcome(m),
		`,"type":"predict"`+id+advice, `,"type":"predict"`+id+advice, `,"type":"predict"`+id, `,"type":"predict"`+advice,
		`,"type":"advice"`+id+advice, g.sometimes(3, id)+`,"losses":`+g.perExpert(g.number),
	) + "}"
}

func (g *generator) number() string {
	if g.IntN(25) == 0 {
		return pick(g, "0", "0", "1", "-1e50", "1e50", "1e200", "5e-324", "1e-60", "-3", "1e9", `"x"`)
	}
	return fmt.Sprint(g.Float64())
}

func (g *generator) perExpert(value func() string) string {
	var members []string
	for _, name := range []string{"a", "b", "c", "d"} {
		switch n := g.IntN(30); {
		case n == 0:
			members = append(members, fmt.Sprintf("%q:null", name))
		case n == 1 || name != "d":
			members = append(members, fmt.Sprintf("%q:%s", name, value()))
		}
	}
	if g.IntN(2) == 0 {
		slices.Reverse(members)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (g *generator) forecast(m model.Settings) string {
	switch {
	case m.Quantiles != nil:
		return fmt.Sprintf("[%s,%s,%s]", g.number(), g.number(), g.number())
	case m.Loss == "zero_one":
		return pick(g, `"x"`, `"y"`, "1")
	case m.Classes != nil || m.Loss == "brier":
		return pick(g, "[0.2,0.3,0.5]", "[1,0,0]", "[0.33,0.33,0.33]", "[0,0.9,0.1]") + g.sometimes(50, "x")
	}
	return g.number()
}

func (g *generator) outcome(m model.Settings) string {
	if m.Loss == "zero_one" || m.Classes != nil || m.Loss == "brier" {
		return `,"value":` + pick(g, `"x"`, "0", "1", "1", "2")
	}
	return `,"value":` + g.number()
}
