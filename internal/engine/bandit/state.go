package bandit

import (
	"fmt"
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
)

const (
	stateVersion = 1
	// largestStored is far beyond any real sum, and small enough that products stay finite.
	largestStored = 1e60
	// leastArmBytes is a lower bound on the stored size of one arm.
	leastArmBytes = 64
)

// AppendBinary appends everything learned. The floor and half-life are not part of it.
func (l *Learner) AppendBinary(b []byte) ([]byte, error) {
	w := codec.Writer(b)
	w.Uint(stateVersion)
	w.Text(l.config.rule())
	w.Len(l.Arms())
	w.Floats(l.prior)
	w.Float(l.baseline)
	l.rule.write(&w)
	l.tally.write(&w)
	return w, nil
}

// UnmarshalBinary replaces the learner's state, its number of arms included, with one stored
// under the same rule. After an error the learner is unchanged.
func (l *Learner) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data)
	r.Require(r.Uint() == stateVersion)
	if rule := r.Text(); !r.Failed() && rule != l.config.rule() {
		return fmt.Errorf("the stored bandit learned with rule %q, not %q", rule, l.config.rule())
	}
	restored := New(l.config, r.Len(leastArmBytes), nil)
	for i := range restored.prior {
		readWithin(r, leastShare, 1, &restored.prior[i])
	}
	readWithin(r, 0, 1, &restored.baseline)
	restored.rule.read(r)
	restored.tally.read(r)
	if err := r.Close(); err != nil {
		return err
	}
	*l = *restored
	return nil
}

func (s *tally) write(w *codec.Writer) {
	w.Int(s.trials)
	w.Floats([]float64{s.gain, s.reward, s.squares, s.gainSquares, s.leverSquares, s.longestLever})
	for _, arm := range s.arms {
		m := arm.rate
		w.Int(arm.trials)
		w.Floats([]float64{arm.excess, arm.variance, arm.reward, m.Weight, m.Reward, m.Squares, m.SquaresReward, m.SquaresReward2})
	}
}

func (s *tally) read(r *codec.Reader) {
	s.trials = readCount(r)
	readWithin(r, -largestStored, largestStored, &s.gain)
	readWithin(r, 0, largestStored, &s.reward, &s.squares, &s.gainSquares, &s.leverSquares, &s.longestLever)
	for i := range s.arms {
		arm := &s.arms[i]
		m := &arm.rate
		arm.trials = readCount(r)
		readWithin(r, -largestStored, largestStored, &arm.excess)
		readWithin(r, 0, largestStored, &arm.variance, &arm.reward, &m.Weight, &m.Reward, &m.Squares, &m.SquaresReward, &m.SquaresReward2)
	}
}

func readCount(r *codec.Reader) int64 {
	n := r.Int()
	r.Require(n >= 0 && n < math.MaxInt64/2)
	return n
}

// readWithin reads numbers that must lie in a range. One that does not is left as it was.
func readWithin(r *codec.Reader, low, high float64, dst ...*float64) {
	for _, d := range dst {
		v := r.Float()
		if r.Require(v >= low && v <= high); !r.Failed() {
			*d = v
		}
	}
}
