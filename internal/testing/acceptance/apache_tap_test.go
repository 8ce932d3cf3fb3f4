//go:build unix

package acceptance

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A tap relays connections to one broker, and keeps the fetch requests. A follower serves
// consumers as its leader does, so nothing else shows which of them is being read.
type tap struct {
	listener net.Listener

	mu      sync.Mutex
	fetches [][]byte
}

func newTap(t *testing.T) *tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return &tap{listener: listener}
}

func (p *tap) serve(broker string) {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		go p.relay(client, broker)
	}
}

func (p *tap) relay(client net.Conn, broker string) {
	defer client.Close()
	server, err := net.Dial("tcp", broker)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		client.Close()
	}()
	requests := io.TeeReader(client, server)
	for {
		var size uint32
		if binary.Read(requests, binary.BigEndian, &size) != nil {
			return
		}
		request := make([]byte, size)
		if _, err := io.ReadFull(requests, request); err != nil {
			return
		}
		if kmsg.Key(binary.BigEndian.Uint16(request)) == kmsg.Fetch {
			p.mu.Lock()
			p.fetches = append(p.fetches, request)
			p.mu.Unlock()
		}
	}
}

// fetchesOf counts the fetches so far that hold any of the marks.
func (p *tap) fetchesOf(marks ...[]byte) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, fetch := range p.fetches {
		if slices.ContainsFunc(marks, func(mark []byte) bool { return bytes.Contains(fetch, mark) }) {
			count++
		}
	}
	return count
}
