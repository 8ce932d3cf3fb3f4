package state

import (
	"sync"
	"time"

	"go.etcd.io/bbolt"
)

// bbolt reads through a mapping of the whole file, and each page that it has touched counts as the
// process's memory from then on. So the pages are handed back as it goes. They stay in the system's
// cache, from which they return cheaply.
const (
	// mappedBytes is about how much of the file may be mapped at a time.
	mappedBytes = 8 << 20
	// bytesPerTouch is what Linux maps around a page that is touched.
	bytesPerTouch = 64 << 10
	// unmapEvery is for commits, in which bbolt reads pages by itself.
	unmapEvery = time.Millisecond
)

// touched counts one entry of so many bytes as read or written.
func (s *fileStore) touched(tx *bbolt.Tx, size int) {
	if tx.Size() > mappedBytes && s.mapped.Add(int64(bytesPerTouch+size)) > mappedBytes {
		s.mapped.Store(0)
		unmapPages(tx)
	}
}

// unmapOften hands pages back until stop is called.
func (s *fileStore) unmapOften() (stop func()) {
	done := make(chan struct{})
	var worker sync.WaitGroup
	worker.Go(func() {
		ticker := time.NewTicker(unmapEvery)
		defer ticker.Stop()
		for stopped := false; !stopped; {
			select {
			case <-done:
				stopped = true
			case <-ticker.C:
			}
			// Fails only once the file is closed.
			_ = s.db.View(func(tx *bbolt.Tx) error {
				unmapPages(tx)
				return nil
			})
		}
	})
	return func() {
		close(done)
		worker.Wait()
	}
}
