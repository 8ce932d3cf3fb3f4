package wire

import (
	"regexp"
	"strings"
)

// pathStep matches one name at the start of a path: in quotes and brackets, in brackets, or bare.
var pathStep = regexp.MustCompile(`^(?:\.?\['([^']+)'\]|\.?\["([^"]+)"\]|\[([^]['".]+)\]|\.([^][.]+))`)

// ParsePath splits a path into its names. It reads the forms of JSONPath and jq, so a.0.b,
// $.a[0].b and a[0]['b'] are one path. It returns nil for text that is not a path.
func ParsePath(text string) []string {
	rest := "." + text
	if strings.HasPrefix(text, "$.") || strings.HasPrefix(text, "$[") {
		rest = text[1:]
	} else if strings.HasPrefix(text, "[") {
		rest = text
	}
	var path []string
	for rest != "" {
		match := pathStep.FindStringSubmatch(rest)
		if match == nil || len(path) == maxDepth {
			return nil
		}
		path = append(path, strings.Join(match[1:], ""))
		rest = rest[len(match[0]):]
	}
	return path
}

// FormatPath is the inverse of ParsePath.
func FormatPath(path []string) string {
	var text strings.Builder
	for i, name := range path {
		switch {
		case strings.Contains(name, "'"):
			text.WriteString(`["` + name + `"]`)
		case strings.ContainsAny(name, ".[]") || name == "$":
			text.WriteString("['" + name + "']")
		case i > 0:
			text.WriteString("." + name)
		default:
			text.WriteString(name)
		}
	}
	return text.String()
}
