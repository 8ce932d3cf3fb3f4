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

// Stock enough to meet demand on nine days in ten.
func ExampleQuantile() {
	stock, err := experts.Quantile(experts.Mean(), 0.9)
	if err != nil {
		log.Fatal(err)
	}
	met := 0
	for day := range 2000 {
		demand := float64(day * 37 % 101)
		if held, awake := stock.Forecast(); awake && held >= demand {
			met++
		}
		stock.Observe(demand)
	}
	fmt.Printf("%.1f\n", float64(met)/2000)
	// Output: 0.9
}

// A forecaster restores into one made with the same arguments.
func ExampleForecaster() {
	mean := experts.Mean()
	mean.Observe(10)
	saved, err := mean.AppendBinary(nil)
	if err != nil {
		log.Fatal(err)
	}

	restored := experts.Mean()
	if err := restored.UnmarshalBinary(saved); err != nil {
		log.Fatal(err)
	}
	restored.Observe(20)
	fmt.Println(restored.Forecast())
	// Output: 15 true
}
