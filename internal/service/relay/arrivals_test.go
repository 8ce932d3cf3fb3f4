package relay

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/stream"
)

// timesOf takes a batch with these timestamps from the offset first, of a partition that ends at end.
func (a *arrivals) timesOf(now, first, end int64, stamps ...int64) (times []int64) {
	var records []stream.Record
	for i, stamp := range stamps {
		records = append(records, stream.Record{Offset: first + int64(i), Time: time.UnixMilli(stamp)})
	}
	a.begin(now-10, now)
	for i := range records {
		times = append(times, a.of(records[i:]))
	}
	a.finish(first+int64(len(stamps)), end)
	return times
}

func TestTimestampsCountOnlyInABacklog(t *testing.T) {
	var a arrivals
	assert.Equal(t, []int64{100, 300, 300, 300, 400}, a.timesOf(50_000, 0, 6, 100, 9e9, 300, 5, 400), "one that is ahead or behind moves no other")
	assert.Equal(t, []int64{500, 50_000}, a.timesOf(51_000, 5, 7, 500, 600), "the second was not there at the last fetch")
	assert.Equal(t, []int64{51_400, 51_400}, a.timesOf(51_400, 7, 9, 700, 9e9), "the reader keeps up")
	assert.Equal(t, []int64{51_400, 60_000, 90_000}, a.timesOf(90_000, 9, 12, 800, 60_000, 9e9), "it has been away")
}
