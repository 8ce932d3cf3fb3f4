package format

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/wire"
)

// A Selector picks paths out of JSON text. It is not safe for concurrent use.
type Selector struct{ root *branch }

// branch is one place in the JSON that some path leads to or through.
type branch struct {
	name string
	// fields holds the numbers of the paths that end here.
	fields   []int
	children []*branch
	input    bytes.Buffer
	tokens   jsontext.Decoder
}

// Only a repeat of a name that is picked does harm, and visit finds those at less cost.
var allowDuplicates = jsontext.AllowDuplicateNames(true)

// NewSelector returns a selector of the paths.
func NewSelector(paths []Path) *Selector {
	root := &branch{}
	for field, path := range paths {
		root.add(path, field)
		if len(path) > 1 { // Some producers flatten their objects, and keep the dots in the names.
			root.add(Path{strings.Join(path, ".")}, field)
		}
	}
	return &Selector{root}
}

func (b *branch) add(path Path, field int) {
	for _, name := range path {
		next := b.child([]byte(name))
		if next == nil {
			next = &branch{name: name}
			b.children = append(b.children, next)
		}
		b = next
	}
	b.fields = append(b.fields, field)
}

func (b *branch) child(name []byte) *branch {
	for _, child := range b.children {
		if child.name == string(name) {
			return child
		}
	}
	return nil
}

// Select sets fields[i] to the part of the text at the ith path, or to nil.
func (s *Selector) Select(text []byte, fields []jsontext.Value) error {
	clear(fields)
	text = bytes.Trim(text, " \t\r\n")
	if !s.root.opens(text) {
		s.root.start(text)
		if _, err := s.root.tokens.ReadValue(); err != nil {
			return err
		}
	}
	if err := s.root.visit(text, fields); err != nil {
		return err
	}
	if int(s.root.tokens.InputOffset()) < len(text) {
		return errors.New("more text follows its first value")
	}
	return nil
}

func (b *branch) opens(text []byte) bool {
	return len(b.children) > 0 && len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

func (b *branch) start(text []byte) {
	b.input = *bytes.NewBuffer(text)
	b.tokens.Reset(&b.input, allowDuplicates)
}

func (b *branch) visit(text []byte, fields []jsontext.Value) error {
	for _, field := range b.fields {
		if fields[field] != nil {
			return fmt.Errorf("it has %q twice", b.name)
		}
		fields[field] = text
	}
	if !b.opens(text) {
		return nil
	}
	b.start(text)
	_, err := b.tokens.ReadToken()
	for position := 0; err == nil && b.more(); position++ {
		err = b.visitMember(text, position, fields)
	}
	if err == nil {
		_, err = b.tokens.ReadToken()
	}
	return err
}

func (b *branch) more() bool {
	kind := b.tokens.PeekKind()
	return kind != '}' && kind != ']'
}

func (b *branch) visitMember(text []byte, position int, fields []jsontext.Value) error {
	var child *branch
	if text[0] == '[' {
		child = b.child([]byte(strconv.Itoa(position)))
	} else {
		name, err := b.tokens.ReadValue()
		if err != nil {
			return err
		}
		child = b.child(Unquote(name))
	}
	value, err := b.tokens.ReadValue()
	if err != nil || child == nil {
		return err
	}
	end := int(b.tokens.InputOffset())
	return child.visit(text[end-len(value):end:end], fields)
}

// Unquote returns the text of a valid JSON string.
func Unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return text
}

// selectLeniently also takes a byte-order mark, and NaN where JSON has no place for it.
func (s *Selector) selectLeniently(text []byte, fields []jsontext.Value) error {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	err := s.Select(text, fields)
	if err == nil {
		return nil
	}
	if mended := wire.MendNonNumbers(text); mended != nil && s.Select(mended, fields) == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("the record is not JSON: it goes wrong after byte %d", syntax.ByteOffset)
	}
	return fmt.Errorf("the record is not one JSON value: %w", err)
}

// Items appends the items of a valid JSON list, or the names and values of an object in turn.
func Items(items []jsontext.Value, list jsontext.Value) []jsontext.Value {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(list), allowDuplicates)
	_, err := tokens.ReadToken()
	for err == nil && tokens.PeekKind() != ']' && tokens.PeekKind() != '}' {
		var item jsontext.Value
		item, err = tokens.ReadValue()
		end := int(tokens.InputOffset())
		items = append(items, list[end-len(item):end])
	}
	return items
}

// OnlyMember returns the value of a valid JSON object's one member, or nil if it has more or none.
// Of an envelope of Kafka Connect it returns the payload.
func OnlyMember(object jsontext.Value) jsontext.Value {
	parts := Items(nil, object)
	switch {
	case len(parts) == 2:
		return parts[1]
	case len(parts) == 4 && string(parts[0]) == `"schema"` && string(parts[2]) == `"payload"`:
		return parts[3]
	}
	return nil
}
