//go:build !linux

package testenv

import "os/exec"

// dieWithParent does nothing, as only Linux offers it.
func dieWithParent(*exec.Cmd) {}
