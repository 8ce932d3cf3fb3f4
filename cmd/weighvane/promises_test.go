package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/runner"
)

var promise = flag.Bool("promise", false, "add new names to "+promisesFile)

const promisesFile = "testdata/promises.txt"

// A name that a release had must stay, so -promise only ever adds lines.
func TestPromisedNamesStay(t *testing.T) {
	present := slices.Concat(
		exportedAPI(t, "aggregator", "aggregator/convex", "experts", "stream", "state"),
		commandsAndFlags(newRootCommand()),
		settingPaths("setting ", reflect.TypeFor[config.Settings]()),
		literals(t, "metric", "web/metrics", `"(weighvane_\w+)"`),
		literals(t, "route", "web/httpapi", `\{(get|post), "(/[^"]*)"`),
		each("rule", aggregator.Names()), each("control", engine.Ops()), each("reason", input.Reasons()), each("cause", runner.Causes()),
	)
	text, err := os.ReadFile(promisesFile)
	require.NoError(t, err)
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if *promise {
		promised = slices.Compact(slices.Sorted(slices.Values(append(promised, present...))))
		require.NoError(t, os.WriteFile(promisesFile, []byte(strings.Join(promised, "\n")+"\n"), 0o644))
	}
	assert.Empty(t, without(promised, present), "these were released, and programs depend on them")
	assert.Empty(t, without(present, promised), "these are new: once sure of the names, run go test ./cmd/weighvane -run Promised -promise")
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(some, line) })
}

func each[T ~string](kind string, names []T) (lines []string) {
	for _, name := range names {
		lines = append(lines, kind+" "+string(name))
	}
	return lines
}

func commandsAndFlags(command *cobra.Command) []string {
	lines := []string{"command " + command.CommandPath()}
	command.LocalFlags().VisitAll(func(f *pflag.Flag) {
		lines = append(lines, fmt.Sprintf("flag %s --%s %s", command.CommandPath(), f.Name, f.Value.Type()))
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("flag %s -%s is --%s", command.CommandPath(), f.Shorthand, f.Name))
		}
	})
	for _, child := range command.Commands() {
		lines = append(lines, commandsAndFlags(child)...)
	}
	return lines
}

func settingPaths(prefix string, block reflect.Type) (lines []string) {
	switch block.Kind() {
	case reflect.Map:
		return settingPaths(prefix+"*.", block.Elem())
	case reflect.Pointer:
		return settingPaths(prefix, block.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(block) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && field.Tag.Get("setting") != "derived" {
				lines = append(append(lines, prefix+name), settingPaths(prefix+name+".", field.Type)...)
			}
		}
	}
	return lines
}

// literals finds names in an internal package's source, since some appear only in rare states.
func literals(t *testing.T, kind, folder, pattern string) []string {
	paths, globErr := filepath.Glob(filepath.Join("../../internal", folder, "*.go"))
	var names []string
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, cmp.Or(globErr, err))
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(source), -1) {
			if !strings.HasSuffix(path, "_test.go") {
				names = append(names, strings.Join(match[1:], " "))
			}
		}
	}
	require.NotEmpty(t, names, "no %s was found", kind)
	return each(kind, names)
}
