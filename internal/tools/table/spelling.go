package table

import "strings"

// timeReader reads the times of one file, whose first rows say whether days or months come first.
type timeReader struct {
	// orders lists the values of dayFirst under which those rows can be read.
	orders []bool
	known  map[string]reading
}

type reading struct {
	Instant
	ok bool
}

func newTimeReader(r *roles) *timeReader {
	var cells []string
	for _, column := range []int{r.time, r.cutoff} {
		if column >= 0 {
			cells = append(cells, r.cells(column)...)
		}
	}
	return &timeReader{orders: DateOrders(cells), known: map[string]reading{}}
}

// read fails unless a cell can be read in exactly one way.
func (t *timeReader) read(cell string) (Instant, bool) {
	if t.orders == nil || cell == "" {
		return Instant{}, false
	}
	r, seen := t.known[cell]
	if !seen {
		one, oneOK := ParseInstant(cell, t.orders[0])
		other, otherOK := ParseInstant(cell, t.orders[len(t.orders)-1])
		// Past 2^53, as with nanoseconds, different numbers would be read as one.
		r = reading{one, oneOK && otherOK && one == other && one.At < 1<<53}
		t.known[strings.Clone(cell)] = r
	}
	return r.Instant, r.ok
}

// spellings gives each instant the spelling under which it was first met, since teams differ in theirs.
type spellings struct {
	first  map[Instant]string
	file   *roles
	reader *timeReader
}

func (s *spellings) of(file *roles, cell string) string {
	if s.file != file {
		s.file, s.reader = file, newTimeReader(file)
	}
	instant, ok := s.reader.read(cell)
	if !ok {
		return cell
	}
	if s.first == nil {
		s.first = map[Instant]string{}
	}
	if s.first[instant] == "" {
		s.first[instant] = strings.Clone(cell)
	}
	return s.first[instant]
}
