package aggregator

import (
	"fmt"
	"slices"
)

// Name is a rule's name, as a settings file spells it.
type Name string

// The rules.
const (
	Auto          Name = "auto"           // a mix of self-tuning rules; needs no settings
	Hedge         Name = "hedge"          // multiplicative weights
	EG            Name = "eg"             // exponentiated gradient: Hedge on gradients
	AdaHedge      Name = "adahedge"       // Hedge with a self-tuning rate
	FixedShare    Name = "fixed_share"    // Hedge that follows a changing best expert
	Halving       Name = "halving"        // the experts that have made no mistake
	MLPol         Name = "mlpol"          // polynomial weights with a rate for each expert
	BOA           Name = "boa"            // Bernstein online aggregation
	MLProd        Name = "mlprod"         // Prod with a rate for each expert
	Ridge         Name = "ridge"          // online ridge regression on the forecasts
	OGD           Name = "ogd"            // projected online gradient descent
	OGDStrong     Name = "ogd_strong"     // gradient descent for strongly convex losses
	FTRL          Name = "ftrl"           // follow the regularized leader, in full
	DualAveraging Name = "dual_averaging" // follow the regularized leader, linearized
	MirrorDescent Name = "mirror_descent" // gradient steps through a mirror map
)

// entry describes a rule. build gets settings that hold only accepted options and passed check.
type entry struct {
	name    Name
	accepts optionSet
	build   func(experts int, s *settings) (Rule, error)
}

const optCommon = optHalfLife | optGradient | optPrior

var rules = []entry{
	{Auto, optCommon, newAuto},

	{Hedge, optCommon | optEta, newHedge},
	{EG, optCommon | optEta, newEG},
	{AdaHedge, optCommon, newHedge},
	{FixedShare, optCommon | optEta | optAlpha, newFixedShare},
	{Halving, optGradient | optPrior, newHalving},
	{MLPol, optCommon, newMLPol},
	{BOA, optCommon, newBOA},
	{MLProd, optCommon, newMLProd},
	{Ridge, optCommon | optLambda, newRidge},
	{OGD, optCommon | optEta | optAlpha, newOGD},

	{OGDStrong, optCommon | optMu | optDomain | optRadius, newOGDStrong},
	{FTRL, optRegularized, newFTRL},
	{DualAveraging, optRegularized, newDualAveraging},
	{MirrorDescent, optRegularized, newMirrorDescent},
}

// Names lists every rule.
func Names() []Name {
	names := make([]Name, len(rules))
	for i, rule := range rules {
		names[i] = rule.name
	}
	return names
}

// UsesGradient reports whether the rule learns from gradients when [WithGradient] is not given.
func (n Name) UsesGradient() bool {
	return n != Hedge && n != AdaHedge && n != Halving && n != Ridge
}

// New makes a rule for a number of experts. An option that is wrong, missing or of no use to
// the rule gives an [*OptionError], as does an unknown name.
func New(name Name, experts int, options ...Option) (Rule, error) {
	at := slices.IndexFunc(rules, func(e entry) bool { return e.name == name })
	if at < 0 {
		return nil, &OptionError{Option: "rule", Reason: fmt.Sprintf("%q is unknown: choose from %v", name, Names())}
	}
	if experts < 1 {
		return nil, &OptionError{Option: "experts", Reason: fmt.Sprintf("must number at least 1, not %d", experts)}
	}
	s := settings{gradient: name.UsesGradient()}
	for _, option := range options {
		option(&s)
	}
	if useless := s.given &^ rules[at].accepts; useless != 0 {
		return nil, useless.refuse("does not apply to rule %s", name)
	}
	if err := s.check(experts); err != nil {
		return nil, err
	}
	return rules[at].build(experts, &s)
}
