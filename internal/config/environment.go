package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// Inside [ ] and { } the parser would read the braces of ${NAME}, and the colon of host:port, as
// structure. So while it runs they are swapped for characters that Unicode never assigns.
const openMask, closeMask, colonMask = "\ufdd0", "\ufdd1", "\ufdd2"

var (
	reference       = regexp.MustCompile(`\$\{([^{}\n]*)\}`)
	maskedReference = regexp.MustCompile(`\$?\$` + openMask + `[^` + closeMask + `]*` + closeMask)
	portColon       = regexp.MustCompile(`([\w}]):([\d$])`)
	variableName    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	unmask          = strings.NewReplacer(openMask, "{", closeMask, "}", colonMask, ":").Replace
)

func mask(text []byte) []byte {
	text = portColon.ReplaceAll(text, []byte("${1}"+colonMask+"${2}"))
	return reference.ReplaceAll(text, []byte("$$"+openMask+"${1}"+closeMask))
}

// expand replaces each ${NAME} in a parsed value. What the environment holds is not read again.
func expand(value string) (expanded string, err error) {
	expanded = maskedReference.ReplaceAllStringFunc(strings.ReplaceAll(value, colonMask, ":"), func(match string) string {
		match = unmask(match)
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name := match[len("${") : len(match)-len("}")]
		found, set := os.LookupEnv(name)
		switch {
		case !variableName.MatchString(name):
			err = errors.New("write ${NAME} with only letters, digits and _ in the braces, or $${ for a plain ${")
		case !set:
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return found
	})
	return expanded, err
}
