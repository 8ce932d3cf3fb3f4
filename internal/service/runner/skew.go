package runner

import (
	"time"

	"github.com/weighvane/weighvane/stream"
)

// skewPeriod is the least time for which a skew stays on show.
const skewPeriod = time.Minute

// Skew is how far records' timestamps have been from this instance's clock, at most.
type Skew struct{ Ahead, Behind time.Duration }

// skewMeter keeps the largest skews of the present period and the one before.
type skewMeter struct {
	present, previous Skew
	since             time.Time
}

// measure takes records that were written between two times. The first is zero if it is unknown,
// as in a backlog, whose old timestamps are no skew.
func (m *skewMeter) measure(records []stream.Record, after, before time.Time) {
	m.roll(before)
	earliest, latest := before.UnixMilli(), int64(0)
	for i := range records {
		if stamp := records[i].Time.UnixMilli(); stamp > 0 {
			earliest = min(earliest, stamp)
			latest = max(latest, stamp)
		}
	}
	m.present.Ahead = max(m.present.Ahead, time.UnixMilli(latest).Sub(before))
	if !after.IsZero() {
		m.present.Behind = max(m.present.Behind, after.Sub(time.UnixMilli(earliest)))
	}
}

func (m *skewMeter) roll(now time.Time) {
	if now.Sub(m.since) >= skewPeriod {
		*m = skewMeter{previous: m.present, since: now}
	}
}

func (m *skewMeter) read(now time.Time) Skew {
	m.roll(now)
	return Skew{max(m.present.Ahead, m.previous.Ahead), max(m.present.Behind, m.previous.Behind)}
}
