// Package token gets the tokens that a Kafka client logs in with: from an OAuth server, or from
// AWS's signer for MSK.
package token

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weighvane/weighvane/stream"
)

// Source is what stream.Config.Token takes.
type Source func(context.Context) (stream.Token, error)

// issuer makes a new token, and says when that expires.
type issuer func(context.Context) (stream.Token, time.Time, error)

const (
	// renewalTimeout keeps a silent server from using up a login's time while the old token would do.
	renewalTimeout = 2 * time.Second
	// renewalPause spaces the attempts to replace a token that is still good.
	renewalPause = 5 * time.Second
)

// cache hands out one token until half of its life has passed. The broker ends a session when its
// token expires, so an older one would only cause more logins.
type cache struct {
	issue issuer

	// turn is a lock that a caller can stop waiting for, since its holder may wait long for a server.
	turn             *semaphore.Weighted
	token            stream.Token
	renewAt, expires time.Time
}

func cached(issue issuer) Source { return (&cache{issue: issue, turn: semaphore.NewWeighted(1)}).get }

func (c *cache) get(ctx context.Context) (stream.Token, error) {
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return stream.Token{}, err
	}
	defer c.turn.Release(1)
	now := time.Now()
	if now.Before(c.renewAt) {
		return c.token, nil
	}
	if now.Before(c.expires) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, renewalTimeout)
		defer cancel()
	}
	token, expires, err := c.issue(ctx)
	switch {
	case err == nil:
		c.token, c.expires = token, expires
		c.renewAt = now.Add(expires.Sub(now) / 2)
	case time.Now().Before(c.expires):
		c.renewAt = time.Now().Add(min(renewalPause, time.Until(c.expires)/2))
	default:
		return stream.Token{}, err
	}
	return c.token, nil
}
