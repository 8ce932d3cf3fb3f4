package experts

import "encoding"

// Forecaster predicts the next value of a series from those before it.
// It is not safe for concurrent use. You may write your own: the interface will not grow.
type Forecaster interface {
	// Forecast returns the next value. A forecaster that lacks history sleeps: awake is false.
	Forecast() (value float64, awake bool)

	// Observe takes the next value of the series, which must be finite.
	Observe(outcome float64)

	// The binary form restores into a forecaster made with the same arguments.
	// After an error from UnmarshalBinary, a forecaster of this package is as new.
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}
