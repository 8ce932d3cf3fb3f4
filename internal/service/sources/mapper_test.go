package sources

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

var testModels = model.Models{
	"load": {Kind: model.Ensemble}, "demand": {Kind: model.Series}, "button": {Kind: model.Bandit}, "price": {Kind: model.Bandit},
}

func complete(t *testing.T, block string) (Source, *model.SettingError) {
	source := Source{Topic: "t"}
	require.NoError(t, yaml.Unmarshal([]byte("{"+block+"}"), &source))
	all := Settings{"job": source}
	err := all.Complete(Surroundings{Models: testModels, DefaultModel: "load", EventsTopic: "events"})
	return all["job"], err
}

// mapped describes what becomes of a record, which is written as its value or as key|value.
func mapped(t *testing.T, source Source, record string) string {
	mapper, err := NewMapper("job", source, testModels, nil)
	require.NoError(t, err)
	key, value, keyed := strings.Cut(record, "|")
	if !keyed {
		key, value = "", record
	}
	result, err := mapper.Map(t.Context(), &stream.Record{Key: []byte(key), Value: []byte(value)})
	require.NoError(t, err)
	if result.Fault != nil {
		return fmt.Sprintf("%s: %s", result.Fault.Reason, result.Fault.Detail)
	}
	var lines []string
	for _, event := range result.Events {
		lines = append(lines, fmt.Sprintf("%s %s", event.Key, event.Text))
	}
	return strings.Join(lines, "\n")
}

func TestRecordsBecomeEvents(t *testing.T) {
	const skipped = ""
	for block, records := range map[string]map[string]string{
		`type: advice, id_format: time, where: 'stage == "prod"', fields: {key: meter, id: at, expert: name, forecast: yhat, horizon: step}`: {
			`{"stage":"prod","meter":17.0,"at":"2026-01-05 11:00+01","name":"gam","yhat":1.5,"step":2,"value":9}`: `17 {"model":"load","type":"advice","key":"17","id":"2026-01-05T10:00:00Z","advice":{"gam":1.5},"horizon":2}`,
			`{"stage":"prod","meter":"a\"b","at":1767607200,"name":2.0,"yhat":NaN}`:                               `a"b {"model":"load","type":"advice","key":"a\"b","id":"2026-01-05T10:00:00Z","advice":{"2":null}}`,
			`{"stage":"dev"}`: skipped, `{}`: skipped,
			`{"stage":"prod","at":1767607200,"name":"a","yhat":1}`:             "invalid_field: key: the record has nothing at meter",
			`{"stage":"prod","meter":1,"at":1767607200,"name":"a"}`:            "no_advice: forecast: the record has nothing at yhat",
			`{"stage":"prod","meter":[1],"at":1767607200,"name":"a","yhat":1}`: "invalid_field: key: must be text or a number, not [1]",
			`{"stage"`: "invalid_json: the record is not JSON: it goes wrong after byte 8",
		},
		`models: [button, price], where: 'event == "purchase"', value: "1", fields: {unit: user.id, event_id: message_id}`: {
			`u7|{"event":"purchase","type":"track","id":5,"value":30,"user":{"id":"u7"},"message_id":"m"}`: `button {"model":"button","unit":"u7","event_id":"m","value":1}` + "\n" +
				`price {"model":"price","unit":"u7","event_id":"m","value":1}`,
		},
		`models: [demand]`: {
			`s1|5`: `s1 {"model":"demand","key":"s1","value":5}`, `"s1"|{"value":5}`: `s1 {"model":"demand","key":"s1","value":5}`,
			`{"id":17}|5`: `17 {"model":"demand","key":"17","value":5}`, `x|{"key":"s1","type":"predict"}`: `s1 {"model":"demand","type":"predict","key":"s1"}`,
			`{"type":"control","op":"reset","all":true,"model":"load"}`: `demand {"model":"demand"}`,
			`{"a":1,"b":2}|5`: `invalid_field: key: {"a":1,"b":2} has several fields; name one in fields.key, as in $key.meter`,
		},
		`fields: {key: $key.site, advice.a: "f[0]", advice.b: "f[1]", value: "$['y.1']", id: ""}`: {
			`{"site":"n","x":1}|{"id":3,"f":[1],"y.1":2}`: `n {"model":"load","key":"n","advice":{"a":1},"value":2}`,
		},
		`fields: {key: "", id: after.id, value: after.kwh}`: {
			`k|{"op":"u","after":{"id":1,"kwh":2}}`: `load {"model":"load","id":1,"value":2}`, `{"op":"d","after":null}`: skipped,
		},
		`type: advice, fields: {forecasts: yhat}`: {
			`{"id":"r","yhat":[1,null]}`: `load {"model":"load","type":"advice","id":"r","horizon":1,"advice":{"job":1}}` + "\n" +
				`load {"model":"load","type":"advice","id":"r","horizon":2,"advice":{"job":null}}`,
			`{"id":"r","yhat":1}`:       "invalid_field: forecasts: yhat must be a list; for one forecast use fields.forecast",
			`{"id":["r"],"yhat":[1,2]}`: "invalid_field: id: the list has 1 items, but there are 2 forecasts",
		},
		`type: advice, fields: {forecasts: "p[*].y", id: "p[*].t", horizon: "p[*].h"}`: {
			`{"p":[{"t":"a","y":1,"h":6},{"t":"b","h":12}]}`: `load {"model":"load","type":"advice","id":"a","horizon":6,"advice":{"job":1}}` + "\n" +
				`load {"model":"load","type":"advice","id":"b","horizon":12,"advice":{"job":null}}`,
			`{"p":[{"t":"a","z":1}]}`: "no_advice: forecast: the record has nothing at p[*].y",
		},
		`type: advice, id_format: time, step: 30m, fields: {forecasts: y, id: made}`: {
			`{"made":"2026-01-05","y":[1,2]}`: `load {"model":"load","type":"advice","id":"2026-01-05T00:30:00Z","horizon":1,"advice":{"job":1}}` + "\n" +
				`load {"model":"load","type":"advice","id":"2026-01-05T01:00:00Z","horizon":2,"advice":{"job":2}}`,
		},
	} {
		source, err := complete(t, block)
		require.Nil(t, err, block)
		for record, want := range records {
			assert.Equal(t, want, mapped(t, source, record), record)
		}
	}
}

func TestWhere(t *testing.T) {
	const record = `{"site":"n"}|{"type":"a","count":9007199254740993,"x":2.5,"on":true,"user":{"tags":["vip"]},"a-b":1,"Values":[4],"value":1}`
	for formula, want := range map[string]bool{
		`type == "a" and count == 9007199254740993`: true, `count == 9007199254740992`: false, `1 < x < 3`: true, `on`: true, `not on`: false,
		`"vip" in user.tags`: true, `user.tags[0] startsWith "v"`: true, `$key.site in ["n", "s"]`: true, `$env["a-b"] == 1`: true, `Values[0] == 4`: true,
		`missing > 1`: false, `missing == nil`: true, `missing`: false, `(missing?.deep ?? 3) == 3`: true, `upper(type) matches "^A$"`: true,
		`!(x > 3 || on) == false`: true, `x - (2 - 1) == 1.5`: true, `x > 2.0 ? type != "it's \"so\"" : false`: true,
	} {
		source, err := complete(t, "fields: {key: $key.site}, where: "+strconv.Quote(formula))
		require.Nil(t, err, formula)
		assert.Equal(t, map[bool]string{true: `n {"model":"load","key":"n","value":1}`}[want], mapped(t, source, record), formula)
	}
	source, _ := complete(t, `where: type > 1`)
	assert.Contains(t, mapped(t, source, record), "invalid_field: where: invalid operation: string > int")
}

func TestWrongSettingsAreNamed(t *testing.T) {
	chained := "x"
	for range 40 {
		chained = "(0<" + chained + "<2?1:0)"
	}
	for block, want := range map[string]string{
		`topic: ""`: "job.topic: is required", `topic: events`: "job.topic: is the same as", `format: xml`: "job.format:", `format: Avro`: "needs schema_registry",
		`from: start`: "job.from:", `type: control`: "job.type:", `id_format: date`: "job.id_format:", `models: [lod]`: `"lod" is not one of button`,
		`models: [load, load]`: "twice", `models: [demand], type: advice`: "needs a model of kind ensemble", `type: advice, value: "1"`: "job.value:",
		`fields: {model: m}`: "job.fields.model: is not one of", `fields: {value: "a..b"}`: "is not a path", `fields: {expert: e}`: "needs fields.forecast",
		`fields: {forecasts: f}`: "needs type: advice", `step: 1h`: "job.step:", `fields: {advice: a, advice.b: b}`: "contradicts fields.advice",
		`where: 'a = 1'`: "job.where:", `where: '1 + 1'`: "expected bool", `where: 'now() > at'`: "no loops", `where: 'all(l, # > 1)'`: "no loops",
		`where: 'x in 1..1000000000'`: "no loops", `where: '` + chained + ` > 0'`: "more than 2000 parts",
	} {
		_, err := complete(t, block)
		require.NotNil(t, err, block)
		assert.Contains(t, err.Error(), want)
	}
}

func TestEverySpellingOfAnInstantIsOneID(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		at := time.Unix(1e9+random.Int64N(1e9), 0).UTC().Truncate(time.Minute)
		zoned := at.In(time.FixedZone("XST", 1800*(random.IntN(40)-20)))
		spellings := []string{
			fmt.Sprint(at.Unix()), fmt.Sprint(at.UnixMilli()), fmt.Sprint(at.UnixMicro()), fmt.Sprint(at.UnixNano()), fmt.Sprint(at.Unix(), ".0"),
			strconv.FormatFloat(float64(at.UnixMilli()), 'e', -1, 64), strconv.Quote(fmt.Sprint(at.UnixMilli())), strconv.Quote(zoned.String()),
		}
		for _, layout := range []string{"2006-01-02 15:04", "2006-01-02t15:04:05z", "2006/01/02 15:04:05 UTC", "20060102150405", "200601021504", "20060102T150405Z"} {
			spellings = append(spellings, strconv.Quote(at.Format(layout)))
		}
		for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05.000000-07:00", "2006-01-02T15:04:05,000-0700", "2006-01-02T15:04-07:00[Asia/Kabul]"} {
			spellings = append(spellings, strconv.Quote(zoned.Format(layout)))
		}
		for _, spelling := range spellings {
			got, ok := instantOf([]byte(spelling))
			require.True(t, ok && got.Equal(at), "%s is %v, not %v", spelling, got, at)
		}
	}
	for _, spelling := range []string{`"01/02/2026"`, `"2026-02-30"`, `"noon"`, `17`, `20458`, `true`, `"2026-01-05 10:00 EST"`, `-1767607200`} {
		_, ok := instantOf([]byte(spelling))
		assert.False(t, ok, spelling)
	}
}

func TestSourcesThatShareModelsAreOneGroup(t *testing.T) {
	all := Settings{"a": {Models: []string{"x"}}, "b": {Models: []string{"z"}}, "c": {Models: []string{"y"}}, "d": {Models: []string{"y", "x"}}}
	require.Equal(t, [][]string{{"a", "c", "d"}, {"b"}}, all.Groups())
}

func TestAProposalMapsTheRecordsThatItWasMadeFrom(t *testing.T) {
	for want, sample := range map[string][]string{
		`m1 {"model":"load","type":"advice","key":"m1","id":"2026-01-05T10:00:00Z","advice":{"gam":1.5},"horizon":1}`: {
			`gam|{"createdAt":1767600000,"meterId":"m1","targetTime":"2026-01-05 10:00","modelName":"gam","yHat":1.5,"step":1}`, `not JSON`,
		},
		`p4 {"model":"demand","key":"p4","id":"2026-01-05T10:00:00Z","value":3.5}`: {
			`p4|{"op":"c","ts_ms":1767600000000,"after":{"version":2,"pump":"p4","when":1767607200000,"it's: ${A}\n":3.5}}`,
		},
		`price {"model":"price","unit":"u","event_id":"m","value":1}`: {
			`{"event":"purchase","user":{"id":"u"},"messageId":"m"}`, `{"event":"view","user":{"id":"u"}}`, `{"event":"view","user":{"id":"v"}}`,
		},
		`price {"model":"price","unit":"w","value":1}`: {
			`{"event":"Order Completed","userId":"w"}`, `{"event":"Order Completed","userId":"x"}`, `{"event":"logout","userId":"w"}`,
		},
		`demand {"model":"demand","id":"2026-01-05T00:00:00Z","value":1}`: {
			`{"ds":"2026-01-05","y":1}`, `{"ds":"2026-01-06","y":2}`, `{"ds":"2026-01-07","y":"?"}`, `{"ds":"soon","y":4}`,
		},
		`s {"model":"demand","key":"s","value":5}`: {`s|5`},
	} {
		var records []stream.Record
		for _, text := range sample {
			key, value, keyed := strings.Cut(text, "|")
			if !keyed {
				key, value = "", text
			}
			records = append(records, stream.Record{Key: []byte(key), Value: []byte(value)})
		}
		proposal, err := Propose(t.Context(), "job", "t", records, testModels, nil)
		require.NoError(t, err)
		var file struct{ Sources Settings }
		require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(proposal.YAML(), "$${", "${")), &file), proposal.YAML())
		require.Nil(t, file.Sources.Complete(Surroundings{Models: testModels}))
		assert.Equal(t, want, mapped(t, file.Sources["job"], sample[0]), proposal.YAML())
	}
}
