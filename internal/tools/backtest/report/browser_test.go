package report

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv/chromium"
)

// reader is someone with a report open in a browser.
type reader struct {
	t *testing.T
	*chromium.Tab
}

func act[T any](r reader, action chromedp.Action[T]) T {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.Context, 2*time.Minute)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(r.t, err)
	return result
}

func (r reader) open(page run, width int64) {
	r.t.Helper()
	path := filepath.Join(r.t.TempDir(), "report.html")
	require.NoError(r.t, os.WriteFile(path, []byte(page.html(r.t)), 0o600))
	act(r, chromedp.EmulateViewport(width, 800))
	act(r, chromedp.Navigate("file://"+path))
}

// texts returns those of the matching elements that can be seen.
func (r reader) texts(selector string) []string {
	r.t.Helper()
	return act(r, chromedp.Evaluate[[]string](fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.textContent.trim())`, selector)))
}

func (r reader) click(selector string) { act(r, chromedp.Click(chromedp.CSS(selector))) }

func (r reader) enter(selector, text string) {
	act(r, chromedp.WaitVisible(chromedp.CSS(selector)))
	act(r, chromedp.Evaluate[bool](fmt.Sprintf(`document.querySelector(%q).select(), true`, selector)))
	act(r, chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (r reader) allowScripts(allowed bool) {
	_, err := chromedp.Call(r.Context, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allowed})
	require.NoError(r.t, err)
}

// awkward has long names that differ only in the middle, times with a zone, a gap and a sleeper.
func awkward(t *testing.T) run {
	long := func(middle string) string {
		return strings.Repeat("forecast_", 5) + middle + strings.Repeat("_version", 5)
	}
	hours := func(round int) string {
		return time.Date(2024, 3, 1, round+round/20*9, 0, 0, 0, time.FixedZone("", 19800)).Format(time.RFC3339)
	}
	text := madeUp{[]string{long("north"), long("south"), "east"}, []string{long("one"), long("two"), "c"}, 40, hours}.String()
	return play(t, text+hours(40)+",east,1050,1040,,1060\n")
}

func TestInABrowser(t *testing.T) {
	tab := chromium.Start(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, reader)
	}{
		{"any date can be read", testLookUp},
		{"any key can be reached", testKeys},
		{"screens hide nothing", testScreens},
		{"users' text stays text", testText},
		{"paper has no overlap", testPaper},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.test(t, reader{t, tab})
			assert.Empty(t, tab.Console())
		})
	}
}

func testLookUp(t *testing.T, r reader) {
	page := play(t, shared(t, "france_load_65.csv"))
	r.open(page, 390)
	shown := func(row map[string]string) {
		t.Helper()
		values := r.texts(".values b")
		assert.Equal(t, []string{row["time"], page.heaviest(t, row)}, []string{values[0], values[3]})
		assert.Equal(t, number(t, row["outcome"]), number(t, values[1]))
		assert.Equal(t, values[1:3], r.texts(".forecast .legend b"))
		top := r.texts(".round tbody tr:first-child td")
		assert.Equal(t, values[3], top[0])
		assert.InDelta(t, number(t, row["weight_"+top[0]]), number(t, top[2]), 5.1e-5)
	}
	const lockdown = 73
	require.Equal(t, "2020-03-19", page.out[lockdown]["time"])
	r.enter(".time", "2020-03-19")
	shown(page.out[lockdown])
	r.click(".earlier")
	shown(page.out[lockdown-1])

	r.enter(".time", "2020-08-15")
	assert.Equal(t, []string{"This page has no round at 2020-08-15. The next is:", "Time 2020-09-07"}, r.texts(".values span")[:2])

	// A click on the chart, above a label of its axis, chooses that date.
	r.open(page, 1200)
	at := act(r, chromedp.Evaluate[[]float64](`(() => {
		const label = [...document.querySelectorAll(".weights .ticks span")].find((e) => e.textContent === "Mar\n2020");
		label.scrollIntoView({block: "center"});
		const box = label.getBoundingClientRect();
		return [box.left + box.width / 2, box.top - 20];
	})()`))
	act(r, chromedp.MouseClickXY(at[0], at[1]))
	assert.Equal(t, "2020-03-01", r.texts(".values b")[0])
}

func testKeys(t *testing.T, r reader) {
	page := play(t, madeUp{numbered("key", 40), numbered("e", 3), 6, days}.String())
	r.open(page, 390)
	assert.Equal(t, []string{page.pages()[0].Name}, r.texts(".key h3"))
	r.enter("#find-key", "KEY37")
	assert.Equal(t, []string{"key37"}, r.texts("#keys tbody a"))
	r.click("#keys tr:not([hidden]) a")
	r.enter(".key:target .time", "01-03")
	assert.Equal(t, []string{"key37"}, r.texts(".key h3"))
	assert.Equal(t, number(t, page.out[2*40+37]["outcome"]), number(t, r.texts(".values b")[1]))

	r.allowScripts(false)
	defer r.allowScripts(true)
	r.open(page, 390)
	r.click(`#keys a[href="#key-38"]`)
	assert.Equal(t, []string{"key37"}, r.texts(".key h3"))
	assert.Empty(t, r.texts("input:not(#print-one), button"), "controls that would do nothing")
	assert.Len(t, r.texts(".plot > svg[role=img]"), 4)
	assert.Equal(t, number(t, page.out[2*40+37]["outcome"]), number(t, r.texts(".rounds tr:nth-child(3) td")[1]))
}

// misplaced lists text that is off the screen, cut by its box or on top of its neighbour.
const misplaced = `(() => {
	const found = [], width = document.documentElement.clientWidth;
	const seen = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
	for (const e of seen("h1, h3, p, li, td, th, pre, input, .rows, .ticks span, .scale span")) {
		const box = e.getBoundingClientRect();
		if (box.left < 0 || box.right > width || e.scrollWidth > e.clientWidth + 1 && e.tagName !== "INPUT") found.push(e.textContent.slice(0, 80));
	}
	for (const axis of seen(".ticks")) {
		const boxes = [...axis.children].filter((e) => e.checkVisibility()).map((e) => e.getBoundingClientRect());
		if (boxes.length < 2 || boxes.some((box, i) => i > 0 && box.left < boxes[i - 1].right)) found.push(axis.textContent);
	}
	return found;
})()`

func testScreens(t *testing.T, r reader) {
	for _, page := range []run{awkward(t), play(t, overlapping()), play(t, shared(t, "covid_deaths_quantiles.csv"))} {
		r.open(page, 390)
		for _, width := range []int64{320, 390, 760, 1200} {
			act(r, chromedp.EmulateViewport(width, 800))
			assert.Empty(t, act(r, chromedp.Evaluate[[]string](misplaced)), "at %d px", width)
		}
		assert.ElementsMatch(t, page.Names, r.texts("#experts td:first-child"), "names are whole")
	}
}

func testText(t *testing.T, r reader) {
	experts := []string{`</script><i>a`, `<!--<script>`, `"><i>&amp;{{.}}`}
	keys := []string{`</title><i>k`, `javascript:k' href='#`}
	page := play(t, madeUp{keys, experts, 3, func(round int) string { return fmt.Sprint("<i>", round) }}.String())
	page.Settings, page.Assumption, page.Warnings = "</pre><i>", "<i>", []string{"<i>"}
	r.open(page, 1200)
	assert.Zero(t, act(r, chromedp.Evaluate[int](`document.querySelectorAll("i, [src], a:not([href^='#'])").length`)))
	assert.ElementsMatch(t, keys, r.texts("#keys a"))
	for _, place := range []string{"#experts td:first-child", ".weights .legend span", ".round td:first-child"} {
		assert.ElementsMatch(t, experts, r.texts(place), place)
	}
	assert.Equal(t, "<i>2", r.texts(".values b")[0])
	assert.Equal(t, []string{"</pre><i>"}, r.texts("pre"))
}
