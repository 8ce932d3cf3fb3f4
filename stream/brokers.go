package stream

import (
	"context"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// askNextAfter is how long a broker has to answer a look-up before another is asked as well.
	askNextAfter = 250 * time.Millisecond
	// suspectFor is how long a broker that failed, was slow or knew too little is asked last.
	suspectFor = 10 * time.Second
)

// brokers is what the client knows of the cluster's members.
type brokers struct {
	configured []string

	mu         sync.Mutex
	addresses  map[int32]string
	controller int32
	suspected  map[string]time.Time
}

func joinAddress(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// learn takes the members from a broker's answer, and returns their addresses by id.
func (b *brokers) learn(response *kmsg.MetadataResponse) map[int32]string {
	addresses := make(map[int32]string, len(response.Brokers))
	for _, broker := range response.Brokers {
		addresses[broker.NodeID] = joinAddress(broker.Host, broker.Port)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(addresses) > 0 {
		b.addresses = addresses
		b.controller = response.ControllerID
	}
	return addresses
}

func (b *brokers) controllerAddress() (string, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	address, ok := b.addresses[b.controller]
	return address, ok
}

// inTurn returns every address, configured or learned, in the order to ask them: suspects last,
// and the others at random, so that a broker which is cut off from the rest is not the only one believed.
func (b *brokers) inTurn() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := slices.AppendSeq(slices.Clone(b.configured), maps.Values(b.addresses))
	slices.Sort(all)
	all = slices.Compact(all)
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	maps.DeleteFunc(b.suspected, func(_ string, since time.Time) bool { return time.Since(since) > suspectFor })
	slices.SortStableFunc(all, func(x, y string) int { return b.suspected[x].Compare(b.suspected[y]) })
	return all
}

func (b *brokers) setSuspected(address string, suspected bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if suspected {
		b.suspected[address] = time.Now()
	} else {
		delete(b.suspected, address)
	}
}

// askAny returns the first answer to a request that any broker can serve, and who gave it. A broker
// that is down or frozen only delays it. It fails when all have, and prefers an error that will last.
func askAny[Response kmsg.Response](ctx context.Context, c *Client, request func() kmsg.Request) (Response, string, error) {
	type answer struct {
		response Response
		address  string
		err      error
	}
	addresses := c.brokers.inTurn()
	answers := make(chan answer, len(addresses))
	var none Response
	var failure error
	for asked, failed := 0, 0; failed < len(addresses); {
		var slow <-chan time.Time
		if asked < len(addresses) {
			address := addresses[asked]
			// A request that loses the race runs on, so that a distant broker still gets connected.
			go func() {
				response, err := send[Response](context.WithoutCancel(ctx), c, address, request())
				c.brokers.setSuspected(address, err != nil)
				answers <- answer{response, address, err}
			}()
			asked++
			slow = time.After(askNextAfter)
		}
		select {
		case a := <-answers:
			if a.err == nil {
				return a.response, a.address, nil
			}
			failed++
			if temporary, _ := classify(a.err); failure == nil || !temporary {
				failure = a.err
			}
		case <-slow:
			c.brokers.setSuspected(addresses[asked-1], true)
		case <-ctx.Done():
			return none, "", ctx.Err()
		}
	}
	return none, "", failure
}
