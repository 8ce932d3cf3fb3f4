package sources

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/internal/wire"
)

// instantReader reads ids that are instants. Records that follow each other often have the same.
type instantReader struct {
	last   []byte
	lastAt time.Time
}

func (r *instantReader) read(id jsontext.Value) (time.Time, bool) {
	if string(id) == string(r.last) {
		return r.lastAt, true
	}
	at, ok := instantOf(id)
	if ok {
		r.last, r.lastAt = append(r.last[:0], id...), at
	}
	return at, ok
}

// instantOf reads a JSON string or number as an instant, in UTC.
func instantOf(id jsontext.Value) (at time.Time, ok bool) {
	switch id.Kind() {
	case '"':
		at, ok = parseInstant(strings.TrimSpace(string(format.Unquote(id))))
	case '0':
		at, ok = parseInstant(string(wire.NumberName(id)))
	}
	at = at.UTC()
	return at, ok && 0 < at.Year() && at.Year() <= 9999
}

var (
	// yearFirst is ISO 8601 with the liberties that databases and dataframes take. The name of a
	// zone may follow its offset, as Java and Go write it. Dates with the year last are left out,
	// since 01/02/2026 has two readings.
	yearFirst = regexp.MustCompile(`(?i)^((?:19|2\d)\d\d)[-/]?(\d\d)[-/]?(\d\d)` +
		`(?:[T _]?(\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d{1,9}))?)?)?)?` +
		` ?(?:Z|UTC|GMT|([+-]\d\d)(?::?(\d\d))?(?: [A-Z]+)?)?(?:\[[\w/+-]+\])?$`)
	count = regexp.MustCompile(`^(\d{9,19})(?:\.(\d{1,9}))?$`)
)

// parseInstant takes a time without a zone as UTC.
func parseInstant(text string) (time.Time, bool) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, true
	}
	// Twelve or fourteen digits that spell a date are one: as counts they are in the 1970s or after 2600.
	if parts := count.FindStringSubmatch(text); parts != nil {
		at, spelled := parseYearFirst(text)
		if digits := len(parts[1]); spelled && (digits == 12 || digits == 14) {
			return at, true
		}
		return parseCount(parts[1], parts[2])
	}
	return parseYearFirst(text)
}

func parseYearFirst(text string) (time.Time, bool) {
	parts := yearFirst.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, false
	}
	for i, absent := range []string{4: "00", 5: "00", 6: "00", 7: "0", 8: "+00", 9: "00"} {
		if parts[i] == "" {
			parts[i] = absent
		}
	}
	at, err := time.Parse("20060102150405-0700", strings.Join(parts[1:7], "")+"."+parts[7]+parts[8]+parts[9])
	return at, err == nil
}

// parseCount tells the unit of a count since 1970 from its digits, which holds from 1973 to 2286.
func parseCount(whole, fraction string) (time.Time, bool) {
	const nanoDigits = 9
	belowSecond := (len(whole) - 8) / 3 * 3
	split := len(whole) - belowSecond
	seconds, _ := strconv.ParseInt(whole[:split], 10, 64)
	nanos, _ := strconv.ParseInt((whole[split:] + fraction + strings.Repeat("0", nanoDigits))[:nanoDigits], 10, 64)
	return time.Unix(seconds, nanos), split >= 9
}
