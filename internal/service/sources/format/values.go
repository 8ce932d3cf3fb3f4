package format

import (
	"encoding/base64"
	"errors"
	"math"
	"math/big"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/avro"
)

// maxDecimalDigits is PostgreSQL's limit. A record's few bytes of scale could ask for billions.
const maxDecimalDigits = 1000

// decimalOf reads a decimal as Avro, Connect and Confluent's Protobuf all hold it: a whole number
// in two's complement, and how many of its digits follow the point.
func decimalOf(unscaled []byte, scale int) (*big.Rat, error) {
	if max(scale, -scale, len(unscaled)) > maxDecimalDigits {
		return nil, errors.New("a decimal has too many digits")
	}
	return avro.RatFromBytes(unscaled, scale), nil
}

func appendDecimal(dst []byte, x *big.Rat) []byte {
	decimals, _ := x.FloatPrec()
	return append(dst, x.FloatString(decimals)...)
}

// appendFloat writes the shortest digits that give the float back, so 32 bits of 0.1 are 0.1.
func appendFloat(dst []byte, x float64, bits int) []byte {
	switch {
	case math.IsNaN(x):
		return append(dst, "null"...)
	case math.IsInf(x, 1):
		return append(dst, "1e999"...)
	case math.IsInf(x, -1):
		return append(dst, "-1e999"...)
	}
	return jsontext.AppendFloat(dst, x, bits)
}

func appendInstant(dst []byte, at time.Time) []byte {
	return append(at.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}

func appendString[T string | []byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // Bytes that are not UTF-8 are written as U+FFFD.
	return dst
}

// appendBytes writes bytes as the text that they are, or else in base64.
func appendBytes(dst, data []byte) []byte {
	if utf8.Valid(data) {
		return appendString(dst, data)
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// appendComma separates the next member of an open object or list from the one before, if any.
func appendComma(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}
