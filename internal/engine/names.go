package engine

import (
	"strconv"
	"strings"
)

// An entry's name is a letter for its kind, its model and the rest, joined by colons:
//
//	k:<model>:<key>                         a key's learners
//	r:<model>:<key length>:<key>:<id>       a round
//	u:<model>:<key length>:<key>:<unit>     a sticky assignment
//	h:<model>:<key length>:<key>:<horizon>  a watched learner's history
//	q:<model>:<queue>:<page>                a page of timers
const (
	keyEntry   = 'k'
	roundEntry = 'r'
	unitEntry  = 'u'
	traceEntry = 'h'
	pageEntry  = 'q'
)

// The builders below share one buffer, so a name lasts until the next is built.

func (e *Engine) prefix(kind byte, m *model) []byte {
	return append(append(append(e.name[:0], kind, ':'), m.name...), ':')
}

func (e *Engine) keyName(m *model, key []byte) []byte {
	e.name = append(e.prefix(keyEntry, m), key...)
	return e.name
}

func (e *Engine) childName(kind byte, m *model, key, child []byte) []byte {
	name := strconv.AppendInt(e.prefix(kind, m), int64(len(key)), 10)
	e.name = append(append(append(append(name, ':'), key...), ':'), child...)
	return e.name
}

func (e *Engine) pageName(m *model, q queueID, page uint64) []byte {
	e.name = strconv.AppendUint(append(e.prefix(pageEntry, m), '0'+byte(q), ':'), page, 10)
	return e.name
}

// splitName returns the parts of a model's entry's name. For any other name, kind is 0.
func splitName(name string) (kind byte, model, rest string) {
	if len(name) < 2 || name[1] != ':' {
		return 0, "", ""
	}
	model, rest, found := strings.Cut(name[2:], ":")
	if !found {
		return 0, "", ""
	}
	return name[0], model, rest
}

// splitChild takes apart the rest of a name that childName built.
func splitChild(rest string) (key, child string, ok bool) {
	digits, rest, _ := strings.Cut(rest, ":")
	length, err := strconv.Atoi(digits)
	if err != nil || length < 0 || length >= len(rest) {
		return "", "", false
	}
	return rest[:length], rest[length+1:], true
}
