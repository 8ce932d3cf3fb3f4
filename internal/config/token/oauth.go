package token

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/weighvane/weighvane/stream"
)

// assumedLife is for a token whose server does not say when it expires.
const assumedLife = time.Minute

// OAuth says how to get tokens by the client credentials grant.
type OAuth struct {
	TokenURL     string `json:"token_url"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	// Scope may hold several, with spaces between them.
	Scope    string `json:"scope"`
	Audience string `json:"audience"`
	// Extensions go to the broker, not to the token server.
	Extensions map[string]string `json:"extensions"`
}

// Source contacts the server only when a token is needed.
func (o *OAuth) Source() Source {
	grant := &clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: strings.Fields(o.Scope)}
	if o.Audience != "" {
		grant.EndpointParams = url.Values{"audience": {o.Audience}}
	}
	return cached(func(ctx context.Context) (stream.Token, time.Time, error) {
		issued, err := grant.Token(ctx)
		if err != nil {
			return stream.Token{}, time.Time{}, explain(err)
		}
		if issued.Expiry.IsZero() {
			issued.Expiry = time.Now().Add(assumedLife)
		}
		return stream.Token{Value: issued.AccessToken, Extensions: o.Extensions}, issued.Expiry, nil
	})
}

// explain tells a refusal from an outage. It leaves out the reply's body, which may quote the request.
func explain(err error) error {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	reason := strings.TrimSpace(answer.Response.Status + " " + answer.ErrorCode)
	status := answer.Response.StatusCode
	if status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden {
		return fmt.Errorf("%w: the token server answered %s", stream.ErrDenied, reason)
	}
	return errors.New("the token server answered " + reason)
}
