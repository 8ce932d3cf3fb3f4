package broker

import "sort"

// marksPerLimit is how finely a partition's size is known, and so how finely it is trimmed.
const marksPerLimit = 256

// place is one partition of a topic.
type place struct {
	topic     string
	partition int32
}

// amount is a stretch of log: its bytes take disk, and its batches take memory in kfake's index.
type amount struct{ bytes, batches int64 }

func (a amount) minus(b amount) amount { return amount{a.bytes - b.bytes, a.batches - b.batches} }

// limits holds the bytes that one partition may keep, and the batches that all may keep together.
type limits amount

// usage knows about how much of a partition's log lies from any offset on.
type usage struct {
	limits limits
	// written counts from the oldest record that was there at the start.
	written amount
	marks   []mark
}

// mark holds what had been written before an offset.
type mark struct {
	offset int64
	before amount
}

func (u *usage) needsMark() bool {
	if len(u.marks) == 0 {
		return true
	}
	since := u.written.minus(u.marks[len(u.marks)-1].before)
	return since.bytes > u.limits.bytes/marksPerLimit || since.batches > u.limits.batches/marksPerLimit
}

// mark takes the offset of the next batch.
func (u *usage) mark(offset int64) {
	if len(u.marks) > 0 && offset < u.marks[len(u.marks)-1].offset {
		u.marks = nil // the topic was created again
	}
	u.marks = append(u.marks, mark{offset, u.written})
}

func (u *usage) add(bytes int64) {
	u.written.bytes += bytes
	u.written.batches++
}

// lastMarkBy returns the place of the last mark at or before an offset, or else of the first.
func (u *usage) lastMarkBy(offset int64) int {
	return max(sort.Search(len(u.marks), func(i int) bool { return u.marks[i].offset > offset })-1, 0)
}

// from returns at least what the log holds from an offset on.
func (u *usage) from(offset int64) amount {
	if len(u.marks) == 0 {
		return amount{}
	}
	return u.written.minus(u.marks[u.lastMarkBy(offset)].before)
}

// trim forgets the oldest records until no more than keep is left, but none from the offset until
// on, and never the newest. It returns the offset at which the log is then to start.
func (u *usage) trim(keep amount, until int64) (start int64, trimmed bool) {
	for len(u.marks) > 1 && u.marks[1].offset <= until {
		if held := u.from(0); held.bytes <= keep.bytes && held.batches <= keep.batches {
			break
		}
		u.marks = u.marks[1:]
		start, trimmed = u.marks[0].offset, true
	}
	return start, trimmed
}
