package backtest

import (
	"cmp"
	"context"
	"runtime"

	"github.com/weighvane/weighvane/internal/tools/timeline"
)

// maxWorkers bounds the parts that are evaluated at once, and so their memory.
const maxWorkers = 8

// partResult is what became of one part.
type partResult struct {
	*tally
	err error
}

// evaluate gives each part of the table to an evaluator with an engine of its own, so that learners take
// memory only while their keys are evaluated. Tallies are merged in the table's order, which keeps the
// result, and the error that is reported, the same on any number of cores.
func (p *plan) evaluate(ctx context.Context) (*tally, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	out, workers := newPredictionFile(p), min(runtime.GOMAXPROCS(0)+1, maxWorkers)
	// The charts of all keys share one budget, and so one tracer.
	var shared *tracer
	if p.Traced {
		shared, workers = newTracer(p), 1
	}
	all := newTally(p)
	var running []chan partResult
	var failure error
	collect := func() {
		result := <-running[0]
		running = running[1:]
		failure = cmp.Or(failure, result.err)
		if failure != nil {
			cancel()
			return
		}
		all.merge(result.tally)
	}
	var readErr error
	for part, err := range p.timeline.Parts(ctx) {
		if len(running) == workers {
			collect()
		}
		readErr = err
		if cmp.Or(failure, readErr) != nil {
			break
		}
		done := make(chan partResult, 1)
		running = append(running, done)
		go func() {
			found, err := p.evaluatePart(ctx, part, shared, out)
			done <- partResult{found, err}
		}()
	}
	for len(running) > 0 {
		collect()
	}
	if err := cmp.Or(failure, readErr); err != nil {
		return nil, err
	}
	if shared != nil {
		all.trace = shared.result()
	}
	return all, out.flush()
}

func (p *plan) evaluatePart(ctx context.Context, part timeline.Part, shared *tracer, out *predictionFile) (*tally, error) {
	trace := shared
	if shared == nil {
		trace = newTracer(p)
	}
	evaluator, err := newEvaluator(ctx, p, trace, out)
	if err != nil {
		return nil, err
	}
	if err := part(evaluator); err != nil {
		return nil, err
	}
	found, err := evaluator.close()
	if err == nil && shared == nil {
		found.trace = trace.result()
	}
	return found, err
}
