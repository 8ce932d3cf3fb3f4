package table

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
)

// workbookWith returns a sound workbook of one row, with each edit {part, before, text} applied:
// the text goes into the part, in front of before. A part that is missing is added.
func workbookWith(t *testing.T, edits ...[3]string) string {
	book := excelize.NewFile()
	require.NoError(t, book.SetSheetRow("Sheet1", "A1", &[]string{"key", "outcome", "a"}))
	require.NoError(t, book.SetSheetRow("Sheet1", "A2", &[]int{7, 1, 2}))
	saved, err := book.WriteToBuffer()
	require.NoError(t, err)
	archive, err := zip.NewReader(bytes.NewReader(saved.Bytes()), int64(saved.Len()))
	require.NoError(t, err)
	parts := map[string]string{}
	for _, part := range archive.File {
		file, err := part.Open()
		require.NoError(t, err)
		content, err := io.ReadAll(file)
		require.NoError(t, err)
		parts[part.Name] = string(content)
	}
	for _, edit := range edits {
		require.Contains(t, parts[edit[0]], edit[1])
		parts[edit[0]] = strings.Replace(parts[edit[0]], edit[1], edit[2]+edit[1], 1)
	}
	var out strings.Builder
	zipped := zip.NewWriter(&out)
	for name, content := range parts {
		w, err := zipped.Create(name)
		require.NoError(t, err)
		_, err = io.WriteString(w, content)
		require.NoError(t, err)
	}
	require.NoError(t, zipped.Close())
	return out.String()
}

func TestWorkbooksThatExpandAreRefused(t *testing.T) {
	repeat := strings.Repeat
	rows := func(text string) [3]string { return [3]string{"xl/worksheets/sheet1.xml", "</sheetData>", text} }
	shared := func(size int) [3]string {
		return [3]string{"xl/sharedStrings.xml", "</sst>", "<si><t>" + repeat("x", size) + "</t></si>"}
	}
	const use, numbers = `<c t="s"><v>3</v></c>`, `<c><v>1</v></c><c><v>2</v></c>`
	for want, edits := range map[string][][3]string{
		"xl/styles.xml is over the limit of 500000 elements": {{"xl/styles.xml", "</cellXfs>", repeat("<xf/>", 500_000)}},
		"unzips to over 64 MiB":                              {{"xl/media/image1.png", "", repeat("\x00", 65<<20)}},
		"a cell's text is over the limit of 1 MiB":           {shared(2 << 20)},
		"in each of a row's 200 cells":                       {shared(500_000), rows("<row>" + repeat(use, 200) + "</row>")},
		"line 3: the row is over the limit of 1 MiB":         {shared(500_000), rows("<row>" + repeat(use, 3) + "</row>")},
		"the cells up to here hold over 64 MiB":              {shared(500_000), rows(repeat("<row>"+use+numbers+"</row>", 200))},
		"a row of xl/worksheets/sheet1.xml is over":          {rows(`<x:row><c t="str"><v>` + repeat("x", 5<<20) + "</v></c></x:row>")},
	} {
		_, err := describe(workbookWith(t, edits...), ForecastOptions{})
		assert.ErrorContains(t, err, want)
	}

	got, err := describe(workbookWith(t, shared(32_767), [3]string{"xl/media/image1.png", "", repeat("\x00", 1<<20)}), ForecastOptions{})
	require.NoError(t, err)
	assert.Equal(t, "[a]| 7 1 [2]", got)
}
