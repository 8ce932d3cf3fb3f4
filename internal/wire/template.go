package wire

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/engine/input"
)

// A producer writes event after event with the same names in the same places. So the decoder
// keeps a few recent events as templates, and reads one that differs from a template only in
// plain values by comparing the rest, which is several times faster than taking it token by token.
// Anything else, and so every syntax error, is left to the tokenizer.
const (
	maxTemplates     = 6
	maxTemplateBytes = 64 << 10
)

type template struct {
	layout *node
	text   []byte
	slots  []slot
	// order stands for the names of the advice, which all events that fit have in common.
	order input.NameOrder
	paths
}

// A slot is where a template has a string, number, true, false or null.
type slot struct {
	start, end int
	// The value goes to targets, or else to the member of field whose name is at text[name:nameEnd].
	targets       []target
	field         field
	name, nameEnd int
}

// note records the value just read, which follows the offset s.start, as a slot of the draft.
func (d *Decoder) note(s slot) {
	s.end = int(d.tokens.InputOffset())
	s.start = s.end - len(bytes.TrimLeft(d.source[s.start:s.end], " \t\r\n,:"))
	switch {
	case s.start < s.end && d.source[s.start] != '{' && d.source[s.start] != '[':
		d.draft.slots = append(d.draft.slots, s)
	case s.targets != nil || s.nameEnd > 0:
		d.irregular = true
	}
}

// remember makes the event just read the first template, in place of the last.
func (d *Decoder) remember(layout *node) {
	if d.irregular || d.event.Fault != nil || len(d.source) > maxTemplateBytes || bytes.IndexByte(d.source, '\\') >= 0 {
		return
	}
	d.draft.layout, d.draft.text, d.draft.paths = layout, append(d.draft.text[:0], d.source...), d.paths
	d.draft.order = input.NewNameOrder()
	d.draft, d.templates[maxTemplates-1] = d.templates[maxTemplates-1], d.draft
	d.promote(maxTemplates - 1)
}

func (d *Decoder) promote(i int) {
	if i > 0 {
		slices.Reverse(d.templates[:i])
		slices.Reverse(d.templates[:i+1])
	}
}

// recall reads the event by a template, if one fits.
func (d *Decoder) recall(layout *node) bool {
	for i := range d.templates {
		if t := &d.templates[i]; t.layout == layout && d.fits(t) {
			d.fill(t)
			d.promote(i)
			return true
		}
	}
	return false
}

// A scalar is a slot's value in the event being read.
type scalar struct {
	start, end int
	// number is set for a number.
	number float64
}

// fits leaves the event's values in d.scalars.
func (d *Decoder) fits(t *template) bool {
	d.scalars = slices.Grow(d.scalars[:0], len(t.slots))[:len(t.slots)]
	text, at, from := d.source, 0, 0
	for i := range t.slots {
		s := &t.slots[i]
		if !bytes.HasPrefix(text[at:], t.text[from:s.start]) {
			return false
		}
		at += s.start - from
		length, number := scanScalar(text[at:])
		if length == 0 {
			return false
		}
		d.scalars[i] = scalar{at, at + length, number}
		at, from = at+length, s.end
	}
	return bytes.Equal(text[at:], t.text[from:])
}

func (d *Decoder) fill(t *template) {
	d.paths = t.paths
	for i := range t.slots {
		s, found := &t.slots[i], &d.scalars[i]
		raw := d.source[found.start:found.end:found.end]
		if s.nameEnd == 0 {
			v := scalarValue(raw, found.number)
			for _, to := range s.targets {
				d.assign(to, &v)
			}
			continue
		}
		named := d.newMember(s.field)
		shift := found.start - s.start
		named.Name = d.source[s.name+shift : s.nameEnd+shift]
		if startsNumber(raw[0]) {
			named.Shape, named.Number = input.Number, found.number
		} else {
			named.Datum = scalarValue(raw, 0).Datum
		}
	}
}

// plain repeats the advice of the event just recalled, if all of it is numbers.
func (d *Decoder) plain(advice []input.Named) input.Plain {
	start := len(d.numbers)
	for i := range advice {
		if advice[i].Shape != input.Number {
			d.numbers = d.numbers[:start]
			return input.Plain{}
		}
		d.numbers = append(d.numbers, advice[i].Number)
	}
	return input.Plain{Order: d.templates[0].order, Numbers: d.numbers[start:]}
}

func startsNumber(c byte) bool { return c-'0' <= 9 || c == '-' }

// scalarValue takes a value without escapes, and the number that it spells if it is one.
func scalarValue(raw []byte, number float64) (v value) {
	v.kind = jsontext.Kind(raw[0])
	switch v.kind {
	case 'n':
	case 't':
		v.Shape, v.Number = input.Number, 1
	case 'f':
		v.Shape = input.Number
	case '"':
		v.spelling = raw[1 : len(raw)-1]
		v.Datum = Quoted(v.spelling)
	default:
		v.kind, v.Shape, v.Number, v.spelling = '0', input.Number, number, raw
	}
	return v
}

// scanScalar returns the length of the value that text starts with, or 0 unless it is a number,
// true, false, null or a valid string without escapes.
func scanScalar(text []byte) (length int, number float64) {
	switch {
	case len(text) == 0:
	case startsNumber(text[0]):
		return scanNumber(text)
	case text[0] == '"':
		for i := 1; i < len(text) && text[i] >= ' ' && text[i] != '\\'; i++ {
			if text[i] == '"' {
				if utf8.Valid(text[1:i]) {
					return i + 1, 0
				}
				break
			}
		}
	default:
		for _, word := range [...]string{"null", "true", "false"} {
			if bytes.HasPrefix(text, []byte(word)) {
				return len(word), 0
			}
		}
	}
	return 0, 0
}

// Up to exactDigits digits are exact as a float, as are these powers, so their quotient is rounded correctly.
const exactDigits = 15

var powersOfTen = [exactDigits]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// scanNumber reads the JSON number that text starts with. Its length is 0 if there is none.
func scanNumber(text []byte) (length int, number float64) {
	first, sign := 0, 1.0
	if text[0] == '-' {
		first, sign = 1, -1
	}
	end, digits := scanDigits(text, first, 0)
	whole, decimals := end-first, 0
	if whole == 0 || whole > 1 && text[first] == '0' {
		return 0, 0
	}
	if end < len(text) && text[end] == '.' {
		point := end + 1
		end, digits = scanDigits(text, point, digits)
		if end == point {
			return 0, 0
		}
		decimals = end - point
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		exponent := end + 1
		if exponent < len(text) && (text[exponent] == '+' || text[exponent] == '-') {
			exponent++
		}
		end, _ = scanDigits(text, exponent, 0)
		if end == exponent {
			return 0, 0
		}
	} else if whole+decimals <= exactDigits {
		return end, sign * float64(digits) / powersOfTen[decimals]
	}
	// The only error is overflow, which gives an infinity for the engine to refuse by name.
	number, _ = strconv.ParseFloat(string(text[:end]), 64)
	return end, number
}

// scanDigits appends the digits from text[at] on to a number, and returns where they end.
func scanDigits(text []byte, at int, number int64) (int, int64) {
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		number = 10*number + int64(text[at]-'0')
	}
	return at, number
}
