package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// exportedAPI returns a line for each exported name of the packages, with its type.
func exportedAPI(t *testing.T, packages ...string) (lines []string) {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	for _, name := range packages {
		pkg, err := compiled.Import("github.com/weighvane/weighvane/" + name)
		require.NoError(t, err)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				lines = append(lines, describeObject("go "+pkg.Name()+"."+name, object)...)
			}
		}
	}
	return lines
}

func describeObject(name string, object types.Object) []string {
	if constant, ok := object.(*types.Const); ok {
		return []string{fmt.Sprint(name, " ", describeType(object.Type()), " = ", constant.Val())}
	}
	if _, ok := object.(*types.TypeName); !ok {
		return []string{name + " " + describeType(object.Type())}
	}
	var lines []string
	methods := types.NewMethodSet(types.NewPointer(object.Type()))
	switch shape := object.Type().Underlying().(type) {
	case *types.Struct:
		lines = append(lines, name+" struct")
		for field := range shape.Fields() {
			if field.Exported() {
				lines = append(lines, describeObject(name+"."+field.Name(), field)...)
			}
		}
	case *types.Interface:
		// A new method would break users' own implementations, so the count is promised too,
		// unless an unexported method rules those out.
		kind := fmt.Sprint(" interface of ", shape.NumMethods())
		for method := range shape.Methods() {
			if !method.Exported() {
				kind = " sealed interface"
			}
		}
		lines = append(lines, name+kind)
		methods = types.NewMethodSet(object.Type())
	default:
		lines = append(lines, name+" "+describeType(shape))
	}
	for method := range methods.Methods() {
		if method.Obj().Exported() {
			lines = append(lines, describeObject(name+"."+method.Obj().Name(), method.Obj())...)
		}
	}
	return lines
}

// describeType leaves out the names of parameters, which callers do not depend on.
func describeType(t types.Type) string {
	if signature, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	return types.TypeString(t, (*types.Package).Name)
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for variable := range tuple.Variables() {
		variables = append(variables, types.NewParam(token.NoPos, nil, "", variable.Type()))
	}
	return types.NewTuple(variables...)
}
