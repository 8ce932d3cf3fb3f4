package engine_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/expr-lang/expr"
	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

// TestScripts runs each case in testdata/*.txt twice: straight through, and with a restart from
// the store after every line. testdata/README.md describes the language.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, c := range strings.Split("\n"+string(text), "\n=== ")[1:] {
			title, body, _ := strings.Cut(c, "\n")
			t.Run(strings.TrimSuffix(filepath.Base(file), ".txt")+"/"+title, func(t *testing.T) {
				require.Equal(t, runScript(t, body, false), runScript(t, body, true), "restarts changed the outputs")
			})
		}
	}
}

type script struct {
	*partition
	// unread holds the outputs that no line has matched yet, and all every output.
	unread, all []string
}

// atLine adds the script's line to a failure.
type atLine struct {
	*testing.T
	line *string
}

func (a atLine) Errorf(format string, args ...any) {
	a.T.Errorf("at: %.300s"+format, append([]any{*a.line}, args...)...)
}

func runScript(t *testing.T, body string, restarts bool) []string {
	var line string
	s := &script{partition: &partition{t: atLine{t, &line}, store: newMapStore()}}
	s.options.Source = s.store
	for line = range strings.Lines(body) {
		command, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch command {
		case "", "#":
		case "<", "<=":
			s.expect(command == "<=", rest)
		default:
			require.Empty(s.t, s.unread, "outputs that were not expected")
			s.run(command, rest)
			if restarts && s.Pipeline != nil {
				s.restart()
			}
			s.all = append(s.all, s.unread...)
		}
	}
	require.Empty(s.t, s.unread, "outputs that were not expected")
	return s.all
}

func (s *script) run(command, rest string) {
	words := append(strings.Fields(rest), "", "", "")
	switch command {
	case "models":
		s.changeSettings(rest)
	case "partition":
		s.options.Partition, _ = strconv.Atoi(rest)
		s.options.Place = func(key []byte) int { return len(key) % 2 }
	case ">":
		s.unread = s.process(s.record(rest))
	case "tick":
		s.unread = s.send(tickAfter(s.elapsed(rest)))
	case "repeat":
		s.repeat(words[0], rest)
	case "learner":
		horizon, _ := strconv.Atoi(words[2])
		view, err := s.Engine.Learner(words[0], strings.Trim(words[1], `"`), horizon)
		require.NoError(s.t, err)
		s.show(json.Marshal(view))
	case "totals":
		s.show(json.Marshal(s.Engine.Summary().Models[words[0]]))
	case "view":
		s.checkpoint()
		s.show(json.Marshal(json.RawMessage(s.store.views[rest])))
	case "due":
		due, needed := s.Engine.NextTick()
		s.show(json.Marshal(map[string]any{"needed": needed, "at": time.UnixMilli(due).Sub(epoch).String(), "now": needed && due == 0}))
	default:
		require.Fail(s.t, "unknown command")
	}
}

func (s *script) show(text []byte, err error) {
	require.NoError(s.t, err)
	s.unread = []string{string(text)}
}

// changeSettings goes on under the old settings if the new ones are refused.
func (s *script) changeSettings(text string) {
	if s.Pipeline != nil {
		s.checkpoint()
	}
	old := s.models
	s.models = parseModels(s.t, text)
	if err := s.open(); err != nil {
		s.models = old
		s.show(json.Marshal(map[string]string{"type": fmt.Sprintf("%T", err), "error": err.Error()}))
	}
}

func (s *script) elapsed(text string) time.Duration {
	var d model.Duration
	require.NoError(s.t, d.UnmarshalText([]byte(strings.TrimPrefix(text, "-"))))
	if strings.HasPrefix(text, "-") {
		d = -d
	}
	return time.Duration(d)
}

func (s *script) record(text string) (r stream.Record) {
	for {
		word, rest, _ := strings.Cut(text, " ")
		if stamp, ok := strings.CutPrefix(word, "@"); ok {
			r.Time = epoch.Add(s.elapsed(stamp))
		} else if key, ok := strings.CutPrefix(word, "kafka-key="); ok {
			r.Key = []byte(key)
		} else if position, ok := strings.CutPrefix(word, "source="); ok {
			r.Headers = s.relayed(position)
		} else {
			r.Value = []byte(expandRuns(text))
			return r
		}
		text = rest
	}
}

// relayed takes TIME or TIME/PARTITION/OFFSET.
func (s *script) relayed(position string) []stream.Header {
	parts := strings.Split(position, "/")
	value := fmt.Sprint(epoch.Add(s.elapsed(parts[0])).UnixMilli())
	if len(parts) > 1 {
		value += fmt.Sprintf(" name/topic/ %s %s 0", parts[1], parts[2])
	}
	return []stream.Header{{Key: pipeline.SourceHeader, Value: []byte(value)}}
}

var runs = regexp.MustCompile(`«(\d+) (.*?)»`)

// expandRuns turns «3 a$i,» into a1,a2,a3,.
func expandRuns(text string) string {
	return runs.ReplaceAllStringFunc(text, func(run string) string {
		parts := runs.FindStringSubmatch(run)
		return strings.Join(numbered(parts[1], parts[2]), "")
	})
}

func numbered(count, template string) []string {
	n, _ := strconv.Atoi(count)
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strings.ReplaceAll(template, "$i", strconv.Itoa(i+1))
	}
	return texts
}

// repeat passes over every output but rejections.
func (s *script) repeat(count, rest string) {
	for _, output := range s.send(numbered(count, strings.TrimPrefix(rest, count+" "))...) {
		if isRejection(output) {
			s.unread = append(s.unread, output)
		}
	}
}

func (s *script) expect(exact bool, want string) {
	require.NotEmpty(s.t, s.unread, "there is no such output")
	got := s.unread[0]
	s.unread = s.unread[1:]
	if exact {
		require.Equal(s.t, want, got)
		return
	}
	wantJSON, err := yaml.YAMLToJSON([]byte("{" + want + "}"))
	require.NoError(s.t, err)
	var wanted, actual any
	require.NoError(s.t, json.Unmarshal(wantJSON, &wanted))
	require.NoError(s.t, json.Unmarshal([]byte(got), &actual))
	require.True(s.t, s.matches(wanted, actual), "got %.1500s", got)
}

func (s *script) matches(want, got any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for name, value := range want {
			ok = ok && s.matches(value, fields[name])
		}
		return ok
	case []any:
		items, ok := got.([]any)
		ok = ok && len(items) == len(want)
		for i, value := range want {
			ok = ok && s.matches(value, items[i])
		}
		return ok
	case float64:
		x, ok := got.(float64)
		return ok && math.Abs(x-want) <= 1e-9*max(1, math.Abs(want))
	case string:
		return s.matchesText(want, got)
	}
	return want == got
}

func (s *script) matchesText(want string, got any) bool {
	if formula, ok := strings.CutPrefix(want, "="); ok {
		x, _ := got.(float64)
		names := map[string]any{"exp": math.Exp, "ln": math.Log, "x": x}
		program, err := expr.Compile(formula, expr.Env(names))
		require.NoError(s.t, err)
		result, err := expr.Run(program, names)
		require.NoError(s.t, err)
		if n, whole := result.(int); whole {
			result = float64(n)
		}
		return result == true && got != nil || s.matches(result, got)
	}
	text, ok := got.(string)
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$"
	return ok && regexp.MustCompile(pattern).MatchString(text)
}
