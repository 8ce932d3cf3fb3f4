package stream_test

import (
	"crypto/tls"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

// useEverything publishes, fetches and joins a group, which has connections of its own.
func useEverything(t *testing.T, client *stream.Client, topic string) {
	t.Helper()
	publish(t, client, topic, "a")
	assert.Equal(t, []string{"a"}, values(readFrom(t, client, topic, 0)))
	m := consume(t, client, stream.Group{Name: testenv.Unique("group"), Topic: topic})
	assert.NoError(t, m.next(t).Commit(0, 1))
	assert.NoError(t, m.stop())
}

func TestEachSASLMechanismOverTLS(t *testing.T) {
	t.Parallel()
	certificate := testenv.NewCertificate(t)
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			cluster := testenv.StartFakeKafka(t, kfake.TLS(certificate.Config()), kfake.EnableSASL(), kfake.Superuser(mechanism, "learner", "s3cret"))
			topic := cluster.Topic(t, 1)
			config := stream.Config{Brokers: cluster.Brokers, TLS: &tls.Config{RootCAs: certificate.Config().RootCAs}}
			config.SASL = stream.SASL{Mechanism: mechanism, Username: "learner", Password: "s3cret"}
			useEverything(t, connect(t, config), topic)

			config.SASL.Password = "not-s3cret"
			// Kafka answers a wrong password with this code, where kfake only hangs up.
			cluster.Fake.ControlKey(int16(kmsg.SASLAuthenticate), func(r kmsg.Request) (kmsg.Response, error, bool) {
				cluster.Fake.KeepControl()
				response := r.ResponseKind().(*kmsg.SASLAuthenticateResponse)
				response.ErrorCode = kerr.SaslAuthenticationFailed.Code
				return response, nil, true
			})
			err := connect(t, config).Publish(bounded(t, patience), topic, 0, records("b"))
			require.ErrorIs(t, err, stream.ErrDenied)
			assert.NotContains(t, err.Error(), "s3cret")
		})
	}
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	certificate := testenv.NewCertificate(t)
	server := certificate.Config()
	server.ClientAuth = tls.RequireAndVerifyClientCert
	cluster := testenv.StartFakeKafka(t, kfake.TLS(server))
	topic := cluster.Topic(t, 1)
	useEverything(t, connect(t, stream.Config{Brokers: cluster.Brokers, TLS: certificate.Config()}), topic)

	for cause, config := range map[string]*tls.Config{
		"certificate required": {RootCAs: server.RootCAs},
		"unknown authority":    testenv.NewCertificate(t).Config(),
	} {
		err := connect(t, stream.Config{Brokers: cluster.Brokers, TLS: config}).Publish(bounded(t, patience), topic, 0, records("b"))
		assert.ErrorIs(t, err, stream.ErrDenied)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAMissingLoginOrMissingTLSIsNamed(t *testing.T) {
	t.Parallel()
	for cause, option := range map[string]kfake.Opt{"SASL": kfake.EnableSASL(), "TLS": kfake.TLS(testenv.NewCertificate(t).Config())} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			client, topic := withTopic(t, testenv.StartFakeKafka(t, option), 1)
			_, err := client.Partitions(t.Context(), topic)
			assert.ErrorContains(t, err, cause)
		})
	}
}

func TestCheckWriteAgreesWithPublishAndWritesNothing(t *testing.T) {
	t.Parallel()
	allow := func(topic string, operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: topic, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	cluster := testenv.StartFakeKafka(t, kfake.SeedTopics(1, "in", "out", "hidden"), kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.User("PLAIN", "learner", "s3cret", allow("in", kmsg.ACLOperationRead), allow("out", kmsg.ACLOperationWrite)))
	client := connect(t, stream.Config{Brokers: cluster.Brokers, SASL: stream.SASL{Mechanism: "plain", Username: "learner", Password: "s3cret"}})

	require.NoError(t, client.CheckWrite(t.Context(), "out"))
	_, end, err := client.Offsets(t.Context(), "out", 0)
	require.NoError(t, err)
	assert.Zero(t, end)
	assert.NoError(t, client.CreateTopic(t.Context(), "out", 1), "an existing topic needs no right to create")
	for _, topic := range []string{"in", "hidden"} {
		assert.ErrorIs(t, client.CheckWrite(t.Context(), topic), stream.ErrDenied)
		assert.ErrorIs(t, client.Publish(t.Context(), topic, 0, records("a")), stream.ErrDenied)
	}
}

func TestBadSettingsAreRefusedWithoutShowingThePassword(t *testing.T) {
	t.Parallel()
	brokers := []string{"127.0.0.1:1"}
	for want, config := range map[string]stream.Config{
		"at least one broker": {},
		`"localhost" is not`:  {Brokers: []string{"localhost"}},
		"form host:port":      {Brokers: []string{"PLAINTEXT://localhost:9092"}},
		`not "brotli"`:        {Brokers: brokers, Compression: "brotli"},
		`not "GSSAPI"`:        {Brokers: brokers, SASL: stream.SASL{Mechanism: "GSSAPI", Username: "u", Password: "s3cret"}},
		"needs a username":    {Brokers: brokers, SASL: stream.SASL{Mechanism: "PLAIN", Password: "s3cret"}},
		"line break":          {Brokers: brokers, SASL: stream.SASL{Mechanism: "SCRAM-SHA-256", Username: "u", Password: "s3cret\n"}},
	} {
		_, err := stream.New(config)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}
