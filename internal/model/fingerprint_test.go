package model

import (
	"encoding/json"
	"hash/crc32"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These texts are what the first release hashed. Stored learning is dropped if any of them changes.
const (
	releasedExpert = `{"kind":"k","value":1.5,"window":2,"alpha":0.1,"beta":0.2,"gamma":0.3,"period":4,"order":5,` +
		`"forgetting":0.9,"expr":"a \u003c b"}`
	releasedLearning = `{"rule":"r","eta":1e-7,"alpha":0.2,"lambda":3,"mu":4,"half_life":5,"gradient":false,` +
		`"regularizer":"g","domain":"d","radius":6,"p":1.5,"q":[[1,0],[0,1]]}`
	releasedShadows = `{"a":{},"b":` + releasedLearning + `}`
)

func decoded[T Expert | Learning | Shadows](t *testing.T, text string) (block T) {
	require.NoError(t, json.Unmarshal([]byte(text), &block))
	return block
}

func TestFingerprintsAreThoseOfTheFirstRelease(t *testing.T) {
	for text, got := range map[string]uint32{
		releasedExpert:    decoded[Expert](t, releasedExpert).fingerprint(),
		`{"kind":"last"}`: Expert{Kind: "last"}.fingerprint(),
		releasedLearning:  decoded[Learning](t, releasedLearning).fingerprint(),
		releasedShadows:   decoded[Shadows](t, releasedShadows).fingerprint(),
		"null":            Shadows(nil).fingerprint(),
		"{}":              Shadows{}.fingerprint(),
	} {
		require.Equal(t, crc32.ChecksumIEEE([]byte(text)), got, text)
	}
}

func settingNames[T Expert | Learning | Settings]() (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if !field.Anonymous && field.IsExported() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// A setting that a fingerprint left out could change while its old learning was kept.
func TestFingerprintsCoverEverySetting(t *testing.T) {
	require.ElementsMatch(t, settingNames[Expert](), expertSettings)
	require.ElementsMatch(t, settingNames[Learning](), learningSettings())
}
