package wire

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/engine/input"
)

// value is one JSON value, read before it is known what it is for.
type value struct {
	input.Datum
	kind jsontext.Kind
	// spelling is a string's text, or a number as it was written.
	spelling []byte
	// unusable marks an object, or a list of anything but numbers.
	unusable bool
}

// name returns a string or number as a key, id or other name.
func (v *value) name() []byte {
	if v.kind == '0' {
		return NumberName(v.spelling)
	}
	return v.spelling
}

// more reports whether the open object or list goes on. After an error it does, so that the
// next read returns the error.
func (d *Decoder) more() bool {
	kind := d.tokens.PeekKind()
	return kind != '}' && kind != ']'
}

func (d *Decoder) end() error {
	_, err := d.tokens.ReadToken()
	return err
}

// readRaw returns the next value as it stands in the event's own text.
func (d *Decoder) readRaw() ([]byte, error) {
	raw, err := d.tokens.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(d.tokens.InputOffset())
	return d.source[end-len(raw) : end : end], nil
}

func (d *Decoder) readName() ([]byte, error) {
	raw, err := d.readRaw()
	if err != nil {
		return nil, err
	}
	return d.unquote(raw)
}

func (d *Decoder) unquote(raw []byte) ([]byte, error) {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], nil
	}
	start := len(d.text)
	var err error
	d.text, err = jsontext.AppendUnquote(d.text, raw)
	return d.text[start:], err
}

func (d *Decoder) skip() error {
	depth := d.tokens.StackDepth()
	for {
		if _, err := d.tokens.ReadToken(); err != nil {
			return err
		}
		switch now := d.tokens.StackDepth(); {
		case now > maxDepth:
			return errTooDeep
		case now <= depth:
			return nil
		}
	}
}

func (d *Decoder) readValue() (value, error) {
	v := value{kind: d.tokens.PeekKind()}
	switch v.kind {
	case '{':
		v.unusable = true
		return v, d.skip()
	case '[':
		return d.readList()
	}
	raw, err := d.readRaw()
	if err != nil {
		return v, err
	}
	var number float64
	switch v.kind {
	case '"':
		v.spelling, err = d.unquote(raw)
		v.Datum = Quoted(v.spelling)
		return v, err
	case '0':
		_, number = scanNumber(raw)
	}
	return scalarValue(raw, number), nil
}

// Quoted reads text as an event's string is read: a number if it spells one, and absent if empty.
func Quoted(text []byte) input.Datum {
	if len(text) > 0 && 'A' <= text[0] && text[0] <= 'z' {
		return input.Datum{Shape: input.Text, Text: text}
	}
	digits := bytes.TrimSpace(text)
	if len(digits) == 0 {
		return input.Datum{}
	}
	if len(bytes.TrimLeft(digits, "0123456789+-.eE")) == 0 {
		if x, err := strconv.ParseFloat(string(digits), 64); err == nil {
			return input.Datum{Shape: input.Number, Number: x, Text: text}
		}
	}
	return input.Datum{Shape: input.Text, Text: text}
}

func (d *Decoder) readList() (value, error) {
	list := value{kind: '['}
	if _, err := d.tokens.ReadToken(); err != nil {
		return list, err
	}
	if d.tokens.StackDepth() > maxDepth {
		return list, errTooDeep
	}
	start, missing := len(d.numbers), 0
	for d.more() {
		item, err := d.readValue()
		if err != nil {
			return list, err
		}
		list.unusable = list.unusable || item.Shape != input.Number
		d.numbers = append(d.numbers, item.Number)
		if item.kind == 'n' || item.SpellsMissing() {
			missing++
		}
	}
	if missing > 0 && missing == len(d.numbers)-start {
		list.unusable = false // A row of missing numbers is a missing forecast.
	} else if !list.unusable {
		list.Shape, list.List = input.List, d.numbers[start:]
	}
	return list, d.end()
}

// readMembers reads an object of named values, such as advice.
func (d *Decoder) readMembers(t target) error {
	if kind := d.tokens.PeekKind(); kind != '{' {
		if kind != 'n' {
			d.refuse(t, `must be an object of names and values, such as {"a":1}`)
		}
		return d.skip()
	}
	_, err := d.tokens.ReadToken()
	for err == nil && d.more() {
		if t.member, err = d.readName(); err == nil {
			var v value
			quote := int(d.tokens.InputOffset()) - 1
			v, err = d.readValue()
			d.note(slot{start: quote + 1, field: t.field, name: quote - len(t.member), nameEnd: quote})
			d.assignMember(t, &v)
		}
	}
	if err != nil {
		return err
	}
	return d.end()
}

func (d *Decoder) readEligible(t target) error {
	if kind := d.tokens.PeekKind(); kind != '[' {
		if kind != 'n' {
			d.refuse(t, "must be a list of arms")
		}
		return d.skip()
	}
	start := len(d.names)
	d.irregular = true
	_, err := d.tokens.ReadToken()
	for err == nil && d.more() {
		var v value
		v, err = d.readValue()
		d.names = append(d.names, d.textOf(t, &v))
	}
	if err != nil {
		return err
	}
	d.event.Eligible, d.event.HasEligible = d.names[start:], true
	return d.end()
}
