package state

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"

	"go.etcd.io/bbolt"
)

// bbolt believes its pages. Given a damaged one it panics, follows a loop until the stack
// overflows, or allocates without limit, and its own Tx.Check does the same. So a file's pages are
// checked here before bbolt may use them. These are the parts of its format, version 2.
const (
	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16
	// freelistAt is the place, in a meta page, of the free list's page number.
	freelistAt = pageHeaderSize + 32
	metaPages  = 2
	// longFreelist, as the count of a free list, means that its first number is the real count.
	longFreelist = 0xFFFF

	branchPage    = 0x01
	leafPage      = 0x02
	freelistPage  = 0x10
	bucketElement = 0x01
)

var native = binary.NativeEndian

// pageChecker walks the pages of one file.
type pageChecker struct {
	file     io.ReaderAt
	pageSize int64
	// claimed marks the pages that have been found in use, or on the free list.
	claimed []bool
	// found holds the pages that are yet to be visited.
	found []uint64
}

// pageHeader is the header of a page, which may be an inline one within a bucket's value.
type pageHeader struct {
	number       uint64
	flags, count int64
	start, size  int64
}

// checkPages returns ErrUnreadable unless every page that is in use is sound, and is used once.
func checkPages(tx *bbolt.Tx) error {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("%w: the file has been cut short", ErrUnreadable)
	}
	c := &pageChecker{file: file, pageSize: int64(tx.DB().Info().PageSize)}
	c.claimed = make([]bool, tx.Size()/c.pageSize)
	meta, err := c.read(int64(tx.ID()%metaPages)*c.pageSize+freelistAt, 8)
	if err != nil {
		return err
	}
	if err := c.checkFreelist(native.Uint64(meta)); err != nil {
		return err
	}
	c.found = []uint64{uint64(tx.Cursor().Bucket().Root())}
	for len(c.found) > 0 {
		// Each level is read in the file's order, which is quick on any disk.
		level := c.found
		c.found = nil
		slices.Sort(level)
		for _, number := range level {
			p, err := c.claim(number)
			if err != nil {
				return err
			}
			if err := c.checkElements(p); err != nil {
				return err
			}
		}
	}
	return nil
}

func damagedPage(number uint64) error {
	return fmt.Errorf("%w: page %d of the file is not sound", ErrUnreadable, number)
}

func (c *pageChecker) read(start, size int64) ([]byte, error) {
	content := make([]byte, size)
	_, err := c.file.ReadAt(content, start)
	return content, err
}

// mark reports whether a page exists and was not claimed before.
func (c *pageChecker) mark(number uint64) bool {
	if number < metaPages || number >= uint64(len(c.claimed)) || c.claimed[number] {
		return false
	}
	c.claimed[number] = true
	return true
}

func parsePage(number uint64, header []byte, start, size int64) pageHeader {
	return pageHeader{number, int64(native.Uint16(header[8:])), int64(native.Uint16(header[10:])), start, size}
}

// claim marks a page, with those that it overflows into, and returns its header.
func (c *pageChecker) claim(number uint64) (pageHeader, error) {
	if !c.mark(number) {
		return pageHeader{}, damagedPage(number)
	}
	start := int64(number) * c.pageSize
	header, err := c.read(start, pageHeaderSize)
	if err != nil {
		return pageHeader{}, err
	}
	overflow := uint64(native.Uint32(header[12:]))
	sound := native.Uint64(header) == number
	for i := uint64(1); i <= overflow && sound; i++ {
		sound = c.mark(number + i)
	}
	if !sound {
		return pageHeader{}, damagedPage(number)
	}
	return parsePage(number, header, start, int64(1+overflow)*c.pageSize), nil
}

func (c *pageChecker) checkFreelist(number uint64) error {
	p, err := c.claim(number)
	if err != nil {
		return err
	}
	list, err := c.read(p.start+pageHeaderSize, p.size-pageHeaderSize)
	if err != nil {
		return err
	}
	count := uint64(p.count)
	if count == longFreelist {
		count, list = native.Uint64(list), list[8:]
	}
	sound := p.flags == freelistPage && count <= uint64(len(list)/8)
	for i := uint64(0); i < count && sound; i++ {
		sound = c.mark(native.Uint64(list[8*i:]))
	}
	if !sound {
		return damagedPage(number)
	}
	return nil
}

// checkElements requires keys and values to follow one another, as bbolt writes them, within the page.
func (c *pageChecker) checkElements(p pageHeader) error {
	end := pageHeaderSize + p.count*elementSize
	isTreePage := p.flags == leafPage || p.flags == branchPage && p.count > 0
	if !isTreePage || end > p.size {
		return damagedPage(p.number)
	}
	elements, err := c.read(p.start+pageHeaderSize, p.count*elementSize)
	if err != nil {
		return err
	}
	for i := range p.count {
		element := elements[i*elementSize:]
		field := func(n int) int64 { return int64(native.Uint32(element[4*n:])) }
		var flags, position, keySize, valueSize int64
		if p.flags == branchPage {
			position, keySize = field(0), field(1)
			c.found = append(c.found, native.Uint64(element[8:]))
		} else {
			flags, position, keySize, valueSize = field(0), field(1), field(2), field(3)
		}
		start := pageHeaderSize + i*elementSize + position
		if start != end || keySize == 0 || flags > bucketElement || start+keySize+valueSize > p.size {
			return damagedPage(p.number)
		}
		end = start + keySize + valueSize
		if flags != bucketElement {
			continue
		}
		if err := c.checkBucket(p.number, p.start+start+keySize, valueSize); err != nil {
			return err
		}
	}
	return nil
}

// checkBucket takes the place of a bucket's value, which names its root page or else holds it.
func (c *pageChecker) checkBucket(number uint64, start, size int64) error {
	if size < bucketHeaderSize {
		return damagedPage(number)
	}
	value, err := c.read(start, min(size, bucketHeaderSize+pageHeaderSize))
	if err != nil {
		return err
	}
	if root := native.Uint64(value); root != 0 {
		c.found = append(c.found, root)
		return nil
	}
	if size < bucketHeaderSize+pageHeaderSize {
		return damagedPage(number)
	}
	inline := parsePage(number, value[bucketHeaderSize:], start+bucketHeaderSize, size-bucketHeaderSize)
	if inline.flags != leafPage {
		return damagedPage(number)
	}
	return c.checkElements(inline)
}
