package convex_test

import (
	"fmt"
	"log"

	"github.com/weighvane/weighvane/aggregator/convex"
)

// Find the mix of three ingredients that is nearest to a recipe, from gradients alone.
func ExampleNewMirrorDescent() {
	learner, err := convex.NewMirrorDescent(3, convex.Entropy(), convex.Simplex())
	if err != nil {
		log.Fatal(err)
	}
	recipe, point, gradient := []float64{0.6, 0.3, 0.1}, make([]float64, 3), make([]float64, 3)
	for range 200 {
		learner.Point(point)
		for i := range point {
			gradient[i] = point[i] - recipe[i]
		}
		if err := learner.Update(gradient); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.2f\n", point)
	// Output: [0.60 0.30 0.10]
}

// Fit a line by least squares as its points arrive.
func ExampleNewFTRL() {
	loss := func(gradient, line, example []float64) float64 {
		x, y := example[0], example[1]
		miss := line[0] + line[1]*x - y
		gradient[0], gradient[1] = 2*miss, 2*miss*x
		return miss * miss
	}
	learner, err := convex.NewFTRL(2, convex.Euclidean(), convex.Free(), loss, 2, 100, convex.WithEta(1000))
	if err != nil {
		log.Fatal(err)
	}
	for _, example := range [][]float64{{0, 1}, {1, 3}, {2, 5}, {3, 7}} {
		if err := learner.Observe(example); err != nil {
			log.Fatal(err)
		}
	}
	line := make([]float64, 2)
	learner.Point(line)
	fmt.Printf("y = %.2f + %.2f x\n", line[0], line[1])
	// Output: y = 1.00 + 2.00 x
}

func ExampleProject() {
	point := []float64{0.9, 0.5, -0.2}
	if err := convex.Project(point, convex.Euclidean(), convex.Simplex(), point); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", point)
	// Output: [0.7 0.3 0.0]
}

// Half a squared distance is 1-strongly convex, and descent on it keeps the running mean.
func ExampleNewStrongDescent() {
	learner, err := convex.NewStrongDescent(1, convex.Free())
	if err != nil {
		log.Fatal(err)
	}
	point := make([]float64, 1)
	for _, target := range []float64{2, 4, 9} {
		if err := learner.Update([]float64{point[0] - target}, 1); err != nil {
			log.Fatal(err)
		}
		learner.Point(point)
	}
	fmt.Printf("%.1f\n", point)
	// Output: [5.0]
}
