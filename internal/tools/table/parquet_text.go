package table

import (
	"bytes"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// textOf returns the function that writes a column's values as a CSV file would have them.
func textOf(t parquet.Type) func([]byte, parquet.Value) []byte {
	var logical format.LogicalType
	if t.LogicalType() != nil {
		logical = *t.LogicalType()
	}
	switch meaning := logical.Value.(type) {
	case *format.DateType:
		return func(text []byte, v parquet.Value) []byte {
			return appendTime(text, time.Unix(int64(v.Int32())*secondsPerDay, 0), false)
		}
	case *format.TimestampType:
		unit := meaning.Unit.Value.Duration()
		perSecond := int64(time.Second / unit)
		return func(text []byte, v parquet.Value) []byte {
			return appendTime(text, time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*int64(unit)), meaning.IsAdjustedToUTC)
		}
	case *format.DecimalType:
		return func(text []byte, v parquet.Value) []byte { return appendDecimal(text, v, int(meaning.Scale)) }
	case *format.UUIDType:
		return func(text []byte, v parquet.Value) []byte {
			id := v.ByteArray()
			return fmt.Appendf(text, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		}
	case *format.IntType:
		if !meaning.IsSigned {
			mask := ^uint64(0) >> (64 - meaning.BitWidth)
			return func(text []byte, v parquet.Value) []byte { return strconv.AppendUint(text, v.Uint64()&mask, 10) }
		}
	}
	return appendPlain
}

const (
	secondsPerDay = 24 * 60 * 60
	// unixJulianDay is the Julian day number of 1 January 1970.
	unixJulianDay = 2440588
)

func appendPlain(text []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(text, v.Boolean())
	case parquet.Int32:
		return strconv.AppendInt(text, int64(v.Int32()), 10)
	case parquet.Int64:
		return strconv.AppendInt(text, v.Int64(), 10)
	case parquet.Int96: // Spark's timestamp: nanoseconds of the day, then the Julian day
		words := v.Int96()
		return appendTime(text, time.Unix((int64(words[2])-unixJulianDay)*secondsPerDay, int64(words[1])<<32|int64(words[0])), false)
	case parquet.Float:
		return strconv.AppendFloat(text, float64(v.Float()), 'f', -1, 32)
	case parquet.Double:
		return strconv.AppendFloat(text, v.Double(), 'f', -1, 64)
	}
	return append(text, v.ByteArray()...)
}

func appendTime(text []byte, t time.Time, zoned bool) []byte {
	if zoned {
		return t.UTC().AppendFormat(text, time.RFC3339Nano)
	}
	return bytes.TrimSuffix(t.UTC().AppendFormat(text, "2006-01-02 15:04:05.999999999"), []byte(" 00:00:00"))
}

func appendDecimal(text []byte, v parquet.Value, scale int) []byte {
	digits := new(big.Int)
	switch v.Kind() {
	case parquet.Int32:
		digits.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		digits.SetInt64(v.Int64())
	default: // big-endian two's complement
		stored := v.ByteArray()
		digits.SetBytes(stored)
		if len(stored) > 0 && stored[0] >= 0x80 {
			digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
		}
	}
	text = digits.Append(text, 10)
	if scale == 0 {
		return text
	}
	return strconv.AppendInt(append(text, 'e'), int64(-scale), 10)
}
