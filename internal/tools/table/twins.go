package table

import (
	"fmt"
	"iter"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// TwinKeys warns of two keys that are probably one, as are 06 and the 6 that a spreadsheet makes of it.
// It returns nothing if there are none.
func TwinKeys(keys iter.Seq[string]) string {
	seen := map[string]string{}
	for key := range keys {
		plain := strings.TrimRight(strings.ToLower(norm.NFKC.String(key)), ".")
		if len(plain) > 1 && strings.Trim(plain, "0123456789") == "" {
			plain = strings.TrimLeft(plain[:len(plain)-1], "0") + plain[len(plain)-1:]
		}
		twin, found := seen[plain]
		if found && twin != key {
			return fmt.Sprintf("the keys %+.60q and %+.60q look alike but learn apart: if they are one, spell them the same", twin, key)
		}
		seen[plain] = key
	}
	return ""
}
