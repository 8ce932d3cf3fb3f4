package aggregator

import (
	"cmp"
	"errors"

	"github.com/weighvane/weighvane/aggregator/convex"
)

const optRegularized = optCommon | optEta | optLambda | optRegularizer | optDomain | optRadius | optP | optQ

func (s *settings) simplex() bool { return !s.has(optDomain) || s.domain == "simplex" }

func (s *settings) convexDomain() (domain convex.Domain, err error) {
	switch {
	case s.simplex():
		domain = convex.Simplex()
	case s.domain == "free":
		domain = convex.Free()
	case s.domain == "ball":
		if domain, err = convex.Ball(cmp.Or(s.radius, 1)); err != nil {
			return domain, optRadius.blame(err)
		}
	default:
		return domain, optDomain.refuse("%q is unknown: choose simplex, ball or free", s.domain)
	}
	if s.has(optRadius) && s.domain != "ball" {
		return domain, optRadius.refuse("needs domain ball")
	}
	if !s.simplex() && !s.gradient {
		return domain, optGradient.refuse("must be true on domain %s: only weights on the simplex can average losses", s.domain)
	}
	return domain, nil
}

func (s *settings) convexRegularizer(experts int) (convex.Regularizer, error) {
	name := s.regularizer
	if !s.has(optRegularizer) {
		name = "entropy"
		if !s.simplex() {
			name = "euclidean"
		}
	}
	switch {
	case s.has(optP) && name != "pnorm":
		return nil, optP.refuse("needs regularizer pnorm, not %s", name)
	case s.has(optQ) && name != "qnorm":
		return nil, optQ.refuse("needs regularizer qnorm, not %s", name)
	}
	switch name {
	case "euclidean":
		return convex.Euclidean(), nil
	case "entropy":
		if !s.simplex() {
			return nil, optRegularizer.refuse("entropy needs domain simplex, not %s", s.domain)
		}
		return convex.Entropy(), nil
	case "pnorm":
		p := convex.SparseP(experts)
		if s.has(optP) {
			p = s.p
		}
		r, err := convex.PNorm(p)
		return r, optP.blame(err)
	case "qnorm":
		if len(s.q) != experts {
			return nil, optQ.refuse("must have a row for each of %d experts under regularizer qnorm, not %d rows", experts, len(s.q))
		}
		r, err := convex.QNorm(s.q)
		return r, optQ.blame(err)
	}
	return nil, optRegularizer.refuse("%q is unknown: choose entropy, euclidean, pnorm or qnorm", name)
}

func (s *settings) convexOptions() ([]convex.Option, error) {
	var options []convex.Option
	switch {
	case s.has(optEta) && s.has(optLambda):
		return nil, optLambda.refuse("is 1/eta: give only one of the two")
	case s.has(optEta):
		options = append(options, convex.WithEta(s.eta))
	case s.has(optLambda):
		options = append(options, convex.WithEta(min(max(1/s.lambda, leastSetting), greatestSetting)))
	}
	if s.has(optHalfLife) {
		options = append(options, convex.WithHalfLife(s.halfLife))
	}
	return options, nil
}

// blame turns an error of package convex, which wraps its reason, into an [*OptionError].
func (o optionSet) blame(err error) error {
	if err == nil {
		return nil
	}
	return o.refuse("%v", errors.Unwrap(err))
}
