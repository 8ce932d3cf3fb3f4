package report

import (
	"encoding/xml"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// sheet is a printed page. Its lengths are in points, as are the pixels of its picture.
type sheet struct {
	Width   float64 `xml:"width,attr"`
	Words   []word  `xml:"word"`
	picture image.Image
}

type word struct {
	Text   string  `xml:",chardata"`
	Left   float64 `xml:"xMin,attr"`
	Top    float64 `xml:"yMin,attr"`
	Right  float64 `xml:"xMax,attr"`
	Bottom float64 `xml:"yMax,attr"`
}

// ink is the part of a word's box that its letters are sure to fill.
func (w word) ink() image.Rectangle {
	return image.Rect(int(w.Left)+2, int(w.Top)+2, max(int(w.Right)-1, int(w.Left)+2), int(w.Bottom)-1)
}

func (r reader) print(paper chromedp.PaperSize) []sheet {
	t, dir := r.t, r.t.TempDir()
	path := filepath.Join(dir, "report.pdf")
	require.NoError(t, os.WriteFile(path, act(r, chromedp.PrintToPDF(chromedp.PDFPaper(paper))), 0o600))
	boxes, err := exec.Command(testenv.Program(t, "pdftotext"), "-bbox", path, "-").Output()
	require.NoError(t, err)
	var printed struct {
		Sheets []sheet `xml:"body>doc>page"`
	}
	require.NoError(t, xml.Unmarshal(boxes, &printed))
	require.NoError(t, exec.Command(testenv.Program(t, "pdftoppm"), "-r", "72", "-png", path, filepath.Join(dir, "sheet")).Run())
	pictures, err := filepath.Glob(filepath.Join(dir, "sheet*"))
	require.NoError(t, err)
	require.Len(t, pictures, len(printed.Sheets))
	for i, name := range pictures {
		file, err := os.Open(name)
		require.NoError(t, err)
		printed.Sheets[i].picture, err = png.Decode(file)
		require.NoError(t, err)
		require.NoError(t, file.Close())
	}
	return printed.Sheets
}

// faults lists words that are in the margin, on another word, or on a chart. Only charts have colour.
func (s sheet) faults() (found []string) {
	const margin = 38
	for i, w := range s.Words {
		if w.Left < margin || w.Right > s.Width-margin {
			found = append(found, w.Text+" is in the margin")
		}
		for _, other := range s.Words[:i] {
			if w.ink().Overlaps(other.ink()) {
				found = append(found, w.Text+" is on "+other.Text)
			}
		}
		if s.coloured(w.ink()) {
			found = append(found, w.Text+" is on a chart")
		}
	}
	return found
}

func (s sheet) coloured(area image.Rectangle) bool {
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			red, green, blue, _ := s.picture.At(x, y).RGBA()
			if max(red, green, blue)-min(red, green, blue) > 0x4000 {
				return true
			}
		}
	}
	return false
}

// letters returns what is printed with no spaces, since lines may break anywhere.
func letters(sheets []sheet) string {
	var text strings.Builder
	for _, s := range sheets {
		for _, w := range s.Words {
			text.WriteString(w.Text)
		}
	}
	return text.String()
}

func testPaper(t *testing.T, r reader) {
	papers := map[string]chromedp.PaperSize{"A4": {Width: 8.27, Height: 11.69}, "Letter": {Width: 8.5, Height: 11}}
	for _, page := range []run{awkward(t), play(t, shared(t, "covid_deaths_quantiles.csv"))} {
		r.open(page, 1200)
		for name, paper := range papers {
			sheets := r.print(paper)
			for i, s := range sheets {
				assert.Empty(t, s.faults(), "%s of %s, sheet %d", name, page.heading(), i+1)
			}
			printed := letters(sheets)
			assert.Equal(t, len(page.pages()), strings.Count(printed, "Wholedwhen"), "every key is printed")
			assert.Contains(t, printed, strings.Join(strings.Fields(page.Settings), ""))
			for _, row := range page.pages()[0].Rounds.Table[1:] {
				require.True(t, strings.Contains(printed, row[1]), "the outcome of %s is printed", row[0])
			}
		}
	}

	r.open(awkward(t), 1200)
	r.click("#print-one")
	r.enter(".time", "T03")
	printed := letters(r.print(papers["A4"]))
	assert.Equal(t, 1, strings.Count(printed, "Wholedwhen"))
	assert.Contains(t, printed, "Theexpertsat2024-03-01T03:00:00+05:30")

	// The check can fail: charts that take no room run into the text below them.
	act(r, chromedp.Evaluate[bool](`document.styleSheets[0].insertRule("figure { height: 2rem }"), true`))
	var faults []string
	for _, s := range r.print(papers["A4"]) {
		faults = append(faults, s.faults()...)
	}
	assert.Contains(t, strings.Join(faults, "\n"), "is on a chart")
}
