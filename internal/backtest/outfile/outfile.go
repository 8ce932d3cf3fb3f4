// Package outfile writes a file whole or not at all.
package outfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a draft beside its path until Keep puts it there. A device or pipe is written directly.
type File struct {
	file *os.File
	// path is empty when there is no draft.
	path string
}

// Create starts a file. Whatever is at path stays as it is until Keep.
func Create(path string) (*File, error) {
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			return &File{file: file}, err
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
	return &File{file: file, path: path}, nil
}

func (f *File) Write(p []byte) (int, error) { return f.file.Write(p) }

// Keep puts the file in its place.
func (f *File) Keep() error {
	if f.path == "" {
		return f.file.Close()
	}
	if err := cmp.Or(f.file.Sync(), f.file.Close()); err != nil {
		return err
	}
	return os.Rename(f.file.Name(), f.path)
}

// Discard removes the draft. After Keep it does nothing.
func (f *File) Discard() {
	_ = f.file.Close() // what is thrown away cannot be lost
	if f.path != "" {
		_ = os.Remove(f.file.Name())
	}
}

// Same reports whether two paths lead to one ordinary file, or will once it exists.
func Same(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	if firstErr == nil && secondErr == nil {
		return first.Mode().IsRegular() && os.SameFile(first, second)
	}
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}
