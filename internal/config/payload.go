package config

import (
	"encoding/json"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/weighvane/weighvane/internal/model"
)

// maxPayloadDepth also stops a value that contains an alias of itself.
const maxPayloadDepth = 32

// decodePayload reads an arm's value, which may be any JSON.
func (d *decoder) decodePayload(node ast.Node, payload *model.Payload, p path) error {
	text, err := d.jsonOf(node, p, 0)
	if err != nil {
		return err
	}
	return payload.UnmarshalJSON(text)
}

func (d *decoder) jsonOf(node ast.Node, p path, depth int) (json.RawMessage, error) {
	node, err := d.resolve(node, p)
	if err != nil {
		return nil, err
	}
	if depth > maxPayloadDepth {
		return nil, d.errorAt(p, "nests more than %d levels deep", maxPayloadDepth)
	}
	switch n := node.(type) {
	case *ast.NullNode:
		if depth == 0 {
			return nil, d.errorAt(p, "has no value: give one, in quotes if it starts with #, or remove the line")
		}
		return json.RawMessage("null"), nil
	case *ast.MappingNode:
		return d.jsonOfBlock(n, p, depth)
	case *ast.SequenceNode:
		items := make([]json.RawMessage, len(n.Values))
		for i, item := range n.Values {
			items[i], err = d.jsonOf(item, p, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return json.Marshal(items)
	}
	text, err := expand(textOf(node))
	if err != nil {
		return nil, d.errorAt(p, "%v", err)
	}
	return jsonOfScalar(node, text)
}

func (d *decoder) jsonOfBlock(block *ast.MappingNode, p path, depth int) (json.RawMessage, error) {
	entries, err := d.entries(block, p, 0)
	if err != nil {
		return nil, err
	}
	members := map[string]json.RawMessage{}
	for _, entry := range entries {
		members[nameOf(entry)], err = d.jsonOf(entry.Value, p, depth+1)
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(members)
}

// jsonOfScalar keeps a number's spelling, since 15.0 and 15 are of different types to some clients.
// Whatever JSON would not read as a number, such as 007, is text.
func jsonOfScalar(node ast.Node, text string) (json.RawMessage, error) {
	kind := node.GetToken().Type
	switch {
	case node.Type() == ast.LiteralType || kind == token.SingleQuoteType || kind == token.DoubleQuoteType:
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return json.RawMessage(strings.ToLower(text)), nil
	case json.Valid([]byte(text)) && strings.ContainsAny(text[:1], "-0123456789"):
		return json.RawMessage(text), nil
	}
	return json.Marshal(text)
}
