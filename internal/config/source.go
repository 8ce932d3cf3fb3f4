package config

import (
	"fmt"
	"strings"
)

// path leads from the top of the file to a setting.
type path []string

func (p path) String() string { return strings.Join(p, ".") }

// id differs for each path, although names may hold dots.
func (p path) id() string { return strings.Join(p, "\x00") }

func (p path) child(name string) path { return append(p[:len(p):len(p)], name) }

// source remembers where each setting was written.
type source struct {
	file  string
	lines map[string]int
}

// fromFlag stands for the line of a setting that a flag replaced.
const fromFlag = -1

func (s source) override(p ...string) { s.lines[path(p).id()] = fromFlag }

func (s source) has(p ...string) bool { return s.lines[path(p).id()] != 0 }

// errorAt blames a setting. One that is missing gets the line of the block that lacks it.
func (s source) errorAt(p path, format string, args ...any) error {
	reason := fmt.Sprintf(format, args...)
	line := 0
	for depth := len(p); depth > 0 && line == 0; depth-- {
		line = s.lines[p[:depth].id()]
	}
	switch {
	case line == fromFlag:
		return fmt.Errorf("--%s: %s", p[len(p)-1], reason)
	case len(p) == 0:
		return s.errorOn(0, "%s", reason)
	}
	return s.errorOn(line, "%s: %s", p, reason)
}

func (s source) errorOn(line int, format string, args ...any) error {
	if line == 0 {
		return fmt.Errorf("%s: %s", s.file, fmt.Sprintf(format, args...))
	}
	return fmt.Errorf("%s:%d: %s", s.file, line, fmt.Sprintf(format, args...))
}
