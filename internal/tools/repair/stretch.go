package repair

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/weighvane/weighvane/stream"
)

// Stretch is a run of records, by their timestamps or by their offsets on one partition.
type Stretch struct {
	byTime bool
	// partition is anyPartition when none was named.
	partition int
	// from and to are Unix milliseconds or offsets. The stretch ends before to.
	from, to int64
}

const (
	anyPartition = -1
	openEnd      = math.MaxInt64
)

func (s Stretch) holds(partition int, record *stream.Record) bool {
	at := record.Offset
	if s.byTime {
		at = record.Time.UnixMilli()
	}
	return s.from <= at && at < s.to && (s.partition == anyPartition || s.partition == partition)
}

// check refuses offsets that do not say which of so many partitions they are on.
func (s Stretch) check(partitions int) error {
	switch {
	case s.partition >= partitions:
		return fmt.Errorf("%s: the topic's last partition is %d", s, partitions-1)
	case !s.byTime && s.partition == anyPartition && partitions > 1:
		return fmt.Errorf("%s: each of the topic's %d partitions has its own offsets, so write PARTITION:FIRST..LAST", s, partitions)
	}
	return nil
}

func (s Stretch) String() string {
	spell := func(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }
	var text string
	switch {
	case s.byTime && s.to == openEnd:
		text = "the time from " + spell(s.from) + " on"
	case s.byTime:
		text = "the time from " + spell(s.from) + " until " + spell(s.to)
	case s.to == openEnd:
		text = fmt.Sprintf("the offsets from %d on", s.from)
	default:
		text = fmt.Sprintf("offsets %d to %d", s.from, s.to-1)
	}
	if s.partition != anyPartition {
		text += fmt.Sprintf(" of partition %d", s.partition)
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
	s := Stretch{partition: anyPartition, from: number(parts[2]), to: openEnd}
	if parts[1] != "" {
		s.partition = int(number(parts[1]))
	}
	switch {
	case parts[3] == "":
		s.to = s.from + 1
	case parts[4] != "":
		s.to = number(parts[4]) + 1
	}
	if s.to <= s.from {
		return Stretch{}, fmt.Errorf("%q ends before it starts", text)
	}
	return s, nil
}
