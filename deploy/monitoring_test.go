package deploy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/testing/testenv"
)

func TestEveryAlertFires(t *testing.T) {
	t.Parallel()
	run(t, "promtool", "check", "config", "prometheus/prometheus.yml")
	run(t, "promtool", "test", "rules", "prometheus/alerts_test.yaml")
	alerts := captures(`- alert: (\w+)`, read(t, "prometheus/alerts.yaml"))
	assert.Subset(t, captures(`alertname: (\w+)\s+exp_alerts:`, read(t, "prometheus/alerts_test.yaml")), alerts)
	assert.ElementsMatch(t, alerts, captures(`(?m)^\| \[(Weighvane\w+)`, read(t, "../docs/monitoring.md")))
}

func TestEveryAlertLinksToTheRunbook(t *testing.T) {
	rules := read(t, "prometheus/alerts.yaml")
	require.Equal(t, strings.Count(rules, "- alert:"), strings.Count(rules, "docs/runbook.md#"))
	anchors := captures(`docs/runbook.md#(\w+)`, rules)
	for _, cause := range runner.Causes() {
		anchors = append(anchors, string(cause))
	}
	assert.Subset(t, captures("(?m)^#+ `?(\\w+)`?$", read(t, "../docs/runbook.md")), anchors)
}

func TestPrometheusAnswersEveryQueryFromTheDemo(t *testing.T) {
	t.Parallel()
	prometheus := scrapeDemo(t)

	// A misspelt name in a rule would pass its unit test if the test had the same spelling.
	queries := slices.Compact(slices.Sorted(slices.Values(captures(`\b(weighvane_\w+)`, read(t, "prometheus/alerts.yaml")))))
	// The demo has no sources. Their acceptance test looks for these.
	queries = slices.DeleteFunc(queries, func(name string) bool { return strings.HasPrefix(name, "weighvane_source_") })
	queries = append(queries, captures(`(?s)`+"```"+`text\n(\(sum.*?)`+"```", read(t, "../docs/monitoring.md"))...)
	queries = append(queries, dashboardQueries(t)...)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		for _, query := range queries {
			values, err := ask(prometheus, query)
			require.NoError(t, err, query)
			require.True(t, slices.ContainsFunc(values, func(value string) bool { return value != "NaN" }), "no data for %s", query)
		}
	}, 2*time.Minute, 250*time.Millisecond)
}

// scrapeDemo runs the demo and a Prometheus with our own configuration, and returns the latter's address.
func scrapeDemo(t *testing.T) string {
	prometheus := testenv.Program(t, "prometheus")
	demo, address := fmt.Sprint("127.0.0.1:", testenv.FreePort(t)), fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	rules, err := filepath.Abs("prometheus/alerts.yaml")
	require.NoError(t, err)
	directory := t.TempDir()
	settings := filepath.Join(directory, "prometheus.yml")
	text := strings.NewReplacer("weighvane:8080", demo, "15s", "1s", "alerts.yaml", rules).Replace(read(t, "prometheus/prometheus.yml"))
	require.NoError(t, os.WriteFile(settings, []byte(text), 0o644))

	testenv.Start(t, testenv.Build(t, "cmd/weighvane"), "demo", "--stay", "--listen", demo)
	testenv.Start(t, prometheus, "--config.file", settings, "--storage.tsdb.path", filepath.Join(directory, "data"), "--web.listen-address", address)
	return address
}

// dashboardQueries returns the query of each variable and panel, filled in as Grafana would.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, "grafana/weighvane.json")), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	fill := strings.NewReplacer("$job", "weighvane", "$model", ".*", "$__rate_interval", "1m").Replace
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, fill(captures(`^label_values\((.+), \w+\)$`, variable.Query)[0]))
		}
	}
	for _, panel := range dashboard.Panels {
		assert.Equal(t, panel.Type == "row", len(panel.Targets) == 0, panel.Title)
		for _, target := range panel.Targets {
			queries = append(queries, fill(target.Expr))
		}
	}
	return queries
}

// ask returns the present value of each series in a query's result.
func ask(prometheus, query string) (values []string, err error) {
	response, err := http.PostForm("http://"+prometheus+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return captures(`"value":\[[\d.]+,"(.*?)"\]`, string(body)), err
}
