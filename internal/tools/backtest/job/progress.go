package job

import (
	"cmp"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/weighvane/weighvane/internal/tools/table"
)

// showProgress draws a bar on a terminal, once a run has lasted long enough to need one.
func showProgress(in *table.Input, stderr io.Writer) (stop func()) {
	if file, ok := stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		// One byte more than the file keeps the bar up while the best mix is sought.
		bar := progressbar.NewOptions64(cmp.Or(in.Size, -2)+1, progressbar.OptionSetWriter(stderr), progressbar.OptionShowBytes(true),
			progressbar.OptionSetDescription("backtest"), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetWidth(24))
		defer bar.Clear() //nolint:errcheck // a terminal that cannot be drawn on loses no result
		for wait := time.Second / 2; ; wait = time.Second / 10 {
			select {
			case <-done:
				return
			case <-time.After(wait):
				_ = bar.Set64(in.BytesRead())
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}
