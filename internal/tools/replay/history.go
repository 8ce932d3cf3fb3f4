package replay

import (
	"bytes"
	"io"
	"slices"
	"time"

	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/stream"
)

// A record that changes settings also says what they were before, and some speak of earlier
// offsets. So they are looked for before any event is applied. A pipe is read ahead until it
// pauses, has caught up with the present, or has given maxAheadBytes.
const (
	maxAheadBytes = 256 << 20
	aheadPause    = time.Second
)

// survey finds the admin records of a whole input. It leaves a fault in reading for the main pass to meet.
func (r *replayer) survey(input io.Reader) {
	lines := NewLines(input)
	for batch := lines.Next(nil); len(batch) > 0; batch = lines.Next(batch) {
		r.collect(batch)
	}
}

// readAhead surveys the start of a pipe. It returns the lines that it has read, and their next
// batch, which may be long in coming.
func (r *replayer) readAhead(lines *Lines, batch []Line) (held []Line, next <-chan []Line) {
	began := time.Now()
	batches := make(chan []Line, 1)
	for size := 0; len(batch) > 0; {
		r.collect(batch)
		for _, line := range batch {
			held = append(held, Line{line.Number, bytes.Clone(line.Text)})
			size += len(line.Text)
		}
		go func() { batches <- lines.Next(nil) }()
		last, _, _ := ReadRecord(held[len(held)-1].Text) // a bad line is reported when it is applied
		if size > maxAheadBytes || last.Time.After(began) && last.Time.Before(time.Now().Add(time.Minute)) {
			return held, batches
		}
		select {
		case batch = <-batches:
		case <-time.After(aheadPause):
			return held, batches
		}
	}
	batches <- nil
	return held, batches
}

func (r *replayer) collect(lines []Line) {
	for _, line := range lines {
		if !bytes.Contains(line.Text, []byte(`"admin"`)) {
			continue
		}
		record, _, err := ReadRecord(line.Text)
		if group, isAdmin := admin.GroupOf(&record); err == nil && isAdmin {
			r.add(group, &record)
			if !slices.Contains(r.groups, group) {
				r.groups = append(r.groups, group)
			}
		}
	}
}

// groupPartition names a history. Deployments that share a topic each have their own.
type groupPartition struct {
	group     string
	partition int
}

func (r *replayer) add(group string, record *stream.Record) {
	// The service has ignored one that cannot be read, too.
	if decoded, _ := admin.Decode(record, group); decoded != nil {
		r.historyOf(group, record.Partition).Add(decoded, record.Offset)
	}
}

func (r *replayer) historyOf(group string, partition int) *admin.History {
	place := groupPartition{group, partition}
	if r.histories[place] == nil {
		r.histories[place] = &admin.History{}
	}
	return r.histories[place]
}

// chooseGroup settles whose admin records are followed: the given group's, or else the first one's.
func (r *replayer) chooseGroup() {
	if len(r.groups) > 0 && !slices.Contains(r.groups, r.Group) {
		r.Group = r.groups[0]
	}
}
