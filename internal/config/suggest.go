package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// unknown explains an entry that its block does not have.
func (d *decoder) unknown(entry *ast.MappingValueNode, block reflect.Type, p path) error {
	name, line := nameOf(entry), lineOf(entry.Key)
	known := slices.Sorted(maps.Keys(fieldsOf(block)))
	if homes := homesOf(name, reflect.TypeFor[Settings](), nil); len(homes) > 0 {
		return d.errorOn(line, "%s: is not a setting here: it belongs %s", p.child(name), strings.Join(homes, " or "))
	}
	if near := Nearest(name, known); near != "" && !strings.ContainsAny(name, ":=") {
		return d.errorOn(line, "%s: is not a setting: did you mean %s?", p.child(name), near)
	}
	// The rest of a password that holds a comma, or lacks the space before it, looks like a name.
	if _, bare := entry.Value.(*ast.NullNode); bare || strings.ContainsAny(name, ":= ") {
		return d.errorOn(line, "expected name: value, with a space after the colon, and one of the names %s", strings.Join(known, ", "))
	}
	return d.errorOn(line, "%s: is not a setting: use %s", p.child(name), strings.Join(known, ", "))
}

// homesOf returns the blocks that do have a setting of this name.
func homesOf(name string, t reflect.Type, p path) (homes []string) {
	if t.Kind() == reflect.Map {
		return homesOf(name, t.Elem(), p.child("NAME"))
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	fields := fieldsOf(t)
	if _, found := fields[name]; found && len(p) == 0 {
		return []string{"at the top level"}
	} else if found {
		return []string{"under " + p.String()}
	}
	for _, child := range slices.Sorted(maps.Keys(fields)) {
		homes = append(homes, homesOf(name, fields[child].Type, p.child(child))...)
	}
	return homes
}

// Nearest returns the name that a slip of the fingers would explain, or "".
func Nearest(name string, known []string) (best string) {
	plain := strings.NewReplacer("_", "", "-", "", " ", "").Replace
	least := min(len(name)/3, 2) + 1
	for _, candidate := range known {
		if edits := editDistance(plain(strings.ToLower(name)), plain(strings.ToLower(candidate))); edits < least {
			best, least = candidate, edits
		}
	}
	return best
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(row[j], previous[j+1], previous[j]) + 1
			if a[i] == b[j] {
				row[j+1] = previous[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
