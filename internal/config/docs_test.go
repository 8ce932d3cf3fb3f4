package config

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/sources"
)

// namesIn returns a block's settings, and those of its blocks with their parent's name in front.
func namesIn(block reflect.Type) (names []string) {
	for name, field := range fieldsOf(block) {
		names = append(names, name)
		if field.Type.Kind() == reflect.Struct || name == "predict_when" {
			for _, inner := range namesIn(indirect(field.Type)) {
				names = append(names, name+"."+inner)
			}
		}
	}
	return names
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func TestTheReferenceListsExactlyTheSettings(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	require.NoError(t, err)
	sections := map[string]string{}
	for _, section := range regexp.MustCompile(`(?m)^#+ `).Split(string(page), -1) {
		title, body, _ := strings.Cut(section, "\n")
		sections[title] = body
	}
	expected := map[string][]string{"models": namesIn(reflect.TypeFor[model.Settings]()), "experts": namesIn(reflect.TypeFor[model.Expert]())}
	expected["sources"] = namesIn(reflect.TypeFor[sources.Source]())
	for _, name := range namesIn(reflect.TypeFor[Settings]()) {
		block, inner, _ := strings.Cut(name, ".")
		if _, titled := sections[block]; !titled {
			expected["The process"] = append(expected["The process"], name)
		} else if inner != "" && (block == "kafka" || !strings.HasPrefix(inner, "tls.")) { // which is as for Kafka
			expected[block] = append(expected[block], inner)
		}
	}
	for title, names := range expected {
		var listed []string
		for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]*`) \\|").FindAllStringSubmatch(sections[title], -1) {
			listed = append(listed, strings.Split(strings.ReplaceAll(row[1], "`", ""), ", ")...)
		}
		assert.ElementsMatch(t, names, listed, title)
	}
}
