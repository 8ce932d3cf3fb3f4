package sources

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

const (
	// maxHorizons is the most that a round can have.
	maxHorizons = 1000
	// maxExpandedBytes bounds all the events of one record.
	maxExpandedBytes = 8 << 20
)

// Event is an event's text and the Kafka key that it must have.
type Event struct {
	Key, Text []byte
	// Item counts, from 0, the events that the record became for this one's model.
	Item int
}

// Result is what became of a record. With neither events nor a fault, it was skipped.
type Result struct {
	Events []Event
	Fault  *input.Fault
}

// Mapper turns one source's records into events. It is not safe for concurrent use.
type Mapper struct {
	*plan
	// wholeKeys reads the Kafka key that stands in for a missing key.
	values, keys, wholeKeys *format.Reader

	events []Event
	text   []byte
	// forecasts, ids and horizons hold the items of a record's lists.
	forecasts, ids, horizons []jsontext.Value
	instants                 instantReader
}

// NewMapper takes settings that Complete has passed. The registry may be nil.
func NewMapper(name string, source Source, models model.Models, registry *format.Registry) (*Mapper, error) {
	p, err := newPlan(name, &source, models)
	if err != nil {
		return nil, err
	}
	return &Mapper{
		plan: p, values: format.NewReader(registry, p.valuePaths), keys: format.NewReader(registry, p.keyPaths),
		wholeKeys: format.NewReader(registry, []format.Path{{}}),
	}, nil
}

// Map gives the same result whenever it gets the same record. The result lasts until the next
// call. The only error is format.ErrUnavailable, after which the record should be tried again.
func (m *Mapper) Map(ctx context.Context, record *stream.Record) (Result, error) {
	m.events, m.text = m.events[:0], m.text[:0]
	err := m.mapRecord(ctx, record)
	if err == nil {
		return Result{Events: m.events}, nil
	}
	if errors.Is(err, format.ErrUnavailable) {
		return Result{}, err
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return Result{Fault: refused.Fault}, nil
	}
	return Result{Fault: input.Faultf(unreadable(m.Format), "%v", err)}, nil
}

func unreadable(name format.Name) input.Reason {
	if name == format.JSON {
		return input.InvalidJSON
	}
	return input.InvalidField
}

// refusal is the error for a record that could be read, but cannot become an event.
type refusal struct{ *input.Fault }

func (r refusal) Error() string { return r.Detail }

func refuse(reason input.Reason, format string, args ...any) error {
	return refusal{input.Faultf(reason, format, args...)}
}

func (m *Mapper) mapRecord(ctx context.Context, record *stream.Record) error {
	if record.Value == nil { // a tombstone
		return nil
	}
	fields, err := m.values.Value(ctx, record, m.Format)
	if err != nil {
		return err
	}
	m.fill(false, fields)
	if m.operation.given() && (string(m.operation.value) == `"d"` || string(m.operation.value) == `"t"`) {
		return nil // Debezium's delete or truncation
	}
	if len(m.keyPaths) > 0 {
		fields, err := m.keys.Key(ctx, record)
		if err != nil {
			return keyError(err)
		}
		m.fill(true, fields)
	}
	if m.where != nil {
		passes, err := m.where.passes()
		if !passes {
			return err
		}
	}
	if err := m.checkRequired(); err != nil {
		return err
	}
	for i := range m.targets {
		if err := m.mapFor(ctx, &m.targets[i], record); err != nil {
			return err
		}
	}
	return nil
}

func keyError(err error) error {
	if errors.Is(err, format.ErrUnavailable) {
		return err
	}
	return refuse(input.InvalidField, "key: the record's Kafka key cannot be read: %v", err)
}

func (m *Mapper) checkRequired() error {
	for _, field := range m.required {
		if p := m.mapped[field]; !p.given() || string(p.value) == `""` {
			return refuse(input.InvalidField, "%s: the record has nothing at %s", field, p.text)
		}
	}
	// A forecast of null sleeps. One that is not there at all is more likely a wrong path.
	if m.forecast != nil && m.forecast.value == nil {
		return refuse(input.NoAdvice, "forecast: the record has nothing at %s", m.forecast.text)
	}
	return nil
}

func (m *Mapper) mapFor(ctx context.Context, t *target, record *stream.Record) error {
	key, err := m.keyOf(ctx, t, record)
	if err != nil {
		return err
	}
	r := round{key: key}
	if t.id.given() {
		r.id = t.id.value
	}
	if m.forecast != nil {
		r.forecast = m.forecast.value
	}
	if !m.listed {
		return m.addEvent(t, r)
	}
	return m.addHorizons(t, r)
}

// round is what sets one event of a record apart from the others.
type round struct {
	key          []byte
	id, forecast jsontext.Value
	// horizon is set for an item of a list of forecasts. ahead is how far its id lies after id.
	horizon jsontext.Value
	ahead   time.Duration
	item    int
}

// addHorizons makes an event of each item of a list of forecasts. Ids and horizons may be lists too.
func (m *Mapper) addHorizons(t *target, r round) error {
	if !m.forecast.given() {
		return nil
	}
	if r.forecast.Kind() != '[' {
		return refuse(input.InvalidField, "forecasts: %s must be a list; for one forecast use fields.forecast", m.forecast.text)
	}
	m.forecasts, m.ids, m.horizons = format.Items(m.forecasts[:0], r.forecast), itemsOf(m.ids, t.id), itemsOf(m.horizons, m.mapped["horizon"])
	count := len(m.forecasts)
	switch {
	case count > maxHorizons:
		return refuse(input.TooMany, "forecasts: the list has %d items; the limit is %d", count, maxHorizons)
	case len(m.ids) != count && r.id.Kind() == '[':
		return refuse(input.InvalidField, "id: the list has %d items, but there are %d forecasts", len(m.ids), count)
	case len(m.horizons) != count && m.mapped["horizon"] != nil:
		return refuse(input.InvalidField, "horizon: must be a list with an item for each of the %d forecasts", count)
	}
	var digits [20]byte
	for i, forecast := range m.forecasts {
		r.forecast, r.horizon = forecast, strconv.AppendInt(digits[:0], int64(i+1), 10)
		r.item = i
		r.ahead = time.Duration(i+1) * time.Duration(m.Step)
		if len(m.ids) > 0 {
			r.id, r.ahead = m.ids[i], 0
		}
		if len(m.horizons) > 0 {
			r.horizon = m.horizons[i]
		}
		if err := m.addEvent(t, r); err != nil {
			return err
		}
	}
	return nil
}

func itemsOf(memory []jsontext.Value, p *place) []jsontext.Value {
	if !p.given() || p.value.Kind() != '[' {
		return memory[:0]
	}
	return format.Items(memory[:0], p.value)
}

// keyOf returns the event's key, which is empty if it has none.
func (m *Mapper) keyOf(ctx context.Context, t *target, record *stream.Record) ([]byte, error) {
	if t.key.given() {
		return keyName(t.key.value)
	}
	if !t.takesKafkaKey || len(record.Key) == 0 || string(record.Key) == t.model {
		return nil, nil
	}
	fields, err := m.wholeKeys.Key(ctx, record)
	if err != nil {
		return nil, keyError(err)
	}
	return keyName(fields[0])
}

// keyName also takes an object of one field, as the keys of Avro, Protobuf and Debezium often are.
func keyName(value jsontext.Value) ([]byte, error) {
	if value.Kind() != '{' {
		return nameOf("key", value)
	}
	only := format.OnlyMember(value)
	if only == nil {
		return nil, refuse(input.InvalidField, "key: %.200s has several fields; name one in fields.key, as in $key.meter", value)
	}
	return keyName(only)
}

// nameOf returns the text that a value has as a key or an expert's name.
func nameOf(field string, value jsontext.Value) ([]byte, error) {
	switch value.Kind() {
	case '"':
		return format.Unquote(value), nil
	case '0':
		return wire.NumberName(value), nil
	case 'n':
		return nil, nil
	}
	return nil, refuse(input.InvalidField, "%s: must be text or a number, not %.200s", field, value)
}
