// Package chromium starts a headless browser for tests of pages. It is apart from testenv so that
// other tests need not compile its client.
package chromium

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// Tab is the one tab of a browser.
type Tab struct {
	// Context is what chromedp's actions run in.
	Context context.Context

	mu       sync.Mutex
	messages []string
}

// Start returns a tab that lasts until the test ends.
func Start(t *testing.T) *Tab {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)

	tab := &Tab{Context: ctx}
	console := chromedp.Console(ctx)
	go func() {
		for message, err := range console {
			if err != nil {
				return
			}
			if message.Type != chromedp.ConsoleDebug {
				tab.mu.Lock()
				tab.messages = append(tab.messages, message.Text)
				tab.mu.Unlock()
			}
		}
	}()
	return tab
}

// Console returns what has been logged since the last call.
func (t *Tab) Console() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	messages := t.messages
	t.messages = nil
	return messages
}
