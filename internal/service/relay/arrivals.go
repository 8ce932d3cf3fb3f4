package relay

import (
	"time"

	"github.com/weighvane/weighvane/stream"
)

// liveWithin is how long, in milliseconds, a partition that was read to its end counts as having
// nothing more. It is longer than a fetch waits, so only a broker that does not answer outlasts it.
const liveWithin = int64((fetchWait + time.Second) / time.Millisecond)

// arrivals tells when the records of one partition reached it, in Unix milliseconds that never go
// back. While the reader keeps up, that is when it got them, whatever their producers' clocks say.
// In a backlog it is their timestamps, kept between the times that the reader knows to be before
// and after.
type arrivals struct {
	// through is the time before which every record has been seen.
	through int64
	// atEnd is set if the last batch reached the partition's end.
	atEnd bool
	// answered is the earliest, and now the latest, that the broker can have made the present batch.
	answered, now int64
	// The partition ended at the offset seenEnd at the time seenAt, which is 0 if that has been passed.
	seenEnd, seenAt int64
}

// begin takes the times at which a batch was asked for and received.
func (a *arrivals) begin(asked, now int64) {
	a.answered, a.now = now, now
	if now-asked > liveWithin { // The reply may have lain unread, as when the process is paused.
		a.answered = asked
	}
	if a.atEnd && now-a.through <= liveWithin {
		a.through = max(a.through, now)
	}
}

// of returns the time of the first of a batch's remaining records.
func (a *arrivals) of(records []stream.Record) int64 {
	at := records[0].Time.UnixMilli()
	// One record that is stamped ahead of its neighbours must not delay all that follow.
	if len(records) > 1 {
		if next := records[1].Time.UnixMilli(); a.through <= next && next < at {
			at = next
		}
	}
	if a.seenAt != 0 && records[0].Offset >= a.seenEnd {
		a.through, a.seenAt = max(a.through, a.seenAt), 0
	}
	a.through = max(a.through, min(at, a.now), 1)
	return a.through
}

// finish takes the offset after the batch, and the partition's end.
func (a *arrivals) finish(next, end int64) {
	a.atEnd = next >= end
	switch {
	case a.atEnd:
		a.through, a.seenAt = max(a.through, a.answered), 0
	case a.seenAt == 0:
		a.seenEnd, a.seenAt = end, a.answered
	}
}
