package format

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

type fixture struct {
	*testing.T
	fake     *srfake.Registry
	registry *Registry
}

func newFixture(t *testing.T, options ...srfake.Option) *fixture {
	fake := srfake.New(options...)
	t.Cleanup(fake.Close)
	registry, err := NewRegistry(RegistryConfig{URLs: []string{fake.URL()}})
	require.NoError(t, err)
	return &fixture{t, fake, registry}
}

// register returns the prefix of the schema's records. Each reference is to a subject of its name.
func (f *fixture) register(subject string, kind sr.SchemaType, text string, references ...string) []byte {
	schema := sr.Schema{Schema: text, Type: kind}
	for _, name := range references {
		schema.References = append(schema.References, sr.SchemaReference{Name: name, Subject: name, Version: 1})
	}
	id, _, err := f.fake.RegisterSchema(subject, schema)
	require.NoError(f, err)
	return binary.BigEndian.AppendUint32([]byte{0}, uint32(id))[:5:5]
}

func (f *fixture) encodeAvro(prefix []byte, schema string, value any) []byte {
	data, err := avro.MustParse(schema).AppendEncode(prefix, value)
	require.NoError(f, err)
	return data
}

// expect takes the JSON at each path, or "" for nothing.
func (f *fixture) expect(name Name, value []byte, want map[string]string) {
	f.Helper()
	for path, text := range want {
		fields, err := NewReader(f.registry, []Path{wire.ParsePath(path)}).Value(f.Context(), &stream.Record{Value: value}, name)
		require.NoError(f, err)
		assert.Equal(f, text, string(fields[0]), path)
	}
}

func (f *fixture) failure(name Name, value []byte) error {
	_, err := NewReader(f.registry, []Path{{"a"}}).Value(f.Context(), &stream.Record{Value: value}, name)
	require.Error(f, err)
	return err
}

var noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

func TestJSONAsProducersWriteIt(t *testing.T) {
	f := newFixture(t)
	record := `{"a": {"b":[1, {"c":2.50}]}, "x.y":3, "n\u0061me":"é", "gap":NaN, "word":"NaN", "far":-Infinity}`
	want := map[string]string{
		"a.b.1.c": "2.50", "a.b": `[1, {"c":2.50}]`, "x.y": "3", "name": `"é"`, "gap": "null", "word": `"NaN"`, "far": "-1e999", "a.z": "", "name.x": "",
	}
	f.expect(JSON, []byte(record), want)
	f.expect(JSON, []byte("\uFEFF"+record+"\r\n"), want)
	prefixed := append(f.register("s", sr.TypeJSON, `{"type":"object","additionalProperties":true}`), record...)
	f.expect(JSON, prefixed, want)
	f.registry = nil
	f.expect(JSON, prefixed, want)

	for text, cause := range map[string]string{
		``: "not one JSON value", `{"a":1`: "after byte 6", `{"a":1}{}`: "more text", `{"a":1,"a":2}`: `"a" twice`, `5 6`: "more text",
		"\x00\x00\x00\x00\x07\x02\x04": "set format to avro or protobuf",
	} {
		assert.ErrorContains(t, f.failure(JSON, []byte(text)), cause, text)
	}
}

func TestAvroTypes(t *testing.T) {
	f := newFixture(t)
	schema := `{"type":"record","name":"R","fields":[
		{"name":"maybe","type":["null","double"]}, {"name":"none","type":["null","double"]}, {"name":"single","type":"float"},
		{"name":"gap","type":"double"}, {"name":"big","type":"long"},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}}, {"name":"day","type":{"type":"int","logicalType":"date"}},
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":30,"scale":3}},
		{"name":"stage","type":{"type":"enum","name":"Stage","symbols":["dev","prod"]}},
		{"name":"by","type":{"type":"map","values":"int"}},
		{"name":"points","type":{"type":"array","items":["null",{"type":"record","name":"P","fields":[{"name":"y","type":"int"}]}]}}]}`
	price, _ := new(big.Rat).SetString("-12345678901234567890.125")
	f.expect(Avro, f.encodeAvro(f.register("s", sr.TypeAvro, schema), schema, map[string]any{
		"maybe": 1.5, "none": nil, "single": float32(0.1), "gap": math.NaN(), "big": int64(1<<62 + 1), "at": noon.Add(time.Microsecond), "day": noon,
		"price": price, "stage": "prod", "by": map[string]int32{"b": 2, "a": 1}, "points": []any{nil, map[string]any{"y": int32(7)}},
	}), map[string]string{
		"maybe": "1.5", "none": "null", "single": "0.1", "gap": "null", "big": "4611686018427387905", "at": `"2026-01-05T12:00:00.000001Z"`,
		"day": `"2026-01-05T00:00:00Z"`, "price": "-12345678901234567890.125", "stage": `"prod"`, "by": `{"a":1,"b":2}`, "by.b": "2",
		"points.1.y": "7", "points": `[null,{"y":7}]`, "points.2": "", "absent": "",
	})
}

func TestOneReaderFollowsAnAvroSchemaAsItEvolves(t *testing.T) {
	f := newFixture(t)
	first := `{"type":"record","name":"R","fields":[{"name":"tags","type":{"type":"map","values":"int"}},{"name":"kwh","type":"int"}]}`
	second := `{"type":"record","name":"R","fields":[{"name":"note","type":"string","default":""},{"name":"energy","aliases":["kwh"],"type":"double"}]}`
	one, two := f.register("v1", sr.TypeAvro, first), f.register("v2", sr.TypeAvro, second)
	reader := NewReader(f.registry, []Path{{"kwh"}, {"note"}, {"tags"}})
	for _, c := range []struct {
		data []byte
		want []string
	}{
		{f.encodeAvro(one, first, map[string]any{"kwh": 3, "tags": map[string]int{"a": 1}}), []string{"3", "", `{"a":1}`}},
		{f.encodeAvro(two, second, map[string]any{"energy": 4.5, "note": "x"}), []string{"4.5", `"x"`, ""}},
		{f.encodeAvro(one, first, map[string]any{"kwh": 5, "tags": map[string]int{"b": 2}}), []string{"5", "", `{"b":2}`}},
	} {
		fields, err := reader.Value(t.Context(), &stream.Record{Value: c.data}, Avro)
		require.NoError(t, err)
		require.Equal(t, c.want, []string{string(fields[0]), string(fields[1]), string(fields[2])})
	}
}

func TestAvroReferences(t *testing.T) {
	f := newFixture(t)
	f.register("x.Unit", sr.TypeAvro, `{"type":"enum","name":"Unit","namespace":"x","symbols":["W","kW"]}`)
	f.register("x.Power", sr.TypeAvro, `{"type":"record","name":"Power","namespace":"x","fields":[{"name":"n","type":"int"},{"name":"unit","type":"Unit"}]}`, "x.Unit")
	prefix := f.register("s", sr.TypeAvro, `{"type":"record","name":"R","fields":[{"name":"p","type":"x.Power"},{"name":"u","type":"x.Unit"}]}`, "x.Power", "x.Unit")
	f.expect(Avro, append(prefix, 6, 2, 0), map[string]string{"p": `{"n":3,"unit":"kW"}`, "u": `"W"`}) // zigzag 3, symbols 1 and 0
}

func TestDebeziumGivesTheSameRowInEveryFormat(t *testing.T) {
	f := newFixture(t)
	want := func(prefix string) map[string]string {
		return map[string]string{
			prefix + "after.at": `"2026-01-05T12:00:00Z"`, prefix + "after.day": `"2026-01-05T00:00:00Z"`, prefix + "after.kwh": "123.45",
			prefix + "after.free": "-0.1", prefix + "before": "null", prefix + "op": `"c"`,
		}
	}
	schema := `{"type":"record","name":"Envelope","fields":[{"name":"before","type":["null",{"type":"record","name":"Value","fields":[
		{"name":"at","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}},
		{"name":"day","type":["null",{"type":"int","connect.name":"io.debezium.time.Date"}]},
		{"name":"kwh","type":{"type":"bytes","scale":2,"precision":9,"connect.name":"org.apache.kafka.connect.data.Decimal","logicalType":"decimal"}},
		{"name":"free","type":{"type":"record","name":"VariableScaleDecimal","connect.name":"io.debezium.data.VariableScaleDecimal",
			"fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}}]}]},
		{"name":"after","type":["null","Value"]},{"name":"op","type":"string"}]}`
	f.expect(Avro, f.encodeAvro(f.register("avro", sr.TypeAvro, schema), schema, map[string]any{"before": nil, "op": "c", "after": map[string]any{
		"at": noon.UnixMicro(), "day": int32(20458), "kwh": big.NewRat(12345, 100), "free": map[string]any{"scale": 1, "value": []byte{0xff}},
	}}), want(""))

	payload := `{"before":null,"after":{"at":1767614400000000,"day":20458,"kwh":"MDk=","free":{"scale":1,"value":"/w=="}},"op":"c"}`
	f.expect(JSON, []byte(`{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[
		{"field":"at","type":"int64","name":"io.debezium.time.MicroTimestamp"},{"field":"day","type":"int32","name":"io.debezium.time.Date"},
		{"field":"kwh","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},
		{"field":"free","type":"struct","name":"io.debezium.data.VariableScaleDecimal"}]}]},"payload":`+payload+`}`), want("payload."))

	prefix := f.register("json", sr.TypeJSON, `{"type":"object","properties":{"after":{"oneOf":[{"type":"null"},{"$ref":"#/definitions/Row"}]}},
		"definitions":{"Row":{"additionalProperties":false,"properties":{"self":{"$ref":"#/definitions/Row"},
		"at":{"title":"io.debezium.time.MicroTimestamp"},"day":{"title":"io.debezium.time.Date"},"free":{"title":"io.debezium.data.VariableScaleDecimal"},
		"kwh":{"title":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}}}}}`)
	f.expect(JSON, append(prefix, payload...), want(""))
	assert.ErrorContains(t, f.failure(JSON, append(prefix, `{"after":{"free":{"scale":2000000000,"value":"AQ=="}}}`...)), "too many digits")
}

func nested(number protowire.Number, parts ...[]byte) []byte {
	var content []byte
	for _, part := range parts {
		content = append(content, part...)
	}
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}

func varint(number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
}

func double(number protowire.Number, value float64) []byte {
	return protowire.AppendFixed64(protowire.AppendTag(nil, number, protowire.Fixed64Type), math.Float64bits(value))
}

func (f *fixture) protobufRecord() []byte {
	f.register("meter.proto", sr.TypeProtobuf, `syntax = "proto3"; package m; message Meter { string meter_name = 1; }`)
	prefix := f.register("s", sr.TypeProtobuf, `syntax = "proto3";
		import "meter.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";
		import "confluent/type/decimal.proto"; import "confluent/meta.proto"; import "google/type/date.proto";
		message Other {}
		message Outer { message Reading {
			enum Stage { DEV = 0; PROD = 1; }
			m.Meter meter = 1; google.protobuf.Timestamp at = 2; double zero = 3; optional double unset = 4; Stage stage = 5;
			confluent.type.Decimal price = 6 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}];
			google.protobuf.DoubleValue wrapped = 7; repeated double list = 8; map<string, double> by = 9;
			oneof either { int32 left = 10; string right = 11; }
			google.type.Date day = 12; google.protobuf.Struct extra = 13;
		} }`, "meter.proto")
	record := slices.Concat(prefix, []byte{4, 2, 0}) // two positions, 1 and 0, in zigzag
	for _, field := range [][]byte{
		nested(1, nested(1, []byte("s17"))), nested(2, varint(1, uint64(noon.Unix()))), varint(5, 1), nested(6, nested(1, []byte{0x30, 0x39}), varint(3, 2)),
		nested(7), double(8, 1.5), double(8, math.NaN()), nested(9, nested(1, []byte("gam")), double(2, 7)), nested(11, []byte("r")),
		nested(12, varint(1, 2026), varint(2, 1), varint(3, 5)), nested(13, nested(1, nested(1, []byte("k")), nested(2, double(2, 9)))), varint(99, 1),
	} {
		record = append(record, field...)
	}
	return record
}

func TestProtobufTypes(t *testing.T) {
	f := newFixture(t)
	f.expect(Protobuf, f.protobufRecord(), map[string]string{
		"meter.meter_name": `"s17"`, "meter.meterName": `"s17"`, "meter": `{"meter_name":"s17"}`, "at": `"2026-01-05T12:00:00Z"`, "zero": "0", "unset": "null",
		"stage": `"PROD"`, "price": "123.45", "wrapped": "0", "list": "[1.5,null]", "list.0": "1.5", "by": `{"gam":7}`, "by.gam": "7", "by.gbm": "",
		"left": "null", "right": `"r"`, "day": `"2026-01-05T00:00:00Z"`, "extra.k": "9", "extra": `{"k":9}`, "absent": "",
	})
}

func TestAProtobufSchemaMayBeADescriptorAndItsIDAHeader(t *testing.T) {
	f := newFixture(t)
	file := protodesc.ToFileDescriptorProto(durationpb.File_google_protobuf_duration_proto)
	for _, field := range file.GetMessageType()[0].GetField() {
		field.JsonName = nil // as in Python's
	}
	descriptor, err := proto.Marshal(file)
	require.NoError(t, err)
	header := append(f.register("s", sr.TypeProtobuf, base64.StdEncoding.EncodeToString(descriptor)), 0)
	record := &stream.Record{Value: varint(1, 90), Headers: []stream.Header{{Key: "__value_schema_id", Value: header}}}
	fields, err := NewReader(f.registry, []Path{{"seconds"}}).Value(t.Context(), record, Protobuf)
	require.NoError(t, err)
	require.Equal(t, "90", string(fields[0]))
}

func TestKeysOfEveryFormat(t *testing.T) {
	f := newFixture(t)
	text := f.encodeAvro(f.register("k", sr.TypeAvro, `"string"`), `"string"`, "s17")
	for key, want := range map[string]string{"s17": `"s17"`, `"s17"`: `"s17"`, "007": `"007"`, `{"id":1}`: `{"id":1}`, `{oops`: `"{oops"`, string(text): `"s17"`, "": ""} {
		fields, err := NewReader(f.registry, []Path{{}}).Key(t.Context(), &stream.Record{Key: []byte(key)})
		require.NoError(t, err)
		assert.Equal(t, want, string(fields[0]))
	}
	_, err := NewReader(f.registry, []Path{{}}).Key(t.Context(), &stream.Record{Key: binary.BigEndian.AppendUint64(nil, 17)})
	require.ErrorContains(t, err, "neither text")
}

func TestOnlyTheRegistrysOwnWordBlamesARecord(t *testing.T) {
	f := newFixture(t)
	record := append(f.register("s", sr.TypeAvro, `"int"`), 2)
	var status atomic.Int64
	f.fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if status.Load() != 0 {
			w.WriteHeader(int(status.Load()))
		}
		return status.Load() != 0
	})
	for _, code := range []int64{401, 404, 429, 503} {
		status.Store(code)
		require.ErrorIs(t, f.failure(Avro, record), ErrUnavailable, code)
	}
	status.Store(0)
	for cause, err := range map[string]error{
		"does not have it": f.failure(Avro, []byte{0, 0, 0, 1, 0, 2}), "is for avro": f.failure(Protobuf, record),
		"set format: json": f.failure(Avro, []byte(`{"a":1}`)), "left over": f.failure(Avro, append(record, 2)), "does not fit": f.failure(Avro, record[:5]),
	} {
		require.ErrorContains(t, err, cause)
		require.NotErrorIs(t, err, ErrUnavailable)
	}
	f.fake.Close()
	f.expect(Avro, record, map[string]string{"a": ""}) // A schema is fetched once.
}

func TestTheRegistrysLoginIsUsedAndNeverShown(t *testing.T) {
	f := newFixture(t, srfake.WithAuth("Basic "+base64.StdEncoding.EncodeToString([]byte("ann:secret"))))
	record := append(f.register("s", sr.TypeAvro, `"int"`), 2)
	for _, password := range []string{"wrong-secret", "secret"} {
		registry, err := NewRegistry(RegistryConfig{URLs: []string{f.fake.URL()}, Username: "ann", Password: password})
		require.NoError(t, err)
		_, err = Detect(t.Context(), registry, &stream.Record{Value: record})
		require.Equal(t, password == "secret", err == nil, err)
		require.False(t, err != nil && strings.Contains(err.Error(), "secret"))
	}
}

func TestADamagedRecordGivesAnErrorOrValidJSON(t *testing.T) {
	f := newFixture(t)
	schema := `{"type":"record","name":"R","fields":[{"name":"l","type":{"type":"array","items":["null","double","R"]}},{"name":"m","type":{"type":"map","values":"bytes"}}]}`
	records := map[Name][]byte{
		Protobuf: f.protobufRecord(),
		Avro:     f.encodeAvro(f.register("a", sr.TypeAvro, schema), schema, map[string]any{"l": []any{1.5, nil}, "m": map[string]any{"k": []byte("text")}}),
		JSON:     []byte(`{"schema":{"fields":[{"field":"d","name":"io.debezium.time.Date"}]},"payload":{"d":1,"l":[1,{"a":2}]}}`),
	}
	for name, whole := range records {
		random, reader := rand.New(rand.NewPCG(1, 2)), NewReader(f.registry, []Path{{}})
		for range 3000 {
			damaged := append([]byte{}, whole...)
			damaged[5+random.IntN(len(damaged)-5)] = byte(random.Uint32())
			if fields, err := reader.Value(t.Context(), &stream.Record{Value: damaged}, name); err == nil {
				require.True(t, fields[0].IsValid(allowDuplicates), "%s", fields[0])
			}
		}
	}
}
