package stored

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/weighvane/weighvane/state"
)

// scratch is a store in a temporary file.
type scratch struct {
	state.Store
	dir string
}

// OpenScratch returns an empty store in a temporary file, which Close removes.
func OpenScratch() (state.Store, error) {
	dir, err := os.MkdirTemp("", "weighvane-")
	if err != nil {
		return nil, fmt.Errorf("make room for a working copy of the state (TMPDIR says where): %w", err)
	}
	store, err := state.OpenFile(filepath.Join(dir, "state"))
	// Where an open file can be removed, not even a killed command leaves it behind.
	_ = os.RemoveAll(dir)
	if err != nil {
		return nil, err
	}
	return &scratch{store, dir}, nil
}

func (s *scratch) Close() error {
	defer os.RemoveAll(s.dir)
	return s.Store.Close()
}
