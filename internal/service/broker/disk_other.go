//go:build !linux && !darwin

package broker

// freeBytes does not know here, so a full disk shows only when a write fails.
func freeBytes(string) (free int64, known bool) { return 0, false }
