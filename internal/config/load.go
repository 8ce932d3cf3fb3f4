package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 1 << 20
	// The parser's time grows with the square of the nesting, and real settings need 6 levels.
	maxBrackets = 64
)

// Flags holds what the command line says in place of the file. An empty field says nothing.
type Flags struct {
	Listen  string
	Brokers []string
	// KeepDrafts accepts sources that have only a topic, for a command that proposes the rest.
	KeepDrafts bool
}

// Load reads and checks the file at path. An empty path gives the defaults.
func Load(path string, flags Flags) (*Settings, error) {
	if path == "" {
		return Parse("", nil, flags)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("settings: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("settings: %w", err)
	}
	return Parse(path, text, flags)
}

// Parse is Load for UTF-8 text. The name is for messages, and for finding the files that the text names.
func Parse(name string, text []byte, flags Flags) (*Settings, error) {
	s := Default()
	s.source = source{file: name, lines: map[string]int{}}
	root, err := s.source.parse(text)
	if err != nil {
		return nil, err
	}
	if root != nil {
		d := decoder{source: s.source, aliases: aliasesIn(root)}
		if err := d.decode(root, reflect.ValueOf(s).Elem(), nil); err != nil {
			return nil, err
		}
	}
	if flags.Listen != "" {
		s.HTTP.Listen = flags.Listen
		s.source.override("http", "listen")
	}
	if len(flags.Brokers) > 0 {
		s.Kafka.Brokers = flags.Brokers
		s.source.override("kafka", "brokers")
	}
	if flags.KeepDrafts {
		s.setDraftsAside()
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	return s, nil
}

var (
	tabIndent = regexp.MustCompile(`(?m)^ *\t[ \t]*[^#\s]`)
	// Text copied from a web page or a chat has these, and they look like spaces.
	hardSpace = regexp.MustCompile(`(?m)^[ -]*(\w+:)?\x{a0}`)
)

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// parse returns the file's one document, or nil if it has none.
func (s source) parse(text []byte) (root ast.Node, err error) {
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	switch {
	case len(text) > maxFileBytes:
		return nil, s.errorOn(0, "is over the limit of 1 MiB for settings")
	case bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(comments.ReplaceAll(text, nil)):
		return nil, s.errorOn(0, "is not UTF-8 text, or UTF-16 with a byte-order mark: save it as UTF-8")
	case nesting(text) > maxBrackets:
		return nil, s.errorOn(0, "nests brackets more than %d deep", maxBrackets)
	}
	if space := hardSpace.FindIndex(text); space != nil {
		return nil, s.errorOn(lineAt(text, space[0]), "has a non-breaking space: type a plain one in its place")
	}
	file, err := parser.ParseBytes(mask(text), 0, parser.AllowDuplicateMapKey())
	if tab := tabIndent.FindIndex(text); err != nil && tab != nil {
		return nil, s.errorOn(lineAt(text, tab[0]), "is indented with a tab: YAML needs spaces")
	}
	if err != nil {
		return nil, s.syntaxError(err)
	}
	for _, document := range file.Docs {
		switch _, directive := document.Body.(*ast.DirectiveNode); {
		case document.Body == nil || directive:
		case root != nil:
			return nil, s.errorOn(lineOf(document.Body), "starts a second document: remove the --- above it")
		default:
			root = document.Body
		}
	}
	return root, nil
}

var comments = regexp.MustCompile(`(?m)(^|\s)#.*`)

func nesting(text []byte) (deepest int) {
	depth := 0
	for _, c := range text {
		switch c {
		case '[', '{':
			depth++
			deepest = max(deepest, depth)
		case ']', '}':
			depth = max(depth-1, 0)
		}
	}
	return deepest
}

// syntaxError leaves out the parser's excerpt, and whatever its message quotes: either may be a password.
func (s source) syntaxError(err error) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return s.errorOn(0, "is not valid YAML")
	}
	message := syntax.GetMessage()
	if quoted := strings.IndexAny(message, `":`); quoted >= 0 {
		message = strings.TrimSpace(message[:quoted])
	}
	return s.errorOn(syntax.GetToken().Position.Line,
		"is not valid YAML (%s): check the indentation, and put a value with special characters in single quotes", message)
}
