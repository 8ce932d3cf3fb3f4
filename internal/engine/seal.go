package engine

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// FormatVersion is the first byte of every stored value. A checksum is the last four.
const FormatVersion = 1

const checksumBytes = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// StateError reports a stored value that cannot be read.
type StateError struct {
	Name string
	// Version is set when the value is intact but from a newer format.
	Version int
}

func (e *StateError) Error() string {
	if e.Version != 0 {
		return fmt.Sprintf("stored value %q has format version %d, but this program reads up to %d", e.Name, e.Version, FormatVersion)
	}
	return fmt.Sprintf("stored value %q is damaged", e.Name)
}

// Seal wraps a payload in the format version and a checksum.
func Seal(payload []byte) []byte {
	return appendChecksum(append([]byte{FormatVersion}, payload...), 0)
}

// appendChecksum ends the value that starts at buffer[start].
func appendChecksum(buffer []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(buffer, crc32.Checksum(buffer[start:], castagnoli))
}

// Unseal returns the payload of the value stored under name, or a *StateError.
func Unseal(name string, value []byte) ([]byte, error) {
	end := len(value) - checksumBytes
	if end < 1 || value[0] == 0 || crc32.Checksum(value[:end], castagnoli) != binary.LittleEndian.Uint32(value[end:]) {
		return nil, &StateError{Name: name}
	}
	if value[0] > FormatVersion {
		return nil, &StateError{Name: name, Version: int(value[0])}
	}
	return value[1:end], nil
}
