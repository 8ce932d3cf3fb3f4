package format

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/avro"
)

func compileAvro(text string, references []reference) (compiled, error) {
	options := []avro.SchemaOpt{avro.WithLaxNames(nil)}
	all := append(references, reference{text: text}) //nolint:gocritic // the references are not used again
	if slices.ContainsFunc(all, func(r reference) bool { return strings.Contains(r.text, "io.debezium.") }) {
		options = append(options, avro.CustomType{Decode: decodeDebezium})
	}
	var cache avro.SchemaCache
	var schema *avro.Schema
	for _, each := range all {
		var err error
		schema, err = cache.Parse(each.text, options...)
		if err != nil {
			return compiled{}, fmt.Errorf("it is not valid Avro: %w", err)
		}
	}
	root := schema.Root().ExpandReferences()
	return compiled{Avro, func(paths []Path) picker { return newAvroPicker(schema, root, paths) }}, nil
}

// decodeDebezium converts the types that Debezium marks with a name in place of a logical type.
func decodeDebezium(value any, node *avro.SchemaNode) (any, error) {
	name, _ := node.Props["connect.name"].(string)
	instant := connectInstants[name]
	switch value := value.(type) {
	case int32:
		if instant != nil {
			return instant(int64(value)), nil
		}
	case int64:
		if instant != nil {
			return instant(value), nil
		}
	case map[string]any:
		scale, hasScale := value["scale"].(int32)
		unscaled, hasValue := value["value"].([]byte)
		if name == variableDecimal && hasScale && hasValue {
			return decimalOf(unscaled, int(scale))
		}
	}
	return nil, avro.ErrSkipCustomType
}

// avroPicker reads each record by the schema that wrote it, and finds fields by name. So fields
// can be added, removed, reordered and widened between versions.
type avroPicker struct {
	schema *avro.Schema
	// paths are in this schema's own names. places holds where each starts in the record, or -1.
	paths  []Path
	places []int
	// positional is set when the record can be read into a list, which costs less than a map.
	positional bool
	record     avro.ArrayRecord
	text       []byte
}

func newAvroPicker(schema *avro.Schema, root *avro.SchemaNode, paths []Path) *avroPicker {
	p := &avroPicker{schema: schema, positional: root.Type == "record"}
	for _, path := range paths {
		path = withoutAliases(root, path)
		place := slices.IndexFunc(root.Fields, func(f avro.SchemaField) bool { return len(path) > 0 && f.Name == path[0] })
		p.paths = append(p.paths, path)
		p.places = append(p.places, place)
		p.positional = p.positional && len(path) > 0
	}
	return p
}

// withoutAliases follows the renaming of fields: a path may use any name that a field once had.
func withoutAliases(node *avro.SchemaNode, path Path) Path {
	path = slices.Clone(path)
	for i := 0; i < len(path) && node != nil; i++ {
		path[i], node = avroMember(node, path[i])
	}
	return path
}

// avroMember returns the present name and the type of a node's member. The type is nil if it has none.
func avroMember(node *avro.SchemaNode, name string) (string, *avro.SchemaNode) {
	for i := range node.Branches {
		if present, member := avroMember(&node.Branches[i], name); member != nil {
			return present, member
		}
	}
	place := slices.IndexFunc(node.Fields, func(f avro.SchemaField) bool { return f.Name == name })
	if place < 0 {
		place = slices.IndexFunc(node.Fields, func(f avro.SchemaField) bool { return slices.Contains(f.Aliases, name) })
	}
	switch {
	case place >= 0:
		return node.Fields[place].Name, &node.Fields[place].Type
	case node.Items != nil:
		return name, node.Items
	}
	return name, node.Values
}

func (p *avroPicker) pick(data []byte, fields []jsontext.Value) error {
	var whole any
	var rest []byte
	var err error
	if p.positional {
		clear(p.record) // The library would add to the maps of the record before.
		rest, err = p.schema.Decode(data, &p.record, avro.AliasInput())
	} else {
		whole, rest, err = decodeAvro(p.schema, data)
	}
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes are left over", len(rest))
	}
	if err != nil {
		return fmt.Errorf("the record does not fit its Avro schema: %w", err)
	}
	p.text = p.text[:0]
	for i, path := range p.paths {
		value := whole
		if p.positional {
			if p.places[i] < 0 {
				continue
			}
			value, path = p.record[p.places[i]], path[1:]
		}
		if value, found := avroAt(value, path); found {
			start := len(p.text)
			p.text = appendAvro(p.text, value)
			fields[i] = p.text[start:]
		}
	}
	return nil
}

func decodeAvro(schema *avro.Schema, data []byte) (value any, rest []byte, err error) {
	rest, err = schema.Decode(data, &value, avro.AliasInput())
	return value, rest, err
}

func avroAt(value any, path Path) (_ any, found bool) {
	for _, name := range path {
		switch container := value.(type) {
		case map[string]any:
			value, found = container[name]
		case []any:
			position, err := strconv.Atoi(name)
			found = err == nil && 0 <= position && position < len(container)
			if found {
				value = container[position]
			}
		default:
			found = false
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// appendAvro takes whatever the library decodes into an empty interface.
func appendAvro(dst []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
		return append(dst, "null"...)
	case float64:
		return appendFloat(dst, value, 64)
	case float32:
		return appendFloat(dst, float64(value), 32)
	case string:
		return appendString(dst, value)
	case int32:
		return strconv.AppendInt(dst, int64(value), 10)
	case int64:
		return strconv.AppendInt(dst, value, 10)
	case bool:
		return strconv.AppendBool(dst, value)
	case time.Time:
		return appendInstant(dst, value)
	case time.Duration: // a time of day
		return appendFloat(dst, value.Seconds(), 64)
	case *big.Rat:
		return appendDecimal(dst, value)
	case []byte:
		return appendBytes(dst, value)
	case [16]byte: // a UUID
		return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, value[:4], value[4:6], value[6:8], value[8:10], value[10:])
	case []any:
		dst = append(dst, '[')
		for _, item := range value {
			dst = appendAvro(appendComma(dst), item)
		}
		return append(dst, ']')
	case map[string]any:
		names := make([]string, 0, 16) // So few stay on the stack.
		for name := range value {
			names = append(names, name)
		}
		slices.Sort(names)
		dst = append(dst, '{')
		for _, name := range names {
			dst = append(appendString(appendComma(dst), name), ':')
			dst = appendAvro(dst, value[name])
		}
		return append(dst, '}')
	}
	return appendString(dst, fmt.Sprint(value))
}
