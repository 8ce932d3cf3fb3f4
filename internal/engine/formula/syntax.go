package formula

import (
	"errors"
	"fmt"

	"github.com/expr-lang/expr/ast"
)

// boundedCost refuses the parts of the language whose cost is not bounded by the formula's length.
type boundedCost struct {
	// terms counts a node once for each use. The parser gives the x of `a < x < b` and of `x ?: y`
	// two uses, so each level of nesting can double the work.
	terms int
	err   error
}

func (c *boundedCost) Visit(node *ast.Node) {
	c.terms++
	if c.terms > maxExpandedNodes {
		c.err = fmt.Errorf("over %d terms when written out, since the x in a < x < b and in x ?: y counts twice: nest fewer of them", maxExpandedNodes)
		// A walk cannot be stopped, but it does not enter again what has been cut off.
		*node = &ast.NilNode{}
		return
	}
	switch n := (*node).(type) {
	case *ast.PredicateNode:
		c.err = errors.New("a formula cannot loop over a list")
	case *ast.VariableDeclaratorNode:
		c.err = errors.New("a formula cannot use let")
	case *ast.BinaryNode:
		if n.Operator == ".." || n.Operator == "matches" {
			c.err = fmt.Errorf("a formula cannot use %q", n.Operator)
		}
	}
}

// rewrite makes `last` mean the latest outcome, and sends powers to our own pow, because the
// standard library's differs between CPUs.
type rewrite struct{}

func (rewrite) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == "last" {
			ast.Patch(node, &ast.MemberNode{Node: &ast.IdentifierNode{Value: "history"}, Property: &ast.IntegerNode{Value: -1}})
		}
	case *ast.BinaryNode:
		if n.Operator == "**" || n.Operator == "^" {
			ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: "pow"}, Arguments: []ast.Node{n.Left, n.Right}})
		}
	}
}
