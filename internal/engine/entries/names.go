package entries

import (
	"strconv"
	"strings"
)

// Kind is the letter that starts the name of a model's entry. The model and the rest follow:
//
//	k:<model>:<key>                         a key's learners
//	r:<model>:<key length>:<key>:<id>       a round
//	u:<model>:<key length>:<key>:<unit>     a sticky assignment
//	h:<model>:<key length>:<key>:<horizon>  a watched learner's history
//	q:<model>:<queue>:<page>                a page of timers
type Kind byte

// The kinds of entry that belong to a model.
const (
	Key        Kind = 'k'
	Round      Kind = 'r'
	Assignment Kind = 'u'
	Trace      Kind = 'h'
	TimerPage  Kind = 'q'
)

// AppendName appends how all of a model's entries of one kind start, and then rest.
func AppendName(dst []byte, kind Kind, model string, rest []byte) []byte {
	dst = append(dst, byte(kind), ':')
	dst = append(dst, model...)
	dst = append(dst, ':')
	return append(dst, rest...)
}

// AppendChildName appends the name of an entry that belongs to a key, such as one of its rounds.
func AppendChildName(dst []byte, kind Kind, model string, key, child []byte) []byte {
	dst = AppendName(dst, kind, model, nil)
	dst = strconv.AppendInt(dst, int64(len(key)), 10)
	dst = append(dst, ':')
	dst = append(dst, key...)
	dst = append(dst, ':')
	return append(dst, child...)
}

// SplitName undoes AppendName. For a name that belongs to no model, kind is 0.
func SplitName(name string) (kind Kind, model, rest string) {
	if len(name) < 2 || name[1] != ':' {
		return 0, "", ""
	}
	model, rest, found := strings.Cut(name[2:], ":")
	if !found {
		return 0, "", ""
	}
	return Kind(name[0]), model, rest
}

// SplitChild takes apart the rest of a name that AppendChildName made.
func SplitChild(rest string) (key, child string, ok bool) {
	digits, rest, _ := strings.Cut(rest, ":")
	length, err := strconv.Atoi(digits)
	if err != nil || length < 0 || length >= len(rest) {
		return "", "", false
	}
	return rest[:length], rest[length+1:], true
}

// ModelOf returns the model that an entry belongs to, or "" for one of the whole partition.
func ModelOf(name string) string {
	_, model, _ := SplitName(name)
	return model
}
