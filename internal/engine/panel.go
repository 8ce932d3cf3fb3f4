package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// panel is what the experts said in one round.
type panel struct {
	roster *roster
	form   form
	// width is the number of numbers in one forecast.
	width    int
	awake    []bool
	sleepers bool
	// forecasts holds width columns, each with a number for every expert; 0 for sleepers.
	// In labelForm the numbers are places in labels.
	forecasts []float64
	labels    []string
}

func (p *panel) column(c int) []float64 { return p.forecasts[c*len(p.awake):][:len(p.awake)] }

// mask returns awake as rules take it.
func (p *panel) mask() []bool {
	if p.sleepers {
		return p.awake
	}
	return nil
}

// reset makes a panel in which everyone sleeps.
func (p *panel) reset(r *roster, f form, width int) {
	n := len(r.names)
	p.roster, p.form, p.width, p.sleepers, p.labels = r, f, width, true, p.labels[:0]
	p.awake, p.forecasts = sized(p.awake, n), sized(p.forecasts, n*width)
	clear(p.awake)
	clear(p.forecasts)
}

func (p *panel) countSleepers() { p.sleepers = slices.Contains(p.awake, false) }

// advice is the forecasts, or losses, offered for one round.
type advice struct {
	list []Named
	// Those from list[held] on came in earlier events, and yield to an earlier forecast of the same name.
	held   int
	losses bool
}

func (a *advice) field() string {
	if a.losses {
		return "losses"
	}
	return "advice"
}

// shape checks each forecast and returns the form and width they share. Width 0 means there is none.
func (m *model) shape(a *advice, k *keyState) (shared form, width int, fault *Fault) {
	for i := range a.list {
		said := &a.list[i]
		if said.Shape == Absent || k.isRetired(said.Name) {
			continue
		}
		f, n := lossForm, 1
		if a.losses {
			fault = checkLoss(&said.Datum)
		} else {
			f, n, fault = m.checkForecast(&said.Datum)
		}
		if fault == nil && width != 0 && n != width {
			fault = Faultf(InvalidField, "has %d numbers where others in the round have %d", n, width)
		}
		if fault != nil {
			return 0, 0, fault.of(a.field() + "." + clip(said.Name))
		}
		shared, width = f, n
	}
	return shared, width, nil
}

// seat checks advice and, only if it is acceptable, lets new names join and fills in the panel.
// The outcome, unless it is absent, must be one that can judge the advice.
func (e *Engine) seat(p *panel, k *keyState, horizon int, a *advice, outcome *Datum) (*learner, *Fault) {
	m := k.model
	f, width, fault := m.shape(a, k)
	if fault == nil && width == 0 {
		fault = Faultf(NoAdvice, "%s: no expert is awake in this round", a.field())
		if len(m.builtins) > 0 {
			fault.Detail += "; to give the built-in ones history, send past outcomes without an id"
		}
	}
	if fault == nil && outcome.Shape != Absent {
		fault = m.checkOutcomeFits(outcome, f, width)
	}
	if fault != nil {
		return nil, fault
	}
	l := k.learner(horizon)
	if l == nil && len(k.learners) == maxHorizons {
		return nil, Faultf(TooMany, "horizon: a key can have at most %d horizons", maxHorizons)
	}
	r, fault := e.rosterFor(k, l, a)
	if fault == nil {
		fault = checkPanelSize(len(r.names), width).of(a.field())
	}
	if fault == nil {
		fault = e.checkAttendance(m, r, a)
	}
	if fault == nil && (l == nil || l.roster != r) {
		l, fault = k.admit(l, horizon, r)
	}
	if fault != nil {
		return nil, fault
	}
	e.use(k)
	p.reset(r, f, width)
	for i, place := range e.places {
		if said := &a.list[i]; place >= 0 && said.Shape != Absent {
			p.put(m, place, &said.Datum)
		}
	}
	p.countSleepers()
	return l, nil
}

// rosterFor returns the roster that the advice needs, and leaves each forecast's place in e.places.
func (e *Engine) rosterFor(k *keyState, l *learner, a *advice) (*roster, *Fault) {
	m, r, fresh := k.model, emptyRoster, l == nil && k.switches == nil
	if l != nil {
		r = l.roster
	} else if fresh && slices.EqualFunc(m.freshNames, a.list, func(name string, said Named) bool { return name == string(said.Name) }) {
		r = m.freshRoster
	}
	joiners := e.findPlaces(k, r, a)
	if joiners == nil {
		return r, nil
	}
	given := slices.Clone(joiners)
	for _, name := range joiners {
		if fault := checkName(a.field(), []byte(name)); fault != nil {
			return nil, fault
		}
	}
	// Names are sorted so that their order in an event never matters.
	names := r.names
	if l == nil || l.unformed() {
		joiners, names = append(joiners, names...), nil
		for name := range m.settings.Prior {
			if !k.isRetired([]byte(name)) {
				joiners = append(joiners, name)
			}
		}
	} else if !m.rules[0].elastic {
		return nil, Faultf(Unsupported, "%s.%s: rule %s cannot take a new expert; reset the key, or use another rule",
			a.field(), joiners[0], m.rules[0].name)
	}
	slices.Sort(joiners)
	names = slices.Concat(names, slices.Compact(joiners))
	if fault := checkRosterSize(names, len(m.heads)); fault != nil {
		return nil, fault.of(a.field())
	}
	if r = m.rosters.intern(names); fresh {
		m.freshNames, m.freshRoster = given, r
	}
	e.findPlaces(k, r, a)
	return r, nil
}

// findPlaces fills e.places, with -1 for the retired and the unknown, and returns the unknown.
func (e *Engine) findPlaces(k *keyState, r *roster, a *advice) (unknown []string) {
	e.places = sized(e.places, len(a.list))
	for i := range a.list {
		name := a.list[i].Name
		if e.places[i] = r.find(i, name); e.places[i] < 0 && !k.isRetired(name) {
			unknown = append(unknown, string(name))
		}
	}
	return unknown
}

// attendance is what a round's advice has said of one expert so far.
type attendance uint8

const (
	unmentioned attendance = iota
	asleep
	present
)

// checkAttendance refuses a name given twice, and sleepers under a rule that cannot have any.
// It takes the place from advice that has been overridden.
func (e *Engine) checkAttendance(m *model, r *roster, a *advice) *Fault {
	e.attendance = sized(e.attendance, len(r.names))
	clear(e.attendance)
	awake := 0
	for i, place := range e.places {
		switch {
		case place < 0:
		case i < a.held && e.attendance[place] != unmentioned:
			return Faultf(InvalidField, "%s.%s: given twice, or the name of a built-in expert", a.field(), r.names[place])
		case e.attendance[place] == present:
			e.places[i] = -1
		case a.list[i].Shape == Absent:
			e.attendance[place] = asleep
		default:
			e.attendance[place] = present
			awake++
		}
	}
	if awake < len(r.names) && !m.rules[0].elastic && m.settings.Kind != Series {
		return Faultf(Unsupported, "%s: rule %s needs all %d experts in every round, and %d are missing",
			a.field(), m.rules[0].name, len(r.names), len(r.names)-awake)
	}
	return nil
}

// admit moves a learner, which may not exist yet, to a larger roster.
func (k *keyState) admit(l *learner, horizon int, r *roster) (*learner, *Fault) {
	if l != nil && !l.unformed() {
		l.join(k.model, r)
		return l, nil
	}
	begun := learner{horizon: horizon}
	if l != nil {
		begun = *l
	}
	if err := begun.begin(k.model, r); err != nil {
		return nil, Faultf(Unsupported, "advice: rule %s cannot take these %d experts: %v", k.model.rules[0].name, len(r.names), err)
	}
	return k.putLearner(begun), nil
}

func (p *panel) put(m *model, place int, d *Datum) {
	p.awake[place] = true
	switch n := len(p.awake); p.form {
	case numberForm:
		p.forecasts[place] = m.clamp(d.Number)
	case lossForm:
		p.forecasts[place] = d.Number
	case quantileForm:
		for c, x := range d.List {
			p.forecasts[c*n+place] = m.clamp(x)
		}
	case classForm:
		sum := vec.Sum(d.List)
		if 1-1e-12 < sum && sum < 1+1e-12 {
			sum = 1
		}
		for c, x := range d.List {
			p.forecasts[c*n+place] = x / sum
		}
	case labelForm:
		label := d.label()
		number := slices.Index(p.labels, label)
		if number < 0 {
			number, p.labels = len(p.labels), append(p.labels, label)
		}
		p.forecasts[place] = float64(number)
	}
}

// evenWeights writes the weights of the plain average.
func (p *panel) evenWeights(dst []float64) []float64 {
	dst = sized(dst, len(p.awake))
	awake := len(p.awake)
	if p.sleepers {
		awake = 0
		for _, is := range p.awake {
			if is {
				awake++
			}
		}
	}
	share := 1 / float64(awake)
	for i, is := range p.awake {
		if dst[i] = 0; is {
			dst[i] = share
		}
	}
	return dst
}
