package stream

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// brokerTimeout is how long a broker may work on a request, such as waiting for replicas.
	brokerTimeout = 10 * time.Second
	// replyTimeout is how long a connection may stay silent before it is given up.
	replyTimeout = brokerTimeout + 5*time.Second
	// maxFrameBytes is the largest request that a broker accepts by default.
	maxFrameBytes = 100 << 20
)

// Destinations that are not a broker's id.
const (
	anyBroker  int32 = -1
	controller int32 = -2
)

// buffers holds scratch space for outgoing bytes.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// An exchange carries a kmsg request over kafka-go's transport. kmsg hands record batches over
// as plain bytes, where kafka-go's own messages allocate for each record and hide batch bounds.
type exchange struct {
	formatter *kmsg.RequestFormatter
	broker    int32
	request   kmsg.Request
	response  kmsg.Response
	// reply holds the response's bytes. It may start as memory to reuse.
	reply []byte
}

var (
	_ protocol.BrokerMessage   = (*exchange)(nil)
	_ protocol.PreparedMessage = (*exchange)(nil)
	_ protocol.RawExchanger    = (*exchange)(nil)
)

// send makes one attempt at a request. After an error the transport may still be reading the
// request, so the caller must not change or reuse it.
func send[Response kmsg.Response](ctx context.Context, c *Client, broker int32, request kmsg.Request) (Response, error) {
	e := &exchange{formatter: c.formatter, broker: broker, request: request}
	if err := c.roundTrip(ctx, e, 0); err != nil {
		var none Response
		return none, err
	}
	return e.response.(Response), nil
}

// roundTrip carries out an exchange whose request asks the broker to wait up to wait.
func (c *Client) roundTrip(ctx context.Context, e *exchange, wait time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout+wait)
	defer cancel()
	_, err := c.transport.RoundTrip(ctx, c.bootstrap, e)
	return err
}

func (e *exchange) ApiKey() protocol.ApiKey { return protocol.ApiKey(e.request.Key()) } //nolint:revive // kafka-go's spelling

func (e *exchange) Broker(cluster protocol.Cluster) (protocol.Broker, error) {
	if e.broker == controller {
		return protocol.Broker{ID: cluster.Controller}, nil
	}
	return protocol.Broker{ID: e.broker}, nil
}

func (e *exchange) Prepare(version int16) { e.request.SetVersion(version) }

func (e *exchange) Required(map[protocol.ApiKey]int16) bool { return true }

// RawExchange has the connection to itself, and the transport closes it after any error, so
// replies need no correlation id.
func (e *exchange) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	frame := buffers.Get().(*[]byte)
	*frame = e.formatter.AppendRequest((*frame)[:0], e.request, 0)
	_, err := conn.Write(*frame)
	buffers.Put(frame)
	if err != nil {
		return nil, err
	}

	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > 2*maxFrameBytes {
		return nil, fmt.Errorf("%w: a reply of %d bytes", errUnreadable, size)
	}
	e.reply = slices.Grow(e.reply[:0], int(size))[:size]
	reply := kbin.Reader{Src: e.reply}
	if _, err := io.ReadFull(conn, reply.Src); err != nil {
		return nil, err
	}
	reply.Int32() // The correlation id.
	e.response = e.request.ResponseKind()
	if e.response.IsFlexible() {
		kmsg.SkipTags(&reply)
	}
	return e, e.response.ReadFrom(reply.Src)
}

// only returns the single element of a reply to a request that asked about one thing.
func only[T any](elements []T) (T, error) {
	if len(elements) != 1 {
		var none T
		return none, fmt.Errorf("%w: %d answers to one question", errUnreadable, len(elements))
	}
	return elements[0], nil
}
