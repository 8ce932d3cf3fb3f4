package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// Submission is the advice for one prediction as it comes: by name, in any order, and unchecked.
type Submission struct {
	// Forecasts from Forecasts[Fresh] on came in earlier events. Such a one yields to a forecast of
	// the same name that stands before it.
	Forecasts []input.Named
	Fresh     int
	// Plain, if set, repeats all of Forecasts.
	Plain input.Plain
	// Losses is true if the "forecasts" are the experts' losses.
	Losses  bool
	Horizon int
	// Retired experts' forecasts are ignored.
	Retired Retired
	// Outcome, if the round has one already, must be one that the forecasts can be scored against.
	Outcome *input.Datum
}

func (s *Submission) field() string {
	if s.Losses {
		return "losses"
	}
	return "advice"
}

// Check checks each forecast, and returns the form and width that they share. Width 0 means that
// there is none.
func (s *Submission) Check(m *model.Model) (shared model.Form, width int, fault *input.Fault) {
	for i := range s.Forecasts {
		said := &s.Forecasts[i]
		if said.Shape == input.Absent || s.Retired.Has(said.Name) {
			continue
		}
		form, n := model.LossForm, 1
		if s.Losses {
			fault = checkLoss(&said.Datum)
		} else {
			form, n, fault = m.CheckForecast(&said.Datum)
		}
		if fault == nil && width != 0 && n != width {
			fault = input.Faultf(input.InvalidField, "has %d numbers where others in the round have %d", n, width)
		}
		if fault != nil {
			return 0, 0, fault.OfExpert(s.field(), said.Name)
		}
		shared, width = form, n
	}
	return shared, width, nil
}

func checkLoss(d *input.Datum) *input.Fault {
	if d.Shape != input.Number {
		return input.Faultf(input.InvalidField, "must be a number")
	}
	if !(0 <= d.Number && d.Number <= 1) {
		return input.Faultf(input.OutOfRange, "%g is outside [0, 1]", d.Number)
	}
	return nil
}

// checkRound is Check, and also requires a forecast that suits the outcome.
func (s *Submission) checkRound(m *model.Model) (form model.Form, width int, fault *input.Fault) {
	form, width, fault = s.Check(m)
	switch {
	case fault != nil:
	case width == 0:
		fault = input.Faultf(input.NoAdvice, "%s: no expert is awake in this round", s.field())
		if len(m.Builtins) > 0 {
			fault.Detail += "; to give the built-in ones history, send past outcomes without an id"
		}
	default:
		fault = s.checkOutcome(m, form, width)
	}
	return form, width, fault
}

func (s *Submission) checkOutcome(m *model.Model, form model.Form, width int) *input.Fault {
	if s.Outcome == nil || s.Outcome.Shape == input.Absent {
		return nil
	}
	return m.CheckOutcomeFits(s.Outcome, form, width)
}

// Accept checks a submission and, only if nothing is wrong, lets new experts join and writes the
// advice to dst. It returns the learner of the horizon, and how many numbers had to be clamped.
func (set *Set) Accept(w *Workspace, dst *Advice, s *Submission) (l *Learner, clamps uint64, fault *input.Fault) {
	if l := set.acceptPlain(w, dst, s); l != nil {
		return l, 0, nil
	}
	form, width, fault := s.checkRound(w.model)
	if fault != nil {
		return nil, 0, fault
	}
	l = set.At(s.Horizon)
	if l == nil && len(*set) == input.MaxHorizons {
		return nil, 0, input.Faultf(input.TooMany, "horizon: a key can have at most %d horizons", input.MaxHorizons)
	}
	w.places = sized(w.places, len(s.Forecasts))
	places := w.places
	roster, fault := s.rosterFor(w, l, places)
	if fault == nil {
		fault = input.CheckAdviceSize(len(roster.Names), width).Of(s.field())
	}
	if fault == nil {
		fault = s.checkAttendance(w, roster, places)
	}
	if fault == nil && (l == nil || l.Roster != roster) {
		fault = set.checkGrowth(w, l, roster)
		if fault == nil {
			l, fault = set.Grow(w, s.Horizon, roster)
		}
	}
	if fault != nil {
		return nil, 0, fault
	}
	w.widest = max(w.widest, len(roster.Names)*width)
	dst.reset(roster, form, width)
	for i, place := range places {
		if said := &s.Forecasts[i]; place >= 0 && said.Shape != input.Absent {
			clamps += dst.put(w.model, place, &said.Datum)
		}
	}
	dst.noteSleepers()
	w.known.remember(s, dst, places)
	return l, clamps, nil
}

// rosterFor returns the roster that a learner, which may be nil, needs for this submission. It
// writes each forecast's place there to places.
func (s *Submission) rosterFor(w *Workspace, l *Learner, places []int) (*Roster, *input.Fault) {
	roster := emptyRoster
	first := l == nil && len(s.Retired) == 0
	if l != nil {
		roster = l.Roster
	} else if first && slices.EqualFunc(w.firstNames, s.Forecasts, func(name string, said input.Named) bool { return name == string(said.Name) }) {
		roster = w.firstRoster
	}
	unknown := s.findPlaces(roster, places)
	if unknown == nil {
		return roster, nil
	}
	names, fault := s.namesWith(w.model, roster.Names, unknown, l == nil || l.canRestart())
	if fault != nil {
		return nil, fault
	}
	roster = w.rosters.intern(names)
	if first {
		w.firstNames = unknown
		w.firstRoster = roster
	}
	s.findPlaces(roster, places)
	return roster, nil
}

// namesWith returns a roster's names after newcomers have joined. Those that join together are
// sorted, so that their order in an event never matters. On a restart all join together.
func (s *Submission) namesWith(m *model.Model, names, newcomers []string, restart bool) ([]string, *input.Fault) {
	for _, name := range newcomers {
		if fault := input.CheckName(s.field(), []byte(name)); fault != nil {
			return nil, fault
		}
	}
	joining := slices.Clone(newcomers)
	if restart {
		joining = append(joining, names...)
		names = nil
		for name := range m.Settings.Prior {
			if !s.Retired.Has([]byte(name)) {
				joining = append(joining, name)
			}
		}
	} else if rule := m.LiveRule(); !rule.Elastic {
		return nil, input.Faultf(input.Unsupported, "rule %s cannot take a new expert; reset the key, or use another rule",
			rule.Name).OfExpert(s.field(), []byte(newcomers[0]))
	}
	slices.Sort(joining)
	names = slices.Concat(names, slices.Compact(joining))
	return names, input.CheckRosterSize(names, len(m.Objectives)).Of(s.field())
}

// findPlaces fills places, with -1 for the retired and the unknown, and returns the unknown.
func (s *Submission) findPlaces(r *Roster, places []int) (unknown []string) {
	for i := range s.Forecasts {
		name := s.Forecasts[i].Name
		places[i] = r.find(i, name)
		if places[i] < 0 && !s.Retired.Has(name) {
			unknown = append(unknown, string(name))
		}
	}
	return unknown
}

// attendance is what a submission has said of one expert so far.
type attendance uint8

const (
	unmentioned attendance = iota
	asleep
	present
)

// checkAttendance refuses a name that is given twice, and sleepers under a rule that cannot have
// any. It sets the place of a forecast that another has overridden to -1.
func (s *Submission) checkAttendance(w *Workspace, r *Roster, places []int) *input.Fault {
	w.attendance = sized(w.attendance, len(r.Names))
	seen := w.attendance
	clear(seen)
	awake := 0
	for i, place := range places {
		switch {
		case place < 0:
		case i < s.Fresh && seen[place] != unmentioned:
			return input.Faultf(input.InvalidField, "given twice, or the name of a built-in expert").OfExpert(s.field(), []byte(r.Names[place]))
		case seen[place] == present:
			places[i] = -1
		case s.Forecasts[i].Shape == input.Absent:
			seen[place] = asleep
		default:
			seen[place] = present
			awake++
		}
	}
	if m := w.model; awake < len(r.Names) && !m.LiveRule().Elastic && m.TakesAdvice {
		return input.Faultf(input.Unsupported, "rule %s needs all %d experts in every round, and %d are missing",
			m.LiveRule().Name, len(r.Names), len(r.Names)-awake).Of(s.field())
	}
	return nil
}
