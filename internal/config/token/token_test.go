package token

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/stream"
)

func TestATokenIsRenewedAtHalfItsLifeAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issued, down := 0, false
		source := cached(func(context.Context) (stream.Token, time.Time, error) {
			if down {
				return stream.Token{}, time.Time{}, errors.New("down")
			}
			issued++
			return stream.Token{Value: fmt.Sprint(issued)}, time.Now().Add(time.Hour), nil
		})
		for i, step := range []struct {
			minutes time.Duration
			down    bool
			want    string
		}{{0, false, "1"}, {29, false, "1"}, {2, false, "2"}, {59, true, "2"}, {2, true, ""}, {0, false, "3"}} {
			time.Sleep(step.minutes * time.Minute)
			down = step.down
			token, err := source(t.Context())
			assert.Equal(t, step.want, token.Value, "step %d", i)
			assert.Equal(t, step.want == "", err != nil, "step %d", i)
		}
	})
}

func TestACallerDoesNotWaitForAnothersSilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := cached(func(ctx context.Context) (stream.Token, time.Time, error) {
			<-ctx.Done()
			return stream.Token{}, time.Time{}, ctx.Err()
		})
		go func() { _, _ = source(t.Context()) }()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := source(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestTheGrantSendsItsSettingsAndTellsARefusalFromAnOutage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		user, secret, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case user != "learner" || secret != "s3cret":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":"not %s"}`, r.FormValue("client_secret"))
		default:
			fmt.Fprintf(w, `{"access_token":"%s/%s/%s"}`, r.FormValue("grant_type"), r.FormValue("scope"), r.FormValue("audience"))
		}
	}))
	defer server.Close()
	settings := OAuth{server.URL, "learner", "s3cret", "read write", "kafka", map[string]string{"logicalCluster": "lkc-1"}}
	token, err := settings.Source()(t.Context())
	require.NoError(t, err)
	assert.Equal(t, stream.Token{Value: "client_credentials/read write/kafka", Extensions: settings.Extensions}, token)

	settings.ClientSecret = "not-s3cret"
	_, err = settings.Source()(t.Context())
	require.ErrorIs(t, err, stream.ErrDenied)
	assert.ErrorContains(t, err, "invalid_client")
	assert.NotContains(t, err.Error(), "s3cret")

	settings.TokenURL += "/busy"
	_, err = settings.Source()(t.Context())
	assert.ErrorContains(t, err, "503")
	assert.NotErrorIs(t, err, stream.ErrDenied)
}

// The signature is worked out again here, by the steps of AWS's Signature Version 4.
func TestAnMSKTokenIsAURLSignedWithTheGivenKeys(t *testing.T) {
	settings := AWS{Region: "eu-west-3", AccessKeyID: "MADEUPKEY", SecretAccessKey: "made-up-secret", SessionToken: "made-up-session"}
	token, err := settings.Source()(t.Context())
	require.NoError(t, err)
	text, err := base64.RawURLEncoding.DecodeString(token.Value)
	require.NoError(t, err)
	signed, err := url.Parse(string(text))
	require.NoError(t, err)
	query := signed.Query()
	date, signature := query.Get("X-Amz-Date"), query.Get("X-Amz-Signature")
	scope := date[:8] + "/eu-west-3/kafka-cluster/aws4_request"
	assert.Equal(t, "kafka-cluster:Connect", query.Get("Action"))
	assert.Equal(t, "MADEUPKEY/"+scope, query.Get("X-Amz-Credential"))
	assert.Equal(t, "made-up-session", query.Get("X-Amz-Security-Token"))

	query.Del("X-Amz-Signature")
	query.Del("User-Agent")
	request := fmt.Sprintf("GET\n/\n%s\nhost:kafka.eu-west-3.amazonaws.com\n\nhost\n%x", query.Encode(), sha256.Sum256(nil))
	key := []byte("AWS4made-up-secret")
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, scope, sha256.Sum256([]byte(request)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	assert.Equal(t, fmt.Sprintf("%x", key), signature)
}
