package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/tools/check"
)

const (
	kafkaSecret = "s3cret"
	// The secured broker ends every login, and every idle connection, after these times.
	loginLife = 2 * time.Second
	idleLife  = 3 * time.Second
)

// securedKafka is one Apache Kafka broker with a listener for each kind of login, and ACLs.
type securedKafka struct {
	*testenv.ApacheKafka
	certificate *testenv.Certificate
}

func TestApacheKafkaSecurity(t *testing.T) {
	t.Parallel()
	certificate := testenv.NewCertificate(t)
	keystore := filepath.Join(t.TempDir(), "keystore.pem")
	var pems []byte
	for _, file := range []string{certificate.KeyFile, certificate.CertFile} {
		pem, err := os.ReadFile(file)
		require.NoError(t, err)
		pems = append(pems, pem...)
	}
	require.NoError(t, os.WriteFile(keystore, pems, 0o600))
	var users strings.Builder
	for _, c := range aclCases {
		fmt.Fprintf(&users, " user_%s=%q", c.user, kafkaSecret)
	}
	for user := range revokedGrants {
		fmt.Fprintf(&users, " user_%s=%q", user, kafkaSecret)
	}
	const module = "org.apache.kafka.common.security."
	k := &securedKafka{certificate: certificate}
	k.ApacheKafka = testenv.StartApacheKafka(t, testenv.ApacheOptions{
		Listeners: map[string]string{"SCRAM": "SASL_SSL", "MUTUAL": "SSL", "OAUTH": "SASL_SSL", "USERS": "SASL_PLAINTEXT"},
		Format: []string{
			"--add-scram", "SCRAM-SHA-256=[name=learner,password=" + kafkaSecret + "]",
			"--add-scram", "SCRAM-SHA-512=[name=learner,password=" + kafkaSecret + "]",
		},
		Properties: []string{
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users=User:ANONYMOUS;User:learner",
			"ssl.keystore.type=PEM", "ssl.keystore.location=" + filepath.ToSlash(keystore),
			"ssl.truststore.type=PEM", "ssl.truststore.location=" + filepath.ToSlash(certificate.CertFile),
			"ssl.principal.mapping.rules=RULE:^CN=test-.*$/learner/",
			"listener.name.mutual.ssl.client.auth=required",
			"listener.name.scram.sasl.enabled.mechanisms=SCRAM-SHA-256,SCRAM-SHA-512",
			"listener.name.scram.scram-sha-256.sasl.jaas.config=" + module + "scram.ScramLoginModule required;",
			"listener.name.scram.scram-sha-512.sasl.jaas.config=" + module + "scram.ScramLoginModule required;",
			"listener.name.oauth.sasl.enabled.mechanisms=OAUTHBEARER",
			"listener.name.oauth.oauthbearer.sasl.jaas.config=" + module + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
			"listener.name.users.sasl.enabled.mechanisms=PLAIN",
			"listener.name.users.plain.sasl.jaas.config=" + module + "plain.PlainLoginModule required" + users.String() + ";",
			fmt.Sprint("connections.max.reauth.ms=", loginLife.Milliseconds()),
			fmt.Sprint("connections.max.idle.ms=", idleLife.Milliseconds()),
		},
	})
	t.Run("logins", k.logins)
	t.Run("a token server's outage", k.tokenOutage)
	t.Run("permissions", k.permissions)
	t.Run("revoked permissions", k.revocations)
}

// A tenant is a deployment with its own topics and group, which all start with its name.
type tenant struct {
	*testing.T
	kafka     *securedKafka
	name, dir string
}

func (k *securedKafka) tenant(t *testing.T, name, listener, login string) *tenant {
	n := &tenant{t, k, name, t.TempDir()}
	n.configure(listener, login)
	return n
}

func (n *tenant) configure(listener, login string) {
	settings := fmt.Sprintf(`kafka:
  brokers: [%[1]s]
  group: %[2]s
  topics: {events: %[2]s.events, predictions: %[2]s.predictions, scores: %[2]s.scores, rejected: %[2]s.rejected}
  %[3]s
models: {load: {kind: ensemble}}
`, n.kafka.Listener(listener)[0], n.name, login)
	require.NoError(n, os.WriteFile(filepath.Join(n.dir, "tenant.yaml"), []byte(settings), 0o600))
}

func (n *tenant) run() *process {
	return start(n.T, n.dir, "run", "--config", "tenant.yaml", "--data-dir", "data", "--listen", "127.0.0.1:0")
}

// check returns the findings of `weighvane check` that have one of these statuses, as text.
func (n *tenant) check(statuses ...check.Status) (found string) {
	command := exec.CommandContext(n.Context(), program, "check", "--json", "--config", "tenant.yaml", "--data-dir", "data")
	command.Dir = n.dir
	output, _ := command.Output() // A failure shows in the report.
	var report check.Report
	require.NoError(n, json.Unmarshal(output, &report))
	for _, f := range report.Findings {
		if slices.Contains(statuses, f.Status) && !strings.Contains(f.Detail, "has one replica") {
			found += fmt.Sprintf("%s: %s. %s\n", f.Status, f.Detail, f.Remedy)
		}
	}
	return found
}

// predict asks for a prediction over HTTP, under a new id.
func (n *tenant) predict(service *process) (code int, body string) {
	return call(n.T, service.url("/v1/predict"), fmt.Sprintf(`{"model":"load","id":%q,"advice":{"a":1,"b":3}}`, testenv.Unique("round")))
}

func (n *tenant) awaitAnswer(service *process) {
	waitFor(n.T, "an answer", func() bool {
		code, _ := n.predict(service)
		return code == http.StatusOK
	})
}
