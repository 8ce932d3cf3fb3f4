// Package prefetch asks the CPU to draw memory into its cache, and does not wait for it. That only
// saves time, and on some CPUs it does nothing.
package prefetch

import "unsafe"

// mostBytes is asked for at once. Work that reads on from there is sequential, and the CPU foresees it.
const mostBytes = 2 << 10

// Value prefetches what p points to. P may be nil.
func Value[T any](p *T) { lines(unsafe.Pointer(p), min(unsafe.Sizeof(*p), mostBytes)) }

// Slice prefetches the first elements of s.
func Slice[T any](s []T) {
	if len(s) > 0 {
		lines(unsafe.Pointer(&s[0]), min(uintptr(len(s))*unsafe.Sizeof(s[0]), mostBytes))
	}
}

// Text prefetches the start of s.
func Text(s string) { lines(unsafe.Pointer(unsafe.StringData(s)), min(uintptr(len(s)), mostBytes)) }
