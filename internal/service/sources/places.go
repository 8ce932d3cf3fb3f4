package sources

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/internal/wire"
)

// Names with a meaning of their own in a path.
const (
	wholeValue = "$"
	kafkaKey   = "$key"
	everyItem  = "*"
)

// A place is where a record holds something. Its value is that of the record last read.
type place struct {
	// text is the path as the settings spell it.
	text  string
	inKey bool
	// number says which of the paths read from the key or the value is this place's.
	number int
	// each picks from every item of the list at that path, for a path such as points[*].kwh.
	each  *format.Selector
	list  []byte
	value jsontext.Value
}

// places gathers the paths that a source reads.
type places struct {
	all                  []*place
	valuePaths, keyPaths []format.Path
}

// parse returns nil for text that is not a path.
func (ps *places) parse(text string) *place {
	path := wire.ParsePath(text)
	switch {
	case path == nil:
		return nil
	case text == wholeValue:
		path = nil
	}
	return ps.add(text, path)
}

func (ps *places) add(text string, path format.Path) *place {
	p := &place{text: text}
	paths := &ps.valuePaths
	if len(path) > 0 && path[0] == kafkaKey {
		p.inKey, path, paths = true, path[1:], &ps.keyPaths
	}
	if star := slices.Index(path, everyItem); star >= 0 {
		p.each, path = format.NewSelector([]format.Path{path[star+1:]}), path[:star]
	}
	p.number = slices.IndexFunc(*paths, func(other format.Path) bool { return slices.Equal(path, other) })
	if p.number < 0 {
		p.number, *paths = len(*paths), append(*paths, path)
	}
	ps.all = append(ps.all, p)
	return p
}

// fill gives their values to the places in the key, or to those in the record's value.
func (ps *places) fill(inKey bool, fields []jsontext.Value) {
	for _, p := range ps.all {
		if p.inKey != inKey {
			continue
		}
		p.value = fields[p.number]
		if p.each != nil {
			p.pickFromEach()
		}
	}
}

func (p *place) pickFromEach() {
	if p.value.Kind() != '[' {
		p.value = nil
		return
	}
	p.list = append(p.list[:0], '[')
	var picked [1]jsontext.Value
	found := false
	for i, item := range format.Items(nil, p.value) {
		if i > 0 {
			p.list = append(p.list, ',')
		}
		if p.each.Select(item, picked[:]) == nil && picked[0] != nil {
			p.list, found = append(p.list, picked[0]...), true
		} else {
			p.list = append(p.list, "null"...)
		}
	}
	p.list = append(p.list, ']')
	// A name that no item has is a wrong path, and must not pass for a list of missing forecasts.
	p.value = nil
	if found || len(p.list) == len("[]") {
		p.value = p.list
	}
}

// given reports whether the place is mapped and the record has something other than null there.
func (p *place) given() bool { return p != nil && len(p.value) > 0 && p.value[0] != 'n' }
