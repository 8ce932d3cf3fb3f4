package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weighvane/weighvane/internal/base/clock"
)

// refreshAfter is how soon a leader in use is looked up again although it reports no error. One
// that is cut off from the cluster does not know that it has been replaced, and goes on answering.
const refreshAfter = 2 * time.Second

var errDeposed = errors.New("the partition has moved to another leader")

type topicPartition struct {
	topic     string
	partition int
}

func (p topicPartition) String() string {
	return fmt.Sprintf("topic %q, partition %d", p.topic, p.partition)
}

// A leader is the broker that serves a partition. It is never changed, only replaced.
type leader struct {
	address string
	// epoch counts the partition's elections, or is -1. A broker that knows another refuses the
	// request; without it, a former leader would serve fetches as a follower.
	epoch   int32
	topicID topicID
	// term ends when another broker is known to lead, so that nobody waits for a frozen one.
	term context.Context
	end  context.CancelFunc
}

// elect records a partition's leader, unless a later one is known and trusted.
func (t *knownTopic) elect(partition int, address string, epoch int32) {
	old := t.leaders[partition]
	elected := &leader{address: address, epoch: epoch, topicID: t.id}
	switch {
	case old != nil && epoch < old.epoch && !t.distrusted[partition]:
		return
	case old != nil && address == old.address:
		elected.term, elected.end = old.term, old.end
	default:
		if old != nil {
			old.end()
		}
		elected.term, elected.end = context.WithCancel(context.Background())
	}
	t.leaders[partition] = elected
	delete(t.distrusted, partition)
}

// deposeAll may be called on nil.
func (t *knownTopic) deposeAll() {
	if t == nil {
		return
	}
	for _, l := range t.leaders {
		l.end()
	}
}

// leader returns a partition's leader or nil, and tells one caller when it is time to refresh it.
func (m *metadata) leader(p topicPartition) (l *leader, refresh bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.topics[p.topic]
	if known == nil || known.leaders[p.partition] == nil {
		return nil, false
	}
	if time.Since(known.asked) > refreshAfter {
		known.asked = time.Now()
		refresh = true
	}
	if known.distrusted[p.partition] {
		return nil, refresh
	}
	return known.leaders[p.partition], refresh
}

// distrust has a leader that has failed looked up again, unless it has been replaced already.
// It stays on record, so that the next election ends the requests that still wait for it.
func (m *metadata) distrust(p topicPartition, failed *leader) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.topics[p.topic]; known != nil {
		if l := known.leaders[p.partition]; l != nil && l.term == failed.term && l.epoch == failed.epoch {
			known.distrusted[p.partition] = true
		}
	}
}

// A target is a partition with the leader that an attempt goes to. The zero target stands for a
// request that needs no leader.
type target struct {
	*leader
	place  topicPartition
	client *Client
}

// watch returns a context that also ends when another leader is elected, and keeps asking whether
// one has been. It is for whatever may have to wait.
func (t target) watch(ctx context.Context) (during context.Context, stop func()) {
	if t.leader == nil {
		return ctx, func() {}
	}
	during, cancel := context.WithCancel(ctx)
	unwatch := context.AfterFunc(t.term, cancel)
	refresh := time.AfterFunc(refreshAfter, func() { t.client.keepRefreshing(during, t.place) })
	return during, func() {
		refresh.Stop()
		unwatch()
		cancel()
	}
}

// onLeader retries attempt on the partition's leader, which it looks up anew after each failure.
func (c *Client) onLeader(ctx context.Context, p topicPartition, patience time.Duration, attempt func(target) error) error {
	return c.retry(ctx, patience, func() error {
		l, err := c.findLeader(ctx, p)
		if err != nil {
			return err
		}
		err = attempt(target{l, p, c})
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case l.term.Err() != nil:
			return errDeposed
		}
		c.metadata.distrust(p, l)
		return err
	})
}

// knownLeader returns the leader as last heard of, or nil. It waits for no broker.
func (c *Client) knownLeader(ctx context.Context, p topicPartition) *leader {
	l, refresh := c.metadata.leader(p)
	if refresh {
		go c.describeTopic(context.WithoutCancel(ctx), p.topic) //nolint:errcheck // The known leader serves until one succeeds.
	}
	return l
}

// keepRefreshing goes on while a request waits, since a frozen leader gives no other sign.
func (c *Client) keepRefreshing(ctx context.Context, p topicPartition) {
	for clock.Sleep(ctx, refreshAfter/2) {
		c.knownLeader(ctx, p)
	}
}

func (c *Client) findLeader(ctx context.Context, p topicPartition) (*leader, error) {
	if l := c.knownLeader(ctx, p); l != nil {
		return l, nil
	}
	if p.partition < 0 {
		return nil, ErrUnknownTopic
	}
	if _, err := c.findTopic(ctx, p.topic, p.partition+1); err != nil {
		return nil, err
	}
	l := c.knownLeader(ctx, p)
	if l == nil {
		return nil, kerr.LeaderNotAvailable
	}
	return l, nil
}
