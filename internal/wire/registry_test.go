package wire

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

func TestOnlyAJSONObjectIsReadAfterARegistrysPrefix(t *testing.T) {
	const prefix = "\x00\x00\x00\x00\x0c"
	decoder, err := NewDecoder(model.Models{"m": {Kind: model.Series}})
	require.NoError(t, err)
	var event engine.Event
	decoder.Decode([]byte(prefix+`{"value":5,"unused":NaN}`), &event)
	require.Nil(t, event.Fault)
	require.Equal(t, 5.0, event.Value.Number)

	// The second is Avro's 25, and the third Protobuf.
	for _, body := range []string{"\x04s1\x00\x00\x00\x00\x00\x00\x14@", "2", "\x00\x08\x05", "{\x02"} {
		decoder.Decode([]byte(prefix+body), &event)
		require.Equal(t, input.InvalidJSON, event.Fault.Reason)
		require.Regexp(t, "Avro or Protobuf.*sources", event.Fault.Detail)
	}
}
