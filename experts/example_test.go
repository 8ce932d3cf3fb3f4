package experts_test

import (
	"fmt"
	"log"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/experts"
)

func ExampleHolt() {
	f, err := experts.Holt(0.5, 0.1)
	if err != nil {
		log.Fatal(err)
	}
	for _, outcome := range []float64{10, 12, 14} {
		f.Observe(outcome)
		fmt.Println(f.Forecast())
	}
	// Output:
	// 0 false
	// 14 true
	// 16 true
}

func ExampleNewBounded() {
	loss, err := experts.NewBounded(experts.Squared(), 0, 10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(loss.Value(10, 5), loss.Scale())
	// Output: 0.25 100
}

// Mix the standard panel to forecast a weekly pattern.
func ExampleStandard() {
	panel := experts.Standard()
	rule, err := aggregator.New(aggregator.Auto, len(panel))
	if err != nil {
		log.Fatal(err)
	}
	advice, weights, awake := make([]float64, len(panel)), make([]float64, len(panel)), make([]bool, len(panel))
	var round aggregator.Round

	week := []float64{20, 22, 21, 23, 30, 45, 40}
	latest := week[0]
	for day := 1; day < 703; day++ {
		for i, expert := range panel {
			expert.Forecaster.Observe(latest)
			advice[i], awake[i] = expert.Forecaster.Forecast()
		}
		rule.Weights(weights, awake)
		prediction := 0.0
		for i, weight := range weights {
			prediction += weight * advice[i]
		}
		latest = week[day%7]
		round.Observe(experts.Squared(), advice, awake, prediction, latest)
		rule.Update(&round)
		if day >= 700 {
			fmt.Printf("predicted %.0f, saw %.0f\n", prediction, latest)
		}
	}
	// Output:
	// predicted 20, saw 20
	// predicted 22, saw 22
	// predicted 21, saw 21
}
