package engine_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

// steady keeps a number of rounds open on one key: each step opens one and ends the oldest.
type steady struct {
	*partition
	step    func(n int) []stream.Record
	steps   int
	elapsed time.Duration
}

const stepsPerCheckpoint = 1000

// run times decoding, learning, encoding and making checkpoints, but not storing them.
func (s *steady) run() {
	var records []stream.Record
	for range stepsPerCheckpoint {
		records = append(records, s.step(s.steps)...)
		s.steps++
	}
	start := time.Now()
	require.NoError(s.t, s.Process(records, func(*pipeline.Output) {}))
	_, err := s.Engine.Changes()
	s.elapsed += time.Since(start)
	require.NoError(s.t, err)
	s.Engine.Saved()
}

// newSteady never evicts, so its store can stay empty.
func newSteady(b *testing.B, settings string, open int, step func(int) []stream.Record) *steady {
	s := &steady{partition: openPartition(b, parseModels(b, settings), newMapStore()), step: step}
	s.send(tickAfter(0))
	for s.steps < open {
		s.run()
	}
	require.InDelta(b, open, s.Engine.Summary().Models["m"].Open, 1)
	return s
}

// compare alternates between the two, so that both meet the same machine and collector.
func compare(b *testing.B, few, many *steady) {
	few.elapsed, many.elapsed = 0, 0
	for b.Loop() {
		few.run()
		many.run()
	}
	b.ReportMetric(float64(many.elapsed.Nanoseconds())/float64(b.N*stepsPerCheckpoint), "ns/round")
	b.ReportMetric(float64(many.elapsed)/float64(few.elapsed), "many/few")
	b.ReportMetric(0, "ns/op")
}

// The target for many/few, with 100,000 rounds open against 10, is at most 2.
func BenchmarkOpenRounds(b *testing.B) {
	withOpen := func(open int) *steady {
		return newSteady(b, quickEnsemble, open, func(n int) []stream.Record {
			records := []stream.Record{{Value: fmt.Appendf(nil, openRound, n)}}
			if n >= open {
				records = append(records, stream.Record{Value: fmt.Appendf(nil, answerRound, n-open)})
			}
			return records
		})
	}
	compare(b, withOpen(10), withOpen(100_000))
}

// The target for many/few, with a million decisions open against a thousand, is at most 2.
func BenchmarkOpenDecisions(b *testing.B) {
	withOpen := func(open int) *steady {
		settings := fmt.Sprintf("{m: {kind: bandit, arms: [a, b, c], window: %dms}}", open)
		return newSteady(b, settings, open, func(n int) []stream.Record {
			return []stream.Record{{Time: epoch.Add(time.Duration(n) * time.Millisecond), Value: fmt.Appendf(nil, `{"type":"predict","id":"user%d"}`, n)}}
		})
	}
	const open = 1_000_000
	before := liveHeap()
	many := withOpen(open)
	held := liveHeap() - before
	compare(b, withOpen(1000), many)
	b.ReportMetric(held/open, "heap-B/decision")
	b.ReportMetric(storedPerDecision(b), "stored-B/decision")
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func storedPerDecision(b *testing.B) (bytes float64) {
	p := openPartition(b, parseModels(b, "{m: {kind: bandit, arms: [a, b, c]}}"), newMapStore())
	p.send(tickAfter(0))
	p.send(numbered("10000", `{"type":"predict","id":"user10$i"}`)...)
	for _, put := range p.checkpoint().Put {
		bytes += float64(len(put.Name) + len(put.Value))
	}
	return bytes / 10_000
}
