package bandit

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// Beliefs follow every trial at first, and every few once a single trial changes little.
const (
	eagerTrials  = 1024
	refreshEvery = 16
)

// thompson gives each arm the posterior probability that it is the best.
type thompson struct {
	seen    uint64
	squares float64 // sum of squared rewards over all arms
	arms    []evidence
	contest contest
	chances []float64 // of the contest among all arms
}

type evidence struct {
	trials, reward float64
	awaited        int // results still needed by an arm that joined
}

func newThompson(arms int) *thompson {
	t := &thompson{arms: make([]evidence, arms)}
	t.refresh()
	return t
}

func (t *thompson) weigh(dst []float64, eligible []bool) {
	if slices.Contains(eligible, false) {
		t.contest.chances(dst, eligible)
		return
	}
	copy(dst, t.chances)
}

func (t *thompson) learn(trial Trial, _, decay float64) {
	if decay < 1 {
		for i, arm := range t.arms {
			t.arms[i] = evidence{arm.trials * decay, arm.reward * decay, arm.awaited}
		}
	}
	t.squares = float64(t.squares*decay) + float64(trial.Reward*trial.Reward)
	t.arms[trial.Arm].trials++
	t.arms[trial.Arm].reward += trial.Reward
	t.arms[trial.Arm].awaited = max(0, t.arms[trial.Arm].awaited-1)
	t.seen++
	if t.seen < eagerTrials || t.seen%refreshEvery == 0 {
		t.refresh()
	}
}

// refresh gives each arm a Beta posterior from a uniform prior, carried to the scale
// √x − √(1−x), where it is close to normal even with few conversions.
func (t *thompson) refresh() {
	dispersion := t.dispersion()
	t.contest = slices.Grow(t.contest[:0], len(t.arms))
	for _, arm := range t.arms {
		size := arm.trials/dispersion + 1.5
		mean := min((arm.reward/dispersion+0.75)/size, 1)
		wins, losses := math.Sqrt(mean), math.Sqrt(1-mean)
		t.contest = append(t.contest, belief{centre: wins - losses, spread: max((wins+losses)/(2*math.Sqrt(size+1)), leastSpread)})
	}
	t.updateChances()
}

func (t *thompson) updateChances() {
	t.chances = append(t.chances[:0], make([]float64, len(t.arms))...)
	t.contest.chances(t.chances, nil)
}

// dispersion is the rewards' variance over that of 0/1 rewards with the same mean. An amount
// tells more than a coin toss, so each trial counts as 1/dispersion tosses.
func (t *thompson) dispersion() float64 {
	var trials, reward float64
	for _, arm := range t.arms {
		trials += arm.trials
		reward += arm.reward
	}
	if reward < leastShare || trials < leastShare {
		return 1
	}
	// One more reward of the typical size keeps a few equal amounts from looking certain.
	typical, centring := t.squares/reward, reward*reward/trials
	return clamp((t.squares-centring+float64(typical*typical))/max(reward-centring+typical, leastShare), 1e-12)
}

func (t *thompson) join([]float64) {
	t.arms = append(t.arms, evidence{awaited: newcomerTrials})
	t.refresh()
}

func (t *thompson) remove(arm int) {
	gone := t.arms[arm].reward
	t.arms = slices.Delete(t.arms, arm, arm+1)
	kept := 0.0
	for _, other := range t.arms {
		kept += other.reward
	}
	t.squares *= kept / max(kept+gone, leastShare)
	t.refresh()
}

func (t *thompson) write(w *codec.Writer) {
	w.Uint(t.seen)
	w.Float(t.squares)
	for i, arm := range t.arms {
		w.Floats([]float64{arm.trials, arm.reward, t.contest[i].centre, t.contest[i].spread})
		w.Len(arm.awaited)
	}
}

func (t *thompson) read(r *codec.Reader, version uint64) {
	t.seen = r.Uint()
	readWithin(r, 0, largestStored, &t.squares)
	for i := range t.arms {
		readWithin(r, 0, largestStored, &t.arms[i].trials, &t.arms[i].reward)
		readWithin(r, -1, 1, &t.contest[i].centre)
		readWithin(r, leastSpread, 1, &t.contest[i].spread)
		if version > 1 {
			t.arms[i].awaited = r.Index(newcomerTrials + 1)
		}
	}
	t.updateChances()
}
