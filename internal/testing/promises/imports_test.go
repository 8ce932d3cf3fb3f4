package promises

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

const module = "github.com/weighvane/weighvane/"

// layers holds the rows of the architecture page's table of packages, top row first.
type layers [][]string

func readLayers(t *testing.T) (rows layers) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "architecture.md"))
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, row := range regexp.MustCompile("(?m)^\\|[^|]+\\|([^|]*`[^|]*)\\|").FindAllStringSubmatch(section, -1) {
		var members []string
		for name := range strings.SplitSeq(row[1], ",") {
			name = strings.Trim(name, " *`")
			if _, err := os.Stat(filepath.Join(testenv.Root(), name)); err != nil {
				name = "internal/" + name
			}
			require.DirExists(t, filepath.Join(testenv.Root(), name))
			members = append(members, name)
		}
		rows = append(rows, members)
	}
	return rows
}

// Pure packages compute, and know nothing of Kafka, Redis, files or the network.
var pure = []string{"internal/base/vec", "internal/base/codec", "internal/base/prefetch", "internal/base/ridge", "aggregator", "experts", "internal/model", "internal/engine", "internal/wire"}

var (
	forTests      = []string{"internal/testing/testenv", "internal/web/httpapi/apitest"}
	pureLibraries = []string{"golang.org/x/sys/cpu", "github.com/cespare/xxhash/v2", "github.com/expr-lang/expr", "github.com/go-json-experiment/json"}
	inputOutput   = []string{"os", "net", "log", "syscall", "crypto/rand"}
	// These read the clock, or give other bits on another CPU.
	unrepeatable = []string{"time.Now", "time.Since", "time.Sleep", "math.Exp", "math.Expm1", "math.Log", "math.Log1p", "math.Pow", "math.FMA"}
)

// owner returns the nearest member of the list that a package is, or lies under; "" if there is none.
func owner(list []string, pkg string) (nearest string) {
	for _, member := range list {
		if (pkg == member || strings.HasPrefix(pkg, member+"/")) && len(member) > len(nearest) {
			nearest = member
		}
	}
	return nearest
}

// rowOf gives -1 for a package that the table lacks.
func (l layers) rowOf(pkg string) (row int, member string) {
	member = owner(slices.Concat(l...), pkg)
	return slices.IndexFunc(l, func(members []string) bool { return slices.Contains(members, member) }), member
}

// eachSource visits the module's Go files for every platform, apart from tests.
func eachSource(t *testing.T, visit func(name string, file *ast.File)) {
	visited := 0
	require.NoError(t, fs.WalkDir(os.DirFS(testenv.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		full := filepath.Join(testenv.Root(), name)
		if _, err := os.Stat(filepath.Join(full, "go.mod")); entry.IsDir() && (err == nil || entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), full, nil, parser.SkipObjectResolution)
		if err == nil {
			visited++
			visit(name, file)
		}
		return err
	}))
	require.Greater(t, visited, 100)
}

func TestImportsFollowTheLayers(t *testing.T) {
	l := readLayers(t)
	eachSource(t, func(name string, file *ast.File) {
		row, _ := l.rowOf(name)
		assert.NotEqual(t, -1, row, "docs/architecture.md lacks the package of %s", name)
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			assert.True(t, l.mayImport(path.Dir(name), imported), "%s must not import %s", name, imported)
		}
	})
}

func (l layers) mayImport(pkg, imported string) bool {
	imported, ours := strings.CutPrefix(imported, module)
	if !ours {
		standard := !strings.Contains(imported, ".")
		return owner(pure, pkg) == "" || standard && owner(inputOutput, imported) == "" || owner(pureLibraries, imported) != ""
	}
	if owner(forTests, imported) != "" || owner(forTests, pkg) != "" {
		return owner(forTests, pkg) != ""
	}
	if owner(pure, pkg) != "" && owner(pure, imported) == "" {
		return false
	}
	from, fromMember := l.rowOf(pkg)
	to, toMember := l.rowOf(imported)
	return to > from || fromMember == toMember
}

func TestTheLayersForbidWhatTheyShould(t *testing.T) {
	l := readLayers(t)
	for _, forbidden := range [][2]string{
		{"aggregator", "github.com/segmentio/kafka-go"}, {"experts", "github.com/redis/go-redis/v9"}, {"aggregator/convex", module + "experts"},
		{"internal/engine", module + "stream"}, {"internal/engine", "net/http"}, {"state", module + "internal/engine"},
		{"internal/service/runner", module + "internal/config"}, {"cmd/weighvane", module + "internal/testing/testenv"},
	} {
		assert.False(t, l.mayImport(forbidden[0], forbidden[1]), forbidden)
	}
}

func TestPurePackagesAreRepeatable(t *testing.T) {
	eachSource(t, func(name string, file *ast.File) {
		if owner(pure, name) == "" {
			return
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GoStmt:
				t.Errorf("%s starts a goroutine", name)
			case *ast.SelectorExpr:
				if pkg, ok := node.X.(*ast.Ident); ok && slices.Contains(unrepeatable, pkg.Name+"."+node.Sel.Name) {
					t.Errorf("%s uses %s.%s", name, pkg.Name, node.Sel.Name)
				}
			}
		}
	})
}
