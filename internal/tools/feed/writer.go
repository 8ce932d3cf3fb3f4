package feed

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/wire"
)

// The fields that are written, as places in writtenFields.
const (
	typeField = iota
	keyField
	idField
	horizonField
	adviceField
	valueField
	quietField
	fieldCount
)

var writtenFields = [fieldCount]string{"type", "key", "id", "horizon", "advice", "value", "quiet"}

// shape marks the fields that an event has.
type shape [fieldCount]bool

// layout has each field's comma, quoted name and colon.
type layout [fieldCount]string

// eventWriter writes the events of one model as JSON that the service reads back unchanged.
type eventWriter struct {
	model  string
	fields map[string]string
	quiet  bool
	// lists says that the model takes even a single quantile as a list.
	lists   bool
	decoder *wire.Decoder
	opening []byte
	layouts map[shape]*layout
}

func newEventWriter(options Options, lists bool) (*eventWriter, error) {
	decoder, err := wire.NewDecoder(options.Models)
	return &eventWriter{
		model: options.Model, fields: options.Models[options.Model].Fields, quiet: options.Quiet, lists: lists,
		decoder: decoder, opening: append([]byte(`{"model":`), quote(options.Model)...), layouts: map[shape]*layout{},
	}, err
}

// memberName returns the name of the one member of an event that a field's path leads to. A nested path
// is also read from a member that has it, whole, for a name.
func memberName(fields map[string]string, field string) string {
	path, mapped := fields[field]
	if !mapped {
		return field
	}
	name := strings.TrimPrefix(path, "$.")
	if strings.ContainsAny(name, ".[") {
		return path
	}
	return name
}

func (w *eventWriter) append(text []byte, e *engine.Event) ([]byte, error) {
	has := shape{e.Type == engine.PredictEvent, len(e.Key) > 0, len(e.ID) > 0, e.Horizon != 0, len(e.Advice) > 0, e.Value.Shape != input.Absent, w.quiet}
	if w.layouts[has] == nil {
		w.layouts[has] = w.findLayout(has)
	}
	if w.layouts[has] == nil {
		return nil, fmt.Errorf("the setting fields of model %s leaves no place for a part of this table's events: "+
			"give each of %s a path of its own", w.model, strings.Join(writtenFields[:], ", "))
	}
	return w.appendAs(text, e, has, w.layouts[has]), nil
}

// findLayout tries our own names and then those of the setting fields. Which the service will take an
// event for depends on the names in it, so its own decoder is asked.
func (w *eventWriter) findLayout(has shape) *layout {
	var own, mapped layout
	for f, field := range writtenFields {
		own[f] = "," + string(quote(field)) + ":"
		mapped[f] = "," + string(quote(memberName(w.fields, field))) + ":"
	}
	if len(w.fields) == 0 {
		return &own
	}
	defer w.decoder.Release()
	probe := engine.Event{
		Key: []byte("k"), ID: []byte("i"), Horizon: 1, Value: input.Datum{Shape: input.Number, Number: 2},
		Advice: []input.Named{{Name: []byte("a"), Datum: input.Datum{Shape: input.Number, Number: 3}}},
	}
	for _, l := range []*layout{&own, &mapped} {
		var read engine.Event
		w.decoder.Decode(w.appendAs(nil, &probe, has, l), &read)
		understood := shape{
			read.Type == engine.PredictEvent, bytes.Equal(read.Key, probe.Key), bytes.Equal(read.ID, probe.ID), read.Horizon == probe.Horizon,
			slices.EqualFunc(read.Advice, probe.Advice, func(a, b input.Named) bool { return a.Number == b.Number }),
			read.Value.Number == probe.Value.Number, read.Quiet,
		}
		if read.Fault == nil && understood == has {
			return l
		}
	}
	return nil
}

func (w *eventWriter) appendAs(text []byte, e *engine.Event, has shape, l *layout) []byte {
	text = append(text, w.opening...)
	for field, present := range has {
		if present {
			text = w.appendField(append(text, l[field]...), e, field)
		}
	}
	return append(text, '}')
}

func (w *eventWriter) appendField(text []byte, e *engine.Event, field int) []byte {
	switch field {
	case typeField:
		return append(text, `"predict"`...)
	case keyField:
		return appendText(text, e.Key)
	case idField:
		return appendText(text, e.ID)
	case horizonField:
		return strconv.AppendInt(text, int64(e.Horizon), 10)
	case adviceField:
		text = append(text, '{')
		for _, said := range e.Advice {
			text = append(appendText(text, said.Name), ':')
			text = append(w.appendDatum(text, said.Datum), ',')
		}
		text[len(text)-1] = '}'
		return text
	case valueField:
		return w.appendDatum(text, e.Value)
	}
	return append(text, "true"...)
}

func (w *eventWriter) appendDatum(text []byte, d input.Datum) []byte {
	switch {
	case d.Shape == input.Absent:
		return append(text, "null"...)
	case d.Text != nil:
		return appendText(text, d.Text)
	case d.Shape == input.Number:
		return jsontext.AppendFloat(text, d.Number, 64)
	case !w.lists:
		return jsontext.AppendFloat(text, d.List[0], 64)
	}
	text = append(text, '[')
	for _, quantile := range d.List {
		text = append(jsontext.AppendFloat(text, quantile, 64), ',')
	}
	text[len(text)-1] = ']'
	return text
}

func appendText(text, value []byte) []byte {
	text, _ = jsontext.AppendQuote(text, value) // the table has checked that it is UTF-8
	return text
}
