package main

import (
	"fmt"
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const tableHead = "| Work | Target | Result | |\n|---|---|---|---|\n"

// numbers groups thousands.
var numbers = message.NewPrinter(language.English)

// A goal is a target in words, and whether it was met. The zero value marks a row without one.
type goal struct{ target, verdict string }

func want(target string, met bool) goal {
	if met {
		return goal{target, "met"}
	}
	return goal{target, "**missed**"}
}

func report(work string, g goal, format string, args ...any) {
	fmt.Printf("| %s | %s | %s | %s |\n", work, g.target, numbers.Sprintf(format, args...), g.verdict)
}

// alternate takes each measurement in turn, again and again, so that all meet the same machine.
// It returns the samples of each.
func alternate[T any](repeats int, measurements ...func() (T, error)) ([][]T, error) {
	samples := make([][]T, len(measurements))
	for range repeats {
		for i, measure := range measurements {
			sample, err := measure()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], sample)
		}
	}
	return samples, nil
}

func median[T any](samples []T, of func(T) float64) float64 {
	values := make([]float64, len(samples))
	for i, sample := range samples {
		values[i] = of(sample)
	}
	return quantile(values, 0.5)
}

// fieldMedians takes the median of each field by itself.
func fieldMedians[T any](samples []T, fields func(*T) []*float64) (medians T) {
	for i, field := range fields(&medians) {
		*field = median(samples, func(sample T) float64 { return *fields(&sample)[i] })
	}
	return medians
}

func itself(x float64) float64 { return x }

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}
