package broker

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Positions in the header of a record batch.
const (
	batchLengthAt     = 8
	batchLengthEnd    = 12
	batchChecksumAt   = 17
	batchAttributesAt = 21
	batchLastDeltaAt  = 23
	batchHeaderSize   = 61
	transactionalBit  = 0x10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// snapshot is the part of kfake's snapshot.json that it needs. kfake writes one when it closes.
// Without one that fits the segments, it holds a partition's whole log in memory while it starts.
type snapshot struct {
	Version          int       `json:"version"`
	HighWatermark    int64     `json:"high_watermark"`
	LastStableOffset int64     `json:"last_stable_offset"`
	LogStartOffset   int64     `json:"log_start_offset"`
	Segments         []segment `json:"segments"`
}

// segment is one file of record batches, named after its first offset.
type segment struct {
	BaseOffset int64 `json:"base_offset"`
	Size       int64 `json:"size"`
}

// recovery reads one partition's folder before kfake does.
type recovery struct {
	dir    string
	logger *slog.Logger
	usage  *usage
	in     *bufio.Reader
	// compacted is set if the offsets within a segment can have gaps.
	compacted bool

	snapshot      snapshot
	transactional bool
}

// recoverLogs returns what each partition in kfake's folder holds, and leaves a snapshot in each.
func recoverLogs(dir string, limits limits, logger *slog.Logger) (map[place]*usage, error) {
	found := map[place]*usage{}
	folders, err := os.ReadDir(filepath.Join(dir, "partitions"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(folders) == 0 {
		return found, nil
	}
	compacted, err := compactedTopics(dir)
	if err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(nil, 256<<10)
	for _, folder := range folders {
		where, ok := parseFolder(folder.Name())
		if !ok || !folder.IsDir() {
			continue
		}
		r := &recovery{dir: filepath.Join(dir, "partitions", folder.Name()), logger: logger, usage: &usage{limits: limits}, in: in}
		r.compacted = compacted[where.topic]
		if err := r.run(); err != nil {
			return nil, err
		}
		found[where] = r.usage
	}
	return found, nil
}

// compactedTopics reads kfake's list of topics.
func compactedTopics(dir string) (map[string]bool, error) {
	var list struct {
		Topics []struct {
			Name    string            `json:"name"`
			Configs map[string]string `json:"configs"`
		} `json:"topics"`
	}
	path := filepath.Join(dir, "topics.json")
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &list)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	compacted := map[string]bool{}
	for _, topic := range list.Topics {
		compacted[topic.Name] = strings.Contains(topic.Configs["cleanup.policy"], "compact")
	}
	return compacted, nil
}

func parseFolder(name string) (place, bool) {
	dash := strings.LastIndexByte(name, '-')
	topic, topicErr := url.PathUnescape(name[:max(dash, 0)])
	partition, partitionErr := strconv.ParseInt(name[dash+1:], 10, 32)
	return place{topic, int32(partition)}, dash > 0 && topicErr == nil && partitionErr == nil
}

func (r *recovery) run() error {
	files, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	s := &r.snapshot
	for _, file := range files {
		name, isSegment := strings.CutSuffix(file.Name(), ".dat")
		if base, err := strconv.ParseInt(name, 10, 64); isSegment && err == nil {
			s.Segments = append(s.Segments, segment{BaseOffset: base})
		}
	}
	if len(s.Segments) == 0 {
		return nil
	}
	slices.SortFunc(s.Segments, func(a, b segment) int { return cmp.Compare(a.BaseOffset, b.BaseOffset) })
	s.Version, s.LogStartOffset, s.HighWatermark = 1, s.Segments[0].BaseOffset, s.Segments[0].BaseOffset
	for i := range s.Segments {
		if err := r.readSegment(&s.Segments[i]); err != nil {
			return err
		}
	}
	s.LastStableOffset = s.HighWatermark
	return r.writeSnapshot()
}

func (r *recovery) pathOf(s *segment) string {
	return filepath.Join(r.dir, fmt.Sprint(s.BaseOffset, ".dat"))
}

// readSegment measures a segment, and cuts it off where a write was interrupted or it is damaged.
func (r *recovery) readSegment(s *segment) error {
	path := r.pathOf(s)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	r.in.Reset(file)
	for err == nil {
		err = r.readBatch(s)
	}
	if !errors.Is(err, errEndOfBatches) {
		return err
	}
	info, err := file.Stat()
	if err != nil || info.Size() == s.Size {
		return err
	}
	r.logger.Warn("the embedded broker's log has a damaged or unfinished write, from which on one file is cut off",
		"file", path, "offset", r.snapshot.HighWatermark, "bytes", info.Size()-s.Size)
	return os.Truncate(path, s.Size)
}

var errEndOfBatches = errors.New("no sound batch follows")

func (r *recovery) readBatch(s *segment) error {
	ended := func(err error) error {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errEndOfBatches
		}
		return err
	}
	var header [batchHeaderSize]byte
	if _, err := io.ReadFull(r.in, header[:]); err != nil {
		return ended(err)
	}
	size := batchLengthEnd + int64(binary.BigEndian.Uint32(header[batchLengthAt:]))
	checksum := crc32.Checksum(header[batchAttributesAt:], castagnoli)
	for left := size - batchHeaderSize; left > 0; {
		piece, err := r.in.Peek(int(min(left, int64(r.in.Size()))))
		if err != nil {
			return ended(err)
		}
		checksum = crc32.Update(checksum, castagnoli, piece)
		left -= int64(len(piece))
		_, _ = r.in.Discard(len(piece)) // it is in the buffer
	}
	if size < batchHeaderSize || checksum != binary.BigEndian.Uint32(header[batchChecksumAt:]) {
		return errEndOfBatches
	}
	first, err := r.mendOffset(s, int64(binary.BigEndian.Uint64(header[:])))
	if err != nil {
		return err
	}
	if r.usage.needsMark() {
		r.usage.mark(first)
	}
	r.usage.add(size)
	s.Size += size
	r.snapshot.HighWatermark = first + int64(binary.BigEndian.Uint32(header[batchLastDeltaAt:])) + 1
	r.transactional = r.transactional || binary.BigEndian.Uint16(header[batchAttributesAt:])&transactionalBit != 0
	return nil
}

// mendOffset returns the first offset of a segment's next batch, and corrects the stored one.
// The checksum does not cover it, and a wrong one would have records skipped or read twice.
func (r *recovery) mendOffset(s *segment, stored int64) (int64, error) {
	right := r.snapshot.HighWatermark
	if s.Size == 0 {
		right = s.BaseOffset
	}
	if stored == right || r.compacted {
		return stored, nil
	}
	r.logger.Warn("the embedded broker's log has a damaged offset, which is corrected", "file", r.pathOf(s), "offset", right, "found", stored)
	file, err := os.OpenFile(r.pathOf(s), os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	_, err = file.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(right)), s.Size)
	return right, errors.Join(err, file.Close())
}

// writeSnapshot leaves alone a snapshot that fits, and a log with transactions, of which only
// kfake can tell how they ended.
func (r *recovery) writeSnapshot() error {
	path := filepath.Join(r.dir, "snapshot.json")
	var old snapshot
	text, err := os.ReadFile(path)
	fits := err == nil && json.Unmarshal(text, &old) == nil && slices.Equal(old.Segments, r.snapshot.Segments)
	if fits || r.transactional {
		return nil
	}
	text, _ = json.Marshal(r.snapshot) // numbers always encode
	// A snapshot that is written in part does not fit, and is written again.
	return os.WriteFile(path, text, 0o600)
}
