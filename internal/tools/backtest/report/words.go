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

// exactDigits is how many significant digits a single round's values are given with.
const exactDigits = 7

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
	share = math.Abs(share)
	if share < 1 {
		return fmt.Sprintf("%.2f%%", share)
	}
	return english.Sprintf("%.1f%%", share)
}

// difference sets a score beside another. Its share is empty if the difference cannot be said as one.
type difference struct {
	level, better, lower bool
	share                string
}

func differ(s, base backtest.Score) difference {
	_, value := measure(s)
	_, from := measure(base)
	share := percent(value, from)
	d := difference{level: math.Abs(share) < 0.005, better: s.MeanLoss < base.MeanLoss, lower: value < from}
	if !math.IsNaN(share) {
		d.share = shareText(share)
	}
	return d
}

func (d difference) word() string {
	if d.better {
		return "better"
	}
	return "worse"
}

// cell says the difference in a table.
func (d difference) cell() string {
	if d.level {
		return "same"
	}
	return strings.TrimSpace(d.share + " " + d.word())
}

// phrase says the difference from a rival, after "did".
func (d difference) phrase(rival, measure string) string {
	switch {
	case d.level:
		return "as well as the " + rival
	case d.share == "":
		return d.word() + " than the " + rival
	case d.lower:
		return fmt.Sprintf("%s than the %s (%s %s lower)", d.word(), rival, measure, d.share)
	}
	return fmt.Sprintf("%s than the %s (%s %s higher)", d.word(), rival, measure, d.share)
}

func grouped(n int) string { return english.Sprint(n) }

func plural(n int, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

func counted(n int, noun string) string { return grouped(n) + " " + plural(n, noun) }

// listed joins words as in "a, b and c".
func listed(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// escaped keeps a user's text from acting on a terminal, and shows characters that have no shape.
func escaped(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

func keyName(key string) string { return escaped(cmp.Or(key, "(no key)")) }

// when names a round by its time, or by its number if it has none.
func when(time string, round int) string {
	if time == "" {
		return "round " + grouped(round)
	}
	return timeText(time)
}

// timeText cuts a time short, since unlike names and keys it has no limit of its own.
func timeText(time string) string {
	const longest = 80
	if letters := []rune(time); len(letters) > longest {
		time = string(letters[:longest]) + "…"
	}
	return escaped(time)
}

// exact writes a value from the table, or a prediction, with the digits that a reader would check it by.
func exact(x float64) string {
	if size := math.Abs(x); size != 0 && (size < 1e-4 || size >= 1e12) {
		return strconv.FormatFloat(x, 'g', exactDigits, 64)
	}
	_, decimals, _ := strings.Cut(strconv.FormatFloat(rounded(x, exactDigits), 'f', -1, 64), ".")
	return english.Sprintf("%.*f", len(decimals), x)
}

// rounded keeps so many significant digits, but all of those before the point.
func rounded(x float64, digits int) float64 {
	if size := math.Abs(x); size >= math.Pow10(digits) && size < 1e12 {
		return math.Round(x)
	}
	// Scaling by a power of ten would leave a tail of digits.
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return x
}
