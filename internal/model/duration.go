package model

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration is a length of time written like "90s", "48h", "7d" or "1d12h".
type Duration time.Duration

// UnmarshalText reads a duration that is not negative. Off is 0.
func (d *Duration) UnmarshalText(text []byte) error {
	spelled := string(text)
	if strings.EqualFold(spelled, "off") || strings.EqualFold(spelled, "false") {
		spelled = "0"
	}
	var days time.Duration
	var err error
	if count, rest, found := strings.Cut(spelled, "d"); found && !strings.ContainsAny(count, "hms") {
		// Reading days as hours leaves the number's syntax to the standard library.
		days, err = time.ParseDuration(count + "h")
		spelled = rest
		if rest == "" {
			spelled = "0"
		}
	}
	rest, restErr := time.ParseDuration(spelled)
	const century = 36500 * day
	if err != nil || restErr != nil || days < 0 || rest < 0 || days > century/24 || rest > century {
		return fmt.Errorf("%q is not a duration such as 90s, 48h or 7d", text)
	}
	*d = Duration(24*days + rest)
	return nil
}

// MarshalText writes the form that UnmarshalText reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	for _, unit := range []struct {
		size   time.Duration
		suffix string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if d > 0 && time.Duration(d)%unit.size == 0 {
			return strconv.FormatInt(int64(time.Duration(d)/unit.size), 10) + unit.suffix
		}
	}
	return time.Duration(d).String()
}

// Millis returns the whole milliseconds, which are the unit of the engine's clock.
func (d Duration) Millis() int64 { return time.Duration(d).Milliseconds() }
