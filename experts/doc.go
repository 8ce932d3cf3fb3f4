// Package experts holds the two ingredients that a mixing rule needs from outside: forecasters,
// which predict a series from its past, and losses, which say how bad a forecast was.
//
// A [Forecaster] alternates Forecast and Observe. It keeps a small state that can be stored and
// restored, allocates nothing as it runs, works in any unit, and gives the same bits on every
// CPU. One that lacks history sleeps. Outcomes and forecasts are held within ±1e50.
//
// [Standard] is a panel to mix when nothing is known about a series. [Quantile] makes any
// forecaster predict a quantile. [NewBounded] scales a [Loss] into [0, 1].
package experts
