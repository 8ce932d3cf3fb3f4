package dashboard_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

func testKeyboard(t *testing.T, b *browser) {
	in := apitest.Start(t, ensemble)
	fill(in.Client)
	b.visit(t, in.URL+"/#/keys")
	b.do(chromedp.EmulateViewport(390, 400))
	b.focus("a", "Next")
	b.press(kb.Enter)
	b.focusIsOn("a[rel=prev]")
	b.focus("td a", "k38")
	b.press(kb.Enter)
	b.focusIsOn("[data-page=learner]")
	for _, title := range []string{"Rounds", "Regret", "Bound"} {
		b.await(`document.querySelector("td[data-title=%s]")?.checkVisibility()`, title)
	}

	b.await("(history.back(), true)")
	b.await(`document.activeElement.textContent === "k38" && scrollY > 0 && location.hash.includes("model=load")`)
	b.press(kb.Enter)
	b.see(".note b", oddKey)
	b.focus("button", "Record history")
	b.press(kb.Enter)
	b.see("h2", "Recording history")
	in.Send(round("k38", 1), round("k38", 2), round("k38", 3))
	b.focusIsOn("[data-chart=weights] .chart")
	b.await(`/^4, .*20\d\d/.test(document.querySelector("[data-chart=weights] .u-value").textContent)`)
	b.press(kb.ArrowLeft)
	b.await(`/^3, .*20\d\d/.test(document.querySelector("[data-chart=weights] .u-value").textContent)`)
	assert.Empty(t, b.Console())
}

func testAddresses(t *testing.T, b *browser) {
	in := apitest.Start(t, ensemble+"http: {tokens: {read: viewer, write: viewer}}")
	viewer := in.With("viewer")
	fill(viewer)
	viewer.Send(round(" ", 1))
	b.visit(t, in.URL+"/#/learner?model=load&horizon=abc")
	b.enter("#token", "viewer\r")
	b.see(".alert strong", "This address names nothing")
	b.see("#pulse", "Live")

	b.click("header a", "Keys")
	b.enter("input[type=search]", " ")
	b.click("td a", "␣")
	b.seePart("p", "http.tokens.control is not set")
	b.await(`!document.querySelector("main button")`)
}
