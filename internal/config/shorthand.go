package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/goccy/go-yaml/ast"

	"github.com/weighvane/weighvane/internal/model"
)

// listedShadow is one item of shadows written as a list.
type listedShadow struct {
	Name string `json:"name"`
	model.Learning
}

// modelWithPriorList is a model whose prior is written as a list, in place of the field by name.
type modelWithPriorList struct {
	model.Settings
	Weights []float64 `json:"prior"`
}

// decodeShorthand reads the settings that may be written in a second form: a rule or a
// built-in expert as its name alone, shadows and a bandit's prior as lists, and fields nested.
func (d *decoder) decodeShorthand(node ast.Node, target reflect.Value, p path) (handled bool, err error) {
	if payload, isPayload := target.Addr().Interface().(*model.Payload); isPayload {
		return true, d.decodePayload(node, payload, p)
	}
	if block, isBlock := node.(*ast.MappingNode); isBlock {
		switch setting := target.Addr().Interface().(type) {
		case *model.Settings:
			if d.hasPriorList(block, p) {
				return true, d.decodeWithPriorList(block, setting, p)
			}
		case *map[string]string:
			return true, d.decodeFields(block, setting, p)
		}
		return false, nil
	}
	if node.Type() == ast.NullType {
		return false, nil
	}
	switch setting := target.Addr().Interface().(type) {
	case *model.Learning:
		return true, d.decode(node, reflect.ValueOf(&setting.Rule).Elem(), p)
	case *listedShadow:
		return true, d.decode(node, reflect.ValueOf(&setting.Rule).Elem(), p)
	case *model.Expert:
		return true, d.decode(node, reflect.ValueOf(&setting.Kind).Elem(), p)
	case *model.Shadows:
		return true, d.decodeShadowList(node, setting, p)
	}
	return false, nil
}

// hasPriorList looks through aliases and merges. Decoding the block reports any mistake in them.
func (d *decoder) hasPriorList(block *ast.MappingNode, p path) bool {
	entries, _ := d.entries(block, p, 0)
	return slices.ContainsFunc(entries, func(entry *ast.MappingValueNode) bool {
		if nameOf(entry) != "prior" {
			return false
		}
		value, err := d.resolve(entry.Value, p)
		return err == nil && value.Type() == ast.SequenceType
	})
}

func (d *decoder) decodeWithPriorList(block *ast.MappingNode, settings *model.Settings, p path) error {
	var listed modelWithPriorList
	if err := d.decodeBlock(block, reflect.ValueOf(&listed).Elem(), p); err != nil {
		return err
	}
	if len(listed.Weights) != len(listed.Arms) {
		return d.errorAt(p.child("prior"), "give weights by name, such as {gam: 0.8, gbm: 0.2}; only a bandit can list them, one for each of arms")
	}
	*settings = listed.Settings
	settings.Prior = map[string]float64{}
	for i, arm := range settings.Arms {
		settings.Prior[arm] = listed.Weights[i]
	}
	return nil
}

// decodeShadowList names each shadow by its rule unless it has a name, and numbers repeats.
func (d *decoder) decodeShadowList(node ast.Node, shadows *model.Shadows, p path) error {
	items := []ast.Node{node}
	if list, isList := node.(*ast.SequenceNode); isList {
		items = list.Values
	}
	*shadows = model.Shadows{}
	for _, item := range items {
		var shadow listedShadow
		if err := d.decode(item, reflect.ValueOf(&shadow).Elem(), p); err != nil {
			return err
		}
		base := cmp.Or(shadow.Name, shadow.Rule, "auto")
		name, rule := base, cmp.Or(shadow.Rule, base)
		for n := 2; ; n++ {
			if _, taken := (*shadows)[name]; !taken {
				break
			}
			name = fmt.Sprintf("%s_%d", base, n)
		}
		shadow.Rule = rule
		if name == rule {
			shadow.Rule = "" // as the block form has it, so that changing form restarts no shadow
		}
		(*shadows)[name], d.lines[p.child(name).id()] = shadow.Learning, lineOf(item)
	}
	return nil
}

// decodeFields reads advice: {gam: path} as advice.gam: path.
func (d *decoder) decodeFields(block *ast.MappingNode, fields *map[string]string, p path) error {
	entries, err := d.entries(block, p, 0)
	if err != nil || len(entries) == 0 {
		return err
	}
	*fields = map[string]string{}
	for _, entry := range entries {
		name, paths := nameOf(entry), map[string]string{}
		d.lines[p.child(name).id()] = lineOf(entry.Key)
		value, err := d.resolve(entry.Value, p.child(name))
		if err != nil {
			return err
		}
		if nested, isBlock := value.(*ast.MappingNode); isBlock {
			err = d.decodeBlock(nested, reflect.ValueOf(&paths).Elem(), p.child(name))
		} else {
			var single string
			err = d.decode(entry.Value, reflect.ValueOf(&single).Elem(), p.child(name))
			(*fields)[name] = single
		}
		if err != nil {
			return err
		}
		for member, at := range paths {
			(*fields)[name+"."+member] = at
		}
	}
	return nil
}
