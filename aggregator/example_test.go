package aggregator_test

import (
	"fmt"
	"log"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/experts"
)

// One model forecasts 1 too low and the other 3 too high, so the best mix is three to one.
func Example() {
	rule, err := aggregator.New(aggregator.Auto, 2)
	if err != nil {
		log.Fatal(err)
	}
	weights := make([]float64, 2)
	var round aggregator.Round
	for day := range 300 {
		outcome := float64(100 + day%7)
		forecasts := []float64{outcome - 1, outcome + 3}

		rule.Weights(weights, nil)
		prediction := weights[0]*forecasts[0] + weights[1]*forecasts[1]

		round.Observe(experts.Squared(), forecasts, nil, prediction, outcome)
		rule.Update(&round)
	}
	fmt.Printf("%.2f\n", weights)
	// Output: [0.75 0.25]
}

// Losses alone are enough. At this rate a loss of 1 halves a weight.
func ExampleNew() {
	rule, err := aggregator.New(aggregator.Hedge, 3, aggregator.WithEta(0.693))
	if err != nil {
		log.Fatal(err)
	}
	rule.Update(&aggregator.Round{Losses: []float64{0, 1, 1}})

	weights := make([]float64, 3)
	rule.Weights(weights, nil)
	fmt.Printf("%.2f\n", weights)

	_, err = aggregator.New(aggregator.MLPol, 3, aggregator.WithEta(0.693))
	fmt.Println(err)
	// Output:
	// [0.50 0.25 0.25]
	// eta does not apply to rule mlpol
}

func ExampleElastic() {
	rule, err := aggregator.New(aggregator.BOA, 2, aggregator.WithPrior([]float64{3, 1}))
	if err != nil {
		log.Fatal(err)
	}
	rule.(aggregator.Elastic).Join()

	weights := make([]float64, 3)
	rule.Weights(weights, nil)
	fmt.Printf("all awake    %.2f\n", weights)
	rule.Weights(weights, []bool{false, true, true})
	fmt.Printf("first asleep %.2f\n", weights)
	// Output:
	// all awake    [0.50 0.17 0.33]
	// first asleep [0.00 0.33 0.67]
}

// With one perfect expert among eight, Halving's vote is wrong at most three times.
func ExampleBound() {
	rule, err := aggregator.New(aggregator.Halving, 8)
	if err != nil {
		log.Fatal(err)
	}
	rule.Update(&aggregator.Round{Losses: []float64{0, 0, 0, 1, 1, 1, 1, 1}})
	bound, err := rule.Bound(0)
	fmt.Printf("%.0f %v\n", bound.Proved, err)

	rule.Update(&aggregator.Round{Losses: []float64{1, 1, 1, 0, 0, 0, 0, 0}})
	_, err = rule.Bound(0)
	fmt.Println(err)
	// Output:
	// 3 <nil>
	// no regret bound: no expert was perfect, so halving started again with all of them
}

// A rule restores into one made with the same name, number of experts and options.
func Example_restore() {
	rule, _ := aggregator.New(aggregator.AdaHedge, 2)
	rule.Update(&aggregator.Round{Losses: []float64{0.2, 0.7}})
	state, err := rule.AppendBinary(nil)
	if err != nil {
		log.Fatal(err)
	}

	restored, _ := aggregator.New(aggregator.AdaHedge, 2)
	if err := restored.UnmarshalBinary(state); err != nil {
		log.Fatal(err)
	}
	weights := make([]float64, 2)
	restored.Weights(weights, nil)
	fmt.Printf("%.2f\n", weights)
	// Output: [0.80 0.20]
}
