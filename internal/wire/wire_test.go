package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

var testModels = model.Models{
	"default": {Kind: model.Ensemble},
	"mapped":  {Kind: model.Ensemble, Fields: map[string]string{"id": "time", "value": "reading.kwh", "advice.a": "all.0", "type": "kind", "unit": ""}},
}

func decode(t *testing.T, models model.Models, text string) (event engine.Event) {
	d, err := NewDecoder(models)
	require.NoError(t, err)
	d.Decode([]byte(text), &event)
	return event
}

func TestTheWayAnEventIsSavedDoesNotMatter(t *testing.T) {
	for _, text := range []string{
		`{"key":"é","value":2.5}`, "\uFEFF{\"key\":\"é\",\"value\":2.5}\r\n", ` { "value" : 25e-1 , "k\u0065y" : "\u00e9" } `,
		`{"type":null,"model":"","key":"é","id":null,"advice":null,"horizon":null,"value":"2.5","time":{"any":"thing"}}`,
	} {
		event := decode(t, testModels, text)
		require.Nil(t, event.Fault, text)
		require.Equal(t, []any{"default", "é", 2.5, text}, []any{string(event.Model), string(event.Key), event.Value.Number, string(event.Origin.Text)})
	}
}

func TestEachModelHasItsOwnFields(t *testing.T) {
	event := decode(t, testModels, `{"kind":"predict","time":"noon","all":[3],"unit":{"si":"J"},"reading":{"kwh":4},"model":"mapped"}`)
	require.Nil(t, event.Fault)
	require.Equal(t, []any{engine.PredictEvent, "noon", 3.0, 4.0}, []any{event.Type, string(event.ID), event.Advice[0].Number, event.Value.Number})
	require.Equal(t, input.Absent, decode(t, testModels, `{"reading":{"kwh":4}}`).Value.Shape)
}

func TestOurTicksAndControlsSurviveAnyFields(t *testing.T) {
	models := model.Models{"m": {Fields: map[string]string{"type": "kind", "id": "time", "value": "key"}}}
	at := time.Date(2026, 1, 5, 10, 0, 0, 7e6, time.FixedZone("", 3600))
	tick := decode(t, models, string(AppendOwnerTick(nil, at, 7)))
	require.Equal(t, []any{engine.TickEvent, at.UnixMilli(), engine.OwnerTick, int64(7)}, []any{tick.Type, tick.Time, tick.TickSource, tick.Seen})
	control := decode(t, models, `{"type":"control","op":"reset","key":"k"}`)
	require.Equal(t, []any{engine.ControlEvent, "k"}, []any{control.Type, string(control.Key)})
	reading := decode(t, models, `{"time":"noon","key":3}`)
	require.Equal(t, []any{"noon", 3.0}, []any{string(reading.ID), reading.Value.Number})
}

func TestNumbersSurviveTheRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		if x := math.Float64frombits(random.Uint64()); math.Abs(x) <= math.MaxFloat64 {
			require.Equal(t, x, decode(t, testModels, string(appendNumber(nil, x))).Value.Number)
		}
	}
}

type rejection struct {
	Event     string
	Base64    string `json:"event_base64"`
	Truncated bool
}

func rejectionOf(t *testing.T, event []byte) (r rejection) {
	text := AppendRejection(nil, &engine.Rejection{Event: event})
	require.Less(t, len(text), 950_000)
	require.NoError(t, json.Unmarshal(text, &r))
	return r
}

func TestARejectionKeepsTheOriginalAndFitsInARecord(t *testing.T) {
	require.Equal(t, rejection{Event: "a\"\n</b>"}, rejectionOf(t, []byte("a\"\n</b>")))
	require.Equal(t, base64.StdEncoding.EncodeToString([]byte("\xff1")), rejectionOf(t, []byte("\xff1")).Base64)
	for _, huge := range [][]byte{bytes.Repeat([]byte("x"), 2<<20), append([]byte{0xff}, make([]byte, 130_000)...)} {
		require.True(t, rejectionOf(t, huge).Truncated)
	}
}

// FuzzDecoder takes encoding/json as a second opinion, and hands each event to an engine.
func FuzzDecoder(f *testing.F) {
	for _, seed := range []string{
		"", "12", `"1e3"`, "null", `{"value":1e999}`, strings.Repeat(`{"a":`, 40), `{"model":"` + strings.Repeat(`\u200b`, 9000) + `"}`,
		`{"key":"k","advice":{"a":1,"b":null,"c":[1,2]},"features":{"x":"y"},"value":true}`, `{"losses":{"a":0.5},"id":7,"horizon":"2"}`,
		`{"type":"predict","id":"\ud83d\ude00","eligible":["a",1],"choice":"a","p":0.5,"unit":"u"}`, `{"type":"tick","time":"2026-01-05T10:00:00Z"}`,
		`{"type":"control","op":"pin","expert":"a","all":true}`, `{"model":"mapped","kind":"advice","time":1,"all":[1],"reading":{"kwh":2}}`,
	} {
		f.Add([]byte(seed))
	}
	d, err := NewDecoder(testModels)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text []byte) {
		var event engine.Event
		original := bytes.Clone(text)
		d.Release()
		d.Decode(text, &event)
		require.True(t, bytes.Equal(original, text))
		if !json.Valid(bytes.TrimPrefix(text, []byte("\uFEFF"))) {
			require.NotNil(t, event.Fault)
		}
		e, err := engine.Open(testModels, engine.Options{})
		require.NoError(t, err)
		require.NoError(t, e.Apply(&event, validJSON{t}))
	})
}

// validJSON is a sink that checks the encoding of each output.
type validJSON struct{ *testing.T }

func (v validJSON) check(text []byte)               { require.True(v, json.Valid(text), "%s", text) }
func (v validJSON) Prediction(p *engine.Prediction) { v.check(AppendPrediction(nil, p)) }
func (v validJSON) Score(s *engine.Score)           { v.check(AppendScore(nil, s)) }
func (v validJSON) Expiry(x *engine.Expiry)         { v.check(AppendExpiry(nil, x)) }

func (v validJSON) Rejection(r *engine.Rejection) {
	require.Less(v, len(r.Detail), 10_000)
	v.check(AppendRejection(nil, r))
}
