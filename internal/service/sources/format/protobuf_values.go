package format

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// impliedFiles declares the messages that a registry knows by itself, so that serializers import
// them without a reference. Those under google/protobuf come with the compiler.
var impliedFiles = map[string]string{
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type;
		message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
	"google/type/date.proto":      googleType + `message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/decimal.proto":   googleType + `message Decimal { string value = 1; }`,
	"google/type/latlng.proto":    googleType + `message LatLng { double latitude = 1; double longitude = 2; }`,
	"google/type/money.proto":     googleType + `message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
	"google/type/timeofday.proto": googleType + `message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
}

const googleType = `syntax = "proto3"; package google.type; `

// transparentField returns the one field of a message that only wraps a value, or nil.
func transparentField(message protoreflect.Message) protoreflect.FieldDescriptor {
	descriptor := message.Descriptor()
	switch name := string(descriptor.FullName()); {
	case !strings.HasPrefix(name, "google.") || descriptor.Fields().Len() == 0:
	case name == "google.protobuf.Value" && descriptor.Oneofs().Len() == 1:
		if set := message.WhichOneof(descriptor.Oneofs().Get(0)); set != nil {
			return set
		}
		return descriptor.Fields().Get(0)
	case name == "google.protobuf.Struct", name == "google.type.Decimal",
		strings.HasPrefix(name, "google.protobuf.") && strings.HasSuffix(name, "Value"):
		return descriptor.Fields().Get(0)
	}
	return nil
}

func appendProtobuf(dst []byte, value protoreflect.Value, field protoreflect.FieldDescriptor) (_ []byte, err error) {
	switch value := value.Interface().(type) {
	case protoreflect.Message:
		return appendMessage(dst, value)
	case protoreflect.List:
		dst = append(dst, '[')
		for i := 0; i < value.Len() && err == nil; i++ {
			dst, err = appendProtobuf(appendComma(dst), value.Get(i), field)
		}
		return append(dst, ']'), err
	case protoreflect.Map:
		return appendMap(dst, value, field.MapValue())
	case protoreflect.EnumNumber:
		return appendEnum(dst, value, field.Enum()), nil
	case uint32, uint64:
		return fmt.Append(dst, value), nil
	default: // The other scalars have the same types in both libraries.
		return appendAvro(dst, value), nil
	}
}

func appendMap(dst []byte, entries protoreflect.Map, field protoreflect.FieldDescriptor) (_ []byte, err error) {
	byName := make(map[string]protoreflect.Value, entries.Len())
	entries.Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
		byName[key.String()] = value
		return true
	})
	dst = append(dst, '{')
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		dst = append(appendString(appendComma(dst), name), ':')
		dst, err = appendProtobuf(dst, byName[name], field)
		if err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}

func appendEnum(dst []byte, number protoreflect.EnumNumber, enum protoreflect.EnumDescriptor) []byte {
	switch named := enum.Values().ByNumber(number); {
	case enum.FullName() == "google.protobuf.NullValue":
		return append(dst, "null"...)
	case named == nil:
		return strconv.AppendInt(dst, int64(number), 10)
	default:
		return appendString(dst, string(named.Name()))
	}
}

func appendMessage(dst []byte, message protoreflect.Message) (_ []byte, err error) {
	if inner := transparentField(message); inner != nil {
		return appendProtobuf(dst, fieldValue(message, inner), inner)
	}
	whole := func(name protoreflect.Name) int64 {
		wide, _ := scalarOf[int64](message, name)
		narrow, _ := scalarOf[int32](message, name)
		return wide + int64(narrow)
	}
	switch message.Descriptor().FullName() {
	case "google.protobuf.Timestamp":
		return appendInstant(dst, time.Unix(whole("seconds"), whole("nanos"))), nil
	case "google.type.Date":
		return appendInstant(dst, time.Date(int(whole("year")), time.Month(whole("month")), int(whole("day")), 0, 0, 0, 0, time.UTC)), nil
	case "google.type.Money":
		amount := big.NewRat(whole("nanos"), 1e9)
		return appendDecimal(dst, amount.Add(amount, big.NewRat(whole("units"), 1))), nil
	case "confluent.type.Decimal", variableDecimal:
		unscaled, _ := scalarOf[[]byte](message, "value")
		exact, err := decimalOf(unscaled, int(whole("scale")))
		if err != nil {
			return dst, err
		}
		return appendDecimal(dst, exact), nil
	}
	dst = append(dst, '{')
	fields := message.Descriptor().Fields()
	for i := 0; i < fields.Len() && err == nil; i++ {
		field := fields.Get(i)
		dst = append(appendString(appendComma(dst), string(field.Name())), ':')
		dst, err = appendProtobuf(dst, fieldValue(message, field), field)
	}
	return append(dst, '}'), err
}

// scalarOf does not trust a message's name: a registry can hold any declaration under it.
func scalarOf[T int32 | int64 | []byte](message protoreflect.Message, name protoreflect.Name) (value T, ok bool) {
	if field := message.Descriptor().Fields().ByName(name); field != nil {
		value, ok = message.Get(field).Interface().(T)
	}
	return value, ok
}
