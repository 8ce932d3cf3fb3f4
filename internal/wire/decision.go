package wire

import (
	"strconv"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
)

// appendDecision appends what a bandit's output says beside its choice; d may be nil.
func appendDecision(dst []byte, d *engine.Decision) []byte {
	if d == nil {
		return dst
	}
	if d.Payload != "" {
		dst = append(append(dst, `,"payload":`...), d.Payload...)
	}
	if d.Replaces != "" {
		dst = appendText(append(dst, `,"replaces":`...), d.Replaces)
	}
	if d.Time > 0 {
		dst = time.UnixMilli(d.Time).UTC().AppendFormat(dst, `,"time":"2006-01-02T15:04:05.000Z"`)
	}
	if d.Unit != "" {
		dst = appendText(append(dst, `,"unit":`...), d.Unit)
	}
	if d.ShowsTrial {
		dst = strconv.AppendBool(append(dst, `,"trial":`...), d.Trial)
	}
	return appendFeatures(dst, d)
}

func appendFeatures(dst []byte, d *engine.Decision) []byte {
	if d.Features == nil {
		return dst
	}
	dst = append(dst, `,"features":`...)
	separator := byte('{')
	for i, value := range d.Features {
		dst = append(appendText(append(dst, separator), d.FeatureNames[i]), ':')
		separator = ','
		switch {
		case value.IsNumber:
			dst = appendNumber(dst, value.Number)
		case value.Category == "":
			dst = append(dst, "null"...)
		default:
			dst = appendText(dst, value.Category)
		}
	}
	return append(dst, '}')
}
