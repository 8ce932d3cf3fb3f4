package acceptance

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/tools/check"
)

const tokenLife = 8 * time.Second

// A tokenServer issues unsigned tokens, which the broker refuses once they have expired.
type tokenServer struct {
	url    string
	issued atomic.Int64
	down   atomic.Bool
}

func startTokenServer(t *testing.T) *tokenServer {
	tokens := &tokenServer{}
	server := httptest.NewServer(tokens)
	t.Cleanup(server.Close)
	tokens.url = server.URL
	return tokens
}

func (s *tokenServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, secret, _ := r.BasicAuth()
	switch {
	case s.down.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	case secret != kafkaSecret || r.FormValue("grant_type") != "client_credentials":
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	s.issued.Add(1)
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, user, time.Now().Add(tokenLife).Unix()+1)
	if user == "expired" {
		claims = []byte(`{"sub":"learner","exp":1}`)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"access_token":"%s.%s.","expires_in":%.0f}`, encode([]byte(`{"alg":"none"}`)), encode(claims), tokenLife.Seconds())
}

func (k *securedKafka) trust() string {
	return fmt.Sprintf("tls: {ca_file: %q}", k.certificate.CertFile)
}

func (k *securedKafka) oauth(tokens *tokenServer, client, secret string) string {
	return fmt.Sprintf("%s\n  sasl: {mechanism: OAUTHBEARER, oauth: {token_url: %q, client_id: %s, client_secret: %s, extensions: {pool: one}}}",
		k.trust(), tokens.url, client, secret)
}

func (k *securedKafka) logins(t *testing.T) {
	t.Parallel()
	tokens := startTokenServer(t)
	trust := k.trust()
	mutual := func(c *testenv.Certificate) string {
		return fmt.Sprintf("tls: {ca_file: %q, cert_file: %q, key_file: %q}", k.certificate.CertFile, c.CertFile, c.KeyFile)
	}
	password := func(mechanism, secret string) string {
		return fmt.Sprintf("%s\n  sasl: {mechanism: %s, username: learner, password: %s}", trust, mechanism, secret)
	}
	for _, c := range []struct {
		name, listener, right string
		wrong                 []string
	}{
		{"scram256", "SCRAM", password("SCRAM-SHA-256", kafkaSecret), []string{password("SCRAM-SHA-256", "not-"+kafkaSecret)}},
		{"scram512", "SCRAM", password("SCRAM-SHA-512", kafkaSecret), []string{password("PLAIN", kafkaSecret)}},
		{"mutual", "MUTUAL", mutual(k.certificate), []string{trust, mutual(testenv.NewCertificate(t))}},
		{"oauth", "OAUTH", k.oauth(tokens, "learner", kafkaSecret), []string{k.oauth(tokens, "learner", "not-"+kafkaSecret), k.oauth(tokens, "expired", kafkaSecret)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			// With a long session, a busy machine is no reason for a rebalance.
			n := k.tenant(t, c.name, c.listener, c.right+"\n  session_timeout: 1m")
			service := n.run()
			service.await("resumed")
			// The requests span several logins, the broker's patience with idle connections, and a token's life.
			for _, pause := range []time.Duration{0, loginLife, idleLife + 2*time.Second, tokenLife - idleLife - loginLife} {
				time.Sleep(pause)
				n.awaitAnswer(service)
			}
			if c.listener == "OAUTH" {
				assert.Greater(t, tokens.issued.Load(), int64(1), "the token was renewed")
			}
			assert.Empty(t, n.check(check.Failure, check.Warning))
			service.stop()
			assert.Equal(t, 1, strings.Count(service.output(), "joined the group"), "an expired login costs no rebalance")
			assert.Equal(t, 1, strings.Count(service.output(), "resumed"), "nor a reload")

			for _, login := range c.wrong {
				n.configure(c.listener, login)
				failures := n.check(check.Failure)
				assert.Contains(t, failures, "access denied", login)
				refused := n.run()
				assert.Equal(t, 1, refused.wait(), login)
				assert.NotContains(t, failures+refused.output(), kafkaSecret)
			}
		})
	}
}

func (k *securedKafka) tokenOutage(t *testing.T) {
	slow(t)
	t.Parallel()
	tokens := startTokenServer(t)
	n := k.tenant(t, "outage", "OAUTH", k.oauth(tokens, "learner", kafkaSecret))
	service := n.run()
	n.awaitAnswer(service)

	tokens.down.Store(true)
	service.await("the token server answered 503")
	waitFor(t, "the probe to fail", func() bool { return status(t, service.url("/readyz")) == http.StatusServiceUnavailable })
	assert.Contains(t, n.check(check.Failure), "the token server answered 503")

	tokens.down.Store(false)
	n.awaitAnswer(service)
	service.stop()
}
