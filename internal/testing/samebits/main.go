// Command samebits prints a digest of the engine's outputs and state for every rule, on seeded
// events. Its test builds it for several kinds of CPU, all of which must print the same.
// It imports little, so that those builds are quick.
package main

import (
	"encoding/json"
	"fmt"
	"hash"
	"hash/fnv"
	"log"
	"math/rand/v2"
	"strings"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/wire"
)

const rounds = 150

func main() {
	for _, rule := range aggregator.Names() {
		for _, settings := range []string{
			`"kind":"ensemble"`, `"kind":"ensemble","eta":0.3,"range":[0,1]`, `"kind":"ensemble","half_life":20,"output":"sample"`,
			`"kind":"ensemble","loss":"log"`, `"kind":"ensemble","loss":"log_wealth"`, `"kind":"ensemble","loss":"percentage"`,
			`"kind":"ensemble","regularizer":"pnorm"`, `"kind":"ensemble","loss":"zero_one"`,
			`"kind":"series"`, `"kind":"series","quantiles":[0.1,0.9]`,
			`"kind":"series","experts":{"winters":{"kind":"holt_winters","period":4},"formula":{"kind":"expr","expr":"0.3*mean(history)+0.7*last"}}`,
		} {
			printDigest(fmt.Sprintf(`{"rule":%q,%s}`, rule, settings))
		}
	}
	for _, settings := range []string{`"kind":"ensemble"`, `"kind":"ensemble","loss":"absolute"`, `"kind":"series","horizons":3`} {
		printDigest(fmt.Sprintf(`{"rule":"auto","correct":true,"intervals":[0.8,0.95],%s}`, settings))
	}
	for _, rule := range []string{"auto", "exp3_ix", "thompson"} {
		printDigest(fmt.Sprintf(`{"rule":%q,"kind":"bandit","arms":["a","b","c"],"window":"3s"}`, rule))
	}
}

// printDigest prints nothing for settings that the rule does not take.
func printDigest(text string) {
	var settings model.Settings
	must(json.Unmarshal([]byte(text), &settings))
	models := model.Models{"m": settings}
	if models.Check() != nil {
		return
	}
	decoder, err := wire.NewDecoder(models)
	must(err)
	e, err := engine.Open(models, engine.Options{Source: emptySource{}})
	must(err)
	sink, dice := &digest{Hash64: fnv.New64a()}, rand.New(rand.NewPCG(1, 2))
	for round := range rounds {
		for _, text := range events(settings, round, dice) {
			var event engine.Event
			decoder.Release()
			decoder.Decode([]byte(text), &event)
			event.Origin.Time = int64(round+1) * 1000
			must(e.Apply(&event, sink))
		}
	}
	changes, err := e.Changes()
	must(err)
	for _, entry := range changes.Put {
		sink.add(entry.Value)
	}
	fmt.Printf("%016x scores=%d %s\n", sink.Sum64(), sink.scores, text)
}

func events(settings model.Settings, round int, dice *rand.Rand) []string {
	number := func() string {
		if settings.Loss == "zero_one" {
			return fmt.Sprint(dice.IntN(2))
		}
		return fmt.Sprintf("0.%06d", 1+dice.IntN(999_999))
	}
	switch settings.Kind {
	case model.Series:
		return []string{number()}
	case model.Bandit:
		return []string{`{"type":"tick"}`, fmt.Sprintf(`{"type":"predict","id":%d}`, round), fmt.Sprintf(`{"id":%d,"value":%d}`, round, dice.IntN(2))}
	}
	// Thirteen experts fill one block of vector lanes and leave a tail.
	advice := make([]string, 13)
	for i := range advice {
		advice[i] = fmt.Sprintf(`"e%d":%s`, i, number())
	}
	outcome := number()
	if settings.Loss == "log" {
		outcome = fmt.Sprint(dice.IntN(2))
	}
	return []string{
		fmt.Sprintf(`{"type":"predict","id":%d,"advice":{%s}}`, round, strings.Join(advice, ",")),
		fmt.Sprintf(`{"id":%d,"value":%s}`, round-2, outcome),
	}
}

type emptySource struct{}

func (emptySource) Load(names []string) ([][]byte, error) { return make([][]byte, len(names)), nil }

type digest struct {
	hash.Hash64
	scores int
}

func (d *digest) add(text []byte)                 { _, _ = d.Write(text) }
func (d *digest) Prediction(p *engine.Prediction) { d.add(wire.AppendPrediction(nil, p)) }
func (d *digest) Score(s *engine.Score)           { d.add(wire.AppendScore(nil, s)); d.scores++ }
func (d *digest) Rejection(r *engine.Rejection)   { d.add(wire.AppendRejection(nil, r)) }
func (d *digest) Expiry(x *engine.Expiry)         { d.add(wire.AppendExpiry(nil, x)) }

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
