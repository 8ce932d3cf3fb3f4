package bandit

import (
	"fmt"
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
)

const (
	// stateVersion 2 added retired arms, lifts and context. Version 1 is still read.
	stateVersion = 2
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
	w.Len(l.averaged)
	l.rule.write(&w)
	l.tally.write(&w)
	w.Texts(l.config.Context)
	if l.context != nil {
		l.context.write(&w)
	}
	return w, nil
}

// UnmarshalBinary replaces the learner's state, its number of arms included, with one stored
// under the same rule. After an error the learner is unchanged.
func (l *Learner) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data)
	version := r.Uint()
	r.Require(version == 1 || version == stateVersion)
	if rule := r.Text(); !r.Failed() && rule != l.config.rule() {
		return fmt.Errorf("the stored bandit learned with rule %q, not %q", rule, l.config.rule())
	}
	restored := New(l.config, r.Len(leastArmBytes), nil)
	for i := range restored.prior {
		readWithin(r, leastShare, 1, &restored.prior[i])
	}
	readWithin(r, 0, 1, &restored.baseline)
	if version > 1 {
		restored.averaged = r.Index(baselineMemory + 1)
	}
	restored.rule.read(r, version)
	restored.tally.read(r, version)
	if version == 1 {
		restored.averaged = int(min(restored.tally.gain.Trials, baselineMemory))
	} else {
		restored.readContext(r)
	}
	if err := r.Close(); err != nil {
		return err
	}
	*l = *restored
	return nil
}

func (s *tally) write(w *codec.Writer) {
	g := &s.gain
	w.Int(g.Trials)
	w.Floats([]float64{g.Gain, g.Reward, g.Squares, g.GainSquares, g.LeverSquares, g.LongestLever})
	w.Len(len(s.arms))
	w.Len(len(s.controls))
	for _, control := range s.controls {
		w.Len(control)
	}
	for _, arm := range s.arms {
		w.Int(arm.trials)
		w.Floats([]float64{arm.excess, arm.variance, arm.reward})
		arm.rate.write(w)
		w.Bool(arm.missedTrials)
		for _, c := range arm.against {
			w.Floats([]float64{c.trials, c.arm.expectedSquares, c.control.expectedSquares})
			c.arm.write(w)
			c.control.write(w)
		}
	}
}

// read expects the tally to have the live arms, and leaves it with the retired ones too.
func (s *tally) read(r *codec.Reader, version uint64) {
	g := &s.gain
	g.Trials = readCount(r)
	readWithin(r, -largestStored, largestStored, &g.Gain)
	readWithin(r, 0, largestStored, &g.Reward, &g.Squares, &g.GainSquares, &g.LeverSquares, &g.LongestLever)
	live := len(s.arms)
	s.arms, s.controls = make([]armTally, live), nil
	if version > 1 {
		s.arms = make([]armTally, r.Len(leastArmBytes))
		for range r.Index(maxControls + 1) {
			s.controls = append(s.controls, r.Index(len(s.arms)))
		}
		r.Require(len(s.arms) >= live && len(s.controls) > 0)
	}
	for i := range s.arms {
		s.arms[i].read(r, version, len(s.controls))
	}
	r.Require(live > 0)
	if version == 1 && !r.Failed() {
		s.inferComparisons()
	}
}

func (a *armTally) read(r *codec.Reader, version uint64, controls int) {
	a.trials = readCount(r)
	readWithin(r, -largestStored, largestStored, &a.excess)
	readWithin(r, 0, largestStored, &a.variance, &a.reward)
	a.rate.read(r)
	if version == 1 {
		return
	}
	a.missedTrials = r.Bool()
	a.against = make([]comparison, controls)
	for i := range a.against {
		c := &a.against[i]
		readWithin(r, 0, largestStored, &c.trials, &c.arm.expectedSquares, &c.control.expectedSquares)
		c.arm.read(r)
		c.control.read(r)
	}
}

// inferComparisons supplies what the first version did not store. An arm's weights sum to about
// the number of trials that offered it, which tells whether it missed a part of the test.
func (s *tally) inferComparisons() {
	for i := range s.arms {
		rate := s.arms[i].rate
		s.arms[i].missedTrials = float64(s.gain.Trials)-rate.Weight > float64(3*math.Sqrt(max(0, rate.Squares-rate.Weight)))+1
	}
	s.setControl(0)
}

func (m *WeightedMean) write(w *codec.Writer) {
	w.Floats([]float64{m.Weight, m.Reward, m.Squares, m.SquaresReward, m.SquaresReward2})
}

func (m *WeightedMean) read(r *codec.Reader) {
	readWithin(r, 0, largestStored, &m.Weight, &m.Reward, &m.Squares, &m.SquaresReward, &m.SquaresReward2)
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
		r.Require(v >= low && v <= high)
		if !r.Failed() {
			*d = v
		}
	}
}
