package table

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestInstants(t *testing.T) {
	for want, cells := range map[string][]string{
		"2025-02-03T00:00:00Z": {"2025-02-03", "2025/2/3", "03/02/2025", "3.2.25", "03-02-2025", "3 Feb 2025", "03-Feb-25",
			"Monday, February 3rd, 2025", "2025-W06", "2025-02-03 12:00 AM", "2025-02-02T19:00-05:00"},
		"2025-02-03T13:30:05Z": {"2025-02-03T13:30:05Z", "2025-02-03 14:30:05.000+01", "2025-02-03 19:00:05 +0530", "3/2/2025 1:30:05 pm",
			"2025-02-03 13:30:05 UTC", "20250203 13:30:05", "2025-02-03T10:00:05-03:30"},
		"1999-04-01T00:00:00Z": {"1999-04", "Apr 1999", "Apr-99", "1999Q2", "Q2 1999", "04/1999", "1999M04"},
	} {
		for _, cell := range cells {
			got, ok := ParseInstant(cell, true)
			assert.True(t, ok && got.IsDate, cell)
			assert.Equal(t, want, time.Unix(int64(got.At), 0).UTC().Format(time.RFC3339), cell)
		}
	}
	for _, cell := range []string{"", "noon", "NaN", "31/02/2025", "02/13/2025", "2025-13", "store 12", "12:30"} {
		_, ok := ParseInstant(cell, true)
		assert.False(t, ok, cell)
	}
	american, _ := ParseInstant("02/03/2025", false)
	assert.InDelta(t, time.Date(2025, 2, 3, 0, 0, 0, 0, time.UTC).Unix(), american.At, 0)
	number, _ := ParseInstant("1999.75", false)
	assert.Equal(t, Instant{At: 1999.75}, number)
}
