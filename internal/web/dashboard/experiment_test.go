package dashboard_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

// trials gives an arm a thousand users, half on phones, of whom so many convert on each device.
func trials(arm string, onPhones, onDesktops int) (events []string) {
	for user := range 1000 {
		device, conversions := "phone", onPhones
		if user%2 == 1 {
			device, conversions = "desktop", onDesktops
		}
		events = append(events, fmt.Sprintf(`{"choice":%q,"p":0.5,"value":%t,"features":{"device":%q}}`, arm, user/2 < conversions, device))
	}
	return events
}

func testExperiment(t *testing.T, b *browser) {
	in := apitest.Start(t, fmt.Sprintf("models: {button: {kind: bandit, arms: [plain, %q], context: [device], "+
		"default_reward: skip, learn: on_reward}}", oddExpert))
	in.Send(append(trials("plain", 25, 75), trials(oddExpert, 200, 25)...)...)
	b.visit(t, in.URL)
	b.see(".verdict:last-child strong", "Not proved")

	in.Send(`{"type":"control","op":"pin","expert":"plain","all":true}`)
	b.visit(t, in.URL+"/#/learner?model=button")
	b.await(`document.querySelector(".experiment-verdict strong")?.textContent.startsWith(%q)`, "Ship "+oddExpert)
	b.see(".arms li:last-child .state", "Winner")
	b.see(".arms li:last-child dd", "225")
	b.see(".arms li:last-child dd", "0.0%")
	b.see(".arms li:first-child dd", "100.0%")
	b.await(`[...document.querySelectorAll("tbody tr")].some((row) => row.textContent.startsWith("device: desktopplain"))`)
	b.do(chromedp.EmulateViewport(360, 700))
	b.await(`[...document.querySelectorAll(".arms :is(dt, dd, svg)")].every((e) =>
		e.checkVisibility() && e.getBoundingClientRect().right <= innerWidth && e.scrollWidth <= e.clientWidth + 1)`)

	var events []string
	for user := range 600 {
		events = append(events, fmt.Sprintf(`{"type":"predict","key":"user%d"}`, user))
	}
	in.Send(events...)
	b.see(".alert strong", "button seems to have a key for each user")
	assert.Empty(t, b.Console())
}
