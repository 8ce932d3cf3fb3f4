package tail

import (
	"encoding/json"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

// Subject names a model, key and round. A part that is nil matches any.
type Subject struct {
	Model, Key, ID *string
}

// Filter picks the records about a subject. It is not safe for concurrent use.
type Filter struct {
	subject Subject
	models  model.Models
	decoder *wire.Decoder
}

// NewFilter reads events as a service with these models does.
func NewFilter(subject Subject, models model.Models) (*Filter, error) {
	decoder, err := wire.NewDecoder(models)
	return &Filter{subject, models, decoder}, err
}

// Event reports whether a record of the events topic is about the subject. A control for all keys
// is about each of them.
func (f *Filter) Event(record *stream.Record) bool {
	return f.subject == Subject{} || f.event(record.Value, record.Key)
}

// Output reports whether a prediction, score, expiry or rejection is about the subject.
func (f *Filter) Output(record *stream.Record) bool {
	if f.subject == (Subject{}) {
		return true
	}
	var output struct {
		Model, Key, ID string
		// Event is the text of a rejected event.
		Event *string
	}
	if json.Unmarshal(record.Value, &output) != nil {
		return false
	}
	if output.Event != nil {
		return f.event([]byte(*output.Event), record.Key)
	}
	return matches(f.subject.Model, output.Model) && matches(f.subject.Key, output.Key) && matches(f.subject.ID, output.ID)
}

func (f *Filter) event(text, kafkaKey []byte) bool {
	defer f.decoder.Release()
	var event engine.Event
	f.decoder.Decode(text, &event)
	if event.Type == engine.TickEvent {
		return false
	}
	name, key := string(event.Model), string(event.Key)
	if key == "" && f.models[name].Kind.Traits().KeyFromRecord && string(kafkaKey) != name {
		key = string(kafkaKey)
	}
	everyKey := event.Type == engine.ControlEvent && event.All
	return matches(f.subject.Model, name) && (everyKey || matches(f.subject.Key, key)) && matches(f.subject.ID, string(event.ID))
}

func matches(wanted *string, given string) bool { return wanted == nil || *wanted == given }
