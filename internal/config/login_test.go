package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/stream"
)

func loadKafka(t *testing.T, lines string) (*Settings, error) {
	file := filepath.Join(t.TempDir(), "weighvane.yaml")
	require.NoError(t, os.WriteFile(file, []byte("kafka:\n  brokers: [localhost:9092]\n  "+lines+"\n"), 0o600))
	return Load(file, Flags{})
}

func TestMSKSettingsGiveAClientThatSignsItsOwnTokens(t *testing.T) {
	s, err := loadKafka(t, "tls: true\n  request_timeout: 1m\n  connect_timeout: 20s\n"+
		"  sasl: {mechanism: aws_msk_iam, aws: {region: us-gov-west-1, access_key_id: MADEUP, secret_access_key: made-up}}")
	require.NoError(t, err)
	client, err := s.StreamConfig()
	require.NoError(t, err)
	assert.Equal(t, stream.SASL{Mechanism: "OAUTHBEARER"}, client.SASL)
	assert.Equal(t, []time.Duration{20 * time.Second, time.Minute}, []time.Duration{client.ConnectTimeout, client.RequestTimeout})
	token, err := client.Token(t.Context())
	require.NoError(t, err)
	assert.NotEmpty(t, token.Value)
}

func TestWrongLoginsAreRefusedWithoutShowingSecrets(t *testing.T) {
	const oauth, keys = "client_id: me, client_secret: hunter2", "access_key_id: MADEUP, secret_access_key: hunter2"
	for lines, want := range map[string]string{
		"sasl: {mechanism: oauthbearer}":                                                                              "needs an oauth block",
		"sasl: {mechanism: oauthbearer, username: me, password: hunter2}":                                             "takes no username",
		"sasl: {oauth: {" + oauth + "}}":                                                                              "needs mechanism: OAUTHBEARER",
		"sasl: {mechanism: oauthbearer, oauth: {token_url: localhost/hunter2, " + oauth + "}}":                        "must start with https://",
		"sasl: {mechanism: oauthbearer, oauth: {token_url: 'http://localhost', extensions: {a_b: c}, " + oauth + "}}": "letters only",
		"sasl: {mechanism: plain, aws: {" + keys + "}}":                                                               "needs mechanism: AWS_MSK_IAM",
		"sasl: {mechanism: aws_msk_iam, aws: {" + keys + "}}":                                                         "needs aws.region",
		"sasl: {mechanism: aws_msk_iam, aws: {region: eu-west-3, access_key_id: ''}}":                                 "needs access_key_id",
		"sasl: {mechanism: aws_msk_iam, aws: {region: eu-west-3, default_credentials: true, " + keys + "}}":           "contradicts the keys",
		"sasl: {mechanism: aws_msk_iam, aws: {region: eu-west-3, " + keys + "}}":                                      "needs kafka.tls",
		"sasl: {mechanism: gssapi, username: me, password: hunter2}":                                                  "or AWS_MSK_IAM",
		"request_timeout: 5m": "from 100ms to 90s",
		"connect_timeout: 0s": "kafka.connect_timeout",
	} {
		_, err := loadKafka(t, lines)
		require.ErrorContains(t, err, want, lines)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
