package engine

import (
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// repeatCount is how often a trial's decision has been given again, less the answers that were
// reported unseen. It stays at manyRepeats, so that a busy unit's requests stop causing writes.
type repeatCount uint8

const manyRepeats repeatCount = 15

func decodeRepeatCount(r *codec.Reader) repeatCount {
	return repeatCount(r.Index(int(manyRepeats) + 1))
}

// repeatsOf returns the count for a round's trial, and the entry that stores it. A sticky unit's
// is in its assignment, which all of the unit's requests read anyway. It is nil if the trial is over.
func (b *bandit) repeatsOf(r *round) (*repeatCount, entries.Entry) {
	trial := r.id
	if r.status == alias {
		trial = r.trial
	} else if r.status != open {
		return nil, nil
	}
	if a := b.assignmentOf([]byte(r.key), &Event{Unit: []byte(r.unit())}); a != nil && a.Exists() && a.trial == trial {
		return &a.repeats, a
	}
	if r.status == alias {
		return nil, nil
	}
	b.cache.Touch(r)
	return &r.note().repeats, r
}

func (b *bandit) countRepeat(r *round) {
	if r.noted().repeats == manyRepeats {
		return
	}
	if repeats, entry := b.repeatsOf(r); repeats != nil && *repeats < manyRepeats {
		*repeats++
		b.cache.Touch(entry)
	}
}

// withdraw takes the news that one answer never reached its caller. If none has, the decision is
// forgotten, and the unit's next request starts a trial.
func (b *bandit) withdraw(r *round) *input.Fault {
	if r == nil {
		return input.Faultf(input.NoID, "id: unseen needs the id of its decision")
	}
	if len(r.predictions) == 0 {
		return nil
	}
	trial := b.trialOf(r)
	if trial == nil || trial.status != open || trial.noted().scored {
		return nil
	}
	repeats, entry := b.repeatsOf(r)
	if repeats == nil || *repeats == manyRepeats {
		return nil
	}
	if *repeats > 0 {
		*repeats--
		b.cache.Touch(entry)
		return nil
	}
	k := b.key([]byte(r.key))
	if b.model.Publishes.Exposure {
		b.publishScore(k, trial, b.rewardOf(trial), false)
	}
	l := k.release(&trial.predictions[0])
	if l != nil {
		b.cache.Touch(k)
	}
	b.countNoTrial(l)
	if a, sticky := entry.(*assignment); sticky {
		a.timeUp(stickyQueue)
	}
	if r != trial {
		r.forget(closedQueue)
	}
	trial.forget(openQueue)
	return nil
}
