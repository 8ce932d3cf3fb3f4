package learner

import (
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// Learner is one model's weights and record for one key and horizon.
type Learner struct {
	Horizon int
	Roster  *Roster
	// policy is nil while the roster is empty.
	policy policy
	// revision changes whenever the weights may have.
	revision uint64

	// Rounds counts those learned from. The caller keeps the other three counts.
	Rounds, Open, Expired, Skipped uint64
	// Awaited is the caller's number for the round that the next loss vector answers, or 0.
	Awaited uint64
	// overall sums the rounds' losses, less the excess of outsized rounds.
	overall, excess Comparison
	// Recent is nil unless the learner's history is being recorded.
	Recent *Recent
	// refiner is nil unless predictions get a correction or intervals.
	refiner *refiner
}

// policy is what a learner has learned about its experts: a mixture or an allocation.
type policy interface {
	// elastic reports whether experts can join and leave.
	elastic(m *model.Model) bool
	// join adds so many experts at the end, and remove drops one. Names are those afterwards.
	join(m *model.Model, names []string, count int)
	remove(m *model.Model, names []string, place int)
	// meanWeights writes the weights with everyone awake to dst, which is all 0.
	meanWeights(dst []float64)
	encode(w *codec.Writer)
	// describe adds what is particular to the policy to a report.
	describe(m *model.Model, names []string, report *Report)
}

// policies says how to begin, and how to decode, the policy for each kind of feedback.
var policies = map[model.Feedback]struct {
	begin  func(m *model.Model, names []string) (policy, error)
	decode func(r *codec.Reader, m *model.Model, names []string) policy
}{
	model.FullInformation: {newMixture, decodeMixture},
	model.BanditFeedback:  {newAllocation, decodeAllocation},
}

// Empty returns a learner with no experts.
func Empty() *Learner { return &Learner{Roster: emptyRoster} }

// HasExperts is false before the first round, and after the last expert has left.
func (l *Learner) HasExperts() bool { return l.policy != nil }

// canRestart reports whether beginning the learner again would lose nothing.
func (l *Learner) canRestart() bool { return l.Rounds == 0 || !l.HasExperts() }

func (l *Learner) setPolicy(r *Roster, p policy) {
	l.Roster = r
	l.policy = p
	l.revision++
}

// Join moves to a roster that has more names at its end. The policy must be elastic.
func (l *Learner) Join(w *Workspace, r *Roster) {
	l.policy.join(w.model, r.Names, len(r.Names)-len(l.Roster.Names))
	l.setPolicy(r, l.policy)
}

// Leave drops an expert, if the learner has it. A rule that cannot lose one, or loses its last,
// starts afresh.
func (l *Learner) Leave(w *Workspace, name string) {
	place := l.Roster.Place(name)
	if place < 0 {
		return
	}
	if len(l.Roster.Names) == 1 || !l.policy.elastic(w.model) {
		l.setPolicy(emptyRoster, nil)
		return
	}
	r := w.rosters.without(l.Roster, place)
	l.policy.remove(w.model, r.Names, place)
	l.setPolicy(r, l.policy)
}

// count records a learned round, and returns as much of it as went into the overall sums.
func (l *Learner) count(m *model.Model, round Comparison) Comparison {
	counted := round
	if HasOutliers(m) {
		counted = l.overall.Capped(round, l.Rounds)
		l.excess.Add(Comparison{round.Learner - counted.Learner, round.Even - counted.Even})
	}
	l.Rounds++
	l.revision++
	l.overall.Add(counted)
	return counted
}

// Overall compares the learner with the plain average over all its rounds, with outsized ones capped.
func (l *Learner) Overall() Comparison { return l.overall }

// Excess is what Overall leaves out of outsized rounds.
func (l *Learner) Excess() Comparison { return l.excess }

func (l *Learner) encode(w *codec.Writer) {
	w.Len(l.Horizon)
	w.Text(l.Roster.stored)
	for _, count := range [...]uint64{l.Awaited, l.revision, l.Rounds, l.Open, l.Expired, l.Skipped} {
		w.Uint(count)
	}
	l.overall.Encode(w)
	hasExcess := l.excess != Comparison{}
	w.Bool(hasExcess)
	if hasExcess {
		l.excess.Encode(w)
	}
	w.Bool(l.Recent != nil)
	if l.Recent != nil {
		l.Recent.encode(w)
	}
	if l.HasExperts() {
		l.policy.encode(w)
	}
}

func (l *Learner) decode(r *codec.Reader, w *Workspace) {
	l.Horizon = r.Index(input.MaxHorizon + 1)
	l.Roster = w.rosters.decode(r)
	for _, count := range [...]*uint64{&l.Awaited, &l.revision, &l.Rounds, &l.Open, &l.Expired, &l.Skipped} {
		*count = r.Uint()
	}
	l.overall.Decode(r)
	if r.Bool() {
		l.excess.Decode(r)
	}
	if r.Bool() {
		l.Recent = &Recent{}
		l.Recent.decode(r)
	}
	if len(l.Roster.Names) > 0 && !r.Failed() {
		l.policy = policies[w.model.Feedback].decode(r, w.model, l.Roster.Names)
		l.settlePromotion()
	}
}
