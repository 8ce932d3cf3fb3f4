package model

import (
	"encoding/json"
	"hash/crc32"
	"maps"
	"slices"
)

// A fingerprint is stored beside what a shadow or a built-in expert has learned. If the settings
// give another, that learning is dropped. So a fingerprint must never change between releases:
// it is the CRC-32 of a JSON object with the settings that are set, in the order listed here.

// A new setting goes last.
var expertSettings = []string{"kind", "value", "window", "alpha", "beta", "gamma", "period", "order", "forgetting", "expr"}

func (x Expert) fingerprint() uint32   { return crc32.ChecksumIEEE(x.canonicalJSON()) }
func (l Learning) fingerprint() uint32 { return crc32.ChecksumIEEE(l.canonicalJSON()) }

func (s Shadows) fingerprint() uint32 {
	if s == nil {
		return crc32.ChecksumIEEE([]byte("null"))
	}
	members := map[string]json.RawMessage{}
	for label, learning := range s {
		members[label] = learning.canonicalJSON()
	}
	return crc32.ChecksumIEEE(orderedObject(members, slices.Sorted(maps.Keys(s))))
}

func (x Expert) canonicalJSON() []byte {
	given, _ := givenSettings(x) // findKind has marshalled the whole model
	return orderedObject(given, expertSettings)
}

func (l Learning) canonicalJSON() []byte {
	given, _ := givenSettings(l) // findKind has marshalled the whole model
	return orderedObject(given, learningSettings())
}

func orderedObject(members map[string]json.RawMessage, order []string) []byte {
	text := []byte{'{'}
	for _, name := range order {
		if members[name] == nil {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		quoted, _ := json.Marshal(name) // a string cannot fail
		text = slices.Concat(text, quoted, []byte{':'}, members[name])
	}
	return append(text, '}')
}

// givenSettings returns the settings that are set in a block, by name. It fails on NaN and infinity.
func givenSettings[T Settings | Learning | Expert](block T) (given map[string]json.RawMessage, err error) {
	text, err := json.Marshal(block)
	if err == nil {
		err = json.Unmarshal(text, &given)
	}
	return given, err
}
