package wire

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/model"
)

type field uint8

// The common fields come first, since a layout is searched in this order.
const (
	modelField field = iota
	keyField
	valueField
	adviceField
	idField
	typeField
	lossesField
	horizonField
	featuresField
	quietField
	unitField
	eligibleField
	choiceField
	pField
	eventIDField
	opField
	expertField
	allField
	timeField
	nowField
	fieldCount
)

var fieldNames = [fieldCount]string{
	"model", "key", "value", "advice", "id", "type", "losses", "horizon", "features", "quiet",
	"unit", "eligible", "choice", "p", "event_id", "op", "expert", "all", "time", "now",
}

// holdsNames reports whether the field is an object of named values.
func (f field) holdsNames() bool { return f == adviceField || f == lossesField || f == featuresField }

// target is where a value goes: a field, or one named member of it.
type target struct {
	field  field
	member []byte
}

func (t target) String() string {
	if t.member == nil {
		return fieldNames[t.field]
	}
	return fieldNames[t.field] + "." + string(t.member)
}

// whole reports whether the target takes a whole object or list of names.
func (t target) whole() bool {
	return t.member == nil && (t.field.holdsNames() || t.field == eligibleField)
}

// node is one place in an event's JSON. It has either targets or children.
type node struct {
	name     string
	children []*node
	targets  []target
	// mapped marks a place that the setting fields names, and foreign one that no tick or control has.
	mapped, foreign bool
}

var tickAndControlFields = []string{"type", "time", "model", "key", "op", "expert", "all", "now"}

func (n *node) child(name []byte) *node {
	for _, c := range n.children {
		if c.name == string(name) {
			return c
		}
	}
	return nil
}

// add reports false if the path collides with an earlier one.
func (n *node) add(path []string, t target) bool {
	for _, name := range path {
		if n.targets != nil {
			return false
		}
		next := n.child([]byte(name))
		if next == nil {
			next = &node{name: name, mapped: true}
			n.children = append(n.children, next)
		}
		n = next
	}
	if n.children != nil || n.targets != nil && (t.whole() || n.targets[0].whole()) {
		return false
	}
	n.targets = append(n.targets, t)
	n.foreign = len(path) > 1 || !slices.Contains(tickAndControlFields, path[0])
	return true
}

// newLayout says where each field is: at its mapped path, or else under its own name.
func newLayout(fields map[string]string) (*node, *model.SettingError) {
	root := &node{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		wrong := func(format string, args ...any) *model.SettingError {
			return &model.SettingError{Path: []string{"fields", name}, Reason: fmt.Sprintf(format, args...)}
		}
		fieldName, member, isMember := strings.Cut(name, ".")
		f := field(slices.Index(fieldNames[:], fieldName))
		if f == modelField || f >= opField || isMember && (!f.holdsNames() || member == "") {
			return nil, wrong("is not one of %s, advice.NAME, losses.NAME or features.NAME", strings.Join(fieldNames[keyField:opField], ", "))
		}
		t := target{field: f}
		if isMember {
			t.member = []byte(member)
		}
		if fields[name] == "" {
			continue // the topic uses this name for something else
		}
		path := ParsePath(fields[name])
		if path == nil {
			return nil, wrong("%q is not a path such as reading.kwh or after['db.t.Value'].kwh", fields[name])
		}
		if strings.Contains(fields[name], "[*]") {
			return nil, wrong("%q picks from every item of a list, which only a source can do", fields[name])
		}
		// Some producers flatten their objects, and keep the dots in the names.
		if !root.add(path, t) || len(path) > 1 && !root.add([]string{fields[name]}, t) {
			return nil, wrong("%q overlaps the path of another field", fields[name])
		}
	}
	for f, name := range fieldNames {
		if _, moved := fields[name]; !moved && root.child([]byte(name)) == nil {
			root.children = append(root.children, &node{name: name, targets: []target{{field: field(f)}}})
		}
	}
	return root, nil
}
