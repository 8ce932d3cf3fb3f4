package experts

// Named is a forecaster with the name under which its weight is published.
type Named struct {
	Name       string
	Forecaster Forecaster
}

// Standard returns a new panel of forecasters whose mix suits most series with no settings.
func Standard() []Named {
	guarded := func(m model) Forecaster { return forecaster{&guard{inner: m}} }
	season := func(period int) Forecaster {
		return guarded(&holtWinters{line: holt{alpha: 0.5}, gamma: 0.4, pattern: newRing(period)})
	}
	return []Named{
		{"last", Last()},
		{"ewma_fast", guarded(&smoother{alpha: 0.3, warmUp: true})},
		{"ewma_slow", guarded(&smoother{alpha: 0.02, warmUp: true})},
		{"trend", guarded(&holt{alpha: 0.2, beta: 0.1})},
		{"autoregression", guarded(newAutoregression(3, 0.995))},
		{"season_7", season(7)},
		{"season_12", season(12)},
		{"season_24", season(24)},
	}
}
