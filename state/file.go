package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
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
	// leastFileBytes is the four pages of a new file.
	leastFileBytes = 4 * 4096
	// scanPage is how many entries Scan holds at a time, unless fewer make scanBytes.
	scanPage  = 1000
	scanBytes = 4 << 20
)

// ErrLocked means that another process has the file open.
var ErrLocked = errors.New("another process is using it")

type fileStore struct {
	partitions
	db *bbolt.DB
	// mapped estimates the bytes of the file that are in the process's memory.
	mapped atomic.Int64
	damage atomic.Pointer[error]
	// writing is taken before bbolt's own lock, so that no writer waits there for one that has panicked.
	writing sync.Mutex
}

// OpenFile opens the store in the file at path, creating it and its folder if needed. Each commit
// is synced to disk. Only one process can have the file open; a second gets ErrLocked.
// Opening reads the whole file, and gives ErrUnreadable if it is no store or has a damaged page.
// Names in a file are limited to 32,767 bytes.
func OpenFile(path string) (Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	var db *bbolt.DB
	err := checkFile(path)
	if err == nil {
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, FreelistType: bbolt.FreelistMapType, InitialMmapSize: firstMapBytes()})
	}
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		err = ErrLocked
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch):
		err = ErrUnreadable
	}
	if err != nil {
		return nil, &fs.PathError{Op: "state: open", Path: path, Err: err}
	}
	s := &fileStore{db: db}
	s.backend = backend{Read: s.read, Update: s.update}
	return s, nil
}

// checkFile opens the file for reading only, in which case bbolt looks at no page but the first two.
func checkFile(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() || info.Size() == 0 {
		return nil //nolint:nilerr // bbolt creates the file, or says why it cannot
	}
	if info.Size() < leastFileBytes {
		return fmt.Errorf("%w: the file is too short", ErrUnreadable)
	}
	return catchDamage(func() error {
		db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, ReadOnly: true})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(checkPages)
	})
}

// catchDamage turns bbolt's panics, and faults in its mapping, into errors. They come of damage
// that was done after the file had been checked.
func catchDamage(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %.200v", ErrUnreadable, cause)
		}
	}()
	return use()
}

func bucketName(partition int) []byte {
	return []byte(strconv.Itoa(partition))
}

// use runs a transaction, unless one has met damage. bbolt may have kept its locks then.
func (s *fileStore) use(transaction func() error) error {
	if damage := s.damage.Load(); damage != nil {
		return *damage
	}
	returned := false
	err := catchDamage(func() error {
		err := transaction()
		returned = true
		return err
	})
	if !returned {
		s.damage.Store(&err)
	}
	return err
}

// view calls look with the partition's bucket, unless the partition was never acquired.
func (s *fileStore) view(ctx context.Context, partition int, look func(*bbolt.Bucket)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.use(func() error {
		return s.db.View(func(tx *bbolt.Tx) error {
			if bucket := tx.Bucket(bucketName(partition)); bucket != nil {
				look(bucket)
			}
			return nil
		})
	})
}

func (s *fileStore) read(ctx context.Context, partition int, names []string) (rawHead []byte, values [][]byte, err error) {
	values = make([][]byte, len(names))
	err = s.view(ctx, partition, func(bucket *bbolt.Bucket) {
		rawHead = bytes.Clone(bucket.Get([]byte(headKey)))
		for i, name := range names {
			values[i] = bytes.Clone(bucket.Get([]byte(entryPrefix + name)))
			s.touched(bucket.Tx(), len(values[i]))
		}
	})
	return rawHead, values, err
}

func (s *fileStore) update(ctx context.Context, partition int, decide func([]byte) (*change, error)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	stopUnmapping := func() {}
	defer func() { stopUnmapping() }()
	return s.use(func() error {
		return s.db.Update(func(tx *bbolt.Tx) error {
			if tx.Size() > mappedBytes {
				stopUnmapping = s.unmapOften()
			}
			return s.change(tx, bucketName(partition), decide)
		})
	})
}

func (s *fileStore) change(tx *bbolt.Tx, name []byte, decide func([]byte) (*change, error)) error {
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
	return s.writeBucket(bucket, c)
}

func (s *fileStore) writeBucket(bucket *bbolt.Bucket, c *change) error {
	for prefix, names := range map[string][]string{entryPrefix: c.Checkpoint.Delete, indexPrefix: c.Checkpoint.Unindex} {
		for _, name := range names {
			if err := bucket.Delete([]byte(prefix + name)); err != nil {
				return err
			}
			s.touched(bucket.Tx(), 0)
		}
	}
	// bbolt splits pages only when it commits, so unsorted inserts take quadratic time.
	entries := slices.Clone(c.Checkpoint.Put)
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	for _, entry := range entries {
		if err := bucket.Put([]byte(entryPrefix+entry.Name), entry.Value); err != nil {
			return err
		}
		s.touched(bucket.Tx(), 0)
	}
	for _, member := range slices.Sorted(slices.Values(c.Checkpoint.Index)) {
		if err := bucket.Put([]byte(indexPrefix+member), nil); err != nil {
			return err
		}
	}
	return bucket.Put([]byte(headKey), c.Head)
}

// walk yields the names in the span, among the keys with the prefix, and their values.
func (s *fileStore) walk(bucket *bbolt.Bucket, prefix string, span Span) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		cursor := bucket.Cursor()
		s.touched(bucket.Tx(), 0)
		for key, value := cursor.Seek([]byte(prefix + span.From)); ; key, value = cursor.Next() {
			name, ok := strings.CutPrefix(string(key), prefix)
			if !ok || span.To != "" && name >= span.To || !yield(name, value) {
				return
			}
			s.touched(bucket.Tx(), len(value))
		}
	}
}

func (s *fileStore) Scan(ctx context.Context, partition int, visit func(name string, value []byte) error) error {
	// Visiting outside the transaction lets the visitor commit, which would otherwise deadlock.
	for from := ""; ; {
		var page []Entry
		err := s.view(ctx, partition, func(bucket *bbolt.Bucket) {
			size := 0
			for name, value := range s.walk(bucket, entryPrefix, Span{From: from}) {
				page = append(page, Entry{name, bytes.Clone(value)})
				size += len(value)
				if len(page) == scanPage || size >= scanBytes {
					break
				}
			}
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
			for member := range s.walk(bucket, indexPrefix, span) {
				if len(members) >= limit {
					return
				}
				members = append(members, member)
			}
		}
	})
	return members, failed("read the index of", partition, err)
}

// Check finds nothing: a file that opened is writable, synced and never evicted.
func (s *fileStore) Check(context.Context) ([]Finding, error) {
	return nil, nil
}

func (s *fileStore) Close() error {
	if damage := s.damage.Load(); damage != nil {
		// Closing waits for bbolt's locks, which may never be free.
		go s.db.Close() //nolint:errcheck // the damage is the error
		return *damage
	}
	return s.db.Close()
}
