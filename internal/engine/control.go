package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
)

const (
	maxRetired  = 10_000
	maxControls = 2 * maxRetired
)

// control is an operator's order. One for all keys is kept with the model, and each key obeys it
// when it is next used, so that it costs the same for a million keys as for one.
type control struct {
	Number uint64 `json:"number"`
	Op     Op     `json:"op"`
	Expert string `json:"expert,omitempty"`
	// Now makes a pin or retire override the decisions that have been made.
	Now bool `json:"now,omitempty"`
}

// supersedes reports whether a key that obeys c need not obey an older control.
func (c control) supersedes(old control) bool {
	if old.Now {
		return c.Now && old.Op == c.Op && old.Expert == c.Expert
	}
	return old.Op == c.Op && (old.Expert == c.Expert || c.Op == Pin)
}

func (s *shard) control(key []byte, event *Event) *input.Fault {
	var k *keyState
	if event.All {
		k = s.newKey()
	} else {
		k = s.key(key)
	}
	if fault := k.checkControl(event); fault != nil {
		return fault
	}
	s.ControlCount++
	c := control{Number: s.ControlCount, Op: event.Op, Now: event.Now}
	if c.Op.NeedsExpert() {
		c.Expert = string(event.Expert)
	}
	if event.All {
		if c.Op == Reset {
			s.forget()
		}
		s.Controls = append(slices.DeleteFunc(s.Controls, c.supersedes), c)
		return nil
	}
	k.use()
	if c.Op != Watch {
		k.obey(c)
	} else if !k.watched() {
		k.startWatch()
	}
	return nil
}

// newKey returns a key that has seen only the controls for all keys. It is never stored.
func (s *shard) newKey() *keyState {
	k := &keyState{shard: s}
	k.catchUp()
	return k
}

func (k *keyState) checkControl(event *Event) *input.Fault {
	switch op := event.Op; {
	case !slices.Contains(Ops(), op):
		return input.Faultf(input.InvalidField, "op: must be one of %v", Ops())
	case event.All && len(event.Key) > 0:
		return input.Faultf(input.InvalidField, "all: give either key or all, not both")
	case op == Watch && (event.All || !k.Exists()):
		return input.Faultf(input.InvalidField, "key: watch needs one key that has had an event")
	case event.Now && (op != Pin && op != Retire || k.shard.model.Settings.Arms == nil):
		return input.Faultf(input.InvalidField, "now: only a bandit's pin and retire have decisions to override")
	case !op.NeedsExpert():
		return nil
	case event.All && op == Add && len(k.shard.Controls) >= maxControls:
		return input.Faultf(input.TooMany, "expert: at most %d can be added or retired for all keys", maxControls)
	case len(event.Expert) == 0:
		return input.Faultf(input.InvalidField, "expert: %s needs the name of one", op)
	}
	return k.checkExpertControl(event.Op, event.Expert)
}

func (k *keyState) checkExpertControl(op Op, expert []byte) *input.Fault {
	if fault := input.CheckName("expert", expert); fault != nil {
		return fault
	}
	name, retired := string(expert), k.retired().Has(expert)
	switch {
	case op == Pin && retired:
		return input.Faultf(input.UnknownExpert, "expert: %q is retired; add it first", name)
	case op != Add && !retired && !k.shard.kind.mayHave(k, name):
		return input.Faultf(input.UnknownExpert, "expert: %q is not an expert or arm here", name)
	case op == Retire && len(k.retired()) >= maxRetired:
		return input.Faultf(input.TooMany, "expert: at most %d can be retired", maxRetired)
	case op == Pin:
		return nil
	}
	return k.shard.kind.checkChange(k, op, name)
}

// isBehind reports whether there are controls for all keys that this key has not obeyed.
func (k *keyState) isBehind() bool {
	controls := k.shard.Controls
	return len(controls) > 0 && controls[len(controls)-1].Number > k.lastControl
}

// catchUp obeys the controls for all keys that have come since the key last did.
func (k *keyState) catchUp() {
	for _, c := range k.shard.Controls {
		if c.Number > k.lastControl {
			k.obey(c)
			k.lastControl = c.Number
		}
	}
}

func (k *keyState) obey(c control) {
	if k.switches == nil {
		k.switches = &switches{}
	}
	k.switches.set(c)
	switch c.Op {
	case Retire:
		k.learners.Leave(k.shard.workspace, c.Expert)
	case Add:
		k.shard.kind.add(k, c.Expert)
	case Reset:
		k.learners = nil
		k.builtins = nil
		k.rank = unranked
	}
}
