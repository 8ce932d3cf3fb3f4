package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Kafka Connect, and so Debezium, writes decimals as bytes and instants as counts. Only a name in
// the schema tells them from other bytes and counts.
const (
	connectDecimal  = "org.apache.kafka.connect.data.Decimal"
	variableDecimal = "io.debezium.data.VariableScaleDecimal"
)

var connectInstants = map[string]func(count int64) time.Time{
	"org.apache.kafka.connect.data.Date":      fromDays,
	"org.apache.kafka.connect.data.Timestamp": time.UnixMilli,
	"io.debezium.time.Date":                   fromDays,
	"io.debezium.time.Timestamp":              time.UnixMilli,
	"io.debezium.time.MicroTimestamp":         time.UnixMicro,
	"io.debezium.time.NanoTimestamp":          func(count int64) time.Time { return time.Unix(0, count) },
}

func fromDays(days int64) time.Time { return time.Unix(days*24*60*60, 0) }

// connectType is the part of a JSON record's schema that leads to Connect's own types.
type connectType struct {
	name   string
	scale  int
	fields map[string]*connectType
	// items is the type of a list's items, or of a map's values.
	items *connectType
}

// pruned returns nil for a type that has nothing to convert.
func (t *connectType) pruned() *connectType {
	if len(t.fields) == 0 && t.items == nil && t.name != connectDecimal && t.name != variableDecimal && connectInstants[t.name] == nil {
		return nil
	}
	return t
}

func (t *connectType) add(name string, field *connectType) {
	if field == nil {
		return
	}
	if t.fields == nil {
		t.fields = map[string]*connectType{}
	}
	t.fields[name] = field
}

// embeddedSchema is the schema that Connect's JsonConverter puts beside each payload.
type embeddedSchema struct {
	Name, Field   string
	Parameters    struct{ Scale string }
	Fields        []embeddedSchema
	Items, Values *embeddedSchema
}

func (s *embeddedSchema) connectType() *connectType {
	if s == nil {
		return nil
	}
	t := &connectType{name: s.Name, items: cmp.Or(s.Items, s.Values).connectType()}
	t.scale, _ = strconv.Atoi(s.Parameters.Scale)
	for i := range s.Fields {
		t.add(s.Fields[i].Field, s.Fields[i].connectType())
	}
	return t.pruned()
}

// jsonSchema is what Connect's JsonSchemaConverter registers.
type jsonSchema struct {
	Title       string
	Parameters  struct{ Scale string } `json:"connect.parameters"`
	Properties  map[string]*jsonSchema
	Items       *jsonSchema
	Values      *jsonSchema `json:"additionalProperties"`
	OneOf       []*jsonSchema
	Ref         string `json:"$ref"`
	Definitions map[string]*jsonSchema
}

// connectType follows each reference once, so that a recursive schema ends.
func (s *jsonSchema) connectType(root *jsonSchema, followed map[string]*connectType) *connectType {
	if s == nil {
		return nil
	}
	if name, local := strings.CutPrefix(s.Ref, "#/definitions/"); local {
		if _, seen := followed[name]; !seen {
			followed[name] = nil
			followed[name] = root.Definitions[name].connectType(root, followed)
		}
		return followed[name]
	}
	for _, option := range s.OneOf {
		if t := option.connectType(root, followed); t != nil {
			return t
		}
	}
	t := &connectType{name: s.Title, items: cmp.Or(s.Items.connectType(root, followed), s.Values.connectType(root, followed))}
	t.scale, _ = strconv.Atoi(s.Parameters.Scale)
	for name, property := range s.Properties {
		t.add(name, property.connectType(root, followed))
	}
	return t.pruned()
}

// compileJSONSchema uses a schema only for Connect's types. The producer's serializer has
// validated the record, and the engine checks what it takes from it.
func compileJSONSchema(text string) compiled {
	var schema jsonSchema
	_ = json.Unmarshal([]byte(text), &schema) // Parts of another form, which Connect does not write, are left out.
	types := schema.connectType(&schema, map[string]*connectType{})
	return compiled{JSON, func(paths []Path) picker { return &typedJSON{selector: NewSelector(paths), types: types} }}
}

// typedJSON picks from JSON whose schema is known.
type typedJSON struct {
	selector  *Selector
	types     *connectType
	converted []byte
}

func (p *typedJSON) pick(data []byte, fields []jsontext.Value) (err error) {
	if p.types != nil {
		p.converted, err = p.types.convert(p.converted[:0], jsontext.NewDecoder(bytes.NewBuffer(data)))
		if err != nil {
			return errors.New("the record is not JSON that fits its schema: " + err.Error())
		}
		data = p.converted
	}
	return p.selector.selectLeniently(data, fields)
}

// plainJSON picks from JSON that names no schema of a registry. It may carry its own.
type plainJSON struct {
	typedJSON
	envelope *Selector
	// schema is the embedded one that the types were last made from.
	schema []byte
}

func newPlainJSON(paths []Path) *plainJSON {
	return &plainJSON{typedJSON: typedJSON{selector: NewSelector(paths)}, envelope: NewSelector([]Path{{"schema"}})}
}

func (p *plainJSON) pick(data []byte, fields []jsontext.Value) error {
	var embedded [1]jsontext.Value
	if !bytes.Contains(data, []byte(`"schema"`)) || p.envelope.Select(data, embedded[:]) != nil {
		return p.selector.selectLeniently(data, fields)
	}
	if !bytes.Equal(embedded[0], p.schema) {
		var schema embeddedSchema
		_ = json.Unmarshal(embedded[0], &schema) // A field of that name need not be Connect's.
		envelope := &connectType{}
		envelope.add("payload", schema.connectType())
		p.schema, p.types = bytes.Clone(embedded[0]), envelope.pruned()
	}
	return p.typedJSON.pick(data, fields)
}

// convert copies the next value, with Connect's types in their plain form.
func (t *connectType) convert(dst []byte, tokens *jsontext.Decoder) ([]byte, error) {
	kind := tokens.PeekKind()
	if t != nil && t.name != variableDecimal && (kind == '{' || kind == '[') {
		return t.convertMembers(dst, tokens)
	}
	raw, err := tokens.ReadValue()
	if err != nil || t == nil {
		return append(dst, raw...), err
	}
	decimal := struct {
		Scale int
		Value []byte
	}{Scale: t.scale}
	switch instant := connectInstants[t.name]; {
	case instant != nil && kind == '0':
		count, err := strconv.ParseInt(string(raw), 10, 64)
		return appendInstant(dst, instant(count)), err
	case t.name == connectDecimal && kind == '"':
		err = json.Unmarshal(raw, &decimal.Value)
	case t.name == variableDecimal && kind == '{':
		err = json.Unmarshal(raw, &decimal)
	default:
		return append(dst, raw...), nil
	}
	if err != nil {
		return dst, err
	}
	exact, err := decimalOf(decimal.Value, decimal.Scale)
	return appendDecimal(dst, cmp.Or(exact, new(big.Rat))), err
}

func (t *connectType) convertMembers(dst []byte, tokens *jsontext.Decoder) ([]byte, error) {
	opening, err := tokens.ReadToken()
	kind := opening.Kind()
	dst = append(dst, byte(kind))
	for err == nil && tokens.PeekKind() != '}' && tokens.PeekKind() != ']' {
		dst = appendComma(dst)
		member := t.items
		if kind == '{' {
			name, err := tokens.ReadValue()
			if err != nil {
				return dst, err
			}
			member = cmp.Or(t.fields[string(Unquote(name))], t.items)
			dst = append(append(dst, name...), ':')
		}
		dst, err = member.convert(dst, tokens)
	}
	if err != nil {
		return dst, err
	}
	closing, err := tokens.ReadToken()
	return append(dst, byte(closing.Kind())), err
}
