package demo

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/service/inspect"
)

const visitorsPerStep = 100

// trueRates are the simulated shares of visitors who buy, which the bandit does not know.
var trueRates = map[string]float64{"plain": 0.04, "reviews": 0.05, "free_shipping": 0.08}

// visitors is a simulated shop's traffic.
type visitors struct {
	random       *rand.Rand
	count, sales int
}

func newVisitors() *visitors { return &visitors{random: rand.New(rand.NewPCG(1, 2))} }

// visit asks which page each of some visitors gets, reports those who buy, and waits until due.
func (s *show) visit(ctx context.Context, v *visitors, due <-chan time.Time) error {
	requests := make([]event, visitorsPerStep)
	for i := range requests {
		v.count++
		requests[i] = event{Type: "predict", Model: testModel, ID: "visitor" + strconv.Itoa(v.count)}
	}
	decisions, err := s.exchange(ctx, requests)
	if err != nil {
		return err
	}
	var sales []event
	for _, decision := range decisions {
		if v.random.Float64() < trueRates[decision.Choice] {
			sales = append(sales, event{Model: testModel, ID: decision.ID, Value: new(1.0)})
		}
	}
	v.sales += len(sales)
	if err := s.write(ctx, sales); err != nil {
		return err
	}
	return wait(ctx, due)
}

// results waits until every visitor's window has closed and is in a checkpoint.
func (s *show) results(ctx context.Context, v *visitors) (*learner.ExperimentView, error) {
	const patience, pause = 30 * time.Second, 50 * time.Millisecond
	for start := time.Now(); ; {
		view, err := s.service.Inspector.Learner(ctx, testModel, "", 0)
		if err != nil && !errors.Is(err, inspect.ErrUnknownLearner) {
			return nil, err
		}
		// A freeze or reset by whoever tries the demo keeps the count from being reached.
		overdue := time.Since(start) > patience
		if err == nil && view.Experiment != nil && (int(view.Rounds) >= v.count || overdue) {
			return view.Experiment, nil
		} else if overdue {
			return nil, errors.New("the simulated A/B test has no results")
		}
		if err := wait(ctx, time.After(pause)); err != nil {
			return nil, err
		}
	}
}

func (s *show) reportTest(ctx context.Context, v *visitors) error {
	results, err := s.results(ctx, v)
	if err != nil {
		return err
	}
	s.printf("\nA simulated A/B test ran meanwhile: %d made-up visitors, each shown one of three checkout pages.\n\n", v.count)
	s.printf("%-14s  %8s  %9s  %9s  %s\n", "Page", "Visitors", "Share now", "True rate", "Estimated rate (95% interval)")
	even := 0.0
	for _, arm := range results.Arms {
		s.printf("%-14s  %8d  %8.0f%%  %8.1f%%  %.1f%% (%.1f%% to %.1f%%)\n",
			arm.Arm, arm.Trials, 100*arm.P, 100*trueRates[arm.Arm], 100*arm.Rate, 100*arm.Low, 100*arm.High)
		even += trueRates[arm.Arm] / float64(len(results.Arms))
	}
	s.printf("\n%d simulated sales, where an even split would expect %.0f.\n", v.sales, even*float64(v.count))
	return nil
}
