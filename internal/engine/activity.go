package engine

import (
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/learner"
)

// Activity is what monitors want to know of one model on one partition, beyond its totals. No
// output depends on it, so it is stored in a way that a release without it passes over.
type Activity struct {
	Latest Latest `json:"latest"`
	// Experts is in order of name. A bandit has none.
	Experts []ExpertTotals `json:"experts,omitempty"`
	// Watched has the keys whose history is recorded, by their number.
	Watched map[uint64]string `json:"watched,omitempty"`
	// Forgotten is what resets of all keys have taken out of the model's figures.
	Forgotten Forgotten `json:"forgotten,omitzero"`
}

// Forgotten covers the rounds that were learned before the last reset of all keys.
type Forgotten struct {
	Rounds  uint64             `json:"rounds"`
	Overall learner.Comparison `json:"overall"`
}

// forget starts afresh the figures that judge the model. Its counts go on.
func (s *shard) forget() {
	s.Activity.Forgotten.Rounds = s.Learned
	s.Activity.Forgotten.Overall.Add(s.Overall)
	s.Overall = learner.Comparison{}
	s.Recent = learner.Comparison{}
	s.Evidence = learner.GainSums{}
	for i := range s.Activity.Experts {
		s.Activity.Experts[i].ExpertSums = ExpertSums{}
	}
}

func (a *Activity) clone() Activity {
	return Activity{Latest: a.Latest, Experts: slices.Clone(a.Experts), Watched: maps.Clone(a.Watched), Forgotten: a.Forgotten}
}

// add includes another partition's activity, but not its watched keys, which each partition numbers itself.
func (a *Activity) add(other Activity) {
	a.Latest.Events.add(other.Latest.Events)
	a.Latest.Outcomes.add(other.Latest.Outcomes)
	a.Latest.Rounds.add(other.Latest.Rounds)
	a.Experts = mergeExperts(a.Experts, other.Experts)
	a.Forgotten.Rounds += other.Forgotten.Rounds
	a.Forgotten.Overall.Add(other.Forgotten.Overall)
}

// Latest says how a model's work went when it last had any.
type Latest struct {
	// Events and Outcomes fail by being rejected. Controls are not counted.
	Events   Tally `json:"events"`
	Outcomes Tally `json:"outcomes"`
	// Rounds fail by being scored but not learned from.
	Rounds Tally `json:"rounds"`
}

// tallyPeriod is in milliseconds.
const tallyPeriod = 10_000

// Tally counts what happened in the period of the latest occurrence and in the period before.
// So it follows a busy feed within seconds, and holds the last batch of a daily one.
type Tally struct {
	// At is the log's time, in Unix milliseconds, of the latest occurrence.
	At int64 `json:"at"`
	Attempts
	// Present is the part that fell in the period of At.
	Present Attempts `json:"present,omitzero"`
}

// Attempts counts occurrences, and those of them that failed.
type Attempts struct {
	Count  uint64 `json:"count"`
	Failed uint64 `json:"failed"`
}

func (a *Attempts) add(other Attempts) {
	a.Failed += other.Failed
	a.Count = max(a.Count+other.Count, a.Failed)
}

// note counts one occurrence.
func (t *Tally) note(now int64, failed bool) {
	one := Attempts{Count: 1}
	if failed {
		one.Failed = 1
	}
	t.include(now, one)
}

// noteLateFailure counts the failure of something that was noted as a success when it came.
func (t *Tally) noteLateFailure(now int64) { t.include(now, Attempts{Failed: 1}) }

func (t *Tally) include(now int64, attempts Attempts) {
	switch now/tallyPeriod - t.At/tallyPeriod {
	case 0, -1: // producers' clocks differ a little
		t.At = max(t.At, now)
	case 1:
		*t = Tally{At: now, Attempts: t.Present}
	default:
		*t = Tally{At: now}
	}
	t.Attempts.add(attempts)
	t.Present.add(attempts)
}

// add includes another partition's tally, unless one of the two is much the older.
func (t *Tally) add(other Tally) {
	switch {
	case other.At > t.At+2*tallyPeriod:
		*t = other
	case other.At >= t.At-2*tallyPeriod:
		t.At = max(t.At, other.At)
		t.Attempts.add(other.Attempts)
		t.Present.add(other.Present)
	}
}

// noteEvent counts an event that has been applied or refused.
func (s *shard) noteEvent(event *Event, refused bool) {
	if event.Type == ControlEvent {
		return
	}
	now := s.shownTime()
	s.Activity.Latest.Events.note(now, refused)
	if event.Type == OutcomeEvent {
		s.Activity.Latest.Outcomes.note(now, refused)
	}
}

// noteWatch remembers a watched key's name, so that views can say which key a new watch would displace.
func (k *keyState) noteWatch() {
	activity := &k.shard.Activity
	if activity.Watched == nil {
		activity.Watched = map[uint64]string{}
	}
	activity.Watched[k.watch] = k.text()
	delete(activity.Watched, k.watch-watchedKeys)
}

// NextDisplaced returns the key that would lose its history if another were watched, or nil if none is known to.
func (e *Engine) NextDisplaced(modelName string) *string {
	s := e.byName[modelName]
	if s == nil {
		return nil
	}
	key, known := s.Activity.Watched[s.WatchCount+1-watchedKeys]
	if !known {
		return nil
	}
	return &key
}
