package table

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// hubForecasts is the folder in which a hub keeps a folder of files for each team.
const hubForecasts = "model-output"

var (
	tableExtensions = []string{".csv", ".tsv", ".xlsx", ".parquet", ".pq"}
	// unreadExtensions are those of files that may well hold forecasts, in a form that cannot be read.
	unreadExtensions = []string{".arrow", ".feather", ".xls", ".xlsm", ".ods", ".rds", ".pkl", ".zip", ".gz", ".bz2", ".xz", ".zst"}
	// A hub's file is named after its round and its team.
	hubFileName = regexp.MustCompile(`(?i)^\d{4}-\d\d-\d\d-(.+?)\.[a-z]+(\.gz)?$`)
)

// listing is what a folder holds.
type listing struct {
	tables, unread []string
	// passed has the table of outcomes, and the folders that have been entered, so that links cannot loop.
	passed []fs.FileInfo
}

// listTables finds the tables in a folder and below it, in the order of their paths. Of a hub it
// takes only the forecasts. Hidden files and the table of outcomes are left out.
func (in *Input) listTables(outcomes string) (*listing, error) {
	root := in.Name
	hub, err := os.Stat(filepath.Join(root, hubForecasts))
	if err == nil && hub.IsDir() {
		root = filepath.Join(root, hubForecasts)
	}
	var l listing
	outcomesFile, err := os.Stat(outcomes)
	if err == nil { // opening it reports what is wrong
		l.passed = append(l.passed, outcomesFile)
	}
	err = l.visit(root)
	if err == nil && l.tables == nil {
		err = fmt.Errorf("%s is a folder with no table in it: no file's name ends in %s", in.Name, strings.Join(tableExtensions, ", "))
	}
	return &l, err
}

func (l *listing) visit(path string) error {
	info, err := os.Stat(path)
	if err != nil || slices.ContainsFunc(l.passed, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return err
	}
	switch name := strings.ToLower(path); {
	case info.IsDir():
		l.passed = append(l.passed, info)
		return l.enter(path)
	case slices.Contains(tableExtensions, filepath.Ext(strings.TrimSuffix(name, ".gz"))):
		l.tables = append(l.tables, path)
	case slices.Contains(unreadExtensions, filepath.Ext(name)):
		l.unread = append(l.unread, path)
	}
	return nil
}

func (l *listing) enter(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if err == nil && !strings.ContainsAny(entry.Name()[:1], "._~") {
			err = l.visit(filepath.Join(folder, entry.Name()))
		}
	}
	return err
}

func (l *listing) warning() string {
	if l.unread == nil {
		return ""
	}
	return fmt.Sprintf("files that are not CSV, TSV, xlsx or Parquet are left out: there are %d, such as %s", len(l.unread), l.unread[0])
}

// openMember opens one of the tables that listTables gave.
func (in *Input) openMember(path string) (*Input, error) {
	member, err := Open(path, nil)
	if err != nil {
		return nil, err
	}
	below, _ := filepath.Rel(in.Name, filepath.Dir(path)) // the path starts with the folder's
	if below != "." {
		member.folders = strings.Split(below, string(filepath.Separator))
	}
	in.counter.bytes.Add(member.Size)
	return member, nil
}

// Holds reports whether a file is one of the tables in this folder.
func (in *Input) Holds(path string) bool {
	file, err := os.Stat(path)
	if err != nil || !in.IsFolder {
		return false
	}
	found, _ := in.listTables("") // reading the folder reports what is wrong
	return slices.ContainsFunc(found.tables, func(table string) bool {
		info, err := os.Stat(table)
		return err == nil && os.SameFile(info, file)
	})
}

// teamName returns the expert of a file that names none: that of its folder in a hub, or else of the
// file itself. Standard input has none.
func (in *Input) teamName() string {
	if in.Size == 0 {
		return ""
	}
	path, _ := filepath.Abs(in.Name) // the file is open, so it has a path
	folders, file := strings.Split(filepath.Dir(path), string(filepath.Separator)), filepath.Base(path)
	name, hub := folders[len(folders)-1], slices.Index(folders, hubForecasts)
	switch named := hubFileName.FindStringSubmatch(file); {
	case named != nil && slices.Contains(folders, named[1]):
		name = named[1]
	case hub >= 0 && hub < len(folders)-1:
		name = folders[hub+1]
	case named != nil && (hub >= 0 || len(in.folders) == 0):
		name = named[1]
	}
	return strings.TrimPrefix(name, "model_id=")
}

// hubOutcomes returns the likely table of outcomes of the hub that a path is, or lies in.
func hubOutcomes(path string) string {
	for range 4 {
		for _, place := range []string{"target-data", "."} {
			for _, extension := range []string{".csv", ".parquet", ""} {
				candidate := filepath.Join(path, place, "time-series"+extension)
				_, err := os.Stat(candidate)
				if err == nil {
					return candidate
				}
			}
		}
		path = filepath.Join(path, "..")
	}
	return "OUTCOMES.csv"
}

// unescaped reads the value in the name of a partition's folder.
func unescaped(value string) string {
	plain, err := url.PathUnescape(value)
	if err != nil {
		return value
	}
	return plain
}
