package wire

import (
	"encoding/base64"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// AppendPrediction appends a prediction's JSON.
func AppendPrediction(dst []byte, p *engine.Prediction) []byte {
	dst = appendSubject(append(dst, `{"type":"prediction"`...), &p.Subject)
	dst = appendDatum(dst, `,"value":`, &p.Value)
	if p.Corrected {
		dst = appendNumber(append(dst, `,"correction":`...), p.Correction)
	}
	dst = appendIntervals(dst, p.Intervals)
	dst = appendChoice(dst, p.Choice, p.P)
	dst = appendPerExpert(dst, `,"weights":`, &p.Weights)
	dst = appendDecision(dst, p.Decision)
	return append(dst, '}')
}

// AppendScore appends a score's JSON.
func AppendScore(dst []byte, s *engine.Score) []byte {
	dst = appendSubject(append(dst, `{"type":"score"`...), &s.Subject)
	dst = appendChoice(dst, s.Choice, s.P)
	dst = appendDatum(dst, `,"prediction":`, &s.Prediction)
	dst = appendDatum(dst, `,"outcome":`, &s.Outcome)
	if s.HasLoss {
		dst = appendNumber(append(dst, `,"loss":`...), s.Loss)
	}
	if s.Defaulted {
		dst = append(dst, `,"defaulted":true`...)
	}
	dst = appendPerExpert(dst, `,"losses":`, &s.Losses)
	dst = appendDecision(dst, s.Decision)
	return append(dst, '}')
}

// AppendExpiry appends the JSON that reports an expired round.
func AppendExpiry(dst []byte, x *engine.Expiry) []byte {
	dst = appendSubject(append(dst, `{"type":"expired"`...), &x.Subject)
	return append(appendFault(dst, &x.Fault), '}')
}

const (
	// maxRejectionBytes keeps a rejection within Kafka's default record size.
	maxRejectionBytes = 900_000
	truncatedBytes    = 100_000
)

// AppendRejection appends a rejection's JSON. An event that is not UTF-8 is also given in base64,
// and one too long to fit in a record is cut short and marked.
func AppendRejection(dst []byte, r *engine.Rejection) []byte {
	dst = appendFault(append(dst, `{"type":"rejected"`...), &r.Fault)
	start := len(dst)
	if len(r.Event) <= maxRejectionBytes {
		dst = appendEvent(dst, r.Event)
		if len(dst)-start <= maxRejectionBytes {
			return append(dst, '}')
		}
	}
	return append(appendEvent(dst[:start], r.Event[:truncatedBytes]), `,"truncated":true}`...)
}

func appendEvent(dst, event []byte) []byte {
	dst = appendText(append(dst, `,"event":`...), event)
	if !utf8.Valid(event) {
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"event_base64":"`...), event), '"')
	}
	return dst
}

func appendFault(dst []byte, f *input.Fault) []byte {
	dst = appendText(append(dst, `,"reason":`...), string(f.Reason))
	return appendText(append(dst, `,"detail":`...), f.Detail)
}

func appendSubject(dst []byte, s *engine.Subject) []byte {
	dst = appendText(append(dst, `,"model":`...), s.Model)
	dst = appendText(append(dst, `,"key":`...), s.Key)
	dst = appendText(append(dst, `,"id":`...), s.ID)
	if s.Horizon != 0 {
		dst = strconv.AppendInt(append(dst, `,"horizon":`...), int64(s.Horizon), 10)
	}
	return dst
}

func appendIntervals(dst []byte, intervals []forecast.Interval) []byte {
	if len(intervals) == 0 {
		return dst
	}
	dst = append(dst, `,"intervals":`...)
	separator := byte('{')
	for _, interval := range intervals {
		dst = strconv.AppendFloat(append(dst, separator, '"'), interval.Level, 'f', -1, 64)
		dst = appendList(append(dst, '"', ':'), []float64{interval.Low, interval.High}, 1)
		separator = ','
	}
	return append(dst, '}')
}

func appendChoice(dst []byte, choice string, p float64) []byte {
	if choice == "" {
		return dst
	}
	dst = appendText(append(dst, `,"choice":`...), choice)
	return appendNumber(append(dst, `,"p":`...), p)
}

func appendDatum(dst []byte, label string, d *input.Datum) []byte {
	switch d.Shape {
	case input.Number:
		return appendNumber(append(dst, label...), d.Number)
	case input.Text:
		return appendText(append(dst, label...), d.Text)
	case input.List:
		return appendList(append(dst, label...), d.List, 1)
	}
	return dst
}

func appendPerExpert(dst []byte, label string, p *engine.PerExpert) []byte {
	if p.Names == nil {
		return dst
	}
	dst = append(dst, label...)
	separator := byte('{')
	for i, name := range p.Names {
		dst, separator = append(appendText(append(dst, separator), name), ':'), ','
		switch {
		case p.Awake != nil && !p.Awake[i]:
			dst = append(dst, "null"...)
		case p.Columns == 1:
			dst = appendNumber(dst, p.Values[i])
		default:
			dst = appendList(dst, p.Values[i:], len(p.Names))
		}
	}
	return append(dst, '}')
}

// appendList appends every strideth number.
func appendList(dst []byte, numbers []float64, stride int) []byte {
	dst = append(dst, '[')
	for i := 0; i < len(numbers); i += stride {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendNumber(dst, numbers[i])
	}
	return append(dst, ']')
}

// standsForItself marks the bytes that need no escape, and no check that they are UTF-8.
var standsForItself = func() (plain [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

func appendText[T string | []byte](dst []byte, text T) []byte {
	for i := range len(text) {
		if !standsForItself[text[i]] {
			dst, _ = jsontext.AppendQuote(dst, text) // bytes that are not UTF-8 are written as U+FFFD
			return dst
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}
