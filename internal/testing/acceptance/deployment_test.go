package acceptance

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// deployment is a working directory with a settings file, and the servers that it names.
type deployment struct {
	t   *testing.T
	dir string
	// kafka and redis are nil where the embedded part is used.
	kafka  *testenv.Kafka
	redis  *testenv.Redis
	events string
	// release is the path of an earlier release, to run in place of the program under test.
	release string
}

const settingsFile = "weighvane.yaml"

// embedded returns a deployment with these settings, which name no servers.
func embedded(t *testing.T, settings string) *deployment {
	d := &deployment{t: t, dir: t.TempDir()}
	d.writeSettings(settings)
	return d
}

// external returns a deployment on a real Redis and a broker whose topics have three partitions.
func external(t *testing.T, settings string) *deployment {
	d := &deployment{t: t, dir: t.TempDir(), redis: testenv.StartRedis(t), kafka: testenv.StartKafka(t)}
	d.events = d.kafka.Topic(t, 3)
	d.writeSettings(d.kafkaSettings() + "redis: {url: " + d.redis.URL() + "}\n" + settings)
	return d
}

// kafkaSettings leaves the output topics for the service to create.
func (d *deployment) kafkaSettings() string {
	return fmt.Sprintf(`kafka:
  brokers: [%s]
  group: %[2]s
  session_timeout: %v
  partitions: 3
  topics: {events: %[2]s, predictions: %[2]s.p, scores: %[2]s.s, rejected: %[2]s.r}
`, strings.Join(d.kafka.Brokers, ", "), d.events, d.kafka.SessionTimeout)
}

func (d *deployment) writeSettings(text string) {
	require.NoError(d.t, os.WriteFile(filepath.Join(d.dir, settingsFile), []byte(text), 0o600))
}

// launch starts an instance on free ports.
func (d *deployment) launch(args ...string) *process {
	d.t.Helper()
	run := []string{"run", "--config", settingsFile, "--listen", "127.0.0.1:0"}
	if d.kafka == nil {
		run = append(run, "--broker-listen", "127.0.0.1:0")
	}
	return startProgram(d.t, d.dir, cmp.Or(d.release, program), append(run, args...)...)
}

// run is launch, and waits until the instance has joined its group.
func (d *deployment) run(args ...string) *process {
	d.t.Helper()
	p := d.launch(args...)
	p.await("joined the group")
	return p
}

// command runs a command with the settings, and returns what it printed.
func (d *deployment) command(input string, args ...string) string {
	d.t.Helper()
	return finish(d.t, d.dir, input, cmp.Or(d.release, program), append(args, "--config", settingsFile)...)
}

func (d *deployment) send(events string, args ...string) {
	d.t.Helper()
	d.command(events, append([]string{"send", "-"}, args...)...)
}

// kcat produces lines of the form key:value with librdkafka.
func (d *deployment) kcat(records string, args ...string) {
	d.t.Helper()
	finish(d.t, d.dir, records, testenv.Program(d.t, "kcat"),
		append([]string{"-P", "-K:", "-b", strings.Join(d.kafka.Brokers, ","), "-t", d.events}, args...)...)
}
