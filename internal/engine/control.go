package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// control is an operator's order. One for all keys is kept with the model, and each key catches
// up when it is next used, so that it costs the same for a million keys as for one.
type control struct {
	Number uint64 `json:"number"`
	Op     Op     `json:"op"`
	Expert string `json:"expert,omitempty"`
}

// switches is what controls have set on a key. A reset forgets what was learned, but not these.
type switches struct {
	frozen bool
	pinned string
	// retired is sorted. added holds arms that are not in the settings.
	retired, added []string
	// resetAt and resumedAt are the numbers of the latest such controls.
	resetAt, resumedAt uint64
}

func (e *Engine) control(m *model, key []byte, event *Event) *Fault {
	var k *keyState
	if event.All {
		// A new key has just the switches that the controls for all keys give it.
		k = &keyState{model: m}
		k.catchUp()
	} else {
		k = e.key(m, key)
	}
	if fault := k.checkControl(event); fault != nil {
		return fault
	}
	m.ControlCount++
	c := control{Number: m.ControlCount, Op: event.Op}
	if c.Op.NeedsExpert() {
		c.Expert = string(event.Expert)
	}
	switch {
	case event.All:
		superseded := func(old control) bool { return old.Op == c.Op && (old.Expert == c.Expert || c.Op == Pin) }
		m.Controls = append(slices.DeleteFunc(m.Controls, superseded), c)
	case c.Op == Watch:
		if e.use(k); !k.watched() {
			k.startWatch()
		}
	default:
		e.use(k)
		k.obey(c)
	}
	return nil
}

func (k *keyState) checkControl(event *Event) *Fault {
	m, op, name := k.model, event.Op, string(event.Expert)
	switch {
	case !slices.Contains(Ops(), op):
		return Faultf(InvalidField, "op: must be one of %v", Ops())
	case event.All && len(event.Key) > 0:
		return Faultf(InvalidField, "all: give either key or all, not both")
	case op == Watch && (event.All || !k.exists):
		return Faultf(InvalidField, "key: watch needs one key that has had an event")
	case !op.NeedsExpert():
		return nil
	case event.All && op == Add && len(m.Controls) >= maxControls:
		return Faultf(TooMany, "expert: at most %d can be added or retired for all keys", maxControls)
	case name == "":
		return Faultf(InvalidField, "expert: %s needs the name of one", op)
	}
	if fault := checkName("expert", event.Expert); fault != nil {
		return fault
	}
	retired := k.isRetired(event.Expert)
	switch {
	case op == Pin && retired:
		return Faultf(UnknownExpert, "expert: %q is retired; add it first", name)
	case op != Add && !retired && !k.mayHave(name):
		return Faultf(UnknownExpert, "expert: %q is not an expert or arm here", name)
	case op == Retire && k.switches != nil && len(k.switches.retired) >= maxRetired:
		return Faultf(TooMany, "expert: at most %d can be retired", maxRetired)
	case m.settings.Kind == Bandit:
		return k.checkArmsAfter(op, name)
	case op != Pin && !m.rules[0].elastic:
		return Faultf(Unsupported, "op: experts cannot come or go under rule %s", m.rules[0].name)
	case op == Add && m.settings.Kind == Series && !m.knows(name):
		return Faultf(UnknownExpert, "expert: %q is not in the settings of this series", name)
	}
	return nil
}

// mayHave reports whether a key has the named expert or, for an ensemble that has none yet, could.
func (k *keyState) mayHave(name string) bool {
	m := k.model
	if m.settings.Kind == Bandit {
		return k.armRoster().place(name) >= 0
	}
	return m.knows(name) || m.settings.Kind == Ensemble && len(k.learners) == 0 ||
		slices.ContainsFunc(k.learners, func(l learner) bool { return l.roster.place(name) >= 0 })
}

func (k *keyState) checkArmsAfter(op Op, name string) *Fault {
	arms := k.armRoster().names
	switch present := slices.Contains(arms, name); {
	case op == Retire && present && len(arms) == 1:
		return Faultf(NoEligibleArm, "expert: %q is the last arm", name)
	case op == Add && !present:
		if err := k.model.allocation.Check(len(arms) + 1); err != nil {
			return Faultf(Unsupported, "expert: with one more arm, %v", err)
		}
		return checkRosterSize(append(slices.Clone(arms), name), 1).of("expert")
	}
	return nil
}

// catchUp obeys the controls for all keys that came since the key last did, and reports any.
func (k *keyState) catchUp() bool {
	controls := k.model.Controls
	if len(controls) == 0 || controls[len(controls)-1].Number <= k.controlled {
		return false
	}
	for _, c := range controls {
		if c.Number > k.controlled {
			k.obey(c)
			k.controlled = c.Number
		}
	}
	return true
}

func (k *keyState) obey(c control) {
	if k.switches == nil {
		k.switches = &switches{}
	}
	s := k.switches
	place, retired := slices.BinarySearch(s.retired, c.Expert)
	switch c.Op {
	case Freeze:
		s.frozen = true
	case Resume:
		if s.frozen {
			s.frozen, s.resumedAt = false, c.Number
		}
	case Pin:
		s.pinned = c.Expert
	case Unpin:
		s.pinned = ""
	case Retire:
		if !retired {
			s.retired = slices.Insert(s.retired, place, c.Expert)
		}
		if s.pinned == c.Expert {
			s.pinned = ""
		}
		k.dismiss(c.Expert)
	case Add:
		if retired {
			s.retired = slices.Delete(s.retired, place, place+1)
		}
		if k.model.settings.Kind == Bandit {
			if !k.model.knows(c.Expert) && !slices.Contains(s.added, c.Expert) {
				s.added = append(s.added, c.Expert)
			}
			k.fitArms()
		}
	case Reset:
		s.resetAt, k.learners, k.history = c.Number, nil, nil
		k.rank = unranked
	}
}

func (k *keyState) isFrozen() bool { return k.switches != nil && k.switches.frozen }

// frozenSince reports whether the key has been frozen at any time after so many controls.
func (k *keyState) frozenSince(controls uint64) bool {
	return k.switches != nil && (k.switches.frozen || k.switches.resumedAt > controls)
}

func (k *keyState) isRetired(name []byte) bool {
	if k.switches == nil || len(k.switches.retired) == 0 {
		return false
	}
	_, found := slices.BinarySearch(k.switches.retired, string(name))
	return found
}

// pinnedPlace returns the place of the pinned expert, or -1 if none is or it sleeps.
func (k *keyState) pinnedPlace(p *panel) int {
	if k.switches == nil || k.switches.pinned == "" {
		return -1
	}
	if place := p.roster.place(k.switches.pinned); place >= 0 && p.awake[place] {
		return place
	}
	return -1
}

// arms returns a bandit's arms under these switches, which may be nil.
func (s *switches) arms(m *model) []string {
	if s == nil {
		return m.settings.Arms
	}
	added := slices.DeleteFunc(slices.Clone(s.added), m.knows)
	return slices.DeleteFunc(slices.Concat(m.settings.Arms, added), func(arm string) bool { return slices.Contains(s.retired, arm) })
}

func (s *switches) encode(w *codec.Writer) {
	w.Bool(s.frozen)
	w.Text(s.pinned)
	w.Texts(s.retired)
	w.Texts(s.added)
	w.Uint(s.resetAt)
	w.Uint(s.resumedAt)
}

func (s *switches) decode(r *codec.Reader) {
	*s = switches{r.Bool(), r.Text(), r.Texts(), r.Texts(), r.Uint(), r.Uint()}
}
