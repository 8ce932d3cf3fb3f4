package aggregator

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// Option is a setting for [New].
type Option func(*settings)

// OptionError is the error of [New] for a setting that is wrong, missing or of no use to the rule.
type OptionError struct {
	// Option is the setting's name as a settings file spells it, such as "eta" or "half_life".
	Option string
	// Reason completes a sentence that starts with the name.
	Reason string
}

func (e *OptionError) Error() string { return e.Option + " " + e.Reason }

// optionSet has one bit for each option.
type optionSet uint16

const (
	optEta optionSet = 1 << iota
	optAlpha
	optLambda
	optMu
	optHalfLife
	optGradient
	optPrior
	optRegularizer
	optDomain
	optRadius
	optP
	optQ
)

var optionNames = [...]string{
	"eta", "alpha", "lambda", "mu", "half_life", "gradient", "prior", "regularizer", "domain", "radius", "p", "q",
}

// refuse returns the error for the first option in the set.
func (o optionSet) refuse(format string, args ...any) error {
	return &OptionError{Option: optionNames[bits.TrailingZeros16(uint16(o))], Reason: fmt.Sprintf(format, args...)}
}

// settings are the options as given. One that was not given is zero, except gradient.
type settings struct {
	given                                       optionSet
	gradient                                    bool
	eta, alpha, lambda, mu, halfLife, radius, p float64
	regularizer, domain                         string
	prior                                       []float64 // the caller's memory, not normalized
	q                                           [][]float64
	loss                                        Loss
}

func (s *settings) has(option optionSet) bool { return s.given&option != 0 }

// decay is what a round multiplies the past by: 1 without a half-life.
func (s *settings) decay() float64 {
	if !s.has(optHalfLife) {
		return 1
	}
	return vec.Exp(-math.Ln2 / s.halfLife)
}

// Settings stay within these limits so that their products with losses stay finite.
const (
	leastSetting    = 1e-150
	greatestSetting = 1e150
	widestPrior     = 1e30
)

// check refuses the values that no rule could use.
func (s *settings) check(experts int) error {
	for _, positive := range [...]struct {
		option optionSet
		value  float64
	}{{optEta, s.eta}, {optLambda, s.lambda}, {optMu, s.mu}, {optHalfLife, s.halfLife}, {optRadius, s.radius}} {
		if s.has(positive.option) && !(positive.value >= leastSetting && positive.value <= greatestSetting) {
			return positive.option.refuse("must be positive (from %g to %g), not %g", leastSetting, greatestSetting, positive.value)
		}
	}
	if !(s.alpha >= 0 && s.alpha <= 1) {
		return optAlpha.refuse("must be from 0 to 1, not %g", s.alpha)
	}
	if s.has(optPrior) {
		return checkPrior(s.prior, experts)
	}
	return nil
}

func checkPrior(prior []float64, experts int) error {
	if len(prior) != experts {
		return optPrior.refuse("has %d weights for %d experts", len(prior), experts)
	}
	least, greatest := math.Inf(1), 0.0
	for _, weight := range prior {
		if !(weight >= leastSetting && weight <= greatestSetting) {
			return optPrior.refuse("must give every expert a positive weight, not %g", weight)
		}
		least, greatest = min(least, weight), max(greatest, weight)
	}
	if greatest > least*widestPrior {
		return optPrior.refuse("has weights more than %g times apart", widestPrior)
	}
	return nil
}

// WithEta fixes the learning rate, which applies to losses as they are given.
func WithEta(eta float64) Option { return func(s *settings) { s.eta, s.given = eta, s.given|optEta } }

// WithAlpha sets the share that [FixedShare] hands back each round, or the power of the round
// number by which [OGD] divides its step.
func WithAlpha(alpha float64) Option {
	return func(s *settings) { s.alpha, s.given = alpha, s.given|optAlpha }
}

// WithLambda fixes the strength of the penalty in [Ridge], or of the regularizer in [FTRL],
// [DualAveraging] and [MirrorDescent].
func WithLambda(lambda float64) Option {
	return func(s *settings) { s.lambda, s.given = lambda, s.given|optLambda }
}

// WithMu sets the strength of the penalty by which [OGDStrong] makes each round's loss strongly convex.
func WithMu(mu float64) Option { return func(s *settings) { s.mu, s.given = mu, s.given|optMu } }

// WithHalfLife makes a round count half as much after that many more rounds.
func WithHalfLife(rounds float64) Option {
	return func(s *settings) { s.halfLife, s.given = rounds, s.given|optHalfLife }
}

// WithGradient chooses between learning from [Round.Gradient], which competes with every fixed
// mix, and from [Round.Losses], which competes with single experts. [Name.UsesGradient] is the default.
func WithGradient(gradient bool) Option {
	return func(s *settings) { s.gradient, s.given = gradient, s.given|optGradient }
}

// WithPrior sets the starting weights: one positive number for each expert, in any unit.
func WithPrior(weights []float64) Option {
	return func(s *settings) { s.prior, s.given = weights, s.given|optPrior }
}

// WithLoss names the loss that the rounds are scored by. [FTRL] needs it to minimize past losses
// in full, and without it sees only their gradients. Other rules accept and ignore it.
func WithLoss(loss Loss) Option { return func(s *settings) { s.loss = loss } }

// WithRegularizer chooses "entropy", "euclidean", "pnorm" or "qnorm", for [FTRL],
// [DualAveraging] and [MirrorDescent]. The default is "entropy" on the simplex, else "euclidean".
func WithRegularizer(name string) Option {
	return func(s *settings) { s.regularizer, s.given = name, s.given|optRegularizer }
}

// WithDomain chooses where the weights of [FTRL], [DualAveraging], [MirrorDescent] and [OGDStrong]
// lie: "simplex" (the default), "ball" or "free".
func WithDomain(name string) Option {
	return func(s *settings) { s.domain, s.given = name, s.given|optDomain }
}

// WithRadius sets the radius of the "ball" domain.
func WithRadius(radius float64) Option {
	return func(s *settings) { s.radius, s.given = radius, s.given|optRadius }
}

// WithP sets the exponent of the "pnorm" regularizer.
func WithP(p float64) Option { return func(s *settings) { s.p, s.given = p, s.given|optP } }

// WithQ sets the positive definite matrix of the "qnorm" regularizer.
func WithQ(q [][]float64) Option { return func(s *settings) { s.q, s.given = q, s.given|optQ } }
