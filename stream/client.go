package stream

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
)

const (
	defaultConnectTimeout = 5 * time.Second
	defaultRequestTimeout = 10 * time.Second
	// transitTime is what a reply gets beyond the request timeout, to cross the network.
	transitTime = 5 * time.Second
)

// Config says how to reach a cluster.
type Config struct {
	// Brokers are the host:port addresses of some brokers. One of them must be up at first
	// use; the client learns of the others from it.
	Brokers []string
	// TLS, when set, encrypts every connection. Add a certificate to it for mutual TLS.
	TLS  *tls.Config
	SASL SASL
	// Compression is how Publish compresses: none (the default), gzip, snappy, lz4 or zstd.
	// Fetch reads them all.
	Compression string
	// ClientID names the client in the brokers' logs and quotas. The default is "weighvane".
	ClientID string
	// Logger, when set, is told about the outages that the client is waiting out.
	Logger *slog.Logger
	// Token supplies the token for the SASL mechanism OAUTHBEARER. It is called for each new
	// connection, also concurrently, so it should cache. An error that wraps ErrDenied is reported,
	// and any other is waited out.
	Token func(context.Context) (Token, error)
	// ConnectTimeout is how long a broker has to accept a connection and first answer on it.
	// The default is 5 s.
	ConnectTimeout time.Duration
	// RequestTimeout is how long a broker may work on a login or a request, such as waiting for
	// replicas. The client tries again when it has heard nothing 5 s later. The default is 10 s.
	RequestTimeout time.Duration
}

// A Client talks to one Kafka cluster. It is safe for concurrent use.
type Client struct {
	tls        *tls.Config
	mechanism  sasl.Mechanism // nil for no login
	formatter  *kmsg.RequestFormatter
	compressor kgo.Compressor // nil for none
	logger     *slog.Logger

	connectTimeout, requestTimeout time.Duration

	pool        pool
	brokers     brokers
	metadata    metadata
	batchLimits sync.Map // topic to int bytes, for a topic that refused a batch as too large
}

// New checks the settings and returns a client, which connects on first use.
func New(config Config) (*Client, error) {
	mechanism, badLogin := newMechanism(config.SASL, config.Token)
	compressor, badCompression := newCompressor(config.Compression)
	if err := cmp.Or(checkBrokers(config.Brokers), badLogin, badCompression); err != nil {
		return nil, fmt.Errorf("stream: %w", err)
	}
	if config.ConnectTimeout < 0 || config.RequestTimeout < 0 {
		return nil, errors.New("stream: a timeout cannot be negative")
	}
	return &Client{
		tls:            config.TLS,
		mechanism:      mechanism,
		formatter:      kmsg.NewRequestFormatter(kmsg.FormatterClientID(cmp.Or(config.ClientID, "weighvane"))),
		compressor:     compressor,
		logger:         cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		connectTimeout: min(cmp.Or(config.ConnectTimeout, defaultConnectTimeout), longestWait),
		requestTimeout: min(cmp.Or(config.RequestTimeout, defaultRequestTimeout), longestWait),
		pool:           pool{idle: map[route][]*conn{}, throttled: map[route]time.Time{}},
		brokers:        brokers{configured: slices.Clone(config.Brokers), suspected: map[string]time.Time{}},
		metadata:       metadata{topics: map[string]*knownTopic{}},
	}, nil
}

// Close releases the client's connections. Call it after every other call has returned.
func (c *Client) Close() error {
	c.pool.close()
	return nil
}

// replyTimeout is how long a connection may stay silent before it is given up.
func (c *Client) replyTimeout() time.Duration { return c.requestTimeout + transitTime }

// longestWait is the most that a request can state.
const longestWait = math.MaxInt32 * time.Millisecond

func millis(d time.Duration) int32 { return int32(min(d, longestWait).Milliseconds()) }

func checkBrokers(brokers []string) error {
	if len(brokers) == 0 {
		return errors.New("at least one broker address is needed")
	}
	for _, broker := range brokers {
		if _, port, err := net.SplitHostPort(broker); err != nil || port == "" || strings.ContainsAny(broker, "/, ") {
			return fmt.Errorf("the broker address %q is not of the form host:port", broker)
		}
	}
	return nil
}

func newCompressor(name string) (kgo.Compressor, error) {
	switch strings.ToLower(name) {
	case "", "none":
		return nil, nil
	case "gzip":
		return kgo.DefaultCompressor(kgo.GzipCompression())
	case "snappy":
		return kgo.DefaultCompressor(kgo.SnappyCompression())
	case "lz4":
		return kgo.DefaultCompressor(kgo.Lz4Compression())
	case "zstd":
		return kgo.DefaultCompressor(kgo.ZstdCompression())
	default:
		return nil, fmt.Errorf("compression must be none, gzip, snappy, lz4 or zstd, not %q", name)
	}
}
