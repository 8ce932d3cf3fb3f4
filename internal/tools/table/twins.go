package table

import (
	"fmt"
	"iter"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// TwinKeys warns of two keys that are probably one, as are 06 and the 6 that a spreadsheet makes of it.
// It returns nothing if there are none.
func TwinKeys(keys iter.Seq[string]) string { return twins("keys", "learn apart", keys) }

func twins(noun, effect string, names iter.Seq[string]) string {
	seen := map[string]string{}
	for name := range names {
		plain := strings.TrimRight(strings.ToLower(norm.NFKC.String(name)), ".")
		if len(plain) > 1 && strings.Trim(plain, "0123456789") == "" {
			plain = strings.TrimLeft(plain[:len(plain)-1], "0") + plain[len(plain)-1:]
		}
		twin, found := seen[plain]
		if found && twin != name {
			return fmt.Sprintf("the %s %+.60q and %+.60q look alike but %s: if they are one, spell them the same", noun, twin, name, effect)
		}
		seen[plain] = name
	}
	return ""
}
