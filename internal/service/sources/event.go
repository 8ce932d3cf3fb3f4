package sources

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/engine/input"
)

func (m *Mapper) addEvent(t *target, r round) error {
	if len(r.key) > input.MaxKeyBytes {
		return refuse(input.TooLarge, "key: longer than %d bytes", input.MaxKeyBytes)
	}
	keyStart := len(m.text)
	if len(r.key) == 0 {
		m.text = append(m.text, t.model...)
	}
	m.text = append(m.text, r.key...)
	start := len(m.text)
	var err error
	m.text, err = m.appendEvent(m.text, t, r)
	switch size := len(m.text) - start; {
	case err != nil:
		return err
	case size > input.MaxEventBytes:
		return refuse(input.TooLarge, "the event would have %d bytes; the limit is %d", size, input.MaxEventBytes)
	case len(m.text) > maxExpandedBytes:
		return refuse(input.TooLarge, "the record's events would have more than %d bytes together", maxExpandedBytes)
	}
	m.events = append(m.events, Event{Key: m.text[keyStart:start], Text: m.text[start:], Item: r.item})
	return nil
}

func (m *Mapper) appendEvent(dst []byte, t *target, r round) ([]byte, error) {
	dst, err := m.appendType(append(dst, t.opening...), t)
	if err != nil {
		return dst, err
	}
	if len(r.key) > 0 {
		dst = quote(append(dst, `,"key":`...), r.key)
	}
	dst, err = m.appendID(dst, r)
	if err != nil {
		return dst, err
	}
	if r.horizon != nil {
		dst = append(append(dst, `,"horizon":`...), r.horizon...)
	}
	if r.forecast != nil {
		dst, err = m.appendForecast(dst, r.forecast)
	}
	dst = t.appendCopies(dst)
	if value := m.valueOf(t); value != nil {
		dst = append(append(dst, `,"value":`...), value...)
	}
	return append(dst, '}'), err
}

// appendType never writes control or tick: a source's producers have no right to those.
func (m *Mapper) appendType(dst []byte, t *target) ([]byte, error) {
	if m.Leads() {
		return append(append(append(dst, `,"type":"`...), m.Type...), '"'), nil
	}
	if !t.eventType.given() {
		return dst, nil
	}
	switch written := t.eventType.value; {
	case string(written) == `"advice"` || string(written) == `"predict"`:
		return append(append(dst, `,"type":`...), written...), nil
	case m.mapped["type"] != nil && string(written) != `"outcome"`:
		return dst, refuse(input.InvalidField, "type: %.200s at %s is not outcome, advice or predict", written, t.eventType.text)
	}
	return dst, nil
}

func (m *Mapper) appendID(dst []byte, r round) ([]byte, error) {
	if r.id == nil {
		return dst, nil
	}
	dst = append(dst, `,"id":`...)
	if m.IDFormat != timeIDs {
		return append(dst, r.id...), nil
	}
	at, ok := m.instants.read(r.id)
	if !ok {
		return dst, refuse(input.InvalidField, "id: %.200s is not a time such as 2026-01-05T10:00:00Z, "+
			"or the seconds, milliseconds, microseconds or nanoseconds since 1970", r.id)
	}
	return append(at.Add(r.ahead).AppendFormat(append(dst, '"'), time.RFC3339Nano), '"'), nil
}

// appendForecast names the expert after the source, unless the record names it.
func (m *Mapper) appendForecast(dst []byte, forecast jsontext.Value) ([]byte, error) {
	dst = append(dst, `,"advice":{`...)
	if m.expert == nil {
		dst = quote(dst, m.name)
	} else {
		name, err := nameOf("expert", m.expert.value)
		if err != nil {
			return dst, err
		}
		dst = quote(dst, name)
	}
	return append(append(append(dst, ':'), forecast...), '}'), nil
}

func (t *target) appendCopies(dst []byte) []byte {
	for _, copied := range t.copied {
		if copied.given() {
			dst = copied.appendTo(append(dst, ','))
		}
	}
	for _, o := range t.objects {
		dst = append(append(append(dst, ','), o.label...), '{')
		for _, each := range o.members {
			if each.value != nil {
				dst = append(each.appendTo(dst), ',')
			}
		}
		dst = append(bytes.TrimSuffix(dst, []byte(",")), '}')
	}
	return dst
}

func (m member) appendTo(dst []byte) []byte { return append(append(dst, m.label...), m.value...) }

func (m *Mapper) valueOf(t *target) jsontext.Value {
	switch {
	case t.value.given():
		return t.value.value
	case m.whole.given() && m.whole.value[0] != '{':
		return m.whole.value
	}
	return m.constant
}
