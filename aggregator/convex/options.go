package convex

import (
	"errors"
	"fmt"
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// Settings stay between leastSetting and its inverse, so that their products with gradients stay finite.
const leastSetting = 1e-150

// Option is a setting for a learner.
type Option func(*settings) error

type settings struct {
	eta, lipschitz, halfLife float64 // 0 when not given
	start                    []float64
}

// WithEta fixes the learning rate. The regularizer then has the constant weight 1/eta against
// the sum of the losses.
func WithEta(eta float64) Option {
	return func(s *settings) error { return setPositive(&s.eta, "eta", eta) }
}

// WithLipschitz declares that gradients have a dual norm of at most g. The rate then falls as 1/√t
// on a schedule known in advance, instead of following the gradients seen.
func WithLipschitz(g float64) Option {
	return func(s *settings) error { return setPositive(&s.lipschitz, "the Lipschitz constant", g) }
}

// WithHalfLife makes a round count half as much after that many more. It voids the regret bound.
func WithHalfLife(rounds float64) Option {
	return func(s *settings) error { return setPositive(&s.halfLife, "the half-life", rounds) }
}

// WithStart sets the first point, projected onto the domain. The regularizer then pulls toward
// it instead of toward its own minimum.
func WithStart(point []float64) Option {
	return func(s *settings) error {
		s.start = point
		return nil
	}
}

func setPositive(dst *float64, name string, value float64) error {
	if !within(value, leastSetting, 1/leastSetting) {
		return fmt.Errorf("%s must be positive (from %g to %g), not %v", name, leastSetting, 1/leastSetting, value)
	}
	*dst = value
	return nil
}

func newSettings(options []Option) (settings, error) {
	var s settings
	for _, option := range options {
		if err := option(&s); err != nil {
			return s, err
		}
	}
	if s.eta > 0 && s.lipschitz > 0 {
		return s, errors.New("eta and the Lipschitz constant both set the rate: give only one")
	}
	return s, nil
}

func (s settings) decay() float64 {
	if s.halfLife == 0 {
		return 1
	}
	return vec.Exp(-math.Ln2 / s.halfLife)
}

// refuse wraps the reason, so that a caller who names the parameter itself can have it alone.
func refuse(parameter string, reason error) error { return fmt.Errorf("%s %w", parameter, reason) }
