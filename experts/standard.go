package experts

// Named is a forecaster with the name under which its weight is published.
type Named struct {
	Name       string
	Forecaster Forecaster
}

// Standard returns a new panel of ten forecasters whose mix suits most series with no settings:
// the last value, two levels, two trends, seasons of 5, 7, 12 and 24 rounds, and an autoregression
// that finds any season of up to 366 rounds for itself.
//
// All but the first skip a lone glitch, follow a shift of level, and stay near the last value
// until they have shown that they can beat it.
func Standard() []Named {
	member := func(m model) Forecaster { return forecaster{&guard{inner: &jumps{inner: &cautious{inner: m}}}} }
	return []Named{
		{"last", Last()},
		{"level_fast", member(&smoother{alpha: 0.3, warmUp: true})},
		// This one sits through jumps, which suits a series whose jumps never last.
		{"level_slow", forecaster{&guard{inner: &cautious{inner: &smoother{alpha: 0.02, warmUp: true}}}}},
		{"trend_fast", member(&holt{alpha: 0.6, beta: 0.3})},
		{"trend_slow", member(&holt{alpha: 0.05, beta: 0.05})},
		{"autoregression", forecaster{&guard{inner: &seasonalAutoregression{plain: jumps{inner: newAutoregression(3, 0.995)}}}}},
		{"season_5", member(&cycle{steps: newRing(5)})},
		{"season_7", member(&cycle{steps: newRing(7)})},
		{"season_12", member(&cycle{steps: newRing(12)})},
		{"season_24", member(&cycle{steps: newRing(24)})},
	}
}
