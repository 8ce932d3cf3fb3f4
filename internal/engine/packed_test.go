package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// manyHorizons predicts an id at 48 horizons, repeats that, and gives the outcome. Now and then a
// prediction differs from its neighbours in more than its numbers.
func manyHorizons(random *rand.Rand, id int, forecast func() string, oddOneIn int) (events []string) {
	odd := func() bool { return random.IntN(oddOneIn) == 0 }
	for horizon := range 48 {
		var advice []string
		for _, expert := range []string{"a", "b", "c", "d", "e"} {
			if expert == "a" || !odd() {
				advice = append(advice, fmt.Sprintf("%q:%s", expert, forecast()))
			}
		}
		if odd() {
			op := []string{`"pin","expert":"a"`, `"resume"`, `"reset"`}[random.IntN(3)]
			events = append(events, `{"type":"control","op":`+op+`}`)
		}
		events = append(events, fmt.Sprintf(`{"type":"predict","id":"r%d","horizon":%d,"quiet":%t,"advice":{%s}}`,
			id, horizon, odd(), strings.Join(advice, ",")))
	}
	for horizon := range 48 {
		events = append(events, fmt.Sprintf(`{"type":"predict","id":"r%d","horizon":%d}`, id, horizon))
	}
	return append(events, fmt.Sprintf(`{"id":"r%d","value":%d}`, id, random.IntN(2)))
}

func TestARoundOfManyHorizonsIsRestoredExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() string { return fmt.Sprint(random.NormFloat64()) }
	for settings, forecast := range map[string]func() string{
		"publish: [weights, losses], shadows: {mlprod: {}}": number,
		"rule: hedge, output: sample":                       func() string { return fmt.Sprintf("%.2f", random.Float64()) },
		"rule: boa, quantiles: [0.1, 0.9]":                  func() string { return "[-9," + number() + "]" },
		"rule: hedge, loss: zero_one":                       func() string { return fmt.Sprint(random.IntN(2)) },
	} {
		models := parseModels(t, "m: {kind: ensemble, "+settings+"}")
		steady, restarted := openPartition(t, models, nil), openPartition(t, models, newMapStore())
		for id := range 4 {
			for n, event := range manyHorizons(random, id, forecast, 30) {
				if n%24 == 0 {
					restarted.restart()
				}
				require.Equal(t, steady.send(event), restarted.send(event), "%s: %s", settings, event)
			}
		}
		assert.NotZero(t, steady.Engine.Summary().Models["m"].Learned, settings)
	}
}

func TestARoundOfManyHorizonsIsStoredInLittleMoreThanItsNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	p := openPartition(t, parseModels(t, "m: {kind: ensemble}"), newMapStore())
	for id := range 5 {
		p.send(manyHorizons(random, id, func() string { return fmt.Sprint(random.NormFloat64()) }, 1e9)...)
	}
	p.checkpoint()
	rounds := 0
	for name, value := range p.store.values {
		if strings.HasPrefix(name, "r:") {
			rounds++
			assert.Less(t, len(value), 48*(2*5*8+8), name)
		}
	}
	assert.Equal(t, 5, rounds)
}
