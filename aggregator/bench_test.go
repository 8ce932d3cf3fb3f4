package aggregator_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/weighvane/weighvane/aggregator"
)

// batch is how many different rounds a benchmark cycles through.
const batch = 256

// balancedRounds has losses that cancel over the batch, so that no weight dies out and makes
// later rounds cheaper.
func balancedRounds(experts int) []aggregator.Round {
	random := rand.New(rand.NewPCG(1, 1))
	rounds := make([]aggregator.Round, batch)
	for i := range batch / 2 {
		losses, opposite := randomVector(random, experts, 1), make([]float64, experts)
		for j, loss := range losses {
			opposite[j] = 1 - loss
		}
		rounds[i].Losses, rounds[batch/2+i].Losses = losses, opposite
	}
	return rounds
}

func playBatch(l *learner, rounds []aggregator.Round) {
	for i := range rounds {
		l.rule.Weights(l.weights, nil)
		l.rule.Update(&rounds[i])
	}
}

// plainHedge is Hedge as one would first write it, with math.Exp.
func plainHedge(weights, totals []float64, rounds []aggregator.Round, eta float64) {
	for r := range rounds {
		least, sum := math.Inf(1), 0.0
		for i, loss := range rounds[r].Losses {
			totals[i] += loss
			if totals[i] < least {
				least = totals[i]
			}
		}
		for i, total := range totals {
			weights[i] = math.Exp(-eta * (total - least))
			sum += weights[i]
		}
		scale := 1 / sum
		for i := range weights {
			weights[i] *= scale
		}
	}
}

// BenchmarkHedgeAgainstPlainLoop alternates the two and compares their fastest batches, which
// other work on the machine does not disturb.
func BenchmarkHedgeAgainstPlainLoop(b *testing.B) {
	for _, experts := range []int{8, 64, 1024} {
		b.Run(fmt.Sprint(experts), func(b *testing.B) {
			const eta = 0.1
			l, rounds := newLearner(b, aggregator.Hedge, experts, aggregator.WithEta(eta)), balancedRounds(experts)
			weights, totals := make([]float64, experts), make([]float64, experts)
			ours, plain := time.Hour, time.Hour
			b.ReportAllocs()
			for b.Loop() {
				start := time.Now()
				playBatch(l, rounds)
				middle := time.Now()
				plainHedge(weights, totals, rounds, eta)
				ours, plain = min(ours, middle.Sub(start)), min(plain, time.Since(middle))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(ours)/batch, "ns/round")
			b.ReportMetric(float64(plain)/float64(ours), "times-faster")
		})
	}
}

// BenchmarkRound times Weights and Update by the fastest batch. Only hedge has an option, a fixed rate.
func BenchmarkRound(b *testing.B) {
	for _, name := range []aggregator.Name{
		aggregator.Hedge, aggregator.AdaHedge, aggregator.FixedShare, aggregator.MLPol, aggregator.BOA, aggregator.MLProd, aggregator.OGD,
	} {
		for _, experts := range []int{10, 100, 1000} {
			b.Run(fmt.Sprint(name, "/", experts), func(b *testing.B) {
				var options []aggregator.Option
				if name == aggregator.Hedge {
					options = append(options, aggregator.WithEta(0.1))
				}
				l, rounds, fastest := newLearner(b, name, experts, options...), balancedRounds(experts), time.Hour
				for b.Loop() {
					start := time.Now()
					playBatch(l, rounds)
					fastest = min(fastest, time.Since(start))
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(batch/fastest.Seconds(), "rounds/s")
			})
		}
	}
}

// BenchmarkResidentSize reports the heap that a rule with 8 experts keeps.
func BenchmarkResidentSize(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, name := range aggregator.Names() {
		b.Run(string(name), func(b *testing.B) {
			rules := make([]aggregator.Rule, 10_000)
			for b.Loop() {
				clear(rules)
				before := heap()
				for i := range rules {
					rules[i], _ = aggregator.New(name, 8)
				}
				b.ReportMetric((heap()-before)/float64(len(rules)), "B/learner")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
