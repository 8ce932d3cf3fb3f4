package engine_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/weighvane/weighvane/internal/engine/entries"
)

// BenchmarkHorizonSizes gives the sizing table of docs/performance.md, for auto with 5 experts.
func BenchmarkHorizonSizes(b *testing.B) {
	for _, horizons := range []int{1, 12, 48} {
		b.Run(fmt.Sprint(horizons), func(b *testing.B) {
			const keys = 200
			random := rand.New(rand.NewPCG(1, 2))
			predictAll := func(p *partition, id string) {
				for key := range keys {
					for horizon := range horizons {
						var advice []string
						for expert := range 5 {
							advice = append(advice, fmt.Sprintf(`"model%d":%.2f`, expert, 500+10*random.NormFloat64()))
						}
						p.send(fmt.Sprintf(`{"type":"predict","key":"k%d","id":%q,"horizon":%d,"advice":{%s}}`, key+1, id, horizon+1, strings.Join(advice, ",")))
					}
				}
			}
			answerAll := func(p *partition, id string) {
				p.send(numbered(fmt.Sprint(keys), `{"key":"k$i","id":"`+id+`","value":501}`)...)
			}
			p := openPartition(b, parseModels(b, "{m: {kind: ensemble}}"), newMapStore())
			p.options.NoHistory = true
			for _, id := range []string{"a", "b", "c"} {
				p.restart()
				predictAll(p, id)
				answerAll(p, id)
			}
			report := func(what string, kind entries.Kind, heap float64) {
				stored := 0
				for _, put := range p.checkpoint().Put {
					if its, _, _ := entries.SplitName(put.Name); its == kind {
						stored += len(put.Name) + len(put.Value)
					}
				}
				b.ReportMetric(heap/keys, "heap-B/"+what)
				b.ReportMetric(float64(stored)/keys, "stored-B/"+what)
			}

			// A control loads each key and nothing else.
			p.restart()
			before := liveHeap()
			p.send(numbered(fmt.Sprint(keys), `{"type":"control","op":"resume","key":"k$i"}`)...)
			report("key", entries.Key, liveHeap()-before)

			const id = "2026-01-05T10:00:00Z"
			before = liveHeap()
			predictAll(p, id)
			report("open-id", entries.Round, liveHeap()-before)
			b.ReportMetric(0, "ns/op")
			runtime.KeepAlive(p)
		})
	}
}
