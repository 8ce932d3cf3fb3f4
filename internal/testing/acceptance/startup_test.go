package acceptance

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

func status(t *testing.T, url string) int {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestTheEmbeddedPartsSurviveRestarts(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]func(t *testing.T) *deployment{
		"broker and file": func(t *testing.T) *deployment { return embedded(t, "") },
		"broker and Redis": func(t *testing.T) *deployment {
			return embedded(t, "redis: {url: "+testenv.StartRedis(t).URL()+"}")
		},
		"Kafka and file": func(t *testing.T) *deployment {
			d := &deployment{t: t, dir: t.TempDir(), kafka: testenv.StartKafka(t), events: testenv.Unique("events")}
			d.writeSettings(d.kafkaSettings())
			return d
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, sent := settings(t), ""
			for i, end := range []func(*process){(*process).stop, (*process).kill, (*process).stop} {
				service := d.run()
				numbers := strings.Repeat("5\n8\n", i+2)
				d.send(numbers)
				sent += numbers
				want := parseOutputs(t, d.command(sent, "replay", "-"))
				requireSameStreams(t, want, d.awaitPublished(len(want)).withoutRepeats())
				end(service)
			}
		})
	}
}

func TestAKilledServiceIsNotMistakenForTheNextOnItsPort(t *testing.T) {
	t.Parallel()
	first := embedded(t, "")
	killed := first.run()
	address := killed.await(`embedded broker" address=(\S+) `)
	killed.kill()
	embedded(t, "").run("--broker-listen", address)
	control := start(t, first.dir, "control", "reset", "--all")
	assert.Equal(t, 1, control.wait())
	assert.Contains(t, control.output(), "no weighvane is running")
}

func TestAFirstTryWorksBesideAnotherKafka(t *testing.T) {
	t.Parallel()
	// If this fails, the port is taken already, which serves as well.
	if taken, err := net.Listen("tcp", "127.0.0.1:9092"); err == nil {
		defer taken.Close()
	}
	dir := t.TempDir()
	service := start(t, dir, "run", "--listen", "127.0.0.1:0")
	service.await("9092 is taken")
	service.await("joined the group")
	finish(t, dir, "100\n", program, "send", "-")
	waitFor(t, "the prediction", func() bool {
		return strings.Contains(finish(t, dir, "", program, "tail", "--exit"), `"value":100,`)
	})

	configured := start(t, embedded(t, "").dir, "run", "--config", settingsFile, "--listen", "127.0.0.1:0")
	assert.Equal(t, 1, configured.wait())
	assert.Regexp(t, "in use.*--broker-listen", configured.output())
}

func TestStartupWaitsForRedis(t *testing.T) {
	t.Parallel()
	d := external(t, "")
	d.redis.Kill()
	service, impatient := d.launch(), d.launch()
	service.await("waiting for Redis")
	assert.Equal(t, http.StatusOK, status(t, service.url("/healthz")))
	assert.Equal(t, http.StatusServiceUnavailable, status(t, service.url("/readyz")))
	impatient.await("waiting for Redis")
	impatient.stop()

	d.redis.Restart(t)
	waitFor(t, "readiness", func() bool { return status(t, service.url("/readyz")) == http.StatusOK })
}

func TestStartupWaitsForKafka(t *testing.T) {
	t.Parallel()
	port := testenv.FreePort(t)
	d := embedded(t, "")
	service := d.launch("--brokers", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	service.await("waiting for Kafka")
	testenv.StartFakeKafka(t, kfake.Ports(port))
	service.await("joined the group")
}

func TestStartupRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	refuses := func(settings, complaint string, args ...string) string {
		service := embedded(t, settings).launch(args...)
		assert.Equal(t, 1, service.wait())
		assert.Regexp(t, complaint, service.output())
		return service.output()
	}
	refuses("", "in use.*--listen", "--listen", taken.Addr().String())
	refuses("", "in use.*--broker-listen", "--broker-listen", taken.Addr().String())

	compacting := testenv.StartFakeKafka(t)
	require.NoError(t, compacting.Fake.CreateTopic("weighvane.events", 1, map[string]string{"cleanup.policy": "compact"}))
	refuses("kafka: {create_topics: false}", "no such topic.*create_topics", "--brokers", compacting.Brokers[0])
	refuses("", "weighvane.events is compacted", "--brokers", compacting.Brokers[0])

	redis := testenv.StartRedis(t)
	assert.NotContains(t, refuses("redis: {url: "+redis.URL()+", username: me, password: hunter2}", "check the login"), "hunter2")
}

func TestSecuredServersAreReachedThroughTheSettings(t *testing.T) {
	t.Parallel()
	certificate := testenv.NewCertificate(t)
	mutual := certificate.Config()
	mutual.ClientAuth = tls.RequireAndVerifyClientCert
	kafka := testenv.StartFakeKafka(t, kfake.TLS(mutual), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "me", "hunter2"))
	redis := testenv.StartRedis(t, "user me on >hunter2 ~* &* +@all")
	d := embedded(t, fmt.Sprintf(`
kafka:
  brokers: [%s]
  partitions: 1
  compression: zstd
  tls: {ca_file: %[2]q, cert_file: %[2]q, key_file: %[3]q}
  sasl: {mechanism: SCRAM-SHA-512, username: me, password: hunter2}
redis: {url: %[4]q, username: me, password: hunter2}
http: {tokens: {read: hunter2}}
log: {level: debug}
`, kafka.Brokers[0], certificate.CertFile, certificate.KeyFile, redis.URL()))
	d.kafka = kafka
	service := d.run()
	d.send("7")
	assert.JSONEq(t, "7", string(d.awaitPublished(1)[0].Value))
	assert.Equal(t, http.StatusUnauthorized, status(t, service.url("/v1/models")))
	service.stop()
	assert.NotContains(t, service.output(), "hunter2")
}

func TestAnInterruptedDemoLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	demo := start(t, dir, "demo", "--stay", "--listen", "127.0.0.1:0")
	address := demo.await(`Dashboard: (\S+)\n`)
	demo.await("2000-02 ")
	assert.Equal(t, http.StatusOK, status(t, address+"v1/models"))
	demo.signal(os.Interrupt)
	assert.Zero(t, demo.wait())
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestADamagedStoreIsRefusedAndCanBeRebuilt(t *testing.T) {
	t.Parallel()
	d := embedded(t, "")
	service := d.run()
	d.send("5\n8\n")
	d.awaitPublished(len(parseOutputs(t, d.command("5\n8\n", "replay", "-"))))
	service.stop()
	path := filepath.Join(d.dir, "weighvane-data", "state.db")
	require.FileExists(t, path)
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("damaged", 5000)), 0o600))
	refused := d.launch()
	assert.Equal(t, 1, refused.wait())
	assert.Contains(t, refused.output(), "state rebuild")

	d.command("", "state", "rebuild")
	assert.FileExists(t, path+".damaged")
	d.run()
	d.send("7\n")
	want := parseOutputs(t, d.command("5\n8\n7\n", "replay", "-"))
	requireSameStreams(t, want, d.awaitPublished(len(want)).withoutRepeats())
}
