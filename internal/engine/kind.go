package engine

import (
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// kind is what differs between the kinds of model, on one partition. Their settings and traits
// are in package model.
type kind interface {
	// apply takes an event that is not a control. If it refuses the event, it has changed no learner.
	apply(key []byte, event *Event) *input.Fault
	// endWindow reports, or learns from, a round whose window has ended. The caller then closes it.
	endWindow(r *round)
	// answersLatest reports whether the event scores the key's latest automatic round and starts the next.
	answersLatest(event *Event) bool

	// mayHave reports whether a key has the named expert or arm, or could come to have it.
	mayHave(k *keyState, name string) bool
	// checkChange says whether the control add or retire can be obeyed.
	checkChange(k *keyState, op Op, name string) *input.Fault
	// add obeys the control add, once the name is no longer retired.
	add(k *keyState, name string)
	// fit brings a key that was just loaded in line with the present settings.
	fit(k *keyState)
}

// kinds has the implementation of each of model.Kinds.
var kinds = map[model.Kind]func(*shard) kind{
	model.Series:   newSeries,
	model.Ensemble: newEnsemble,
	model.Bandit:   newBandit,
}
