package wire

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// Each ? takes a value.
var shapes = []string{
	`{"model":"default","key":?,"advice":{"a":?,"":?,"é":?},"value":?}`,
	` { "type" : ? , "id":?, "features": {"x" : ?}, "extra":?, "deep":{"a":[1,?]}, "horizon":?, "quiet":? }` + "\r\n",
	`{"model":"mapped","kind":?,"time":?,"all":[?,?],"reading":{"kwh":?},"unit":?}`,
	`{"model":?,"reading":?,"losses":{"a":?,"a":?},"advice":?}`,
	`{"type":"tick","time":?}`, `{"eligible":[?],"p":?,"choice":?}`, `{"eligible":?,"key":?,"key":?}`, `{"advice":{"\u0061":?}}`, `?`,
}

var (
	plainValues = []string{`1`, `0`, `-0`, `-12.50`, `null`, `"7"`, `"predict"`, `"é"`}
	oddValues   = []string{
		`true`, `false`, `""`, `" "`, `"tick"`, `"mapped"`, `"2026-01-05T10:00:00Z"`, `"a\"b"`, "\"\xff\"", "\"\t\"", `"open`, `1e3`, `2E-2`, `1e999`,
		`0.1234567890123456789`, `01`, `1.`, `.5`, `-`, `+1`, `1e`, `1e+`, `0x1`, `nul`, `nulls`, `NaN`, ``, ` 1`, `1 `, `[1,2]`, `[]`, `{"a":1}`, `1,"id":2`,
	}
)

// namesByOrder holds the names that each input.NameOrder has stood for.
var namesByOrder sync.Map

func requireSameAsAFreshDecoder(t *testing.T, used *Decoder, text string) {
	var event engine.Event
	used.Decode([]byte(text), &event)
	if plain := event.PlainAdvice; plain.Order != 0 {
		var names []string
		for i, said := range event.Advice {
			require.Equal(t, input.Number, said.Shape, text)
			require.Equal(t, math.Float64bits(said.Number), math.Float64bits(plain.Numbers[i]), text)
			names = append(names, string(said.Name))
		}
		require.Len(t, plain.Numbers, len(names))
		earlier, _ := namesByOrder.LoadOrStore(plain.Order, names)
		require.Equal(t, earlier, names, text)
		event.PlainAdvice = input.Plain{}
	}
	// Printing makes no difference between nil and empty, and shows the sign of 0.
	describe := func(e engine.Event) string {
		fault := e.Fault
		e.Fault = nil
		return fmt.Sprintf("%+v %+v", fault, e)
	}
	require.Equal(t, describe(decode(t, testModels, text)), describe(event), text)
}

func TestEarlierEventsDoNotChangeHowOneIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	used, err := NewDecoder(testModels)
	require.NoError(t, err)
	for range 500 {
		shape := shapes[random.IntN(len(shapes))]
		for range 12 {
			text := shape
			for strings.Contains(text, "?") {
				values := plainValues
				if random.IntN(6) == 0 {
					values = oddValues
				}
				text = strings.Replace(text, "?", values[random.IntN(len(values))], 1)
			}
			requireSameAsAFreshDecoder(t, used, text)
		}
		used.Release()
	}
}

func FuzzTemplate(f *testing.F) {
	for _, shape := range shapes {
		f.Add(strings.ReplaceAll(shape, "?", "null"), strings.ReplaceAll(shape, "?", "-1.5"))
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		used, err := NewDecoder(testModels)
		require.NoError(t, err)
		used.Decode([]byte(first), new(engine.Event))
		requireSameAsAFreshDecoder(t, used, second)
	})
}

func TestEventsOfOneShapeShareATemplate(t *testing.T) {
	d, err := NewDecoder(model.Models{"default": {}})
	require.NoError(t, err)
	for _, value := range plainValues {
		d.Decode([]byte(strings.ReplaceAll(shapes[0], "?", value)), new(engine.Event))
	}
	require.NotNil(t, d.templates[0].layout)
	require.Nil(t, d.templates[1].layout)
}

func TestNumbersAreReadAsStrconvReadsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		text := strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(20)-4), 'f', random.IntN(18), 64)
		want, _ := strconv.ParseFloat(text, 64)
		length, got := scanNumber([]byte(text + ","))
		require.True(t, length == len(text) && math.Float64bits(got) == math.Float64bits(want), text)
	}
}
