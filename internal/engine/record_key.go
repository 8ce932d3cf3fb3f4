package engine

import "github.com/weighvane/weighvane/internal/engine/input"

// checkRecordKey refuses to start a learner under a Kafka key that a serializer has wrapped, since
// the same key in an event would name another. A learner that has such a name already goes on.
func (s *shard) checkRecordKey(event *Event, key []byte) *input.Fault {
	if len(event.Key) > 0 || len(key) > input.MaxKeyBytes || event.isForAllKeys() {
		return nil
	}
	problem := serializedKey(key)
	if problem == "" || s.storedKey(key).Exists() {
		return nil
	}
	return input.Faultf(input.InvalidField, "key: %s", problem)
}

// serializedKey says how a Kafka key differs from plain text and what to do, or returns "".
func serializedKey(key []byte) string {
	const remedy = ". Write keys with a plain string serializer, or read this topic under sources"
	switch {
	case len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"':
		return "the record's Kafka key is " + input.Clip(key) + " with the quotes, as a JSON serializer writes it" + remedy
	case len(key) > 0 && key[0] == 0:
		return "the record's Kafka key is binary, as a schema registry's serializer or one for integers writes it" + remedy
	}
	return ""
}
