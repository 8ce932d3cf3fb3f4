//go:build !purego

package vec

import (
	"math"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C gen . -pkg vec -out ../avx2_amd64.s -stubs ../avx2_amd64.go

var useAVX2 = cpu.X86.HasAVX2

// kernelConstants gives the assembly the very constants of the portable code, one a register.
// The generator numbers its rows.
//
//nolint:unused // the assembly reads it
var kernelConstants = func() (rows [17]lanes) {
	for i, c := range [len(rows)]float64{
		math.Inf(-1), 1, -expLimit, math.Log2E, rounder, ln2High, ln2Low,
		expC0, expC1, expC2, expC3, expC4, expC5, expC6, expC7, expC8, expC9,
	} {
		rows[i] = lanes{c, c, c, c}
	}
	return rows
}()

// tailMasks[n] selects the first n lanes.
//
//nolint:unused // the assembly reads it
var tailMasks = [4][4]int64{{}, {-1}, {-1, -1}, {-1, -1, -1}}
