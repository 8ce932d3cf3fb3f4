package model

import (
	"cmp"
	"slices"

	"github.com/weighvane/weighvane/experts"
)

// The names of the losses.
const (
	Squared    = "squared"
	Absolute   = "absolute"
	Percentage = "percentage"
	Pinball    = "pinball"
	Log        = "log"
	Brier      = "brier"
	ZeroOne    = "zero_one"
	LogWealth  = "log_wealth"
)

// Loss is the facts about a loss that other code depends on.
type Loss struct {
	Name string
	// Probabilities is true if a forecast is the probability of 1, or a list of one for each class.
	Probabilities bool
	// Labels is true if forecasts and outcomes are labels, which can only be equal or not.
	Labels bool
	// PriceRatios is true if each "forecast" is what an asset returned, so that no outcome is needed.
	PriceRatios bool
	// function is nil for a loss that has one for each quantile level.
	function experts.Loss
}

var losses = []Loss{
	{Name: Squared, function: experts.Squared()},
	{Name: Absolute, function: experts.Absolute()},
	{Name: Percentage, function: experts.Percentage()},
	{Name: Pinball},
	{Name: Log, Probabilities: true, function: experts.Log()},
	{Name: Brier, Probabilities: true, function: experts.Squared()},
	{Name: ZeroOne, Labels: true, function: mismatch{}},
	{Name: LogWealth, PriceRatios: true, function: experts.LogWealth()},
}

// LossNames lists every loss.
func LossNames() []string {
	names := make([]string, len(losses))
	for i, loss := range losses {
		names[i] = loss.Name
	}
	return names
}

// LossNamed returns the named loss, or the zero Loss if there is none.
func LossNamed(name string) Loss {
	if i := slices.Index(LossNames(), name); i >= 0 {
		return losses[i]
	}
	return Loss{}
}

// LossName returns the loss that is set, or else the default for these settings.
func (s *Settings) LossName() string {
	if s.Loss == "" && (s.Tau != nil || s.Quantiles != nil) {
		return Pinball
	}
	return cmp.Or(s.Loss, Squared)
}

// mismatch is the 0/1 loss. Each round gives its labels numbers, and this compares those.
type mismatch struct{}

func (mismatch) Slope(_, _ float64) float64 { return 0 }

func (mismatch) Value(forecast, outcome float64) float64 {
	if forecast == outcome {
		return 0
	}
	return 1
}
