package trace

import (
	"slices"
	"strings"
)

// Presence notes when each expert last had a forecast, over all keys. A key takes memory only until it is closed.
type Presence struct {
	open map[string]*attendance
	// recent spares a look-up when a key's rounds come together.
	recent *attendance
	place  func(time string) float64
	seen   []Seen
}

// Seen is an expert's last appearance.
type Seen struct {
	// Time is empty if the expert was never awake, or the rounds have no times.
	Time string
	// AtEnd tells whether it was awake at the last time of some key.
	AtEnd bool
	at    float64
}

// moment places a round within its key. Round counts from 1, so the zero moment is "never".
type moment struct {
	time  string
	round int
}

type attendance struct {
	key    string
	latest moment
	// awake holds when each expert last was. It is nil while none has slept.
	awake []moment
}

// NewPresence takes what places a time on the time axis, in order to compare those of different keys.
func NewPresence(experts int, place func(time string) float64) *Presence {
	return &Presence{open: map[string]*attendance{}, place: place, seen: make([]Seen, experts)}
}

// Add notes who was awake in a key's next round.
func (p *Presence) Add(key, time string, awake []bool) {
	a := p.attendance(key)
	if a.awake == nil && slices.Contains(awake, false) {
		a.awake = slices.Repeat([]moment{a.latest}, len(awake))
	}
	a.latest = moment{time, a.latest.round + 1}
	for expert := range a.awake {
		if awake[expert] {
			a.awake[expert] = a.latest
		}
	}
}

func (p *Presence) attendance(key string) *attendance {
	if p.recent == nil || p.recent.key != key {
		p.recent = p.open[key]
	}
	if p.recent == nil {
		p.recent = &attendance{key: strings.Clone(key)}
		p.open[p.recent.key] = p.recent
	}
	return p.recent
}

// Close takes in a key that will have no more rounds. Closing it again does nothing.
func (p *Presence) Close(key string) {
	a := p.open[key]
	if a == nil {
		return
	}
	delete(p.open, key)
	p.recent = nil
	end := p.place(a.latest.time)
	for expert := range p.seen {
		seen, last, at := &p.seen[expert], a.latest, end
		if a.awake != nil {
			last = a.awake[expert]
		}
		if last == a.latest || last.time != "" && last.time == a.latest.time {
			seen.AtEnd = true
		} else {
			at = p.place(last.time)
		}
		if last.time != "" && (seen.Time == "" || at >= seen.at) {
			seen.Time, seen.at = last.time, at
		}
	}
}

// Seen returns each expert's last appearance in the keys that are closed.
func (p *Presence) Seen() []Seen { return p.seen }
