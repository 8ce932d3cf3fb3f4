package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/weighvane/weighvane/internal/tools/backtest"
)

const meanLoss = "mean loss"

var english = message.NewPrinter(language.English)

// measure returns the figure by which people compare scores under this loss.
func measure(s backtest.Score) (name string, value float64) {
	switch {
	case s.RMSE != nil:
		return "RMSE", *s.RMSE
	case s.Wealth != nil:
		return "final wealth", *s.Wealth
	}
	return meanLoss, s.MeanLoss
}

// figure writes x with the decimals that give five digits to like, so that a column lines up.
func figure(x, like float64) string {
	size := math.Abs(cmp.Or(like, x, 1))
	if size < 1e-4 || max(size, math.Abs(x)) >= 1e12 || x != 0 && math.Abs(x) < size/1e3 {
		return strconv.FormatFloat(x, 'g', 5, 64)
	}
	return english.Sprintf("%.*f", max(4-int(math.Floor(math.Log10(size))), 0), x)
}

func weight(x float64) string { return fmt.Sprintf("%.3f", x) }

// percent returns by how much value exceeds base, or NaN where that cannot be said as a share.
func percent(value, base float64) float64 {
	if value == base {
		return 0
	}
	if share := 100 * (value/base - 1); base > 0 && share < 1e6 {
		return share
	}
	return math.NaN()
}

// shareText keeps a second decimal for small differences.
func shareText(share float64) string {
	if share = math.Abs(share); share < 1 {
		return fmt.Sprintf("%.2f%%", share)
	}
	return english.Sprintf("%.1f%%", share)
}

func change(value, base float64) string {
	switch share := percent(value, base); {
	case share <= -0.005:
		return "-" + shareText(share)
	case share >= 0.005:
		return "+" + shareText(share)
	}
	return ""
}

func relation(value, base float64) string {
	switch share := percent(value, base); {
	case math.IsNaN(share):
		return "above"
	case share <= -0.005:
		return shareText(share) + " below"
	case share >= 0.005:
		return shareText(share) + " above"
	}
	return "level with"
}

func grouped(n int) string { return english.Sprint(n) }

func plural(n int, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

func counted(n int, noun string) string { return grouped(n) + " " + plural(n, noun) }

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// escaped keeps a user's text from acting on a terminal.
func escaped(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// printable is escaped, and short enough for a table's cell.
func printable(name string) string {
	const longest = 60
	if letters := []rune(name); len(letters) > longest {
		name = string(letters[:longest/2]) + "…" + string(letters[len(letters)-longest/2:])
	}
	return escaped(name)
}

func keyName(key string) string { return printable(cmp.Or(key, "(no key)")) }
