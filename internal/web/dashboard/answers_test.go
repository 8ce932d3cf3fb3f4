package dashboard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

func repeated(count int, format string) (events []string) {
	for i := range count {
		events = append(events, fmt.Sprintf(format, i))
	}
	return events
}

func testRejectedFeeds(t *testing.T, b *browser) {
	in := apitest.Start(t, "models: {load: {kind: ensemble}, button: {kind: bandit, arms: [a, b], window: 1s}}")
	b.visit(t, in.URL)
	b.see("h2", "Send a first event")
	in.Send(repeated(5, `{"model":"laod","value":%d}`)...)
	b.learning("No", "name no known model")
	assert.NotContains(t, b.text("main"), "Nothing has arrived")

	in.Send(repeated(20, `{"model":"load","type":"predict","id":"r%d","advice":{"a":1,"b":2}}`)...)
	in.Send(repeated(5, `{"model":"load","id":"r%d","value":"n/a"}`)...)
	b.learning("No", "Most of the latest outcomes were rejected: load")

	// The bandit goes on learning, but only zeros.
	in.Send(repeated(20, `{"model":"load","id":"r%d","value":1}`)...)
	in.Send(slices.Concat(repeated(50, `{"model":"button","type":"predict","id":"u%d"}`), repeated(3, `{"model":"button","id":"u%d","value":"yes"}`))...)
	b.seePart(".card", "50 rounds")
	b.learning("Partly", "Most of the latest outcomes were rejected: button")
	assert.Empty(t, b.Console())
}

func testMissingFeeds(t *testing.T, b *browser) {
	in := apitest.Start(t, "models: {load: {kind: ensemble, window: 1s}, button: {kind: bandit, arms: [a, b], window: 1s}}")
	b.visit(t, in.URL)
	in.Send(repeated(1000, `{"model":"button","type":"predict","id":"u%d"}`)...)
	b.learning("No", "No trial has lately had a reward: button")
	in.Send(repeated(3, `{"model":"load","type":"predict","id":"r%d","advice":{"a":1}}`)...)
	b.see(".card .state", "Expiring")
}

func testControls(t *testing.T, b *browser) {
	in := apitest.Start(t, ensemble)
	in.Send(repeated(40, `{"key":"k","advice":{"a":0,"b":9},"value":0,"id":"r%d"}`)...)
	b.visit(t, in.URL)
	b.see(".verdict:last-child strong", "Yes")

	in.Send(`{"type":"control","op":"freeze","key":"k"}`)
	b.learning("No", "Frozen or pinned: load")
	in.Send(`{"type":"control","op":"resume","key":"k"}`, `{"type":"control","op":"reset","all":true}`)
	b.see(".verdict:last-child strong", "Too early")
	b.seePart(".card", "0 rounds since its reset")

	// Even weights gain nothing, whatever was gained before.
	in.Send(`{"key":"k","advice":{"a":0,"b":9},"value":0}`)
	model := in.Settled().Models[0]
	assert.Equal(t, []uint64{41, 1}, []uint64{model.Learned, model.RoundsSinceReset})
	assert.Zero(t, model.Gain)
}

func testExperts(t *testing.T, b *browser) {
	in := apitest.Start(t, ensemble)
	in.Send(repeated(3, `{"key":"k%d","advice":{"gam":1,"gbm":3},"value":1}`)...)
	b.visit(t, in.URL)
	b.click("header a", "Experts")
	b.seePart("tbody tr", "gbm50.0%")
	b.see("td", "3 of 3")
	b.fitsAPhone()
	assert.Empty(t, b.Console())
}

func testExamples(t *testing.T, b *browser) {
	in := apitest.Start(t, ensemble)
	in.Send(`{"advice":{"a":1},"note":"` + strings.Repeat("x", 3000) + `","value":"oops"}`)
	b.visit(t, in.URL+"/#/rejections")
	b.seePart("pre mark", "bytes left out")
	b.seePart("pre", `"value":"oops"}`)

	b.await(`(getSelection().selectAllChildren(document.querySelector("pre")), true)`)
	in.Send(repeated(10, `{"advice":{"a":1},"value":"later%d"}`)...)
	b.see("dd", "11")
	assert.Contains(t, b.text("pre"), "oops")
	b.await(`(getSelection().empty(), true)`)
	b.seePart("pre", "later9")
}
