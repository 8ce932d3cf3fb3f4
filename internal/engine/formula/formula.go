// Package formula runs one-line experts. A formula has no loops, clock or randomness, so it
// gives the same bits everywhere and costs no more than its length times its input's.
package formula

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	maxLength        = 2000
	maxNodes         = 500
	maxExpandedNodes = 5000
)

// Input is what a formula can see.
type Input struct {
	// Features holds float64, string and []float64 values; the language is dynamically typed.
	Features map[string]any `expr:"features"`
	// History holds recent outcomes, oldest first.
	History []float64 `expr:"history"`
	Horizon int       `expr:"horizon"`
}

// Result is a formula's forecast. With no field set, the formula chose to sleep.
type Result struct {
	Numbers []float64
	IsList  bool
	Label   string
}

// Formula is a compiled formula.
type Formula struct{ program *vm.Program }

// Compile checks and compiles a formula.
func Compile(source string) (*Formula, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("longer than %d characters", maxLength)
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, err
	}
	var check boundedCost
	ast.Walk(&tree.Node, &check)
	if check.err != nil {
		return nil, check.err
	}
	options := []expr.Option{
		expr.Env(Input{}), expr.MaxNodes(maxNodes), expr.Patch(rewrite{}), expr.DisableAllBuiltins(),
		function("exp", 1, func(x []float64) float64 { return vec.Exp(x[0]) }),
		function("log", 1, func(x []float64) float64 { return vec.Log(x[0]) }),
		function("sqrt", 1, func(x []float64) float64 { return math.Sqrt(x[0]) }),
		function("pow", 2, func(x []float64) float64 { return power(x[0], x[1]) }),
	}
	for _, name := range []string{"abs", "min", "max", "floor", "ceil", "round", "len", "mean", "median", "sum", "int", "float"} {
		options = append(options, expr.EnableBuiltin(name))
	}
	program, err := expr.Compile(source, options...)
	if fault, ok := errors.AsType[*file.Error](err); ok && strings.HasPrefix(fault.Message, "unknown name") {
		return nil, fmt.Errorf("%s: a formula sees features.NAME, history (oldest first, so history[-1] is last), last and horizon", fault.Message)
	}
	if err != nil {
		return nil, err
	}
	return &Formula{program}, nil
}

// Run evaluates the formula.
func (f *Formula) Run(input Input) (Result, error) {
	value, err := expr.Run(f.program, input)
	if err != nil {
		return Result{}, err
	}
	switch value := value.(type) {
	case nil:
		return Result{}, nil
	case string:
		return Result{Label: value}, nil
	case []float64:
		return Result{Numbers: value, IsList: true}, nil
	case []any:
		numbers, err := toNumbers(value...)
		return Result{Numbers: numbers, IsList: true}, err
	default:
		numbers, err := toNumbers(value)
		return Result{Numbers: numbers}, err
	}
}

func toNumbers(values ...any) ([]float64, error) {
	numbers := make([]float64, len(values))
	for i, value := range values {
		switch value := value.(type) {
		case float64:
			numbers[i] = value
		case int:
			numbers[i] = float64(value)
		case bool:
			if value {
				numbers[i] = 1
			}
		default:
			return nil, fmt.Errorf("%v is not a number", value)
		}
	}
	return numbers, nil
}

func function(name string, arity int, body func([]float64) float64) expr.Option {
	return expr.Function(name, func(args ...any) (any, error) {
		numbers, err := toNumbers(args...)
		if err != nil || len(numbers) != arity {
			return nil, errors.Join(fmt.Errorf("%s takes %d numbers", name, arity), err)
		}
		return body(numbers), nil
	})
}

// power multiplies out small whole exponents, so that 3^2 is exactly 9 and the base may be negative.
func power(base, exponent float64) float64 {
	if exponent != math.Trunc(exponent) || math.Abs(exponent) > 64 {
		return vec.Pow(base, exponent)
	}
	result := 1.0
	for range int(math.Abs(exponent)) {
		result *= base
	}
	if exponent < 0 {
		return 1 / result
	}
	return result
}
