//go:build (amd64 || arm64) && !purego

package prefetch

import "unsafe"

// lines prefetches the cache lines that hold size bytes from start. No address makes it fault.
//
//go:noescape
func lines(start unsafe.Pointer, size uintptr)
