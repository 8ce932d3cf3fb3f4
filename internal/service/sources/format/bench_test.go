package format

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
)

func BenchmarkAvroRoundOfEightExperts(b *testing.B) {
	var experts []string
	advice := map[string]any{}
	for i := range 8 {
		experts = append(experts, fmt.Sprintf(`{"name":"model%d","type":"double"}`, i))
		advice[fmt.Sprint("model", i)] = float64(100_123+i) / 1000
	}
	text := `{"type":"record","name":"Round","fields":[{"name":"key","type":"string"},` +
		`{"name":"advice","type":{"type":"record","name":"Advice","fields":[` + strings.Join(experts, ",") + `]}},{"name":"value","type":"double"}]}`
	data, err := avro.MustParse(text).AppendEncode(nil, map[string]any{"key": "meter17", "advice": advice, "value": 100.5})
	require.NoError(b, err)
	schema, err := compileAvro(text, nil)
	require.NoError(b, err)
	picker, fields := schema.newPicker([]Path{{"key"}, {"advice"}, {"value"}}), make([]jsontext.Value, 3)
	b.ReportAllocs()
	for b.Loop() {
		err = picker.pick(data, fields)
	}
	require.NoError(b, err)
}
