package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// SASL is a login. The zero value means none.
type SASL struct {
	// Mechanism is PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER, in either case.
	// OAUTHBEARER takes Config.Token in place of a username and password.
	Mechanism          string
	Username, Password string
}

// A Token is what a client shows to log in with OAUTHBEARER.
type Token struct {
	Value string
	// Extensions are sent beside it. Confluent Cloud, for one, wants logicalCluster and identityPoolId.
	Extensions map[string]string
}

func newMechanism(login SASL, token func(context.Context) (Token, error)) (sasl.Mechanism, error) {
	name := strings.ToUpper(login.Mechanism)
	switch {
	case (name == "OAUTHBEARER") != (token != nil):
		return nil, errors.New("the SASL mechanism OAUTHBEARER and a source of tokens must be set together")
	case token != nil:
		return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			t, err := token(ctx)
			return oauth.Auth{Token: t.Value, Extensions: t.Extensions}, err
		}), nil
	case login == SASL{}:
		return nil, nil
	case login.Username == "":
		return nil, errors.New("SASL needs a username")
	case name == "PLAIN":
		return plain.Auth{User: login.Username, Pass: login.Password}.AsMechanism(), nil
	case name != "SCRAM-SHA-256" && name != "SCRAM-SHA-512":
		return nil, fmt.Errorf("the SASL mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER, not %q", login.Mechanism)
	case strings.ContainsFunc(login.Username+login.Password, unicode.IsControl):
		return nil, errors.New("the SASL username or password has a character that SCRAM forbids, such as a line break")
	case name == "SCRAM-SHA-256":
		return scram.Auth{User: login.Username, Pass: login.Password}.AsSha256Mechanism(), nil
	default:
		return scram.Auth{User: login.Username, Pass: login.Password}.AsSha512Mechanism(), nil
	}
}

// logIn authenticates a new connection. A login is never renewed in place: the pool retires the
// connection before the broker would end its session, and the next request makes another.
func (cn *conn) logIn(ctx context.Context, mechanism sasl.Mechanism, address string, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	session, message, err := mechanism.Authenticate(ctx, address)
	switch {
	case err == nil:
	case mechanism.Name() != "OAUTHBEARER":
		return fmt.Errorf("%w: %w", ErrDenied, err)
	case errors.Is(err, ErrDenied):
		return fmt.Errorf("get a token: %w", err)
	default: // Not wrapped, so that the token server's failure is not taken for the broker's.
		return errors.New("get a token: " + err.Error())
	}
	if err := cn.chooseMechanism(ctx, mechanism.Name(), timeout); err != nil {
		return err
	}
	for done := false; !done; {
		asked := time.Now()
		e := &exchange{request: &kmsg.SASLAuthenticateRequest{SASLAuthBytes: message}}
		if err := cn.do(ctx, e, timeout); err != nil {
			return fmt.Errorf("log in: %w", err)
		}
		response := e.response.(*kmsg.SASLAuthenticateResponse)
		if err := brokerError(response.ErrorCode, response.ErrorMessage); err != nil {
			return err
		}
		if millis := min(response.SessionLifetimeMillis, forever.Milliseconds()); millis > 0 {
			cn.retires = asked.Add(time.Duration(millis) * time.Millisecond / 4 * 3)
		}
		done, message, err = session.Challenge(response.SASLAuthBytes)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrDenied, err)
		}
	}
	return nil
}

func (cn *conn) chooseMechanism(ctx context.Context, name string, timeout time.Duration) error {
	e := &exchange{request: &kmsg.SASLHandshakeRequest{Mechanism: name}}
	if err := cn.do(ctx, e, timeout); err != nil {
		return fmt.Errorf("log in: %w", err)
	}
	response := e.response.(*kmsg.SASLHandshakeResponse)
	if response.ErrorCode == kerr.UnsupportedSaslMechanism.Code {
		return fmt.Errorf("%w (it offers %v)", kerr.UnsupportedSaslMechanism, response.SupportedMechanisms)
	}
	return kerr.ErrorForCode(response.ErrorCode)
}
