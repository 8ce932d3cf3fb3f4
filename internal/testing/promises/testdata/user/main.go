// Command user is built as a module of its own, and so sees only what any user of the library sees.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/aggregator/convex"
	"github.com/weighvane/weighvane/experts"
)

func main() {
	mixAndRestore()
	minimize()
	forecastAndScore()
	sumATopic(os.Args[1], os.Args[2])
}

func mixAndRestore() {
	rule := must(aggregator.New(aggregator.Auto, 2))
	weights := make([]float64, 2)
	var round aggregator.Round
	for day := range 300 {
		outcome := float64(100 + day%7)
		forecasts := []float64{outcome - 1, outcome + 3}
		rule.Weights(weights, nil)
		round.Observe(experts.Squared(), forecasts, nil, weights[0]*forecasts[0]+weights[1]*forecasts[1], outcome)
		rule.Update(&round)
	}
	saved := must(rule.AppendBinary(nil))
	restored := must(aggregator.New(aggregator.Auto, 2))
	check(restored.UnmarshalBinary(saved))
	restored.Weights(weights, nil)
	fmt.Printf("weights %.2f\n", weights)
	fmt.Println(must(aggregator.New(aggregator.Auto, 3)).UnmarshalBinary(saved))
}

// minimize seeks the point of the unit ball that is nearest to (3, 4).
func minimize() {
	learner := must(convex.NewGradientDescent(2, must(convex.Ball(1))))
	point := make([]float64, 2)
	for range 100 {
		learner.Point(point)
		check(learner.Update([]float64{point[0] - 3, point[1] - 4}))
	}
	fmt.Printf("nearest %.2f\n", point)
}

func forecastAndScore() {
	line := must(experts.Holt(0.5, 0.1))
	for _, outcome := range []float64{10, 12, 14} {
		line.Observe(outcome)
	}
	forecast, _ := line.Forecast()
	fmt.Printf("forecast %.0f, loss %.1f\n", forecast, must(experts.Pinball(0.9)).Value(forecast, 20))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
