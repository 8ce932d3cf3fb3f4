package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/goccy/go-yaml/ast"

	"github.com/weighvane/weighvane/internal/engine"
)

// listedShadow is one item of shadows written as a list.
type listedShadow struct {
	Name string `json:"name"`
	engine.Learning
}

// modelWithPriorList is a model whose prior is written as a list, in place of the field by name.
type modelWithPriorList struct {
	engine.Model
	Weights []float64 `json:"prior"`
}

// decodeShorthand reads the settings that may be written in a second form: a rule as its name
// alone, shadows as a list, and a bandit's prior as a list.
func (d *decoder) decodeShorthand(node ast.Node, target reflect.Value, p path) (handled bool, err error) {
	block, isBlock := node.(*ast.MappingNode)
	if isBlock {
		model, isModel := target.Addr().Interface().(*engine.Model)
		if isModel && slices.ContainsFunc(block.Values, isPriorList) {
			return true, d.decodeWithPriorList(block, model, p)
		}
	}
	if isBlock || node.Type() == ast.NullType {
		return false, nil
	}
	switch setting := target.Addr().Interface().(type) {
	case *engine.Learning:
		return true, d.decode(node, reflect.ValueOf(&setting.Rule).Elem(), p)
	case *listedShadow:
		return true, d.decode(node, reflect.ValueOf(&setting.Rule).Elem(), p)
	case *engine.Shadows:
		return true, d.decodeShadowList(node, setting, p)
	}
	return false, nil
}

func isPriorList(entry *ast.MappingValueNode) bool {
	return nameOf(entry) == "prior" && entry.Value.Type() == ast.SequenceType
}

func (d *decoder) decodeWithPriorList(block *ast.MappingNode, model *engine.Model, p path) error {
	var listed modelWithPriorList
	if err := d.decodeBlock(block, reflect.ValueOf(&listed).Elem(), p); err != nil {
		return err
	}
	if len(listed.Weights) != len(listed.Arms) {
		return d.errorAt(p.child("prior"), "give weights by name, such as {gam: 0.8, gbm: 0.2}; only a bandit can list them, one for each of arms")
	}
	*model = listed.Model
	model.Prior = map[string]float64{}
	for i, arm := range model.Arms {
		model.Prior[arm] = listed.Weights[i]
	}
	return nil
}

// decodeShadowList names each shadow by its rule unless it has a name, and numbers repeats.
func (d *decoder) decodeShadowList(node ast.Node, shadows *engine.Shadows, p path) error {
	items := []ast.Node{node}
	if list, isList := node.(*ast.SequenceNode); isList {
		items = list.Values
	}
	*shadows = engine.Shadows{}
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
		if shadow.Rule = rule; name == rule {
			shadow.Rule = "" // as the block form has it, so that changing form restarts no shadow
		}
		(*shadows)[name], d.lines[p.child(name).id()] = shadow.Learning, lineOf(item)
	}
	return nil
}
