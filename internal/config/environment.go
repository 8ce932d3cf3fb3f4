package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// YAML would read the braces of ${NAME} as structure inside [ ] and { }. So they are swapped for
// two characters that are never assigned while the file is parsed.
const openMask, closeMask = "\ufdd0", "\ufdd1"

var (
	reference       = regexp.MustCompile(`\$\{([^{}\n]*)\}`)
	maskedReference = regexp.MustCompile(`\$?\$` + openMask + `[^` + closeMask + `]*` + closeMask)
	variableName    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	unmask          = strings.NewReplacer(openMask, "{", closeMask, "}").Replace
)

func maskReferences(text []byte) []byte {
	return reference.ReplaceAll(text, []byte("$$"+openMask+"${1}"+closeMask))
}

// expand replaces each ${NAME} in a parsed value. What the environment holds is not read again.
func expand(value string) (expanded string, err error) {
	expanded = maskedReference.ReplaceAllStringFunc(value, func(match string) string {
		match = unmask(match)
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name := match[len("${") : len(match)-len("}")]
		found, set := os.LookupEnv(name)
		switch {
		case !variableName.MatchString(name):
			err = fmt.Errorf("write ${NAME} with only letters, digits and _ in the braces, or $${ for a plain ${")
		case !set:
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return found
	})
	return expanded, err
}
