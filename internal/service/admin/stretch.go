package admin

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weighvane/weighvane/stream"
)

// Stretch is a run of records, by their timestamps or by their offsets on one partition.
type Stretch struct {
	ByTime bool `json:"by_time,omitempty"`
	// Partition is anyPartition when none was named.
	Partition int `json:"partition"`
	// From and To are Unix milliseconds or offsets. The stretch ends before To.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Before is the offset at which a remembered stretch with no end of its own ends, or 0.
	Before int64 `json:"before,omitempty"`
}

const (
	anyPartition = -1
	openEnd      = math.MaxInt64
)

// Holds reports whether a partition's record is in the stretch.
func (s Stretch) Holds(partition int, record *stream.Record) bool {
	if s.Before > 0 && record.Offset >= s.Before {
		return false
	}
	at := record.Offset
	if s.ByTime {
		at = record.Time.UnixMilli()
	}
	return s.From <= at && at < s.To && s.Touches(partition)
}

// Touches reports whether the stretch can hold records of a partition.
func (s Stretch) Touches(partition int) bool {
	return s.Partition == anyPartition || s.Partition == partition
}

// Closed returns the stretch as it is remembered. "From then on" must not take in what comes after
// the rebuild, so it ends where the log did, and in an empty log nothing is left of it.
func (s Stretch) Closed(logEnd int64) (closed Stretch, remains bool) {
	if s.To == openEnd && s.Before == 0 {
		s.Before = logEnd
		return s, logEnd > 0
	}
	return s, true
}

// Remembered is String for a stretch that has been closed.
func (s Stretch) Remembered() string {
	if s.To == openEnd {
		return s.String() + ", up to that rebuild"
	}
	return s.String()
}

// ID is a short name for the stretch, the same on every partition.
func (s Stretch) ID() string {
	return fmt.Sprintf("%06x", xxhash.Sum64String(s.String())>>40)
}

// Check refuses offsets that do not say which of so many partitions they are on.
func (s Stretch) Check(partitions int) error {
	switch {
	case s.Partition >= partitions:
		return fmt.Errorf("%s: the topic's last partition is %d", s, partitions-1)
	case !s.ByTime && s.Partition == anyPartition && partitions > 1:
		return fmt.Errorf("%s: each of the topic's %d partitions has its own offsets, so write PARTITION:FIRST..LAST", s, partitions)
	}
	return nil
}

func (s Stretch) String() string {
	spell := func(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }
	var text string
	switch {
	case s.ByTime && s.To == openEnd:
		text = "the time from " + spell(s.From) + " on"
	case s.ByTime:
		text = "the time from " + spell(s.From) + " until " + spell(s.To)
	case s.To == openEnd:
		text = fmt.Sprintf("the offsets from %d on", s.From)
	default:
		text = fmt.Sprintf("offsets %d to %d", s.From, s.To-1)
	}
	if s.Partition != anyPartition {
		text += fmt.Sprintf(" of partition %d", s.Partition)
	}
	return text
}

var offsetsPattern = regexp.MustCompile(`^\s*(?:(\d{1,6})\s*:)?\s*(\d{1,18})\s*(?:(\.\.|-)\s*(\d{1,18})?)?\s*$`)

// ParseOffsets reads PARTITION:FIRST..LAST, which includes both. Without LAST it has no end.
func ParseOffsets(text string) (Stretch, error) {
	parts := offsetsPattern.FindStringSubmatch(text)
	if parts == nil {
		return Stretch{}, fmt.Errorf("%q is not a stretch of offsets such as 0:1200..1350", text)
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64) // the pattern admits only what fits
		return n
	}
	s := Stretch{Partition: anyPartition, From: number(parts[2]), To: openEnd}
	if parts[1] != "" {
		s.Partition = int(number(parts[1]))
	}
	switch {
	case parts[3] == "":
		s.To = s.From + 1
	case parts[4] != "":
		s.To = number(parts[4]) + 1
	}
	if s.To <= s.From {
		return Stretch{}, fmt.Errorf("%q ends before it starts", text)
	}
	return s, nil
}
