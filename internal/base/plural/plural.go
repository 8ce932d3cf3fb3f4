// Package plural puts numbers and nouns together for messages.
package plural

import "fmt"

// Counted returns a number with its noun, as in "1 key" and "2 keys".
func Counted[N int | int64 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
