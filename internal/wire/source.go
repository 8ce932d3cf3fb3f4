package wire

import (
	"strconv"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
)

// DecodeUnmapped is Decode for an event that has every field under its own name, whatever the
// setting fields of its model says.
func (d *Decoder) DecodeUnmapped(text []byte, event *engine.Event) { d.read(text, event, d.native) }

// AppendModelTick appends the event with which a relay moves one model's time.
func AppendModelTick(dst []byte, model string, at time.Time) []byte {
	return append(appendText(append(appendTickStart(dst, at), `,"model":`...), model), '}')
}

// AddSource adds to a rejection's JSON the place where a source has the record.
func AddSource(rejection []byte, source, topic string, partition int, offset int64) []byte {
	dst := appendText(append(reopen(rejection), `,"source":{"name":`...), source)
	dst = appendText(append(dst, `,"topic":`...), topic)
	dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(partition), 10)
	return append(strconv.AppendInt(append(dst, `,"offset":`...), offset, 10), "}}"...)
}

// reopen drops an object's closing brace.
func reopen(object []byte) []byte { return object[:len(object)-1] }
