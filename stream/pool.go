package stream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/base/clock"
)

// longestIdle is well under the time after which load balancers drop a quiet connection unannounced.
const longestIdle = 30 * time.Second

// A route is a broker and a kind of traffic. A broker stops reading a connection that is over its
// quota, so records have connections of their own, where they cannot delay a heartbeat.
type route struct {
	address string
	traffic kmsg.Key
}

func routeOf(address string, request kmsg.Request) route {
	if key := kmsg.Key(request.Key()); key == kmsg.Produce || key == kmsg.Fetch {
		return route{address, key}
	}
	return route{address, kmsg.Metadata}
}

// A pool keeps the connections that are not in use.
type pool struct {
	mu   sync.Mutex
	idle map[route][]*conn
	// throttled holds the time until which a broker has asked for no more requests.
	throttled map[route]time.Time
	closed    bool
}

// take returns the connection that was used last, or nil.
func (p *pool) take(r route) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	idle := slices.DeleteFunc(p.idle[r], func(cn *conn) bool {
		spent := now.Sub(cn.lastUsed) > longestIdle || !cn.retires.IsZero() && now.After(cn.retires)
		if spent {
			go cn.Close() // Closing TLS writes, and so can block.
		}
		return spent
	})
	if len(idle) == 0 {
		delete(p.idle, r)
		return nil
	}
	p.idle[r] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

func (p *pool) put(r route, cn *conn, throttle time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		go cn.Close()
		return
	}
	cn.lastUsed = time.Now()
	p.idle[r] = append(p.idle[r], cn)
	if until := cn.lastUsed.Add(throttle); throttle > 0 && until.After(p.throttled[r]) {
		p.throttled[r] = until
	}
}

func (p *pool) throttledFor(r route) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Until(p.throttled[r])
}

// drop closes the idle connections to a broker that has failed on another.
func (p *pool) drop(address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for r, idle := range p.idle {
		if r.address != address {
			continue
		}
		for _, cn := range idle {
			go cn.Close()
		}
		delete(p.idle, r)
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, idle := range p.idle {
		for _, cn := range idle {
			cn.Close()
		}
	}
	clear(p.idle)
}

// send makes one attempt at a request.
func send[Response kmsg.Response](ctx context.Context, c *Client, address string, request kmsg.Request) (Response, error) {
	e := &exchange{request: request}
	err := c.roundTrip(ctx, address, e)
	response, _ := e.response.(Response)
	return response, err
}

// sendTo is send for a partition's leader.
func sendTo[Response kmsg.Response](ctx context.Context, to target, request kmsg.Request) (Response, error) {
	e := &exchange{request: request, to: to}
	err := to.client.roundTrip(ctx, to.address, e)
	response, _ := e.response.(Response)
	return response, err
}

// roundTrip carries out an exchange with the broker at an address.
func (c *Client) roundTrip(ctx context.Context, address string, e *exchange) error {
	r := routeOf(address, e.request)
	if pause := c.pool.throttledFor(r); pause > 0 {
		during, stop := e.to.watch(ctx)
		defer stop()
		if !clock.Sleep(during, pause) {
			return during.Err()
		}
	}
	cn := c.pool.take(r)
	var err error
	if cn != nil {
		err = c.use(ctx, r, cn, e)
	}
	// A broker may have closed a connection while it lay idle, which says nothing about the broker.
	if cn == nil || err != nil && !e.abandoned(ctx) && !errors.Is(err, os.ErrDeadlineExceeded) {
		during, stop := e.to.watch(ctx)
		cn, err = c.connect(during, address)
		stop()
		if err == nil {
			err = c.use(ctx, r, cn, e)
		}
	}
	if err != nil {
		return fmt.Errorf("broker %s: %w", address, err)
	}
	return nil
}

// use carries out an exchange on a connection, and then returns that to the pool or closes it.
func (c *Client) use(ctx context.Context, r route, cn *conn, e *exchange) error {
	if err := cn.do(ctx, e, c.replyTimeout()); err != nil {
		go cn.Close()
		if !e.abandoned(ctx) {
			c.pool.drop(r.address)
		}
		return err
	}
	throttle := throttleOf(e.response)
	if throttle >= warnEvery/2 {
		c.logger.Warn("Kafka is throttling this client, which is over its quota", "broker", r.address, "for", throttle)
	}
	c.pool.put(r, cn, throttle)
	return nil
}

// throttleOf returns how long the broker will ignore the connection after this response.
func throttleOf(response kmsg.Response) time.Duration {
	if throttled, ok := response.(kmsg.ThrottleResponse); ok {
		if millis, afterReply := throttled.Throttle(); afterReply {
			return time.Duration(millis) * time.Millisecond
		}
	}
	return 0
}

// only returns the single element of a reply to a request that asked about one thing.
func only[T any](elements []T) (T, error) {
	if len(elements) != 1 {
		var none T
		return none, fmt.Errorf("%w: %d answers to one question", errUnreadable, len(elements))
	}
	return elements[0], nil
}
