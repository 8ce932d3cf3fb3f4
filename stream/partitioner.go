package stream

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"hash/fnv"
)

// A Partitioner is a scheme by which producers place keys in partitions.
// The zero value places them as Murmur2 does.
type Partitioner string

const (
	// Murmur2 is the default of the Java client, and murmur2_random in librdkafka.
	Murmur2 Partitioner = "murmur2"
	// CRC32 is the default of librdkafka, and so of kcat and Confluent's clients other than Java.
	CRC32 Partitioner = "crc32"
	// FNV1a is the default of Sarama, Hash in kafka-go, and fnv1a_random in librdkafka.
	FNV1a Partitioner = "fnv1a"
)

// ParsePartitioner returns the partitioner with that name.
func ParsePartitioner(name string) (Partitioner, error) {
	switch p := Partitioner(name); p {
	case Murmur2, CRC32, FNV1a:
		return p, nil
	default:
		return "", fmt.Errorf("the partitioner must be murmur2, crc32 or fnv1a, not %q", name)
	}
}

// Partition returns the key's place among so many partitions. It does not allocate.
func (p Partitioner) Partition(key []byte, partitions int) int {
	if partitions <= 1 {
		return 0
	}
	var hash int64
	switch p {
	case CRC32:
		hash = int64(crc32.ChecksumIEEE(key))
	case FNV1a:
		h := fnv.New32a()
		h.Write(key)
		signed := int64(int32(h.Sum32()))
		hash = max(signed, -signed)
	default:
		hash = int64(murmur2(key) & 0x7fffffff)
	}
	return int(hash % int64(partitions))
}

// murmur2 is 32-bit MurmurHash2 with Kafka's seed.
func murmur2(key []byte) uint32 {
	const seed, multiplier = 0x9747b28c, 0x5bd1e995
	hash := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		word := binary.LittleEndian.Uint32(key) * multiplier
		hash = hash*multiplier ^ (word^word>>24)*multiplier
	}
	if len(key) > 0 {
		for i, b := range key {
			hash ^= uint32(b) << (8 * i)
		}
		hash *= multiplier
	}
	hash = (hash ^ hash>>13) * multiplier
	return hash ^ hash>>15
}
