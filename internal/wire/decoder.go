// Package wire turns JSON into the engine's events, and its outputs into JSON.
package wire

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

const maxDepth = 32

var (
	errTooDeep  = errors.New("too deep")
	errNotJSON  = errors.New("not JSON")
	errTrailing = errors.New("text follows the event; a record holds one")
	// The engine refuses a repeated expert, and readPlace a repeated field, at less cost.
	allowDuplicates = jsontext.AllowDuplicateNames(true)
)

// Decoder reads events for a set of models. It is not safe for concurrent use.
type Decoder struct {
	// fallback is the model of an event that names none.
	fallback []byte
	single   bool
	native   *node
	// mapped holds the layouts of the models that have the setting fields.
	mapped map[string]*node
	// modelOnly finds which of several layouts an event needs.
	modelOnly *node
	// arms holds, by model, the arms that the settings spell otherwise than NumberName does.
	arms map[string]respellings

	input  bytes.Buffer
	tokens jsontext.Decoder
	// templates has the latest used first. draft is made while an event is tokenized.
	templates [maxTemplates]template
	draft     template
	scalars   []scalar
	arenas
	reading
}

// arenas holds what events point to, until Release.
type arenas struct {
	named   [fieldCount][]input.Named
	numbers []float64
	text    []byte
	names   [][]byte
}

// reading is the state of one pass over one event.
type reading struct {
	source []byte
	event  *engine.Event
	seen   [fieldCount]bool
	paths
	// irregular is set once the event has a value that a template could not stand for.
	irregular bool
	// These are judged last, since their meaning depends on the rest.
	eventType, time, now value
}

// paths is what an event's names say about whose event it is.
type paths struct {
	// matched is set once a mapped path has been found, and typeMapped if the type's was.
	matched, typeMapped bool
	// foreign is set once a mapped path has been found that no tick or control has.
	foreign bool
}

// NewDecoder returns an *engine.SettingError if a model's fields are wrong.
func NewDecoder(models model.Models) (*Decoder, error) {
	d := &Decoder{fallback: []byte(models.Fallback()), single: len(models) == 1, mapped: map[string]*node{}, arms: map[string]respellings{}}
	d.native, _ = newLayout(nil)
	d.modelOnly = &node{children: d.native.children[modelField : modelField+1]}
	for _, name := range slices.Sorted(maps.Keys(models)) {
		if arms := respell(models[name].Arms); arms != nil {
			d.arms[name] = arms
		}
		if fields := models[name].Fields; len(fields) > 0 {
			layout, err := newLayout(fields)
			if err != nil {
				err.Path = append([]string{name}, err.Path...)
				return nil, err
			}
			d.mapped[name] = layout
		}
	}
	return d, nil
}

// Release lets the decoder reuse the memory of all the events it has decoded.
func (d *Decoder) Release() {
	for f := range d.named {
		d.named[f] = d.named[f][:0]
	}
	d.numbers, d.text, d.names = d.numbers[:0], d.text[:0], d.names[:0]
}

// Decode fills in the event, or its Fault. The event points into text, and into the decoder
// until Release. Its Model is always set, and its Origin holds only the text.
func (d *Decoder) Decode(text []byte, event *engine.Event) {
	if len(d.mapped) == 0 {
		d.read(text, event, d.native)
		return
	}
	model := d.fallback
	if !d.single {
		d.read(text, event, d.modelOnly)
		model = event.Model
	}
	layout := d.mapped[string(model)]
	if layout == nil {
		d.read(text, event, d.native)
		return
	}
	// Our own writers' events have none of the mapped paths, but a tick or a control may have
	// one by chance, such as time.
	d.read(text, event, layout)
	if !d.foreign {
		matched := d.matched
		d.read(text, event, d.native)
		if !matched || event.Type == engine.TickEvent || event.Type == engine.ControlEvent {
			return
		}
		d.read(text, event, layout)
	}
	event.Model = model
}

func (d *Decoder) read(text []byte, event *engine.Event, layout *node) {
	*event = engine.Event{Model: d.fallback}
	event.Origin.Text = text
	d.reading = reading{event: event}
	if len(text) > input.MaxEventBytes {
		event.Fault = input.Faultf(input.TooLarge, "the event has %d bytes; the limit is %d", len(text), input.MaxEventBytes)
		return
	}
	// A file that is sent line by line has its byte-order mark in the first record.
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	text, framed := CutRegistryPrefix(text)
	err := errNotJSON
	// A bare number is not taken after a prefix, since a byte of Avro can look like a digit.
	if !framed || bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		err = d.readText(text, layout)
	}
	if err != nil && !errors.Is(err, errNotJSON) {
		err = d.readMended(text, layout, err)
	}
	switch {
	case err == nil:
		d.finish()
	case errors.Is(err, errTooDeep):
		event.Fault = input.Faultf(input.TooLarge, "the event nests more than %d levels deep", maxDepth)
	case framed:
		event.Fault = input.Faultf(input.InvalidJSON, "the record has a schema registry's prefix, and is not a JSON object after it, "+
			"so it seems to be Avro or Protobuf. The events topic takes only JSON: write such records to another topic, "+
			"and read that under sources with format: avro or protobuf")
	case len(bytes.TrimSpace(text)) == 0:
		event.Fault = input.Faultf(input.InvalidJSON, "the record is empty")
	default:
		event.Fault = input.Faultf(input.InvalidJSON, "the record is not one JSON object or number: %s", describe(err))
	}
}

// readMended starts again with NaN and the like rewritten. If that does not help, it returns the
// first error, whose place is one in the text as it came.
func (d *Decoder) readMended(text []byte, layout *node, first error) error {
	mended := MendNonNumbers(text)
	if mended == nil {
		return first
	}
	event := d.event
	*event = engine.Event{Model: d.fallback, Origin: event.Origin}
	d.reading = reading{event: event}
	if d.readText(mended, layout) != nil {
		return first
	}
	return nil
}

func (d *Decoder) readText(text []byte, layout *node) error {
	d.source = text
	advice, losses, features := len(d.named[adviceField]), len(d.named[lossesField]), len(d.named[featuresField])
	recalled := d.recall(layout)
	if !recalled {
		if err := d.tokenize(layout); err != nil {
			return err
		}
	}
	event := d.event
	event.Advice, event.Losses, event.Features = d.named[adviceField][advice:], d.named[lossesField][losses:], d.named[featuresField][features:]
	if recalled && len(event.Advice) > 0 {
		event.PlainAdvice = d.plain(event.Advice)
	}
	return nil
}

func (d *Decoder) tokenize(layout *node) error {
	d.input, d.draft.slots = *bytes.NewBuffer(d.source), d.draft.slots[:0]
	d.tokens.Reset(&d.input, allowDuplicates)
	if err := d.readEvent(layout); err != nil {
		return err
	}
	if len(bytes.Trim(d.source[d.tokens.InputOffset():], " \t\r\n")) > 0 {
		return errTrailing
	}
	d.remember(layout)
	return nil
}

// describe words a syntax error itself, so that a replay under another version of the JSON
// library still gives the same bytes.
func describe(err error) string {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return "it goes wrong after byte " + strconv.FormatInt(syntax.ByteOffset, 10)
	}
	return err.Error()
}

func (d *Decoder) readEvent(layout *node) error {
	switch d.tokens.PeekKind() {
	case '{':
		return d.readContainer(layout)
	case '[':
		return errors.New("it is a list; send each event as a record or line of its own")
	}
	bare, err := d.readValue()
	d.event.Value, d.irregular = bare.Datum, true
	return err
}

// readContainer reads an object, or a list whose items are named by their positions.
func (d *Decoder) readContainer(n *node) error {
	opening, err := d.tokens.ReadToken()
	if err != nil {
		return err
	}
	isList := opening.Kind() == '['
	for position := 0; d.more(); position++ {
		var name []byte
		if isList {
			name = strconv.AppendInt(nil, int64(position), 10)
		} else if name, err = d.readName(); err != nil {
			return err
		}
		if err := d.readPlace(n.child(name)); err != nil {
			return err
		}
	}
	return d.end()
}

func (d *Decoder) readPlace(n *node) error {
	start := int(d.tokens.InputOffset())
	if n == nil || n.targets == nil {
		if kind := d.tokens.PeekKind(); n != nil && (kind == '{' || kind == '[') {
			return d.readContainer(n)
		}
		err := d.skip()
		d.note(slot{start: start})
		return err
	}
	d.matched, d.foreign = d.matched || n.mapped, d.foreign || n.foreign
	for _, t := range n.targets {
		if t.member == nil {
			if d.seen[t.field] {
				d.refuse(t, "is given twice")
			}
			d.seen[t.field] = true
			d.typeMapped = d.typeMapped || n.mapped && t.field == typeField
		}
	}
	switch first := n.targets[0]; {
	case first.whole() && first.field == eligibleField:
		return d.readEligible(first)
	case first.whole():
		return d.readMembers(first)
	}
	v, err := d.readValue()
	d.note(slot{start: start, targets: n.targets})
	for _, t := range n.targets {
		d.assign(t, &v)
	}
	return err
}

// refuse keeps the first complaint. Reading goes on, so that the event's model is still found.
func (d *Decoder) refuse(t target, complaint string) {
	if d.event.Fault == nil {
		d.event.Fault = input.Faultf(input.InvalidField, "%.300s: %s", t, complaint)
	}
}
