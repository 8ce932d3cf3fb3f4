package table

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// hubForecasts is the folder in which a hub keeps a folder of files for each team.
const hubForecasts = "model-output"

var tableExtensions = []string{".csv", ".tsv", ".xlsx", ".parquet", ".pq"}

// listTables returns the tables in a folder and below it, in the order of their paths. Of a hub it
// takes only the forecasts. Hidden files and the table of outcomes are left out.
func (in *Input) listTables(outcomes string) (paths []string, err error) {
	root := in.Name
	hub, err := os.Stat(filepath.Join(root, hubForecasts))
	if err == nil && hub.IsDir() {
		root = filepath.Join(root, hubForecasts)
	}
	outcomesFile, _ := os.Stat(outcomes) // opening it reports what is wrong
	// The closing separator lets the root be a link.
	root += string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		info, err := os.Stat(path)
		name := entry.Name()
		switch unwanted := strings.ContainsAny(name[:1], "._~") || err == nil && os.SameFile(info, outcomesFile); {
		case unwanted && entry.IsDir():
			return fs.SkipDir
		case unwanted || entry.IsDir() || !slices.Contains(tableExtensions, strings.ToLower(filepath.Ext(name))):
			return nil
		case err == nil:
			paths = append(paths, path)
		}
		return err
	})
	if err == nil && paths == nil {
		err = fmt.Errorf("%s is a folder with no table in it: no file's name ends in %s", in.Name, strings.Join(tableExtensions, ", "))
	}
	return paths, err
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
	tables, _ := in.listTables("") // reading the folder reports what is wrong
	return slices.ContainsFunc(tables, func(table string) bool {
		info, err := os.Stat(table)
		return err == nil && os.SameFile(info, file)
	})
}

// folderName returns the name of the folder that a file is in, or nothing for standard input.
func (in *Input) folderName() string {
	if in.file == nil {
		return ""
	}
	path, _ := filepath.Abs(in.Name) // the file is open, so it has a path
	return filepath.Base(filepath.Dir(path))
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
