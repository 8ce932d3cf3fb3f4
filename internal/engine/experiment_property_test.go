package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func experimentSettings(g *generator) string {
	return fmt.Sprintf("{m: {kind: bandit, arms: [a, b, c], window: 10m, publish: [exposure, weights], %s, %s, %s}}",
		pick(g, "rule: fixed", "rule: thompson", "rule: auto", "context: [device, visits]"),
		pick(g, "sticky: 3m", "sticky: 1h", "max_rounds: 8", "idle: 30m"),
		pick(g, "rewards: sum", "learn: on_reward", "default_reward: skip", "learn: on_reward, default_reward: skip"))
}

// experimentEvent returns an event, and for a request the arms that it lists as eligible.
func experimentEvent(g *generator, elapsed *time.Duration) (event, eligible string) {
	id, unit := fmt.Sprintf(`"id":%d`, g.IntN(20)), fmt.Sprintf(`"unit":%d`, g.IntN(8))
	switch n := g.IntN(100); {
	case n < 10:
		*elapsed += time.Duration(g.IntN(8)) * time.Minute
		return tickAfter(*elapsed), ""
	case n < 18:
		op := pick(g, `"retire","now":true`, `"pin","now":true`, `"retire"`, `"pin"`, `"add"`, `"add"`, `"unpin"`, `"unpin"`, `"reset"`)
		return fmt.Sprintf(`{"type":"control","op":%s,"expert":%q,"all":%t}`, op, pick(g, "a", "b"), g.IntN(2) == 0), ""
	case n < 25:
		return `{"type":"unseen",` + id + "}", ""
	case n < 55:
		return fmt.Sprintf(`{%s,"value":0.25%s}`, pick(g, id, unit), g.sometimes(2, fmt.Sprintf(`,"event_id":%d`, g.IntN(3)))), ""
	}
	eligible = pick(g, "", "", "", `["a","c"]`, `["b","c"]`)
	event = fmt.Sprintf(`{"type":"predict",%s,"features":{"device":%q,"visits":%d}`, pick(g, id, id+","+unit, unit), pick(g, "phone", "desktop"), g.IntN(9))
	if eligible != "" {
		event += `,"eligible":` + eligible
	}
	return event + "}", eligible
}

func TestExperimentsKeepTheirPromisesThroughRestarts(t *testing.T) {
	for seed := range 40 {
		g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 7))}
		settings := experimentSettings(g)
		steady, restarted := openPartition(t, parseModels(t, settings), nil), openPartition(t, parseModels(t, settings), newMapStore())
		stopped := map[string]bool{}
		var elapsed time.Duration
		for range 300 {
			event, eligible := experimentEvent(g, &elapsed)
			outputs := steady.send(event)
			require.Equal(t, outputs, restarted.send(event), "%s\n%s", settings, event)
			if g.IntN(3) == 0 {
				restarted.restart()
			}
			var control struct {
				Op, Expert string
				Now        bool
			}
			require.NoError(t, json.Unmarshal([]byte(event), &control))
			if len(outputs) == 0 && (control.Op == "add" || control.Op == "retire" && control.Now) {
				stopped[control.Expert] = control.Now
			}
			if len(outputs) > 0 && strings.HasPrefix(outputs[0], `{"type":"prediction"`) {
				var a answer
				require.NoError(t, json.Unmarshal([]byte(outputs[0]), &a))
				require.False(t, stopped[a.Choice], "seed %d: %s", seed, outputs[0])
				require.True(t, eligible == "" || strings.Contains(eligible, a.Choice), "seed %d: %s", seed, outputs[0])
			}
		}
		for hour := range 3 {
			restarted.send(tickAfter(elapsed + time.Duration(2*hour+1)*time.Hour))
		}
		totals := restarted.Engine.Summary().Models["m"]
		require.Zero(t, totals.Open+totals.Remembered+totals.Assignments, settings)
		if view, _ := restarted.Engine.Learner("m", "", -1); view != nil {
			require.Zero(t, view.Pending, settings)
		}
	}
}
