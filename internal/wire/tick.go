package wire

import (
	"bytes"
	"strconv"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
)

// AppendOwnerTick appends the tick of a partition's owner, which read the time after the log had
// reached the offset seen.
func AppendOwnerTick(dst []byte, at time.Time, seen int64) []byte {
	dst = append(appendTickStart(dst, at), seenMember...)
	return append(strconv.AppendInt(dst, seen, 10), '}')
}

const seenMember = `,"seen":`

func appendTickStart(dst []byte, at time.Time) []byte {
	dst = append(dst, `{"type":"tick","time":"`...)
	return append(at.UTC().AppendFormat(dst, "2006-01-02T15:04:05.000Z"), '"')
}

// identifyTick tells an owner's tick by its exact spelling, so that no field of a producer's gains a meaning.
func identifyTick(event *engine.Event) {
	var buffer [64]byte
	rest, spelledAlike := bytes.CutPrefix(event.Origin.Text, appendTickStart(buffer[:0], time.UnixMilli(event.Time)))
	if !spelledAlike {
		return
	}
	digits, hasSeen := bytes.CutPrefix(bytes.TrimSuffix(rest, []byte("}")), []byte(seenMember))
	if len(digits) == 0 {
		event.TickSource = engine.EarlierOwnerTick
	} else if seen, err := strconv.ParseInt(string(digits), 10, 64); hasSeen && err == nil {
		event.TickSource = engine.OwnerTick
		event.Seen = seen
	}
}
