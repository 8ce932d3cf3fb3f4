package pipeline

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

// plainService does the pipeline's job with encoding/json and maps, around the same rule.
type plainService struct {
	name     aggregator.Name
	verbose  bool
	learners map[string]aggregator.Rule
	round    aggregator.Round
	rounds   int
}

func (s *plainService) apply(text []byte) error {
	var event struct {
		Model, Key string
		Advice     map[string]float64
		Value      float64
	}
	if err := json.Unmarshal(text, &event); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(event.Advice))
	if s.learners[event.Key] == nil {
		s.learners[event.Key], _ = aggregator.New(s.name, len(names))
	}
	rule, weights, forecasts, mix := s.learners[event.Key], make([]float64, len(names)), make([]float64, len(names)), 0.0
	rule.Weights(weights, nil)
	for i, name := range names {
		forecasts[i] = event.Advice[name]
		mix += weights[i] * forecasts[i]
	}
	s.round.Observe(experts.Squared(), forecasts, nil, mix, event.Value)
	rule.Update(&s.round)
	s.rounds++
	id := "#" + strconv.Itoa(s.rounds)
	prediction := map[string]any{"type": "prediction", "model": event.Model, "key": event.Key, "id": id, "value": mix}
	if s.verbose {
		named := map[string]float64{}
		for i, name := range names {
			named[name] = weights[i]
		}
		prediction["weights"] = named
		if _, err := json.Marshal(map[string]any{
			"type": "score", "model": event.Model, "key": event.Key, "id": id, "prediction": mix, "outcome": event.Value, "loss": s.round.MixLoss,
		}); err != nil {
			return err
		}
	}
	_, err := json.Marshal(prediction)
	return err
}

func roundsOf(key string, count int) []stream.Record {
	random, events := rand.New(rand.NewPCG(1, 2)), make([]string, count)
	for i := range events {
		value, advice := 500+100*random.NormFloat64(), ""
		for expert := range 8 {
			advice += fmt.Sprintf(`,"model%d":%.2f`, expert, value+float64(10+expert)*random.NormFloat64())
		}
		events[i] = fmt.Sprintf(`{"model":"m","key":%q,"advice":{%s},"value":%.2f}`, key, advice[1:], value)
	}
	return recordsOf(events...)
}

// BenchmarkWarmKey alternates the pipeline with a plain service, on 8 experts, and compares their
// fastest batches.
func BenchmarkWarmKey(b *testing.B) {
	for _, settings := range []model.Settings{
		{Kind: model.Ensemble, Learning: model.Learning{Rule: "hedge"}, Publish: &[]string{}},
		{Kind: model.Ensemble, Learning: model.Learning{Rule: "auto"}},
	} {
		b.Run(settings.Rule, func(b *testing.B) {
			p, err := Open(model.Models{"m": settings}, engine.Options{Source: &emptyStore{}})
			require.NoError(b, err)
			drop := func(*Output) {}
			// The first keys of a model record their history for charts.
			for key := range 100 {
				require.NoError(b, p.Process(roundsOf(strconv.Itoa(key), 1), drop))
			}
			records := roundsOf("store-1234", 256)
			process := func() { err = p.Process(records, drop) }
			plain := plainService{name: aggregator.Name(settings.Rule), verbose: settings.Publish == nil, learners: map[string]aggregator.Rule{}}
			ours, theirs := time.Hour, time.Hour
			for b.Loop() && err == nil {
				start := time.Now()
				process()
				middle := time.Now()
				for i := 0; i < len(records) && err == nil; i++ {
					err = plain.apply(records[i].Value)
				}
				ours, theirs = min(ours, middle.Sub(start)), min(theirs, time.Since(middle))
			}
			require.NoError(b, err)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(ours)/float64(len(records)), "ns/event")
			b.ReportMetric(float64(theirs)/float64(ours), "times-faster")
			b.ReportMetric(testing.AllocsPerRun(20, process)/float64(len(records)), "allocs/event")
		})
	}
}
