package stream

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/twmb/franz-go/pkg/kerr"
)

var (
	// ErrUnknownTopic means that the topic, or that partition of it, does not exist.
	ErrUnknownTopic = errors.New("no such topic or partition")
	// ErrOffsetOutOfRange means that retention has removed the offset, or the log ends before it.
	ErrOffsetOutOfRange = errors.New("the offset is outside the log")
	// ErrDenied means that the login, a certificate or a permission was refused.
	ErrDenied = errors.New("access denied")
	// ErrTooLarge means that one record alone is over the topic's max.message.bytes.
	ErrTooLarge = errors.New("too large for the topic's max.message.bytes")
	// ErrGroupActive means that a group's offsets cannot be set because it has members.
	ErrGroupActive = errors.New("the group has live members")

	errUnreadable = errors.New("the broker sent data that cannot be read")
	errNotKafka   = errors.New("the reply is not in Kafka's protocol: the port is another program's, or expects TLS")
)

// brokerError turns a reply's error code, with the broker's own words if any, into an error.
func brokerError(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err != nil && message != nil && *message != "" {
		return fmt.Errorf("%w (%s)", err, *message)
	}
	return err
}

// classify marks err with the exported error it amounts to, and says whether waiting may cure it.
func classify(err error) (temporary bool, marked error) {
	code, fromBroker := errors.AsType[*kerr.Error](err)
	if !fromBroker {
		return classifyLocal(err)
	}
	switch code {
	case kerr.OffsetOutOfRange:
		return false, ErrOffsetOutOfRange
	case kerr.MessageTooLarge, kerr.RecordListTooLarge:
		return false, ErrTooLarge
	case kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState:
		return false, fmt.Errorf("%w: %w", ErrDenied, err)
	case kerr.BrokerNotAvailable, kerr.RebalanceInProgress, kerr.UnknownMemberID, kerr.IllegalGeneration,
		kerr.UnknownTopicID, kerr.InconsistentTopicID, kerr.FencedLeaderEpoch:
		return true, err
	default:
		return code.Retriable, err
	}
}

// classifyLocal is classify for an error that carries no code from a broker.
func classifyLocal(err error) (temporary bool, marked error) {
	switch {
	case errors.Is(err, ErrUnknownTopic), errors.Is(err, ErrGroupActive), errors.Is(err, ErrDenied), errors.Is(err, errUnreadable):
		return false, err
	case refusedTLS(err):
		return false, fmt.Errorf("%w: %w", ErrDenied, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return true, fmt.Errorf("the broker hung up, because it is stopping or expects other TLS or SASL settings: %w", err)
	default:
		return true, err
	}
}

// refusedTLS reports whether either side turned down the other's handshake.
func refusedTLS(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	operation, ok := errors.AsType[*net.OpError](err)
	return untrusted || ok && operation.Op == "remote error"
}
