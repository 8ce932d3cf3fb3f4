//go:build !unix

package service

// returnToOwner has nothing to do where new files take their rights from their directory.
func returnToOwner(string) error { return nil }
