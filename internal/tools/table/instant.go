package table

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Instant is the place of a time cell on the time axis.
type Instant struct {
	// At is a date's seconds since 1970, or else the cell's own number. Without a zone a date is in UTC.
	At     float64
	IsDate bool
}

var (
	// A time of day ends the cell. Its groups are hour, minute, second, am or pm, and zone.
	timeOfDay = regexp.MustCompile(`(?i)(?:^|[T\s,]+)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]m)?\s*(?:Z|UTC|GMT)?([-+]\d\d(?::?\d\d)?)?(?: [a-z]{3,4})?$`)
	datePart  = regexp.MustCompile(`\d+|\pL+`)
	// Words that add nothing to a date: weekdays, and the endings of 1st and 2nd.
	dateFiller = regexp.MustCompile(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)\pL*|st|nd|rd|th|m)$`)
)

// ParseInstant reads a time cell: a number, or a date in any usual spelling with or without a time of
// day. dayFirst says how to read 01/02/2025, and the other reading is then never tried.
func ParseInstant(cell string, dayFirst bool) (Instant, bool) {
	number, err := strconv.ParseFloat(cell, 64)
	if err == nil {
		return Instant{At: number}, math.Abs(number) <= math.MaxFloat64
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339, "20060102T150405Z", "20060102T150405"} {
		// The first three are the commonest by far, and the general way takes ten times as long.
		if len(cell) == len(layout) || layout == time.RFC3339 && len(cell) >= 20 {
			t, err := time.Parse(layout, cell)
			if err == nil {
				return Instant{At: float64(t.Unix()) + float64(t.Nanosecond())/1e9, IsDate: true}, true
			}
		}
	}
	date, seconds := cell, 0.0
	if clock := timeOfDay.FindStringSubmatch(cell); clock != nil {
		date, seconds = strings.TrimSuffix(cell, clock[0]), secondsOfDay(clock[1:])
	}
	day, ok := parseDate(date, dayFirst)
	return Instant{At: float64(day.Unix()) + seconds, IsDate: true}, ok
}

// DateOrders returns the values of dayFirst under which all the cells can be read: one, both or none.
func DateOrders(cells []string) (orders []bool) {
	for _, dayFirst := range []bool{false, true} {
		unreadable := slices.ContainsFunc(cells, func(cell string) bool {
			_, ok := ParseInstant(cell, dayFirst)
			return !ok
		})
		if !unreadable {
			orders = append(orders, dayFirst)
		}
	}
	return orders
}

func secondsOfDay(parts []string) float64 {
	number := func(digits string) float64 {
		x, _ := strconv.ParseFloat(strings.Replace(digits, ",", ".", 1), 64) // a part that is left out is 0
		return x
	}
	hour, half, zone := number(parts[0]), strings.ToLower(parts[3]), parts[4]
	if half != "" {
		hour = math.Mod(hour, 12)
	}
	if half == "pm" {
		hour += 12
	}
	seconds := 3600*hour + 60*number(parts[1]) + number(parts[2])
	if zone != "" {
		seconds -= 3600*number(zone[:3]) + 60*number(zone[:1]+strings.TrimPrefix(zone[3:], ":"))
	}
	return seconds
}

// parseDate reads a day, or the first day of a month, quarter or week.
func parseDate(text string, dayFirst bool) (time.Time, bool) {
	// In the shape, Y is a number of four digits, n a shorter one, and M the name of a month.
	var shape string
	var n []int
	for _, part := range datePart.FindAllString(strings.ToLower(text), 8) {
		number, err := strconv.Atoi(part)
		switch {
		case err == nil && len(part) == 4:
			shape, n = shape+"Y", append(n, number)
		case err == nil && len(part) <= 2:
			shape, n = shape+"n", append(n, number)
		case err == nil && len(part) == 8:
			shape, n = shape+"Ynn", append(n, number/10000, number/100%100, number%100)
		case monthNamed(part) > 0:
			shape, n = shape+"M", append(n, monthNamed(part))
		case part == "q" || part == "w":
			shape += part
		case !dateFiller.MatchString(part):
			return time.Time{}, false
		}
	}
	switch shape {
	case "Ynn", "YMn":
		return dayOf(n[0], n[1], n[2])
	case "nMY", "nMn":
		return dayOf(n[2], n[1], n[0])
	case "MnY", "Mnn":
		return dayOf(n[2], n[0], n[1])
	case "nnY", "nnn":
		if dayFirst || strings.Contains(text, ".") {
			return dayOf(n[2], n[1], n[0])
		}
		return dayOf(n[2], n[0], n[1])
	case "Yn", "YM":
		return dayOf(n[0], n[1], 1)
	case "nY", "MY", "Mn":
		return dayOf(n[1], n[0], 1)
	case "Yqn":
		return dayOf(n[0], 3*n[1]-2, 1)
	case "qnY":
		return dayOf(n[1], 3*n[0]-2, 1)
	case "Ywn":
		// The first ISO week is the one that holds 4 January.
		fourth, _ := dayOf(n[0], 1, 4)
		return fourth.AddDate(0, 0, 7*(n[1]-1)-(int(fourth.Weekday())+6)%7), n[1] <= 53
	}
	return time.Time{}, false
}

func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		name := month.String()
		if len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(name[:len(word)], word) {
			return int(month)
		}
	}
	return 0
}

// dayOf takes a year of two digits to lie from 1969 to 2068, as POSIX does.
func dayOf(year, month, day int) (time.Time, bool) {
	if year < 100 {
		year = 1969 + (year+31)%100
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date, int(date.Month()) == month && date.Day() == day
}
