package model

// KafkaKey returns the text that decides which partition holds a key of a model: the key, or the
// model's name if there is none. Events are written with it as their Kafka key, and so are outputs.
func KafkaKey[T ~string | ~[]byte](modelName, key T) T {
	if len(key) == 0 {
		return modelName
	}
	return key
}
