package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// In a file each partition is one bucket, and a key's first byte says what it holds.
const (
	headKey     = "h"
	entryPrefix = "e"
	indexPrefix = "i"
)

const (
	// lockWait covers a process that is just exiting.
	lockWait = 500 * time.Millisecond
	// scanPage is how many entries Scan holds at a time.
	scanPage = 1000
)

// ErrLocked means that another process has the file open.
var ErrLocked = errors.New("another process is using it")

type fileStore struct {
	partitions
	db *bbolt.DB
}

// OpenFile opens the store in the file at path, creating it and its folder if needed. Each commit
// is synced to disk. Only one process can have the file open; a second gets ErrLocked.
// A file that is no store gives ErrUnreadable. Names in a file are limited to 32,767 bytes.
func OpenFile(path string) (Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	db, err := openBolt(path)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		err = ErrLocked
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum):
		err = ErrUnreadable
	}
	if err != nil {
		return nil, &fs.PathError{Op: "state: open", Path: path, Err: err}
	}
	s := &fileStore{db: db}
	s.backend = backend{Read: s.read, Update: s.update}
	return s, nil
}

// openBolt catches the fault that comes of mapping a file that was cut short.
func openBolt(path string) (db *bbolt.DB, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = ErrUnreadable
		}
	}()
	return bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, FreelistType: bbolt.FreelistMapType})
}

func bucketName(partition int) []byte {
	return []byte(strconv.Itoa(partition))
}

// view calls look with the partition's bucket, unless the partition was never acquired.
func (s *fileStore) view(ctx context.Context, partition int, look func(*bbolt.Bucket)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.db.View(func(tx *bbolt.Tx) error {
		if bucket := tx.Bucket(bucketName(partition)); bucket != nil {
			look(bucket)
		}
		return nil
	})
}

func (s *fileStore) read(ctx context.Context, partition int, names []string) (rawHead []byte, values [][]byte, err error) {
	values = make([][]byte, len(names))
	err = s.view(ctx, partition, func(bucket *bbolt.Bucket) {
		rawHead = bytes.Clone(bucket.Get([]byte(headKey)))
		for i, name := range names {
			values[i] = bytes.Clone(bucket.Get([]byte(entryPrefix + name)))
		}
	})
	return rawHead, values, err
}

func (s *fileStore) update(ctx context.Context, partition int, decide func([]byte) (*change, error)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	name := bucketName(partition)
	return s.db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(name)
		if err != nil {
			return err
		}
		c, err := decide(bucket.Get([]byte(headKey)))
		if c == nil {
			return err
		}
		if c.Clear {
			if err := tx.DeleteBucket(name); err != nil {
				return err
			}
			if bucket, err = tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return writeBucket(bucket, c)
	})
}

func writeBucket(bucket *bbolt.Bucket, c *change) error {
	for prefix, names := range map[string][]string{entryPrefix: c.Checkpoint.Delete, indexPrefix: c.Checkpoint.Unindex} {
		for _, name := range names {
			if err := bucket.Delete([]byte(prefix + name)); err != nil {
				return err
			}
		}
	}
	// bbolt splits pages only when it commits, so unsorted inserts take quadratic time.
	entries := slices.Clone(c.Checkpoint.Put)
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	for _, entry := range entries {
		if err := bucket.Put([]byte(entryPrefix+entry.Name), entry.Value); err != nil {
			return err
		}
	}
	for _, member := range slices.Sorted(slices.Values(c.Checkpoint.Index)) {
		if err := bucket.Put([]byte(indexPrefix+member), nil); err != nil {
			return err
		}
	}
	return bucket.Put([]byte(headKey), c.Head)
}

// walk calls yield for up to limit names in the span, among the keys with the prefix.
func walk(bucket *bbolt.Bucket, prefix string, span Span, limit int, yield func(name string, value []byte)) {
	cursor := bucket.Cursor()
	for key, value := cursor.Seek([]byte(prefix + span.From)); limit > 0; key, value = cursor.Next() {
		name, ok := strings.CutPrefix(string(key), prefix)
		if !ok || span.To != "" && name >= span.To {
			return
		}
		yield(name, value)
		limit--
	}
}

func (s *fileStore) Scan(ctx context.Context, partition int, visit func(name string, value []byte) error) error {
	// Visiting outside the transaction lets the visitor commit, which would otherwise deadlock.
	for from := ""; ; {
		var page []Entry
		err := s.view(ctx, partition, func(bucket *bbolt.Bucket) {
			walk(bucket, entryPrefix, Span{From: from}, scanPage, func(name string, value []byte) {
				page = append(page, Entry{name, bytes.Clone(value)})
			})
		})
		if err != nil || len(page) == 0 {
			return failed("scan", partition, err)
		}
		for _, entry := range page {
			if err := visit(entry.Name, entry.Value); err != nil {
				return err
			}
		}
		from = page[len(page)-1].Name + "\x00"
	}
}

func (s *fileStore) Range(ctx context.Context, partition int, spans []Span, limit int) ([]string, error) {
	var members []string
	err := s.view(ctx, partition, func(bucket *bbolt.Bucket) {
		for _, span := range spans {
			walk(bucket, indexPrefix, span, limit-len(members), func(member string, _ []byte) {
				members = append(members, member)
			})
		}
	})
	return members, failed("read the index of", partition, err)
}

// Check finds nothing: a file that opened is writable, synced and never evicted.
func (s *fileStore) Check(context.Context) ([]Finding, error) {
	return nil, nil
}

func (s *fileStore) Close() error {
	return s.db.Close()
}
