package broker

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxRequestBytes is Kafka's own default.
	maxRequestBytes = 100 << 20
	// A request starts with its size, and then its kind.
	sizeBytes = 4
	headBytes = sizeBytes + 2
	// maxFetchBytes bounds a reply, of which kfake holds several copies. Clients ask for 50 MiB by default.
	maxFetchBytes = 2 << 20
	// lastFetchWithReplica is the last version of a fetch that starts with a replica's id.
	lastFetchWithReplica = 14
)

var errNotKafka = errors.New("the client does not speak Kafka's protocol")

// listener stands between clients and kfake, so that a write can be held back or refused.
type listener struct {
	net.Listener
	admit func(request *kmsg.ProduceRequest, size int) error
}

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, admit: l.admit}
	c.replied.L = &c.mu
	return c, nil
}

// conn passes requests to kfake one by one. kfake writes each reply in one call.
type conn struct {
	net.Conn
	admit func(request *kmsg.ProduceRequest, size int) error
	// unread is the rest of the request that kfake is reading.
	unread []byte

	mu      sync.Mutex
	replied sync.Cond
	// awaited counts the replies that kfake has yet to write.
	awaited int
	closed  bool
}

func (c *conn) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		frame, err := c.readFrame()
		if err != nil {
			return 0, err
		}
		if c.unread, err = c.screen(frame); err != nil {
			return 0, err
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	if len(c.unread) == 0 {
		c.unread = nil
	}
	return n, nil
}

// readFrame turns away what kfake would take for a request of a gigabyte, such as a browser's.
func (c *conn) readFrame() ([]byte, error) {
	var header [headBytes]byte
	if _, err := io.ReadFull(c.Conn, header[:]); err != nil {
		return nil, err
	}
	size := sizeBytes + int64(binary.BigEndian.Uint32(header[:]))
	if size < headBytes || size > maxRequestBytes || kmsg.RequestForKey(int16(binary.BigEndian.Uint16(header[sizeBytes:]))) == nil {
		return nil, errNotKafka
	}
	frame := make([]byte, size)
	copy(frame, header[:])
	_, err := io.ReadFull(c.Conn, frame[headBytes:])
	return frame, err
}

// screen returns the frame for kfake, or nothing if it has answered the request itself.
func (c *conn) screen(frame []byte) ([]byte, error) {
	r := kbin.Reader{Src: frame[sizeBytes:]}
	key, version, correlation := r.Int16(), r.Int16(), r.Int32()
	r.NullableString() // the client's id
	if kmsg.Key(key) == kmsg.Fetch {
		limitFetch(r, version)
	}
	if kmsg.Key(key) != kmsg.Produce {
		c.await(1)
		return frame, nil
	}
	request := &kmsg.ProduceRequest{Version: version}
	if request.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	if err := request.ReadFrom(r.Src); err != nil {
		return nil, err
	}
	refusal := c.admit(request, len(frame))
	switch {
	case refusal != nil && request.Acks == 0:
		return nil, refusal // hanging up is all that Kafka can do for such a producer too
	case refusal != nil:
		return nil, c.writeInTurn(refusalOf(request, correlation, refusal.Error()))
	case request.Acks != 0:
		c.await(1)
	}
	return frame, nil
}

// limitFetch lowers, in place, the most that a fetch asks for. A larger first batch is still sent.
func limitFetch(r kbin.Reader, version int16) {
	if (&kmsg.FetchRequest{Version: version}).IsFlexible() {
		kmsg.SkipTags(&r)
	}
	if version <= lastFetchWithReplica {
		r.Int32()
	}
	r.Int32() // the longest wait
	r.Int32() // the least bytes
	most := r.Span(4)
	if r.Ok() && binary.BigEndian.Uint32(most) > maxFetchBytes {
		binary.BigEndian.PutUint32(most, maxFetchBytes)
	}
}

// refusalOf returns the frame of a reply after which clients try again.
func refusalOf(request *kmsg.ProduceRequest, correlation int32, message string) []byte {
	response := &kmsg.ProduceResponse{Version: request.Version}
	for _, topic := range request.Topics {
		refused := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, partition := range topic.Partitions {
			answer := kmsg.NewProduceResponseTopicPartition()
			answer.Partition, answer.ErrorCode, answer.ErrorMessage = partition.Partition, kerr.KafkaStorageError.Code, &message
			refused.Partitions = append(refused.Partitions, answer)
		}
		response.Topics = append(response.Topics, refused)
	}
	frame := kbin.AppendInt32(make([]byte, sizeBytes), correlation)
	if response.IsFlexible() {
		frame = append(frame, 0) // no tags
	}
	frame = response.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-sizeBytes))
	return frame
}

func (c *conn) await(replies int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.awaited += replies
	c.replied.Broadcast()
}

// writeInTurn writes a reply of our own, after those to the requests before it.
func (c *conn) writeInTurn(frame []byte) error {
	c.mu.Lock()
	for c.awaited > 0 && !c.closed {
		c.replied.Wait()
	}
	c.mu.Unlock()
	_, err := c.Conn.Write(frame)
	return err
}

func (c *conn) Write(p []byte) (int, error) {
	defer c.await(-1)
	return c.Conn.Write(p)
}

func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.replied.Broadcast()
	return c.Conn.Close()
}
