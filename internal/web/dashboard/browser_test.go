package dashboard_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv/chromium"
	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

// browser is one headless Chromium, which the tests use in turn.
type browser struct {
	t *testing.T
	*chromium.Tab
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.Context, apitest.Patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

// visit opens a service's dashboard at desktop width, until the test ends.
func (b *browser) visit(t *testing.T, url string) {
	b.t = t
	b.Console()
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(url))
	t.Cleanup(func() { b.do(chromedp.Navigate("about:blank")) })
}

func (b *browser) await(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	apitest.Await(b.t, condition, func() bool {
		holds, err := chromedp.Run(b.Context, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		require.NoError(b.t, err)
		return holds
	})
}

// find is a script for the visible element that matches a selector and has exactly this text.
func find(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && e.textContent === %q)`, selector, text)
}

func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.await("%s", find(selector, text))
}

func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.await("((e) => (e?.click(), e))(%s)", find(selector, text))
}

func (b *browser) enter(selector, keys string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

// seeChart waits for lines, which alone have colour: axes and labels are grey.
func (b *browser) seeChart(name string) {
	b.t.Helper()
	b.await(`((canvas) => {
		if (!canvas?.width) return false;
		const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
		copy.drawImage(canvas, 0, 0);
		const p = copy.getImageData(0, 0, canvas.width, canvas.height).data;
		return p.some((red, i) => i %% 4 === 0 && p[i + 3] > 128 && Math.abs(red - p[i + 2]) > 80);
	})(document.querySelector("[data-chart=%s] canvas"))`, name)
}

func (b *browser) fitsAPhone() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 700))
	b.await("document.documentElement.scrollWidth <= innerWidth")
	b.do(chromedp.EmulateViewport(1280, 900))
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.Context, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q)?.textContent ?? ""`, selector)))
	require.NoError(b.t, err)
	return text
}

func (b *browser) seePart(selector, part string) {
	b.t.Helper()
	b.await(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.includes(%q))`, selector, part)
}

// learning waits for an answer to "Learning?", with a part of its reason.
func (b *browser) learning(answer, why string) {
	b.t.Helper()
	b.await(`((e) => e?.querySelector("strong").textContent === %q && e.textContent.includes(%q))(document.querySelector(".verdict"))`, answer, why)
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *browser) focus(selector, text string) {
	b.t.Helper()
	b.await("((e) => (e?.focus(), e))(%s)", find(selector, text))
}

func (b *browser) focusIsOn(selector string) {
	b.t.Helper()
	b.await("document.activeElement.matches(%q)", selector)
}
