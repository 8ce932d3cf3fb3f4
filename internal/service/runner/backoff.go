package runner

import (
	"context"
	"log/slog"
	"time"

	"github.com/weighvane/weighvane/internal/base/clock"
)

const (
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
	warnEvery    = 10 * time.Second
)

// backoff spaces the retries, and the warnings, of one outage.
type backoff struct {
	pause  time.Duration
	warned time.Time
}

func (b *backoff) wait(ctx context.Context, logger *slog.Logger, message string, err error) {
	if time.Since(b.warned) > warnEvery {
		logger.Warn(message, "error", err)
		b.warned = time.Now()
	}
	b.pause = min(max(2*b.pause, firstPause), longestPause)
	clock.Sleep(ctx, b.pause)
}
