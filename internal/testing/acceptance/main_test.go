package acceptance

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// program is the path of the built command.
var program string

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "6")
	dir, err := os.MkdirTemp("", "weighvane-acceptance-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "weighvane.exe")
	build := exec.Command("go", "build", "-ldflags=-s", "-o", program, "./cmd/weighvane")
	build.Dir = testenv.Root()
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	m.Run()
}
