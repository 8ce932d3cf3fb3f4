package admin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/service/admin"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{
		"2026-01-05T10:00:00Z..2026-01-05T12:30:00Z", "2026-01-05t10:00z...2026-01-05t12:30z", " 2026-01-05 10:00 UTC .. 12:30 ",
		"2026-01-05 10:00..12:30 utc", "2026/1/5 11:00+01:00..13:30", "2026-01-05 05:00:00.000 -0500 EST..2026-01-05 12:30Z",
		"2026-01-05 11:00..13:30 Europe/Paris", "5 Jan 2026 10:00 to 12:30 GMT", "January 5, 2026, 10:00 am..12:30 PM UTC",
		"2026-01-05 15:30..18:00 UTC+5:30", "1767607200..1767616200000", "2026-01-05\u00a010:00..12:30Z",
	} {
		stretch, err := admin.ParseTimes(text)
		if assert.NoError(t, err, text) {
			assert.Equal(t, "the time from 2026-01-05T10:00:00Z until 2026-01-05T12:30:00Z", stretch.String(), text)
		}
	}
	for _, text := range []string{"2026-01-05 UTC..", "2026-01-05Z..now"} {
		stretch, err := admin.ParseTimes(text)
		assert.NoError(t, err)
		assert.Equal(t, "the time from 2026-01-05T00:00:00Z on", stretch.String())
	}
	for text, cause := range map[string]string{
		"2026-01-05 10:00..12:30":                 "no time zone",
		"2026-01-05 10:00..12:30 CST":             "ambiguous time zone",
		"01/05/2026 10:00..12:30 UTC":             "day or the month first",
		"2026-01-05..2026-01-06 UTC":              "start of that day or its end",
		"2026-03-29 02:30..04:00 Europe/Paris":    "clocks change",
		"2026-10-25 02:30..04:00 Europe/Paris":    "clocks change",
		"2026-01-05 23:00..01:00 UTC":             "does not end after it starts",
		"2026-02-30 10:00..12:30 UTC":             "is not a time",
		"10:00..12:30 UTC":                        "is not a time",
		"2026-01-05 10:00 UTC..tomorrow":          "is not a time",
		"20260105..20260106":                      "is not a time",
		"2026-01-05T10:00Z":                       "not a stretch",
		"2026-01-05 10:00 UTC..11:00..12:00":      "not a stretch",
		"2026-01-05 10:00-12:00..2026-01-05 9:00": "does not end after",
	} {
		_, err := admin.ParseTimes(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestOffsetsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"3:10..20": "offsets 10 to 20 of partition 3", "3: 10 - 20": "offsets 10 to 20 of partition 3",
		"7": "offsets 7 to 7", "0:7..": "the offsets from 7 on of partition 0",
	} {
		stretch, err := admin.ParseOffsets(text)
		assert.NoError(t, err)
		assert.Equal(t, want, stretch.String())
	}
	for _, text := range []string{"", "20..10", "-1..5", "1,000..2,000", "0:1..99999999999999999999"} {
		_, err := admin.ParseOffsets(text)
		assert.Error(t, err, text)
	}
}
