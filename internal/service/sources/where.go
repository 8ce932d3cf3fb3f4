package sources

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/internal/wire"
)

const (
	maxFilterLength = 10_000
	maxFilterNodes  = 2000
)

// filterFunctions have no clock or randomness, so a record that is read twice gets one verdict.
var filterFunctions = []string{"abs", "len", "lower", "upper", "trim", "int", "float", "string"}

// A filter is the setting where. Only the fields that it names are taken from a record.
type filter struct {
	program *vm.Program
	machine vm.VM
	places  []*place
	input   filterInput
}

// filterInput holds the value of each of a filter's places; the language is dynamically typed.
type filterInput struct{ Values []any }

func compileFilter(source string, all *places) (*filter, error) {
	if len(source) > maxFilterLength {
		return nil, fmt.Errorf("is longer than %d characters", maxFilterLength)
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, fmt.Errorf(`%w; a formula looks like stage == "prod" && amount > 0`, plain(err))
	}
	f := &filter{}
	binding := binder{filter: f, all: all}
	if err := binding.bind(&tree.Node); err != nil {
		return nil, err
	}
	f.input.Values = make([]any, len(f.places))
	f.program, err = expr.Compile(tree.Node.String(), expr.Env(&f.input), expr.AsBool())
	return f, plain(err)
}

// plain drops the excerpt from an error of the language, since it shows the rewritten formula.
func plain(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return errors.New(located.Message)
	}
	return err
}

// binder replaces each path in a formula with its place among the values. It refuses the parts of
// the language whose cost the formula's length does not bound.
type binder struct {
	*filter
	all   *places
	nodes int
	// made holds the replacements. A chained comparison shares its middle, so one can be met again.
	made []ast.Node
}

func (b *binder) bind(node *ast.Node) error {
	b.nodes++
	if b.nodes > maxFilterNodes {
		return fmt.Errorf("has more than %d parts", maxFilterNodes)
	}
	if path := pathOf(*node); path != nil {
		if !slices.Contains(b.made, *node) {
			*node = b.valueAt(path)
		}
		return nil
	}
	switch n := (*node).(type) {
	case *ast.NilNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode:
		return nil
	case *ast.UnaryNode:
		return b.bind(&n.Node)
	case *ast.BinaryNode:
		if n.Operator != ".." {
			return b.bindAll(&n.Left, &n.Right)
		}
	case *ast.ConditionalNode:
		return b.bindAll(&n.Cond, &n.Exp1, &n.Exp2)
	case *ast.ArrayNode:
		return b.bindEach(n.Nodes)
	case *ast.BuiltinNode:
		if slices.Contains(filterFunctions, n.Name) {
			return b.bindEach(n.Arguments)
		}
	}
	return fmt.Errorf("can use fields, constants, operators and the functions %v, but no loops, ranges or other functions", filterFunctions)
}

func (b *binder) bindAll(nodes ...*ast.Node) error {
	for _, node := range nodes {
		if err := b.bind(node); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) bindEach(nodes []ast.Node) error {
	for i := range nodes {
		if err := b.bind(&nodes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) valueAt(path format.Path) ast.Node {
	if path[0] == "$env" { // The language's way to write a name that has a space or a dash.
		path = path[1:]
	}
	node := &ast.MemberNode{Node: &ast.IdentifierNode{Value: "Values"}, Property: &ast.IntegerNode{Value: len(b.places)}}
	b.places = append(b.places, b.all.add(wire.FormatPath(path), path))
	b.made = append(b.made, node)
	return node
}

// pathOf returns the path that a node spells, or nil.
func pathOf(node ast.Node) format.Path {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return format.Path{n.Value}
	case *ast.ChainNode:
		return pathOf(n.Node)
	case *ast.MemberNode:
		parent := pathOf(n.Node)
		if name, ok := n.Property.(*ast.StringNode); ok && parent != nil {
			return append(parent, name.Value)
		}
		if position, ok := n.Property.(*ast.IntegerNode); ok && parent != nil {
			return append(parent, strconv.Itoa(position.Value))
		}
	}
	return nil
}

// passes judges the record that was read last. As in SQL, a record does not pass if the formula
// cannot do without a field that it lacks.
func (f *filter) passes() (bool, error) {
	lacking := false
	for i, p := range f.places {
		f.input.Values[i] = dynamic(p.value)
		lacking = lacking || !p.given()
	}
	verdict, err := f.machine.Run(f.program, &f.input)
	if err != nil && !lacking {
		return false, refuse(input.InvalidField, "where: %v", plain(err))
	}
	return verdict == true, nil
}

// dynamic returns a JSON value as the language sees it. Whole numbers stay exact.
func dynamic(value jsontext.Value) any {
	switch value.Kind() {
	case '"':
		return string(format.Unquote(value))
	case 't', 'f':
		return value[0] == 't'
	case '0':
		if whole, err := strconv.Atoi(string(value)); err == nil {
			return whole
		}
		number, _ := strconv.ParseFloat(string(value), 64) // Overflow gives an infinity.
		return number
	case '[', '{':
		var container any
		_ = json.Unmarshal(value, &container) // The text is valid.
		return container
	}
	return nil
}
