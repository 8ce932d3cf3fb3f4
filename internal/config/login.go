package config

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/config/token"
	"github.com/weighvane/weighvane/stream"
)

// The mechanisms that log in with a token.
const (
	oauthBearer = "OAUTHBEARER"
	mskIAM      = "AWS_MSK_IAM"
)

// SASL is a Kafka login.
type SASL struct {
	Mechanism string      `json:"mechanism"`
	Username  string      `json:"username"`
	Password  string      `json:"password"`
	OAuth     token.OAuth `json:"oauth"`
	AWS       token.AWS   `json:"aws"`
}

// login returns the client's part of the settings. It contacts nobody.
func (l *SASL) login() (stream.SASL, token.Source) {
	switch strings.ToUpper(l.Mechanism) {
	case oauthBearer:
		return stream.SASL{Mechanism: oauthBearer}, l.OAuth.Source()
	case mskIAM: // MSK takes the signer's token by the same mechanism.
		return stream.SASL{Mechanism: oauthBearer}, l.AWS.Source()
	}
	return stream.SASL{Mechanism: l.Mechanism, Username: l.Username, Password: l.Password}, nil
}

func (s *Settings) checkLogin() error {
	k := &s.Kafka
	mechanism := strings.ToUpper(k.SASL.Mechanism)
	login, source := k.SASL.login()
	switch {
	case s.source.has("kafka", "sasl", "oauth") && mechanism != oauthBearer:
		return s.wrong("kafka.sasl.oauth", "needs mechanism: %s", oauthBearer)
	case s.source.has("kafka", "sasl", "aws") && mechanism != mskIAM:
		return s.wrong("kafka.sasl.aws", "needs mechanism: %s", mskIAM)
	case login == stream.SASL{}:
		return nil
	case k.Embedded():
		return s.wrong("kafka.sasl", "needs kafka.brokers: the embedded broker has no logins")
	case source != nil && k.SASL.Username+k.SASL.Password != "":
		return s.wrong("kafka.sasl", "%s takes no username or password", mechanism)
	case mechanism == oauthBearer:
		return s.checkOAuth(&k.SASL.OAuth)
	case mechanism == mskIAM:
		return s.checkAWS(&k.SASL.AWS)
	case login.Username != "" && !slices.Contains([]string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}, mechanism):
		return s.wrong("kafka.sasl", "the SASL mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, %s or %s, not %q", oauthBearer, mskIAM, k.SASL.Mechanism)
	}
	// The client judges the rest. It connects only on first use.
	if _, err := stream.New(stream.Config{Brokers: k.Brokers, SASL: login}); err != nil {
		return s.wrong("kafka.sasl", "%s", reasonOf(err))
	}
	return nil
}

// What RFC 7628 allows of an extension.
var (
	extensionName  = regexp.MustCompile(`^[A-Za-z]+$`)
	extensionValue = regexp.MustCompile(`^[ -~]+$`)
)

func (s *Settings) checkOAuth(o *token.OAuth) error {
	if o.TokenURL == "" || o.ClientID == "" || o.ClientSecret == "" {
		return s.wrong("kafka.sasl", "%s needs an oauth block with token_url, client_id and client_secret", oauthBearer)
	}
	address, err := url.Parse(o.TokenURL)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return s.wrong("kafka.sasl.oauth.token_url", "must start with https:// or http://")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Extensions)) {
		if !extensionName.MatchString(name) || name == "auth" || !extensionValue.MatchString(o.Extensions[name]) {
			return s.wrong("kafka.sasl.oauth.extensions", "%q needs a name of letters only, other than auth, and a value in ASCII", name)
		}
	}
	return nil
}

var awsRegion = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

func (s *Settings) checkAWS(a *token.AWS) error {
	switch {
	case !awsRegion.MatchString(a.Region):
		return s.wrong("kafka.sasl", "%s needs aws.region, such as eu-west-3", mskIAM)
	case a.DefaultCredentials && a.AccessKeyID+a.SecretAccessKey+a.SessionToken != "":
		return s.wrong("kafka.sasl.aws.default_credentials", "contradicts the keys beside it: keep one")
	case !a.DefaultCredentials && (a.AccessKeyID == "" || a.SecretAccessKey == ""):
		return s.wrong("kafka.sasl.aws", "needs access_key_id and secret_access_key, or default_credentials: true to use the host's role")
	case !s.Kafka.TLS.Enabled:
		return s.wrong("kafka.sasl", "%s needs kafka.tls: true", mskIAM)
	}
	return nil
}
