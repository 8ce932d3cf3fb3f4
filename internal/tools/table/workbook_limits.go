package table

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Limits on what a workbook expands to. They are checked before excelize sees it, since that
// holds a whole row, and every part but the large sheets, in memory.
const (
	// A workbook may unzip to so many times its size, but always to the least and never past the most.
	maxExpansion       = 100
	leastUnzippedBytes = 64 << 20
	mostUnzippedBytes  = 2000 << 20
	// maxHeldBytes is for the parts that stay in memory, and spillBytes is the size from which a
	// sheet or the shared texts go to a temporary file instead.
	maxHeldBytes = 256 << 20
	spillBytes   = 4 << 20
	// maxPartElements is for styles and the like. Excel itself stops at about 65,000 styles.
	maxPartElements = 500_000
	// maxChainElements is for the list of formulas, which has an element for each.
	maxChainElements = 3_000_000
	// maxRowXMLBytes leaves room for the markup around a row of maxRowBytes.
	maxRowXMLBytes = 4 * maxRowBytes
	// maxRowProduct bounds a row whose every cell is the longest shared text.
	maxRowProduct = 64 << 20
)

func overLimit(format string, args ...any) error {
	return fmt.Errorf(format+": save the table as CSV", args...)
}

func unzippedLimit(zipped int64) int64 {
	return min(max(maxExpansion*zipped, leastUnzippedBytes), mostUnzippedBytes)
}

// checkWorkbook refuses a workbook that would take far more memory than its size suggests.
func checkWorkbook(content []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return unreadableWorkbook(err)
	}
	if err := checkPartSizes(archive.File, unzippedLimit(int64(len(content)))); err != nil {
		return err
	}
	var longestText, widestRow int
	for _, part := range archive.File {
		name := partName(part)
		if !strings.HasSuffix(name, ".xml") && !strings.HasSuffix(name, ".rels") {
			continue
		}
		shape, err := measurePart(part)
		if err != nil {
			return unreadableWorkbook(err)
		}
		if err := shape.check(name); err != nil {
			return err
		}
		longestText = max(longestText, shape.longestText)
		widestRow = max(widestRow, shape.widestRow)
	}
	if longestText*widestRow > maxRowProduct {
		return overLimit("a text of %d bytes in each of a row's %d cells would be over the limit of %d MiB", longestText, widestRow, maxRowProduct>>20)
	}
	return nil
}

func partName(part *zip.File) string {
	return strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))
}

// checkPartSizes can trust the sizes that are declared: package zip reads no further.
func checkPartSizes(parts []*zip.File, limit int64) error {
	var unzipped, held int64
	for _, part := range parts {
		name, size := partName(part), int64(min(part.UncompressedSize64, mostUnzippedBytes+1))
		unzipped += size
		if unzipped > limit {
			return overLimit("with %s the workbook unzips to over %d MiB, the limit for a file of its size", part.Name, limit>>20)
		}
		spills := strings.HasPrefix(name, "xl/worksheets/sheet") || name == "xl/sharedstrings.xml"
		if !spills || size <= spillBytes {
			held += size
		}
		if held > maxHeldBytes {
			return overLimit("the workbook's images, small sheets and other parts are over the limit of %d MiB", maxHeldBytes>>20)
		}
	}
	return nil
}

// partShape is what one XML part of a workbook holds. Lengths include markup.
type partShape struct {
	root                               string
	elements                           int
	longestRow, widestRow, longestText int
}

func (s partShape) check(name string) error {
	limit := maxPartElements
	if s.root == "calcChain" {
		limit = maxChainElements
	}
	// The other kinds are read as a stream, or not at all.
	parsedWhole := s.root == "calcChain" || s.root == "styleSheet" || s.root == "workbook" || s.root == "theme" ||
		s.root == "Types" || name == "xl/_rels/workbook.xml.rels" || name == "_rels/.rels"
	switch {
	case parsedWhole && s.elements > limit:
		return overLimit("%s is over the limit of %d elements", name, limit)
	case s.longestRow > maxRowXMLBytes:
		return overLimit("a row of %s is over the limit of %d MiB", name, maxRowBytes>>20)
	case s.longestText > maxRowBytes:
		return overLimit("a cell's text is over the limit of %d MiB", maxRowBytes>>20)
	}
	return nil
}

// measurePart only looks for tags, which is many times quicker than parsing, and holds no text.
func measurePart(part *zip.File) (partShape, error) {
	var shape partShape
	file, err := part.Open()
	if err != nil {
		return shape, err
	}
	defer file.Close()
	in := bufio.NewReaderSize(file, 64<<10)
	// longest points to the measure of the row or text that is being read, which began at start.
	var longest *int
	var position, start, cells int
	for atTag := false; ; {
		piece, err := in.ReadSlice('<')
		if atTag {
			name, closing := tagName(piece)
			if !closing && name != nil {
				shape.elements++
				if shape.root == "" {
					shape.root = string(name)
				}
			}
			switch tag := string(name); {
			case closing && (tag == "sheetData" || tag == "sst"):
				longest = nil
			case closing:
			case tag == "row" && shape.root == "worksheet":
				longest, start, cells = &shape.longestRow, position, 0
			case tag == "si" && shape.root == "sst":
				longest, start = &shape.longestText, position
			case tag == "c" && shape.root == "worksheet":
				cells++
				shape.widestRow = max(shape.widestRow, cells)
			}
		}
		position += len(piece)
		if longest != nil {
			*longest = max(*longest, position-start)
		}
		atTag = err == nil
		if errors.Is(err, io.EOF) {
			return shape, nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return shape, err
		}
	}
}

// tagName returns, without its prefix, the name of the element whose tag starts the text. It is
// nil for a declaration or a comment.
func tagName(text []byte) (name []byte, closing bool) {
	text, closing = bytes.CutPrefix(text, []byte("/"))
	start := 0
	for i, c := range text {
		switch c {
		case ':':
			start = i + 1
		case '?', '!':
			return nil, false
		case ' ', '\t', '\r', '\n', '/', '>':
			return text[start:i], closing
		}
	}
	return nil, false
}

// boundedRows limits what a sheet's rows add up to. Shared texts and cells far to the right can
// make that much more than the file holds.
type boundedRows struct {
	source
	// left is in bytes, of which each cell counts for perCell beside its text.
	left, perCell int64
	// atLimit is what next returns from the limit on.
	atLimit error
}

func (b *boundedRows) next() (record, error) {
	if b.left < 0 {
		return record{}, b.atLimit
	}
	row, err := b.source.next()
	size := 0
	for _, cell := range row.cells {
		size += len(cell)
	}
	b.left -= int64(size) + b.perCell*int64(len(row.cells))
	switch {
	case err == nil && size > maxRowBytes:
		err = fmt.Errorf("the row is over the limit of %d MiB", maxRowBytes>>20)
	case err == nil && b.left < 0:
		err = b.atLimit
	}
	return row, err
}

// sampleOf ends early where the rows would take much memory to keep.
func sampleOf(sheet source) source {
	const sampleMemory, stringHeader = 32 << 20, 16
	return &boundedRows{source: sheet, left: sampleMemory, perCell: stringHeader, atLimit: io.EOF}
}

// rowsOf fails once the cells hold more than a workbook of that size may unzip to.
func rowsOf(sheet source, zipped int) source {
	limit := unzippedLimit(int64(zipped))
	return &boundedRows{source: sheet, left: limit, perCell: 1,
		atLimit: overLimit("the cells up to here hold over %d MiB, the limit for a workbook of this size", limit>>20)}
}
