package backtest

import "math"

// A correction's gain is clear if it is at least this share of the loss, and this many standard errors.
const (
	leastGain     = 0.02
	leastEvidence = 2
)

// Correction sets the mix beside the same mix with the setting correct, over the same rounds.
type Correction struct {
	Without Score `json:"without"`
	With    Score `json:"with"`
	// Applied tells whether the rest of the result has the correction.
	Applied bool `json:"applied"`
	// Clear tells whether the gain is both worth having and unlikely to be luck. [Result.Settings] then has the setting.
	Clear bool `json:"clear"`
}

// correctionSums holds the losses without and with the correction.
type correctionSums struct {
	without, with float64
	// squares is the sum of the squared gains of runs of rounds, which estimates the variance of their total.
	squares float64
}

func (s *correctionSums) add(other correctionSums) {
	s.without += other.without
	s.with += other.with
	s.squares += other.squares
}

func (s *correctionSums) isClear() bool {
	gain := s.without - s.with
	return gain > leastGain*s.without && gain > leastEvidence*math.Sqrt(s.squares)
}

// correctionTrial sums one learner's rounds. Those within one delay share their luck, so they count as one run.
type correctionTrial struct {
	sums    correctionSums
	rounds  int
	runGain float64
}

func (t *correctionTrial) add(s *score, delay int) {
	t.sums.without += s.mixLoss
	t.sums.with += s.correctedLoss
	t.runGain += s.mixLoss - s.correctedLoss
	t.rounds++
	if t.rounds%(delay+1) == 0 {
		t.sums, t.runGain = t.total(), 0
	}
}

func (t *correctionTrial) total() correctionSums {
	sums := t.sums
	sums.squares += t.runGain * t.runGain
	return sums
}

// correction is nil if the model cannot have one.
func (p *plan) correction(t *totals) *Correction {
	corrected := p.Model
	corrected.Correct = true
	if p.check(corrected) != nil {
		return nil
	}
	sums := &t.correction
	return &Correction{Without: p.score(sums.without, t), With: p.score(sums.with, t), Applied: p.Model.Correct, Clear: sums.isClear()}
}
