package stream

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const dialTimeout = 5 * time.Second

// Config says how to reach a cluster.
type Config struct {
	// Brokers are the host:port addresses of some brokers. One of them must be up for the
	// client to find a new leader, so list several.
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
}

// SASL is a login. The zero value means none.
type SASL struct {
	// Mechanism is PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, in either case.
	Mechanism          string
	Username, Password string
}

// A Client talks to one Kafka cluster. It is safe for concurrent use.
type Client struct {
	brokers    []string
	bootstrap  net.Addr
	transport  *kafka.Transport
	formatter  *kmsg.RequestFormatter
	compressor kgo.Compressor // nil for none
	logger     *slog.Logger

	leaders     sync.Map // topicPartition to the broker's int32 id
	batchLimits sync.Map // topic to int bytes, for a topic that refused a batch as too large
}

// New checks the settings and returns a client, which connects on first use.
func New(config Config) (*Client, error) {
	mechanism, badLogin := config.SASL.mechanism()
	compressor, badCompression := newCompressor(config.Compression)
	if err := cmp.Or(checkBrokers(config.Brokers), badLogin, badCompression); err != nil {
		return nil, fmt.Errorf("stream: %w", err)
	}
	id := cmp.Or(config.ClientID, "weighvane")
	return &Client{
		brokers:   slices.Clone(config.Brokers),
		bootstrap: kafka.TCP(config.Brokers...),
		transport: &kafka.Transport{
			ClientID:    id,
			TLS:         config.TLS,
			SASL:        mechanism,
			DialTimeout: dialTimeout,
			// The transport tracks only the brokers. It would not refresh leaders after an
			// error, and would poll every topic of the cluster.
			MetadataTopics: []string{},
			MetadataTTL:    2 * time.Second,
		},
		formatter:  kmsg.NewRequestFormatter(kmsg.FormatterClientID(id)),
		compressor: compressor,
		logger:     cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
	}, nil
}

// Close releases the client's connections. Call it after every other call has returned.
func (c *Client) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}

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

func (s SASL) mechanism() (sasl.Mechanism, error) {
	if s == (SASL{}) {
		return nil, nil
	}
	if s.Username == "" {
		return nil, errors.New("SASL needs a username")
	}
	var algorithm scram.Algorithm
	switch strings.ToUpper(s.Mechanism) {
	case "PLAIN":
		return plain.Mechanism{Username: s.Username, Password: s.Password}, nil
	case "SCRAM-SHA-256":
		algorithm = scram.SHA256
	case "SCRAM-SHA-512":
		algorithm = scram.SHA512
	default:
		return nil, fmt.Errorf("the SASL mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, not %q", s.Mechanism)
	}
	mechanism, err := scram.Mechanism(algorithm, s.Username, s.Password)
	if err != nil { // The library's message quotes the password.
		return nil, errors.New("the SASL username or password has a character that SCRAM forbids, such as a line break")
	}
	return mechanism, nil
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
