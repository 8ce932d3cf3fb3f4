package main

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/model"
)

// modelFlags holds a change for each model setting on the command line.
type modelFlags []func(*model.Settings)

func (f *modelFlags) apply(m *model.Settings) {
	for _, change := range *f {
		change(m)
	}
}

// setting returns a flag's handler, which reads its value and notes where in a model it goes.
func setting[T any](f *modelFlags, parse func(string) (T, error), place func(*model.Settings) *T) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		*f = append(*f, func(m *model.Settings) { *place(m) = value })
		return err
	}
}

func addModelFlags(command *cobra.Command) *modelFlags {
	losses := model.LossNames()
	f, flags := &modelFlags{}, command.Flags()
	// A setting may keep the spelling that it has in a file, as in --half_life.
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	word := func(name, usage string, place func(*model.Settings) *string) {
		flags.Func(name, usage, setting(f, func(text string) (string, error) { return strings.ToLower(text), nil }, place))
	}
	choice := func(name, usage string, place func(*model.Settings) *string, values ...string) {
		word(name, usage+": "+strings.Join(values, ", "), place)
		completeFlag(command, name, values...)
	}
	number := func(name, usage string, place func(*model.Settings) **float64) {
		flags.Func(name, usage, setting(f, parseNumber, place))
	}
	word("rule", "the `rule`: "+strings.Join(ruleNames(), ", ")+"; all ranks them (default auto)", func(m *model.Settings) *string { return &m.Rule })
	choice("loss", "the `loss` (default squared)", func(m *model.Settings) *string { return &m.Loss }, losses...)
	number("tau", "the quantile `level` of the pinball loss", func(m *model.Settings) **float64 { return &m.Tau })
	flags.Func("quantiles", "the `levels` that built-in experts forecast, such as 0.1,0.5,0.9", setting(f, parseNumbers, func(m *model.Settings) *[]float64 { return &m.Quantiles }))
	flags.Func("range", "clamp forecasts and outcomes to `lo,hi`", setting(f, parseNumbers, func(m *model.Settings) *[]float64 { return &m.Range }))
	flags.BoolFunc("correct", "remove the error that all experts share", setting(f, parseBool, func(m *model.Settings) *bool { return &m.Correct }))
	flags.Func("intervals", "give intervals at these `levels`, such as 0.8,0.95", setting(f, parseNumbers, func(m *model.Settings) *[]float64 { return &m.Intervals }))
	flags.Func("horizons", "with outcomes alone, forecast this many `steps` ahead", setting(f, func(text string) (*int, error) {
		steps, err := strconv.Atoi(text)
		return &steps, errors.Unwrap(err)
	}, func(m *model.Settings) **int { return &m.Horizons }))
	flags.Func("prior", "starting `weights`, such as gam=0.7,gbm=0.3", setting(f, parseWeights, func(m *model.Settings) *map[string]float64 { return &m.Prior }))
	number("half-life", "forget half of the past in this many `rounds`", func(m *model.Settings) **float64 { return &m.HalfLife })
	number("eta", "the learning `rate` (default self-tuned)", func(m *model.Settings) **float64 { return &m.Eta })
	number("alpha", "the `share` of fixed_share, or the decay of ogd's step", func(m *model.Settings) **float64 { return &m.Alpha })
	number("lambda", "the `penalty` of ridge and the regularized rules", func(m *model.Settings) **float64 { return &m.Lambda })
	number("mu", "the `curvature` of ogd_strong", func(m *model.Settings) **float64 { return &m.Mu })
	flags.BoolFunc("gradient", "learn from gradients; --gradient=false learns from losses (default by rule)", setting(f, func(text string) (*bool, error) {
		on, err := parseBool(text)
		return &on, err
	}, func(m *model.Settings) **bool { return &m.Gradient }))
	choice("regularizer", "a convex rule's `regularizer`", func(m *model.Settings) *string { return &m.Regularizer }, "entropy", "euclidean", "pnorm", "qnorm")
	choice("domain", "the `set` that holds a convex rule's weights", func(m *model.Settings) *string { return &m.Domain }, "simplex", "ball", "free")
	number("radius", "the `size` of the domain ball", func(m *model.Settings) **float64 { return &m.Radius })
	number("p", "the `exponent` of the regularizer pnorm", func(m *model.Settings) **float64 { return &m.P })
	choice("output", "`how` to predict (default mix)", func(m *model.Settings) *string { return &m.Output }, "mix", "sample")
	flags.Func("seed", "the `number` that seeds --output sample", setting(f, func(text string) (int64, error) {
		seed, err := strconv.ParseInt(text, 10, 64)
		return seed, errors.Unwrap(err)
	}, func(m *model.Settings) *int64 { return &m.Seed }))
	return f
}

func ruleNames() (names []string) {
	for _, name := range aggregator.Names() {
		names = append(names, string(name))
	}
	return names
}

func parseBool(text string) (bool, error) {
	on, err := strconv.ParseBool(text)
	return on, errors.Unwrap(err)
}

func parseNumber(text string) (*float64, error) {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return nil, errors.New("expected a number such as 0.5")
	}
	return &x, nil
}

// parseNumbers also takes a list as the settings file writes it, in brackets.
func parseNumbers(text string) (list []float64, err error) {
	for part := range strings.SplitSeq(strings.Trim(text, "[] "), ",") {
		x, err := parseNumber(part)
		if err != nil {
			return nil, errors.New("expected numbers with commas between them")
		}
		list = append(list, *x)
	}
	return list, nil
}

func parseWeights(text string) (map[string]float64, error) {
	weights := map[string]float64{}
	for part := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(part, "=")
		weight, err := parseNumber(number)
		if err != nil {
			return nil, errors.New("expected names with weights, such as gam=0.7,gbm=0.3")
		}
		weights[strings.TrimSpace(name)] = *weight
	}
	return weights, nil
}
