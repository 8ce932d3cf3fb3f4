// Package bandit shares traffic among arms when only the chosen arm's reward is seen, and
// reports what each arm earns. Arms are positions, the live ones first and then the retired ones,
// of which only results are kept. Names, time and drawing are the caller's.
package bandit

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// baselineMemory is about how many recent trials the baseline averages.
	baselineMemory = 5000
	// followingMemory takes its place while Auto follows change. With more, swings in all the
	// rates unsettle the allocation; with fewer, a leader's fall is noticed later.
	followingMemory = 2500
	// leastShare keeps sums positive when a prior is zero or a probability underflows.
	leastShare = 1e-100
)

// Trial is one decision whose reward is final.
type Trial struct {
	Arm      int
	P        float64 // the probability that Arm was drawn with, in (0, 1]
	Baseline float64 // what Learner.Baseline gave when the decision was made
	Reward   float64 // scaled to [0, 1]
	// Offered is every arm's probability when the decision was made, 0 where it was not
	// eligible or its trials are void. It is nil when only P is known; every live arm then
	// counts as eligible.
	Offered []float64
	// Context holds the decision's features, in the order of Config.Context.
	Context []Value
}

func (t *Trial) offers(arm int) bool {
	return t.Offered == nil || arm < len(t.Offered) && t.Offered[arm] > 0
}

// liveShare is the probability that the decision went to one of the first live arms whose trials
// count. An even split is judged on those alone.
func (t *Trial) liveShare(live int) float64 {
	share := vec.Sum(t.Offered[:min(len(t.Offered), live)])
	if t.Offered == nil || share > 1-1e-9 {
		return 1
	}
	return share
}

// rule turns trials into preferences.
type rule interface {
	// weigh writes finite, non-negative weights for the eligible arms, the largest near 1.
	weigh(dst []float64, eligible []bool)
	// learn takes a trial after fading the past by decay. share is the chosen arm's
	// probability without the floor.
	learn(t Trial, share, decay float64)
	join(prior []float64)
	remove(arm int)
	write(w *codec.Writer)
	read(r *codec.Reader, version uint64)
}

// Learner allocates one experiment's traffic. It is not safe for concurrent use.
type Learner struct {
	config   *Config
	decay    float64
	prior    []float64 // relative to the largest at the start
	baseline float64
	averaged int // how many rewards the baseline averages
	rule     rule
	context  *contextual // nil without features; the rule goes on learning beside it
	tally    tally
}

// New starts a learner with settings that passed Check. A nil prior is even.
func New(config *Config, arms int, prior []float64) *Learner {
	l := &Learner{config: config, decay: 1, prior: slices.Repeat([]float64{1}, arms)}
	if config.HalfLife > 0 {
		l.decay = vec.Exp(-math.Ln2 / config.HalfLife)
	}
	l.SetPrior(prior)
	switch config.rule() {
	case Thompson:
		l.rule = newThompson(arms)
	case Fixed:
		l.rule = fixed{}
	default:
		l.rule = &exponential{implicit: config.Rule == Exp3IX, follows: config.follows(), gains: make([]float64, arms)}
	}
	if len(config.Context) > 0 {
		l.context = newContextual(config, arms)
	}
	l.tally.arms = make([]armTally, arms)
	if arms > 0 {
		l.SetControl(0)
	}
	return l
}

// SetPrior replaces the live arms' starting shares. A nil prior is even.
func (l *Learner) SetPrior(prior []float64) {
	if len(prior) == 0 {
		prior = slices.Repeat([]float64{1}, l.Arms())
	}
	largest := leastShare
	for _, p := range prior {
		largest = max(largest, p)
	}
	for i, p := range prior {
		l.prior[i] = max(p/largest, leastShare)
	}
}

// SetControl chooses the arm, live or retired, that lifts are measured against.
func (l *Learner) SetControl(arm int) { l.tally.setControl(arm) }

// Arms returns the number of live arms.
func (l *Learner) Arms() int { return len(l.prior) }

// Retired returns the number of retired arms.
func (l *Learner) Retired() int { return len(l.tally.arms) - l.Arms() }

// Baseline returns the recent mean reward, to be recorded with a decision.
func (l *Learner) Baseline() float64 { return l.baseline }

// Probabilities writes the probability of drawing each arm: at least the floor where
// eligible, and 0 elsewhere. A nil eligible means every arm. context is as in a Trial.
func (l *Learner) Probabilities(dst []float64, eligible []bool, context []Value) {
	dst = dst[:l.Arms()]
	clear(dst)
	if l.usesContext() {
		l.context.weigh(dst, eligible, context)
	} else {
		l.rule.weigh(dst, eligible)
	}
	offered, total := 0, 0.0
	for i, prior := range l.prior {
		if allows(eligible, i) {
			dst[i] = float64(max(dst[i], leastShare) * prior)
			total += dst[i]
			offered++
		}
	}
	if _, ok := l.rule.(*thompson); ok || l.usesContext() {
		total = l.holdBackNewcomers(dst, total, offered)
	}
	floor := l.config.floor(offered)
	free := max(0, 1-float64(float64(offered)*floor))
	for i := range dst {
		if allows(eligible, i) {
			dst[i] = min(1, floor+float64(free*(dst[i]/total)))
		}
	}
}

// Shares writes each live arm's share of the traffic: its probability with every arm on offer or,
// where that depends on context, its mean probability over recent trials.
func (l *Learner) Shares(dst []float64) {
	if !l.usesContext() {
		l.Probabilities(dst, nil, nil)
		return
	}
	shares := l.context.shares
	vec.Scale(dst, shares, 1/max(vec.Sum(shares), leastShare))
}

func (l *Learner) usesContext() bool { return l.context != nil && l.config.Rule != Fixed }

func allows(eligible []bool, arm int) bool { return eligible == nil || eligible[arm] }

// Learn takes one finished trial: it is Adapt and Count together.
func (l *Learner) Learn(t Trial) {
	l.Adapt(t)
	l.Count(t)
}

// Count adds a trial to the results. Its arm may have been retired since the decision.
// It returns the trial's part of the gain.
func (l *Learner) Count(t Trial) GainSums {
	t.P = max(t.P, leastShare)
	return l.tally.add(&t, l.Arms(), l.offered(t))
}

// Adapt lets a trial change the allocation, unless its arm has been retired.
func (l *Learner) Adapt(t Trial) {
	if t.Arm >= l.Arms() {
		return
	}
	t.P = max(t.P, leastShare)
	offered := l.offered(t)
	floor := l.config.floor(offered)
	share := (t.P - floor) / max(1-float64(float64(offered)*floor), leastShare)
	l.rule.learn(t, clamp(share, 0), l.decay)
	if l.context != nil {
		l.context.learn(&t)
	}
	l.averaged = min(l.averaged+1, l.config.baselineTrials())
	l.baseline += (t.Reward - l.baseline) / float64(l.averaged)
}

// EvenSplitReward is an unbiased estimate, from one trial, of what an even split among the
// offered arms would have earned. It may lie outside [0, 1].
func (l *Learner) EvenSplitReward(t Trial) float64 {
	return t.Baseline + (t.Reward-t.Baseline)*t.liveShare(l.Arms())/(float64(l.offered(t))*max(t.P, leastShare))
}

func (l *Learner) offered(t Trial) int {
	count := 0
	for i := range l.prior {
		if t.offers(i) {
			count++
		}
	}
	return max(count, 1)
}

// Join adds a live arm after the others. Under Auto and Exp3IX it starts with an even share and
// the others keep their ratios; under Thompson or with context it has at most an even share until it has results.
func (l *Learner) Join() {
	l.tally.arms = append(l.tally.arms, armTally{missedTrials: l.tally.gain.Trials > 0, against: make([]comparison, len(l.tally.controls))})
	l.Restore(len(l.tally.arms) - 1)
}

// Restore makes a retired arm the last live one. It has its results, and is otherwise as one that joins.
func (l *Learner) Restore(arm int) {
	l.tally.move(arm, l.Arms())
	total := 0.0
	for _, p := range l.prior {
		total += p
	}
	l.prior = append(l.prior, clamp(total/float64(max(l.Arms(), 1)), leastShare))
	l.rule.join(l.prior)
	if l.context != nil {
		l.context.join()
	}
}

// Retire makes a live arm the last retired one. Later arms move down one place.
func (l *Learner) Retire(arm int) {
	l.prior = slices.Delete(l.prior, arm, arm+1)
	l.rule.remove(arm)
	if l.context != nil {
		l.context.remove(arm)
	}
	l.tally.move(arm, len(l.tally.arms)-1)
}

// Remove deletes an arm, live or retired, with its results. Later arms move down one place.
func (l *Learner) Remove(arm int) {
	last := len(l.tally.arms) - 1
	if arm < l.Arms() {
		l.Retire(arm)
	} else {
		l.tally.move(arm, last)
	}
	l.tally.dropLast()
}

// clamp keeps v between low and 1.
func clamp(v, low float64) float64 { return min(max(v, low), 1) }
