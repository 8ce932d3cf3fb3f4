package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// maxValues stops aliases that multiply, or refer to themselves.
const maxValues = 200_000

// decoder fills settings from a parsed file. The YAML library's own decoder cannot substitute
// values, keep a password such as 0123 as written, or say where each setting was.
type decoder struct {
	source
	aliases map[*ast.AliasNode]ast.Node
	values  int
}

// aliasesIn gives each alias the latest anchor of its name before it or, failing that, the last in the file.
func aliasesIn(root ast.Node) map[*ast.AliasNode]ast.Node {
	anchors := map[string][]*ast.AnchorNode{}
	for _, node := range ast.Filter(ast.AnchorType, root) {
		anchor := node.(*ast.AnchorNode)
		name := anchor.Name.GetToken().Value
		anchors[name] = append(anchors[name], anchor)
	}
	aliases := map[*ast.AliasNode]ast.Node{}
	for _, node := range ast.Filter(ast.AliasType, root) {
		alias := node.(*ast.AliasNode)
		named := anchors[alias.Value.GetToken().Value]
		if len(named) == 0 {
			continue
		}
		before, _ := slices.BinarySearchFunc(named, alias.GetToken().Position, func(anchor *ast.AnchorNode, at *token.Position) int {
			own := anchor.GetToken().Position
			return cmp.Or(cmp.Compare(own.Line, at.Line), cmp.Compare(own.Column, at.Column))
		})
		aliases[alias] = named[cmp.Or(before, len(named))-1].Value
	}
	return aliases
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

// resolve looks through anchors and aliases.
func (d *decoder) resolve(node ast.Node, p path) (ast.Node, error) {
	for d.values++; d.values < maxValues; d.values++ {
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.AliasNode:
			node = d.aliases[n]
			if node == nil {
				return nil, d.errorAt(p, "* refers to no anchor: put a value that starts with * in single quotes")
			}
		case *ast.TagNode:
			return nil, d.errorAt(p, "YAML tags are not used: put a value that starts with ! in single quotes")
		default:
			return node, nil
		}
	}
	return nil, d.errorAt(p, "the settings hold more than %d values", maxValues)
}

func (d *decoder) decode(node ast.Node, target reflect.Value, p path) error {
	node, err := d.resolve(node, p)
	if err != nil {
		return err
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	if handled, err := d.decodeShorthand(node, target, p); handled {
		return err
	}
	kind := target.Kind()
	tls, isTLS := target.Addr().Interface().(*TLS)
	switch n := node.(type) {
	case *ast.NullNode:
		if (kind == reflect.Struct || kind == reflect.Map) && !isTLS {
			return nil
		}
		return d.errorAt(p, "has no value: give %s, or remove the line", describe(target.Type()))
	case *ast.MappingNode:
		if isTLS {
			tls.Enabled = true
		}
		if kind == reflect.Struct || kind == reflect.Map {
			return d.decodeBlock(n, target, p)
		}
	case *ast.SequenceNode:
		if kind == reflect.Slice {
			return d.decodeList(n, target, p)
		}
	case ast.ScalarNode:
		if isTLS {
			target = reflect.ValueOf(&tls.Enabled).Elem()
		}
		text, err := expand(textOf(n))
		if err == nil {
			err = setScalar(target, text)
		}
		if err != nil {
			return d.errorAt(p, "%v", err)
		}
		return nil
	}
	return d.errorAt(p, "must be %s", describe(target.Type()))
}

// textOf returns a scalar as it was written, whatever YAML would take it for.
func textOf(node ast.Node) string {
	if literal, ok := node.(*ast.LiteralNode); ok {
		return strings.TrimRight(literal.Value.Value, "\n")
	}
	return node.GetToken().Value
}

func (d *decoder) decodeList(list *ast.SequenceNode, target reflect.Value, p path) error {
	target.Set(reflect.MakeSlice(target.Type(), len(list.Values), len(list.Values)))
	for i, item := range list.Values {
		if err := d.decode(item, target.Index(i), p); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeBlock(block *ast.MappingNode, target reflect.Value, p path) error {
	entries, err := d.entries(block, p, 0)
	if err != nil {
		return err
	}
	if target.Kind() == reflect.Map && len(entries) > 0 {
		target.Set(reflect.MakeMap(target.Type()))
	}
	for _, entry := range entries {
		name := nameOf(entry)
		at := p.child(name)
		d.lines[at.id()] = lineOf(entry.Key)
		if target.Kind() == reflect.Map {
			value := reflect.New(target.Type().Elem()).Elem()
			err = d.decode(entry.Value, value, at)
			target.SetMapIndex(reflect.ValueOf(name), value)
		} else if field, known := fieldsOf(target.Type())[name]; known {
			err = d.decode(entry.Value, target.FieldByIndex(field.Index), at)
		} else {
			err = d.unknown(entry, target.Type(), p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func nameOf(entry *ast.MappingValueNode) string { return unmask(textOf(entry.Key)) }

// entries returns a block's own entries, then those that << brings in and it does not replace.
func (d *decoder) entries(block *ast.MappingNode, p path, depth int) ([]*ast.MappingValueNode, error) {
	var entries []*ast.MappingValueNode
	var merged []ast.Node
	seen := map[string]int{}
	for _, entry := range block.Values {
		name, line := nameOf(entry), lineOf(entry.Key)
		if first, repeated := seen[name]; repeated {
			return nil, d.errorOn(line, "%s: is already set on line %d: keep one", p.child(name), first)
		}
		seen[name] = line
		if !entry.Key.IsMergeKey() {
			entries = append(entries, entry)
			continue
		}
		value, err := d.resolve(entry.Value, p)
		if err != nil {
			return nil, err
		}
		merged = []ast.Node{value}
		if list, isList := value.(*ast.SequenceNode); isList {
			merged = list.Values
		}
	}
	for _, node := range merged {
		node, err := d.resolve(node, p)
		if err != nil {
			return nil, err
		}
		other, isBlock := node.(*ast.MappingNode)
		if !isBlock || depth > maxBrackets {
			return nil, d.errorAt(p, "<< must refer to another block")
		}
		inherited, err := d.entries(other, p, depth+1)
		if err != nil {
			return nil, err
		}
		for _, entry := range inherited {
			if name := nameOf(entry); seen[name] == 0 {
				seen[name], entries = lineOf(entry.Key), append(entries, entry)
			}
		}
	}
	return entries, nil
}

// fieldsOf returns a block's settings by name.
func fieldsOf(block reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(block) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && field.Tag.Get("setting") != "derived" {
			fields[name] = field
		}
	}
	return fields
}

// setScalar quotes the text only where a number or a switch was expected, which no secret is.
func setScalar(target reflect.Value, text string) error {
	if parsed, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return parsed.UnmarshalText([]byte(text))
	}
	word := strings.ToLower(strings.TrimSpace(text))
	number, err := strconv.ParseFloat(word, 64)
	valid := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	switch target.Kind() {
	case reflect.String:
		target.SetString(text)
		return nil
	case reflect.Bool:
		var on bool
		on, valid = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[word]
		target.SetBool(on)
	case reflect.Float64:
		target.SetFloat(number)
	case reflect.Int, reflect.Int64:
		whole, err := strconv.ParseInt(word, 10, 64)
		if err != nil { // perhaps 1e6 or 1_000
			whole = int64(number)
			valid = valid && math.Abs(number) < 1<<53 && float64(whole) == number
		}
		target.SetInt(whole)
	default:
		return errors.New("must be " + describe(target.Type()))
	}
	if !valid {
		return fmt.Errorf("%q is not %s", text, describe(target.Type()))
	}
	return nil
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[TLS]():
		return "true, false or a block of settings"
	case kind == reflect.Slice:
		return "a list, such as [a, b]"
	case kind == reflect.Struct, kind == reflect.Map:
		return "a block of lines of the form name: value, with a space after the colon"
	case kind == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "one value"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Float64:
		return "a number, such as 0.5"
	}
	return "a whole number"
}
