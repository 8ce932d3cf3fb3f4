package entries

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// Version is the first byte of every stored value, and says how the rest is laid out. Each kind of
// entry counts its own versions, and is written in the oldest that can hold it, so that an earlier
// release can still read whatever uses nothing new.
type Version byte

const (
	// Version1 is the first layout of every kind of entry.
	Version1 Version = 1
	// Version2 is version 1 followed by a tail, with what version 1 has no room for.
	Version2 Version = 2
)

// A checksum is the last four bytes of every stored value.
const checksumBytes = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// StateError reports a stored value that cannot be read.
type StateError struct {
	Name string
	// Version is set when the value is intact, but newer than Newest, the last that this program reads.
	Version, Newest Version
}

func (e *StateError) Error() string {
	if e.Version != 0 {
		return fmt.Sprintf("stored value %q has format version %d, but this program reads up to %d", e.Name, e.Version, e.Newest)
	}
	return fmt.Sprintf("stored value %q is damaged", e.Name)
}

// Seal wraps a payload in its version and a checksum.
func Seal(version Version, payload []byte) []byte {
	return appendChecksum(append([]byte{byte(version)}, payload...), 0)
}

// appendChecksum ends the value that starts at buffer[start].
func appendChecksum(buffer []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(buffer, crc32.Checksum(buffer[start:], castagnoli))
}

// Unseal returns the payload and version of the value stored under name. It returns a *StateError
// if the value is damaged, or its version is above newest.
func Unseal(name string, value []byte, newest Version) ([]byte, Version, error) {
	end := len(value) - checksumBytes
	if end < 1 || value[0] == 0 || crc32.Checksum(value[:end], castagnoli) != binary.LittleEndian.Uint32(value[end:]) {
		return nil, 0, &StateError{Name: name}
	}
	version := Version(value[0])
	if version > newest {
		return nil, 0, &StateError{Name: name, Version: version, Newest: newest}
	}
	return value[1:end], version, nil
}
