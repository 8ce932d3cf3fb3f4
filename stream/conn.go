package stream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxFrameBytes is the largest request that a broker accepts by default.
const maxFrameBytes = 100 << 20

const (
	// smallFrameBytes fit in any socket's buffer, so writing them does not wait for the broker.
	smallFrameBytes = 4 << 10
	// promptTime is how long a small request goes unwatched, and so how late its end can be noticed.
	promptTime = 20 * time.Millisecond
)

// newestVersions holds the newest version of each request that this package knows how to fill in.
var newestVersions = map[kmsg.Key]int16{
	kmsg.Produce: 8, kmsg.Fetch: 13, kmsg.ListOffsets: 5, kmsg.Metadata: 12,
	kmsg.OffsetCommit: 7, kmsg.OffsetFetch: 5, kmsg.FindCoordinator: 2, kmsg.DescribeGroups: 4,
	kmsg.JoinGroup: 5, kmsg.SyncGroup: 3, kmsg.Heartbeat: 3, kmsg.LeaveGroup: 2,
	kmsg.CreateTopics: 5, kmsg.DescribeConfigs: 3, kmsg.SASLHandshake: 1, kmsg.SASLAuthenticate: 1,
}

// buffers holds scratch space for outgoing bytes.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// An exchange is a request and, once it is answered, its response.
type exchange struct {
	request kmsg.Request
	to      target
	// wait is how long the request allows the broker to hold it, beyond the request timeout.
	wait time.Duration
	// newest, when set, takes the place of the request's entry in newestVersions.
	newest   int16
	response kmsg.Response
	// reply holds the response's bytes.
	reply []byte
	// makeRoom, when set, is told the response's size, and returns memory to reuse for it. The time
	// that it takes does not count against the broker.
	makeRoom func(size int) ([]byte, error)
}

// abandoned reports whether the response is no longer wanted.
func (e *exchange) abandoned(ctx context.Context) bool {
	return ctx.Err() != nil || e.to.leader != nil && e.to.term.Err() != nil
}

// A conn is a connection to a broker. It carries one request at a time, because a broker answers
// a connection's requests in order, and a waiting fetch would hold up all behind it.
type conn struct {
	net.Conn
	replies   *bufio.Reader
	formatter *kmsg.RequestFormatter
	versions  map[int16]kmsg.ApiVersionsResponseApiKey
	sequence  int32
	// retires is when the login is about to expire. It is zero for a login that does not.
	retires  time.Time
	lastUsed time.Time
}

// connect returns a connection that is logged in and knows the broker's request versions.
func (c *Client) connect(ctx context.Context, address string) (*conn, error) {
	greeting, cancel := context.WithTimeout(ctx, c.connectTimeout)
	defer cancel()
	dial := (&net.Dialer{}).DialContext
	if c.tls != nil {
		dial = (&tls.Dialer{Config: c.tls}).DialContext
	}
	socket, err := dial(greeting, "tcp", address)
	if err != nil {
		return nil, err
	}
	cn := &conn{Conn: socket, replies: bufio.NewReaderSize(socket, smallFrameBytes), formatter: c.formatter}
	err = cn.learnVersions(greeting, c.connectTimeout)
	if err == nil && c.mechanism != nil {
		err = cn.logIn(ctx, c.mechanism, address, c.replyTimeout())
	}
	if err != nil {
		cn.Close()
		return nil, err
	}
	return cn, nil
}

func (cn *conn) learnVersions(ctx context.Context, timeout time.Duration) error {
	e := &exchange{request: &kmsg.ApiVersionsRequest{}}
	if err := cn.carry(ctx, e, timeout); err != nil {
		return err
	}
	response := e.response.(*kmsg.ApiVersionsResponse)
	cn.versions = make(map[int16]kmsg.ApiVersionsResponseApiKey, len(response.ApiKeys))
	for _, supported := range response.ApiKeys {
		cn.versions[supported.ApiKey] = supported
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// do carries out an exchange in the newest version that both sides know. After an error the
// connection must be closed.
func (cn *conn) do(ctx context.Context, e *exchange, timeout time.Duration) error {
	key := kmsg.Key(e.request.Key())
	newest := newestVersions[key]
	if e.newest != 0 {
		newest = e.newest
	}
	supported, ok := cn.versions[key.Int16()]
	if !ok || supported.MinVersion > newest {
		return fmt.Errorf("%s requests: %w", key.Name(), kerr.UnsupportedVersion)
	}
	e.request.SetVersion(min(newest, supported.MaxVersion))
	return cn.carry(ctx, e, timeout)
}

// carry writes the request and reads its response, until the timeout or until it is abandoned.
func (cn *conn) carry(ctx context.Context, e *exchange, timeout time.Duration) error {
	deadline := time.Now().Add(timeout + e.wait)
	if err := cn.SetWriteDeadline(deadline); err != nil {
		return err
	}
	// Watching costs more memory than all the rest of a small exchange, and most are over at once.
	cn.sequence++
	unsent, err := cn.writeIfSmall(e.request)
	switch {
	case err != nil:
		return err
	case unsent == nil && cn.repliesPromptly():
		return cn.read(ctx, e, timeout)
	}
	if err := cn.SetReadDeadline(deadline); err != nil {
		return err
	}
	ctx, stop := e.to.watch(ctx)
	defer stop()
	unwatch := context.AfterFunc(ctx, func() { _ = cn.SetDeadline(time.Unix(1, 0)) })
	if unsent != nil {
		_, err = cn.Write(*unsent)
		buffers.Put(unsent)
	}
	if err == nil {
		err = cn.read(ctx, e, timeout)
	}
	if !unwatch() && err == nil { // The deadline above could still strike the next request.
		return ctx.Err()
	}
	return err
}

// writeIfSmall returns a larger request's frame, which belongs in buffers once it is written.
func (cn *conn) writeIfSmall(request kmsg.Request) (unsent *[]byte, err error) {
	frame := buffers.Get().(*[]byte)
	*frame = cn.formatter.AppendRequest((*frame)[:0], request, cn.sequence)
	if len(*frame) > smallFrameBytes {
		return frame, nil
	}
	defer buffers.Put(frame)
	_, err = cn.Write(*frame)
	return nil, err
}

// repliesPromptly reports whether a whole small reply has come within promptTime. It consumes
// nothing, so the read that follows meets any failure again.
func (cn *conn) repliesPromptly() bool {
	_ = cn.SetReadDeadline(time.Now().Add(promptTime))
	length, err := cn.replies.Peek(4)
	if err != nil || binary.BigEndian.Uint32(length) > smallFrameBytes-4 {
		return false
	}
	_, err = cn.replies.Peek(4 + int(binary.BigEndian.Uint32(length)))
	return err == nil
}

func (cn *conn) read(ctx context.Context, e *exchange, timeout time.Duration) error {
	var header [8]byte
	if _, err := io.ReadFull(cn.replies, header[:]); err != nil {
		return err
	}
	size := int64(binary.BigEndian.Uint32(header[:])) - 4
	if int32(binary.BigEndian.Uint32(header[4:])) != cn.sequence || size < 0 {
		return errNotKafka
	}
	if size > 2*maxFrameBytes {
		return fmt.Errorf("%w: a reply of %d bytes", errUnreadable, size)
	}
	if e.makeRoom != nil {
		var err error
		if e.reply, err = e.makeRoom(int(size)); err != nil {
			return err
		}
		// The new deadline may have replaced the one that the end of ctx set.
		if err := cmp.Or(cn.SetDeadline(time.Now().Add(timeout)), ctx.Err()); err != nil {
			return err
		}
	}
	e.reply = slices.Grow(e.reply[:0], int(size))[:size]
	if _, err := io.ReadFull(cn.replies, e.reply); err != nil {
		return err
	}
	reply := kbin.Reader{Src: e.reply}
	e.response = e.request.ResponseKind()
	if e.response.IsFlexible() {
		kmsg.SkipTags(&reply)
	}
	return e.response.ReadFrom(reply.Src)
}
