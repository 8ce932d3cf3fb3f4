package intake

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/wire"
)

// Event is one event's text, and what a writer needs to know about it.
type Event struct {
	Text []byte
	// Key is the record's Kafka key.
	Key  []byte
	Type engine.EventType
	// Teaches is false only for a plain request for a prediction or decision.
	Teaches bool
	// Fault is why the event will be rejected, where its text and the settings alone show that.
	// Such an event can still be written, and then ends in the rejected topic.
	Fault *input.Fault

	everywhere bool
	// empty marks an outcome with nothing to learn from.
	empty bool
	// silent is why no prediction can answer the event.
	silent string
	// unseen takes back the answer to a plain request to a bandit. It is nil for other events.
	unseen *unseenEvent
}

// An eventDecoder has room for the event too, which would otherwise be garbage of each call.
type eventDecoder struct {
	*wire.Decoder
	event engine.Event
}

// Parse reads one event as the engine will. The Event keeps text.
func (in *Intake) Parse(text []byte) Event {
	parser := in.parser.Load()
	decoder := parser.decoders.Get().(*eventDecoder)
	defer parser.decoders.Put(decoder)
	defer decoder.Release()
	decoded := &decoder.event
	decoder.Decode(text, decoded)

	settings, known := parser.models[string(decoded.Model)]
	event := Event{
		Text: text, Type: decoded.Type, Fault: decoded.Fault, silent: whySilent(settings.Kind.Traits(), decoded),
		Teaches: decoded.Type != engine.PredictEvent || len(decoded.Choice) > 0 || decoded.P.Shape != input.Absent,
		empty:   decoded.Type == engine.OutcomeEvent && decoded.Value.Shape == input.Absent && len(decoded.Losses) == 0,
	}
	if event.Fault == nil && !known && decoded.Type != engine.TickEvent {
		event.Fault = input.Faultf(input.UnknownModel, "model: %.300q is not one of %s",
			decoded.Model, strings.Join(slices.Sorted(maps.Keys(parser.models)), ", "))
	}
	event.empty = event.empty && event.Fault == nil
	if event.empty && !model.LossNamed(settings.Loss).PriceRatios {
		event.Fault = input.Faultf(input.NoValue, "value: an outcome or reward needs a field of this name")
	}
	if event.Fault == nil && !event.Teaches && settings.Kind.Traits().Feedback == model.BanditFeedback {
		event.unseen = &unseenEvent{"unseen", string(decoded.Model), string(decoded.Key), string(decoded.ID)}
	}
	event.everywhere = event.Fault == nil && (decoded.Type == engine.TickEvent || decoded.Type == engine.ControlEvent && decoded.All)

	key := model.KafkaKey(decoded.Model, decoded.Key)
	// The engine rejects a longer key wherever it finds it, but the record must still fit.
	event.Key = bytes.Clone(key[:min(len(key), input.MaxKeyBytes)])
	return event
}

// ParseQuestion is Parse for an event that is sent to Ask: one with neither a type nor an outcome
// is a predict.
func (in *Intake) ParseQuestion(text []byte) Event {
	event := in.Parse(text)
	fields, isObject := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	if !event.empty || !isObject {
		return event
	}
	opening := `{"type":"predict",`
	if bytes.TrimSpace(fields)[0] == '}' {
		opening = `{"type":"predict"`
	}
	if typed := in.Parse(append([]byte(opening), fields...)); typed.Fault == nil && typed.Type == engine.PredictEvent {
		return typed
	}
	return event
}

func whySilent(kind model.Traits, event *engine.Event) string {
	switch {
	case event.Quiet:
		return "quiet: a quiet event has no prediction"
	case event.Type == engine.PredictEvent:
		return ""
	case event.Type != engine.OutcomeEvent:
		return "type: advice, unseen, controls and ticks have no prediction"
	case kind.Feedback == model.BanditFeedback:
		return "type: a reward has no prediction"
	case kind.TakesAdvice && len(event.ID) > 0 && len(event.Advice) == 0 && len(event.Losses) == 0:
		return "type: the outcome of an earlier round has no prediction"
	}
	return ""
}
