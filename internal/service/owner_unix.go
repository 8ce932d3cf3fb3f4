//go:build unix

package service

import (
	"io/fs"
	"os"
	"syscall"
)

// returnToOwner gives what root has written in a data directory to the directory's owner. The
// service runs as that user, and could not open root's files after a command run with sudo.
func returnToOwner(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	// The owner controls the directory's contents, so no link in it may lead root elsewhere.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	top, err := root.Stat(".")
	if err != nil {
		return err
	}
	owner := top.Sys().(*syscall.Stat_t)
	if owner.Uid == 0 {
		return nil
	}
	for _, name := range []string{stateFile, brokerDir} {
		err := fs.WalkDir(root.FS(), name, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
				return err
			}
			return giveTo(root, path, owner)
		})
		if err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return nil
}

// giveTo judges the open file rather than its name, which could be made to mean another meanwhile.
func giveTo(root *os.Root, path string, owner *syscall.Stat_t) error {
	file, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Uid != 0 || !info.IsDir() && stat.Nlink > 1 {
		return nil
	}
	return file.Chown(int(owner.Uid), int(owner.Gid))
}
