package job

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
)

const small = "time,outcome,a,b\n1,10,12,6\n2,10,12,6\n"

// prepare writes a table, and returns a job with outputs beside it.
func prepare(t *testing.T, text string) Job {
	t.Helper()
	dir := t.TempDir()
	j := Job{Input: filepath.Join(dir, "in.csv"), Out: filepath.Join(dir, "out.csv"), Report: filepath.Join(dir, "page.html")}
	require.NoError(t, os.WriteFile(j.Input, []byte(text), 0o600))
	return j
}

func printed(t *testing.T, j Job) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, j.Run(t.Context(), nil, &out, io.Discard))
	return out.String()
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestTextAndJSON(t *testing.T) {
	j := prepare(t, small+"3,,12,6\n")
	j.Model.Learning = model.Learning{Rule: "mlpol", HalfLife: new(10.0)}
	text := printed(t, j)
	// The even mix misses by 1, and then a alone by 2.
	assert.Regexp(t, `mlpol +58\.1% worse +1\.5811 +2\.5000`, text)
	assert.Regexp(t, `Best expert \(a\) +100\.0% worse +2\.0000 +4\.0000`, text)
	assert.Regexp(t, `Best fixed mix +100\.0% better +0\.0000 +0\.0000`, text)
	assert.Contains(t, text, "No bound holds")
	assert.Contains(t, text, "Line 4: no outcome.")
	assert.True(t, strings.HasSuffix(text, "    loss: squared\n"), text)

	j.JSON = true
	var got struct {
		Rounds   int
		MeanLoss float64 `json:"mean_loss"`
	}
	require.NoError(t, json.Unmarshal([]byte(printed(t, j)), &got))
	assert.Equal(t, 2, got.Rounds)
	assert.InDelta(t, 2.5, got.MeanLoss, 1e-12)
	assert.True(t, strings.HasPrefix(read(t, j.Out), "time,outcome,prediction,weight_a,weight_b,skipped\n1,10,9,0.5,0.5,\n"))
}

func TestFailureLeavesFilesAsTheyWere(t *testing.T) {
	j := prepare(t, small+strings.Repeat("3,10,12,6\n", 2000)+"4,10,oops,6\n")
	require.NoError(t, os.WriteFile(j.Out, []byte("earlier"), 0o600))
	require.ErrorContains(t, j.Run(t.Context(), nil, io.Discard, io.Discard), "line 2004, column 3")
	assert.Equal(t, "earlier", read(t, j.Out))
	left, err := os.ReadDir(filepath.Dir(j.Input))
	require.NoError(t, err)
	assert.Len(t, left, 2)
}

func TestInputIsNeverOverwritten(t *testing.T) {
	j := prepare(t, small)
	link := j.Input + ".link"
	require.NoError(t, os.Link(j.Input, link))
	stdin, err := os.Open(j.Input)
	require.NoError(t, err)
	defer stdin.Close()
	for _, clash := range []Job{
		{Input: j.Input, Out: j.Input}, {Input: j.Input, Report: link}, {Input: "-", Out: j.Input},
		{Input: j.Input, Out: j.Out, Report: j.Out}, {Input: j.Input, Settings: j.Out, Out: j.Out},
	} {
		assert.ErrorAs(t, clash.Run(t.Context(), stdin, io.Discard, io.Discard), new(*model.SettingError))
	}
	assert.Equal(t, small, read(t, j.Input))
}
