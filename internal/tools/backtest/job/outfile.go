package job

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// outFile is written whole or not at all: it is a draft beside its path until keep puts it there.
// A device or pipe is written directly.
type outFile struct {
	file *os.File
	// path is empty when there is no draft.
	path string
}

// create starts a file. Whatever is at path stays as it is until keep.
func create(path string) (*outFile, error) {
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			return &outFile{file: file}, err
		}
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
	}
	draft := filepath.Join(filepath.Dir(path), ".weighvane-"+rand.Text()[:8])
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return &outFile{file: file, path: path}, nil
}

func (f *outFile) Write(p []byte) (int, error) { return f.file.Write(p) }

// keep puts the file in its place.
func (f *outFile) keep() error {
	if f.path == "" {
		return f.file.Close()
	}
	if err := cmp.Or(f.file.Sync(), f.file.Close()); err != nil {
		return err
	}
	return os.Rename(f.file.Name(), f.path)
}

// discard removes the draft. After keep it does nothing.
func (f *outFile) discard() {
	_ = f.file.Close() // what is thrown away cannot be lost
	if f.path != "" {
		_ = os.Remove(f.file.Name())
	}
}

// samePlace reports whether two paths lead to one ordinary file, or will once it exists.
func samePlace(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	if firstErr == nil && secondErr == nil {
		return first.Mode().IsRegular() && os.SameFile(first, second)
	}
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}
