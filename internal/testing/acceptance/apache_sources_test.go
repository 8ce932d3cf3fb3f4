package acceptance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

const sourceSettings = `
schema_registry: {url: %s}
models:
  load: {kind: ensemble, predict_when: {experts: 5, after: 10m}}
sources:
  forecasts:
    topic: forecasts
    format: avro
    from: earliest
    where: 'stage == "prod"'
    type: advice
    id_format: time
    fields: {id: target_time, expert: model_name, forecast: yhat, horizon: step}
  runs:
    topic: runs
    format: protobuf
    from: earliest
    type: advice
    id_format: time
    fields: {id: "points[*].valid_at", expert: team, forecasts: "points[*].load"}
  readings:
    topic: readings
    format: avro
    from: earliest
    id_format: time
    fields: {id: epoch_seconds, value: energy.kwh}
`

const horizons = 48

var meters = []string{"north", "south", "east"}

// pythonJobs drives testdata/sources/jobs.py, and keeps the events that its records stand for.
type pythonJobs struct {
	t       *testing.T
	runs    *json.Encoder
	answers *bufio.Scanner
	random  *rand.Rand
	byHand  strings.Builder
	// outputs is how many predictions and scores those events give.
	outputs int
}

func startPythonJobs(t *testing.T, brokers []string, registry string) *pythonJobs {
	python := testenv.Python(t, "testdata/sources/jobs.py", strings.Join(brokers, ","), registry)
	python.Stderr = os.Stderr
	runs, err := python.StdinPipe()
	require.NoError(t, err)
	answers, err := python.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, python.Start())
	t.Cleanup(func() { _ = python.Wait() }) // It is killed by then.
	return &pythonJobs{t: t, runs: json.NewEncoder(runs), answers: bufio.NewScanner(answers), random: rand.New(rand.NewPCG(1, 7))}
}

func (j *pythonJobs) run(job, meter string, at, stamp time.Time, count int) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = 100 + float64(len(job)) + float64(j.random.IntN(80))/8
	}
	require.NoError(j.t, j.runs.Encode(map[string]any{"job": job, "meter": meter, "at": at.Unix(), "stamp": stamp.Unix(), "values": values}))
	require.True(j.t, j.answers.Scan(), "the Python jobs ended")
	return values
}

func (j *pythonJobs) add(meter string, target time.Time, format string, args ...any) {
	fmt.Fprintf(&j.byHand, `{"key":%q,"id":%q,%s}`+"\n", meter, target.UTC().Format(time.RFC3339), fmt.Sprintf(format, args...))
}

// forecast runs the jobs, one second after another from stamp. The job draft is not in production.
func (j *pythonJobs) forecast(at, stamp time.Time, jobs ...string) {
	for _, meter := range meters {
		j.run("draft", meter, at, stamp, 2)
	}
	for n, job := range jobs {
		for _, meter := range meters {
			for i, value := range j.run(job, meter, at, stamp.Add(time.Duration(n)*time.Second), horizons) {
				j.add(meter, at.Add(time.Duration(i+1)*time.Hour), `"type":"advice","horizon":%d,"advice":{%q:%g}`, i+1, job, value)
			}
		}
	}
	for _, meter := range meters {
		for step := 1; step <= horizons; step++ {
			j.add(meter, at.Add(time.Duration(step)*time.Hour), `"type":"predict","horizon":%d`, step)
			j.outputs++
		}
	}
}

func (j *pythonJobs) read(at, stamp time.Time, forecasts int) {
	for _, meter := range meters {
		j.add(meter, at, `"value":%g`, j.run("meter", meter, at, stamp, 1)[0])
		j.outputs += forecasts
	}
}

// The broker is Apache Kafka and the serializers are confluent-kafka's. The registry is franz-go's fake.
func TestApacheSourcesScoreAsHandMadeEventsDo(t *testing.T) {
	kafka := testenv.StartApacheKafka(t, testenv.ApacheOptions{})
	for topic, partitions := range map[string]int32{"forecasts": 4, "runs": 2, "readings": 1} {
		kafka.CreateTopic(t, topic, partitions)
	}
	registry := srfake.New()
	defer registry.Close()
	d := &deployment{t: t, dir: t.TempDir(), kafka: kafka.Kafka, events: "weighvane"}
	d.writeSettings(d.kafkaSettings() + fmt.Sprintf(sourceSettings, registry.URL()))
	jobs := startPythonJobs(t, kafka.Brokers, registry.URL())
	all := []string{"gam", "gbm", "arima", "lstm", "naive"}
	const backlogHours, liveHours = 6, 2
	start := time.Now().Truncate(time.Hour).Add(-24 * time.Hour)
	hour := func(n int) time.Time { return start.Add(time.Duration(n) * time.Hour) }

	// In the backlog, a job misses every third hour. Those rounds are predicted when they have waited.
	for n := range backlogHours {
		jobs.forecast(hour(n), hour(n).Add(time.Minute), all[max(n%3-1, 0):]...)
		jobs.read(hour(n+1), hour(n+1), n+1)
	}
	assert.Regexp(t, `(?s)ok +sources +runs: .*event \{"model":"load","type":"advice","key":"\w+","id":"[-\d]+T\d\d:00:00Z","horizon":1,"advice"`,
		d.command("", "check"))
	assert.Regexp(t, `(?s)format: avro.*expert: model_name\s+forecast: `, d.command("", "check", "--topic", "forecasts"))

	service := d.run()
	for n := backlogHours; n < backlogHours+liveHours; n++ {
		d.awaitPublished(jobs.outputs)
		jobs.forecast(hour(n), time.Now(), all...)
		if n == backlogHours {
			service.kill()
			service = d.run()
		}
		d.awaitPublished(jobs.outputs)
		jobs.read(hour(n+1), time.Now(), n+1)
	}
	got := d.awaitPublished(jobs.outputs).withoutRepeats()

	byHand := embedded(t, "models: {load: {kind: ensemble}}")
	want := parseOutputs(t, byHand.command(jobs.byHand.String(), "replay", "-"))
	require.Len(t, want, jobs.outputs)
	requireSameStreams(t, want.ofType("score"), got.ofType("score"))
	assert.ElementsMatch(t, want.ofType("prediction").texts(), got.ofType("prediction").texts())
	assert.Empty(t, got.ofType("rejected"))
	d.requireSameAsReplay()
	requireAlertsHaveTheirMetrics(t, service)

	service.stop()
	assert.Contains(t, d.command("", "state", "rebuild"), "relearned")
	assert.Contains(t, d.command("", "state", "show", "--json"), fmt.Sprintf(`"learned": %d`, len(want.ofType("score"))))
}

func (all outputs) texts() (texts []string) {
	for _, o := range all {
		texts = append(texts, o.text)
	}
	return texts
}

func requireAlertsHaveTheirMetrics(t *testing.T, service *process) {
	response, err := http.Get(service.url("/metrics"))
	require.NoError(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	names := regexp.MustCompile(`weighvane_source_\w+`).FindAllString(readText(t, filepath.Join(testenv.Root(), "deploy/prometheus/alerts.yaml")), -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		assert.Regexp(t, name+`\{.*source="readings"\} \d`, string(metrics))
	}
}
