package admin

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // containers and Windows have no zone files
)

const timesExample = "2026-01-05T10:00Z..2026-01-05T12:30Z"

var (
	rangeSeparator = regexp.MustCompile(`(?i)\.{2,3}| to `)
	unixTime       = regexp.MustCompile(`^(\d{10}|\d{13})$`)
	// A moment is a date, a time of day and a zone, any of which may be missing.
	momentPattern = regexp.MustCompile(`(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d? [a-z]+ \d{4}|[a-z]+ \d\d?,? \d{4})?[T_, ]*` +
		`(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?)? ?((?:[a-z]|[-+]\d).*)?$`)
	dayOrMonthFirst = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d`)
	zoneOffset      = regexp.MustCompile(`(?i)^(?:utc|gmt)?([-+])(\d\d?):?([0-5]\d)?(?: [a-z]{3,5})?$`)

	dateLayouts  = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
	clockLayouts = []string{"15:04", "15:04:05", "3:04PM", "3:04:05PM"}
)

// moment is one end of a stretch as it was typed.
type moment struct{ text, date, clock, zone string }

// ParseTimes reads FROM..UNTIL, which includes FROM but not UNTIL. Without UNTIL it has no end.
// The ends share a date or a zone that only one of them gives.
func ParseTimes(text string) (Stretch, error) {
	ends := rangeSeparator.Split(strings.Join(strings.Fields(text), " "), -1)
	if len(ends) != 2 || ends[0] == "" {
		return Stretch{}, fmt.Errorf("%q is not a stretch of time such as %s", text, timesExample)
	}
	from, until := splitMoment(ends[0]), splitMoment(ends[1])
	from.zone, until.zone = cmp.Or(from.zone, until.zone), cmp.Or(until.zone, from.zone)
	if from.clock == "" {
		from.clock = "0:00"
	}
	until.date = cmp.Or(until.date, from.date)

	s := Stretch{ByTime: true, Partition: anyPartition, To: openEnd}
	var err error
	if s.From, err = from.millis(); err != nil {
		return Stretch{}, fmt.Errorf("%q %w", from.text, err)
	}
	if until.text == "" || strings.EqualFold(until.text, "now") {
		return s, nil
	}
	if s.To, err = until.millis(); err != nil {
		return Stretch{}, fmt.Errorf("%q %w", until.text, err)
	}
	if s.To <= s.From {
		return Stretch{}, fmt.Errorf("%q does not end after it starts", text)
	}
	return s, nil
}

func splitMoment(text string) moment {
	m := moment{text: strings.TrimSpace(text)}
	if parts := momentPattern.FindStringSubmatch(m.text); parts != nil && parts[1]+parts[2] != "" {
		m.date, m.clock, m.zone = strings.ReplaceAll(parts[1], ",", ""), strings.ToUpper(strings.ReplaceAll(parts[2], " ", "")), parts[3]
	}
	return m
}

// millis gives an error that completes a sentence which starts with the moment's text.
func (m moment) millis() (int64, error) {
	if unixTime.MatchString(m.text) {
		return strconv.ParseInt((m.text + "000")[:13], 10, 64)
	}
	date, isDate := parseAny(dateLayouts, m.date)
	clock, isClock := parseAny(clockLayouts, m.clock)
	switch {
	case dayOrMonthFirst.MatchString(m.text):
		return 0, errors.New("could have the day or the month first: write the year first, as in 2026-01-05")
	case isDate && m.clock == "" && splitMoment(m.text).date != "":
		return 0, errors.New("could mean the start of that day or its end: add a time of day")
	case !isDate || !isClock:
		return 0, errors.New("is not a time such as 2026-01-05T10:00Z, or Unix seconds or milliseconds")
	}
	zone, err := parseZone(m.zone)
	if err != nil {
		return 0, err
	}
	at := time.Date(date.Year(), date.Month(), date.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone)
	shows := func(t time.Time) bool { return t.Hour() == clock.Hour() && t.Minute() == clock.Minute() }
	if !shows(at) || shows(at.Add(time.Hour)) || shows(at.Add(-time.Hour)) {
		return 0, fmt.Errorf("falls where the clocks change in %s: give an offset such as +01:00 instead", zone)
	}
	return at.UnixMilli(), nil
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func parseZone(name string) (*time.Location, error) {
	const choices = "add Z or UTC, an offset such as +01:00, or a place such as Europe/Paris"
	if parts := zoneOffset.FindStringSubmatch(name); parts != nil {
		offset, err := time.ParseDuration(parts[1] + parts[2] + "h" + cmp.Or(parts[3], "0") + "m")
		if err == nil && offset.Abs() <= 14*time.Hour {
			return time.FixedZone(name, int(offset.Seconds())), nil
		}
	}
	switch strings.ToUpper(name) {
	case "":
		return nil, errors.New("has no time zone: " + choices)
	case "Z", "UTC", "GMT":
		return time.UTC, nil
	}
	// Abbreviations such as CST and IST each stand for several zones.
	if zone, err := time.LoadLocation(name); err == nil && strings.Contains(name, "/") {
		return zone, nil
	}
	return nil, fmt.Errorf("has the unknown or ambiguous time zone %q: %s", name, choices)
}
