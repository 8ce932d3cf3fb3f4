// Package format picks fields out of records in JSON, Avro or Protobuf. Whatever the format, each
// field comes out as JSON text: an instant in RFC 3339, a decimal with all its digits, an enum as
// its name, and NaN as null.
package format

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/stream"
)

// Name is a format as the settings spell it.
type Name string

// The formats. JSON includes JSON Schema, which only adds the registry's prefix.
const (
	JSON     Name = "json"
	Avro     Name = "avro"
	Protobuf Name = "protobuf"
)

// Path leads through objects by name and through lists by position. The empty path is the whole.
type Path []string

// A picker reads data of one schema. It sets fields[i] to the value at its ith path, and leaves
// it nil where there is none. The values last until its next call.
type picker interface {
	pick(data []byte, fields []jsontext.Value) error
}

// Reader picks the same paths out of record after record. It is not safe for concurrent use.
type Reader struct {
	registry *Registry
	paths    []Path
	fields   []jsontext.Value
	plain    picker
	pickers  map[schemaID]registered
	quoted   []byte
}

// registered is the picker for one schema of the registry.
type registered struct {
	picker
	format Name
}

// NewReader returns a reader of the paths. Without a registry it reads only JSON.
func NewReader(registry *Registry, paths []Path) *Reader {
	return &Reader{
		registry: registry, paths: paths, fields: make([]jsontext.Value, len(paths)),
		plain: newPlainJSON(paths), pickers: map[schemaID]registered{},
	}
}

// Value returns what a record's value has at each path, or nil where it has nothing. The result
// lasts until the next call. An error that wraps ErrUnavailable says nothing about the record; any
// other says why it cannot be read.
func (r *Reader) Value(ctx context.Context, record *stream.Record, want Name) ([]jsontext.Value, error) {
	id, data := identify(record.Value, record.Headers, "__value_schema_id")
	switch {
	case id == schemaID{} && want != JSON:
		return nil, fmt.Errorf("the record does not start with a schema's id, as %s from a schema registry's serializer does; "+
			"if it is JSON, set format: json", want)
	case id == schemaID{}:
		return r.run(r.plain, data)
	case r.registry == nil:
		fields, err := r.run(r.plain, data)
		if err != nil {
			err = errors.New("the record starts with a schema's id, and what follows is not JSON: " +
				"set format to avro or protobuf, and set schema_registry")
		}
		return fields, err
	}
	found, err := r.pickerFor(ctx, id)
	if err != nil {
		return nil, err
	}
	if found.format != want {
		return nil, fmt.Errorf("the record's schema %v is for %s, but the source has format: %s", id, found.format, want)
	}
	return r.run(found, data)
}

// Key is Value for a record's key. Its format need not be the value's, and is told from the key
// itself: a schema of the registry, JSON or plain text.
func (r *Reader) Key(ctx context.Context, record *stream.Record) ([]jsontext.Value, error) {
	id, data := identify(record.Key, record.Headers, "__key_schema_id")
	switch {
	case len(record.Key) == 0:
		clear(r.fields)
		return r.fields, nil
	case id != schemaID{} && r.registry != nil:
		found, err := r.pickerFor(ctx, id)
		if err != nil {
			return nil, err
		}
		return r.run(found, data)
	case len(data) > 0 && (data[0] == '"' || data[0] == '{' || id != schemaID{}) && jsontext.Value(data).IsValid():
		return r.run(r.plain, data)
	case !utf8.Valid(record.Key) || bytes.IndexByte(record.Key, 0) >= 0:
		return nil, errors.New("it is neither text nor in the format of a schema that schema_registry has")
	}
	r.quoted = appendString(r.quoted[:0], record.Key)
	return r.run(r.plain, r.quoted)
}

// Detect tells the format of a record's value.
func Detect(ctx context.Context, registry *Registry, record *stream.Record) (Name, error) {
	id, data := identify(record.Value, record.Headers, "__value_schema_id")
	if id == (schemaID{}) || registry == nil && jsontext.Value(data).IsValid() {
		return JSON, nil
	}
	if registry == nil {
		return "", errors.New("the records have a schema of a registry, so schema_registry must be set")
	}
	found, err := registry.schema(ctx, id)
	return found.format, err
}

func (r *Reader) run(p picker, data []byte) ([]jsontext.Value, error) {
	clear(r.fields)
	return r.fields, p.pick(data, r.fields)
}

func (r *Reader) pickerFor(ctx context.Context, id schemaID) (registered, error) {
	if found, ok := r.pickers[id]; ok {
		return found, nil
	}
	found, err := r.registry.schema(ctx, id)
	if err != nil {
		return registered{}, err
	}
	if len(r.pickers) >= maxSchemas {
		clear(r.pickers)
	}
	r.pickers[id] = registered{found.newPicker(r.paths), found.format}
	return r.pickers[id], nil
}
