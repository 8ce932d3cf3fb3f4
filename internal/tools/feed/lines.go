package feed

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/internal/tools/table"
	"github.com/weighvane/weighvane/internal/wire"
)

func readLines(in *table.Input, options Options, send Send) error {
	decoder, err := wire.NewDecoder(options.Models)
	if err != nil {
		return err
	}
	a := amender{Options: options, decoder: decoder}
	lines := replay.NewLines(in)
	for batch := lines.Next(nil); len(batch) > 0; batch = lines.Next(batch) {
		for i := range batch {
			if batch[i].Text, err = a.amend(batch[i].Text); err != nil {
				return cmp.Or(send(batch[:i]), fmt.Errorf("%s: line %d: %w", in.Name, batch[i].Number, err))
			}
		}
		if err := send(batch); err != nil {
			return err
		}
	}
	return lines.Err()
}

// amender adds the options' model, key and quiet to events.
type amender struct {
	Options
	decoder *wire.Decoder
}

// amend leaves alone what cannot be read, so that its rejection shows the original.
func (a *amender) amend(text []byte) ([]byte, error) {
	if a.Model == "" && a.Key == "" && !a.Quiet || !json.Valid(text) || text[0] == '[' {
		return text, nil
	}
	defer a.decoder.Release()
	if text[0] != '{' {
		text = a.wrap(text)
	}
	if a.Model != "" && !hasMember(text, "model") {
		text = withMember(text, "model", quote(a.Model))
	}
	var err error
	event := a.decode(text)
	if event.Fault != nil || event.Type == engine.TickEvent || event.All {
		return text, nil
	}
	fields := a.Models[string(event.Model)].Fields
	if a.Key != "" && len(event.Key) == 0 {
		text, err = a.set(text, "key", fields, quote(a.Key), func(e *engine.Event) bool { return len(e.Key) > 0 })
	}
	if a.Quiet && !event.Quiet && err == nil {
		text, err = a.set(text, "quiet", fields, []byte("true"), func(e *engine.Event) bool { return e.Quiet })
	}
	return text, err
}

// wrap makes an object of a bare value, in the layout in which the other members will be understood too.
func (a *amender) wrap(value []byte) []byte {
	fields := a.Models[cmp.Or(a.Model, string(a.decode(value).Model))].Fields
	name := "value"
	for field := range fields {
		first, _, _ := strings.Cut(strings.TrimPrefix(fields[field], "$."), ".")
		if slices.Contains([]string{"key", "value", "quiet"}, first) {
			name = cmp.Or(memberName(fields, "value"), name)
		}
	}
	return withMember([]byte("{}"), name, value)
}

// set gives a field its value where the decoder will find it, which for a model with the setting
// fields depends on whether the event is in that layout or in ours.
func (a *amender) set(text []byte, field string, fields map[string]string, value []byte, took func(*engine.Event) bool) ([]byte, error) {
	for _, name := range []string{field, memberName(fields, field)} {
		amended := withMember(text, name, value)
		if event := a.decode(amended); took(event) && event.Fault == nil {
			return amended, nil
		}
	}
	return nil, fmt.Errorf("--%s has no place in this event: see fields.%s in its model's settings", field, field)
}

func (a *amender) decode(text []byte) *engine.Event {
	event := &engine.Event{}
	a.decoder.Decode(text, event)
	return event
}

func membersOf(object, name []byte) (members map[string]json.RawMessage) {
	if bytes.Contains(object, name) {
		_ = json.Unmarshal(object, &members) // a valid object
	}
	return members
}

func hasMember(object []byte, name string) bool {
	value := string(membersOf(object, quote(name))[name])
	return value != "" && value != "null" && value != `""`
}

// withMember returns a copy of a valid object in which the named member has the value.
func withMember(object []byte, name string, value []byte) []byte {
	quoted := quote(name)
	if members := membersOf(object, quoted); members[name] != nil {
		members[name] = value
		replaced, _ := json.Marshal(members) // each is valid
		return replaced
	}
	rest := bytes.TrimSpace(object[1:])
	if rest[0] == '}' {
		return fmt.Appendf(nil, "{%s:%s}", quoted, value)
	}
	return fmt.Appendf(nil, "{%s:%s,%s", quoted, value, rest)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always can be
	return quoted
}
