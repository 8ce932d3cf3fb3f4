package model

import "github.com/weighvane/weighvane/aggregator"

// parameter is one of the settings in Learning that tune a rule.
type parameter struct {
	name string
	// option returns what to give the aggregator, and whether the parameter is set at all.
	option func(*Learning) (aggregator.Option, bool)
	// ofBandits is true if a bandit accepts it too.
	ofBandits bool
}

// Stored fingerprints hash the parameters in this order, so a new one goes last.
var parameters = []parameter{
	{name: "eta", option: func(l *Learning) (aggregator.Option, bool) { return optional(l.Eta, aggregator.WithEta) }},
	{name: "alpha", option: func(l *Learning) (aggregator.Option, bool) { return optional(l.Alpha, aggregator.WithAlpha) }},
	{name: "lambda", option: func(l *Learning) (aggregator.Option, bool) { return optional(l.Lambda, aggregator.WithLambda) }},
	{name: "mu", option: func(l *Learning) (aggregator.Option, bool) { return optional(l.Mu, aggregator.WithMu) }},
	{name: "half_life", option: func(l *Learning) (aggregator.Option, bool) { return optional(l.HalfLife, aggregator.WithHalfLife) }, ofBandits: true},
	{name: "gradient", option: func(l *Learning) (aggregator.Option, bool) { return optional(l.Gradient, aggregator.WithGradient) }},
	{name: "regularizer", option: func(l *Learning) (aggregator.Option, bool) {
		return aggregator.WithRegularizer(l.Regularizer), l.Regularizer != ""
	}},
	{name: "domain", option: func(l *Learning) (aggregator.Option, bool) { return aggregator.WithDomain(l.Domain), l.Domain != "" }},
	{name: "radius", option: func(l *Learning) (aggregator.Option, bool) { return optional(l.Radius, aggregator.WithRadius) }},
	{name: "p", option: func(l *Learning) (aggregator.Option, bool) { return optional(l.P, aggregator.WithP) }},
	{name: "q", option: func(l *Learning) (aggregator.Option, bool) { return aggregator.WithQ(l.Q), l.Q != nil }},
}

func optional[T float64 | bool](value *T, with func(T) aggregator.Option) (option aggregator.Option, set bool) {
	if value == nil {
		return option, false
	}
	return with(*value), true
}

func (l *Learning) options() (options []aggregator.Option) {
	for _, p := range parameters {
		if option, set := p.option(l); set {
			options = append(options, option)
		}
	}
	return options
}

// learningSettings lists the settings in Learning: the rule, then its parameters.
func learningSettings() []string {
	names := []string{"rule"}
	for _, p := range parameters {
		names = append(names, p.name)
	}
	return names
}

// forecastParameters lists the parameters that only models with full information accept.
func forecastParameters() (names []string) {
	for _, p := range parameters {
		if !p.ofBandits {
			names = append(names, p.name)
		}
	}
	return names
}
