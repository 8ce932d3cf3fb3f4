package stream

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/weighvane/weighvane/internal/base/clock"
)

const (
	firstPause   = 10 * time.Millisecond
	longestPause = time.Second
	// warnEvery spaces the log lines about one outage.
	warnEvery = 10 * time.Second
)

// How long retry goes on.
const (
	briefly = 3 * time.Second
	forever = time.Duration(math.MaxInt64)
)

// retry repeats attempt, with growing pauses, until it succeeds, fails for good, or patience or
// the context runs out.
func (c *Client) retry(ctx context.Context, patience time.Duration, attempt func() error) error {
	start, warnAt := time.Now(), time.Second
	var cause error
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		err := attempt()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		var temporary bool
		temporary, cause = classify(err)
		waited := time.Since(start)
		if !temporary || waited >= patience {
			return cause
		}
		if patience == forever && waited >= warnAt {
			c.logger.Warn("Kafka is unavailable; retrying", "for", waited.Round(time.Second), "error", cause)
			warnAt = waited + warnEvery
		}
		clock.Sleep(ctx, pause/2+rand.N(pause/2))
	}
	if cause != nil {
		return fmt.Errorf("%w, after: %w", ctx.Err(), cause)
	}
	return ctx.Err()
}
