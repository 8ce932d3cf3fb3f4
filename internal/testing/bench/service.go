package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// The models that are measured, as their settings.
const (
	hedge         = "{kind: ensemble, rule: hedge, publish: []}"
	auto          = "{kind: ensemble}"
	standardPanel = "{kind: series}"
)

// ample is a value of the setting memory that keeps every key resident.
const ample = "24GiB"

const settingsFormat = `
kafka:
  brokers: [%[1]s]
  group: %[2]s
  partitions: %[3]d
  session_timeout: %[4]dms
  topics: {events: %[5]s, predictions: %[6]s, scores: %[2]s.scores, rejected: %[2]s.rejected}
redis: {url: "redis://%[7]s", prefix: %[2]s}
memory: %[8]s
log: {level: error}
models: {m: %[9]s}
`

// defaultSessionMillis is the service's own default, which a trial shrinks.
const defaultSessionMillis = 6000

// A deployment is settings with a group, a Redis prefix and output topics of their own.
type deployment struct {
	name, file  string
	predictions topic
}

func (l *lab) deploy(events topic, model, memory string) (deployment, error) {
	predictions, err := l.newTopic(events.partitions)
	name := l.unique("run")
	d := deployment{name, filepath.Join(l.dir, name+".yaml"), predictions}
	settings := fmt.Appendf(nil, settingsFormat, l.brokerAddr, name, events.partitions, max(defaultSessionMillis/l.shrink, 1500),
		events.name, predictions.name, l.redis.Options().Addr, memory, model)
	return d, cmp.Or(err, os.WriteFile(d.file, settings, 0o600))
}

// An instance is a running `weighvane run`.
type instance struct {
	*process
	url string
}

func (l *lab) run(d deployment) instance {
	addr := l.freeAddr()
	return instance{l.start(l.binary, "run", "--config", d.file, "--listen", addr), "http://" + addr}
}

// scraper spares the service a compressor, whose memory would count as its garbage.
var scraper = http.Client{Transport: &http.Transport{DisableCompression: true}}

func (i instance) metrics() (string, error) {
	response, err := scraper.Get(i.url + "/metrics")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

func (i instance) metric(name string) (float64, error) {
	text, err := i.metrics()
	if err != nil {
		return 0, err
	}
	return figure(text, name)
}

// figure finds a named number in Prometheus's text format, or in Redis's INFO.
func figure(text, name string) (float64, error) {
	match := regexp.MustCompile(`(?m)^` + name + `[ :](\S+)`).FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%s is not reported", name)
	}
	return strconv.ParseFloat(match[1], 64)
}
