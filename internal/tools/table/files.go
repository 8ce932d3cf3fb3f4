package table

import "cmp"

// files reads the wanted rows of a file, or of the tables in a folder one after another.
type files struct {
	*roles
	input   *Input
	options *ForecastOptions
	// prepare finishes the roles of each file that is opened.
	prepare func(lackedConditions []string) error
	member  *Input
	paths   []string
	// file names the member, and is empty unless the input is a folder.
	file     string
	sideNote string
	// leftOut warns of the files in the folder that are not read.
	leftOut string
}

// start opens the first file.
func (f *files) start() error {
	if !f.input.IsFolder {
		return f.open(f.input)
	}
	found, err := f.input.listTables(f.options.Outcomes)
	if err != nil {
		return err
	}
	f.paths, f.leftOut = found.tables, found.warning()
	f.input.closers = append(f.input.closers, f)
	return f.openNext()
}

func (f *files) openNext() (err error) {
	_ = f.Close()
	f.file, f.paths = f.paths[0], f.paths[1:]
	f.member, err = f.input.openMember(f.file)
	if err != nil {
		return err
	}
	return f.open(f.member)
}

func (f *files) open(in *Input) error {
	options := f.options.Options
	options.Expected = f.options.expected()
	t, err := NewReader(in, options)
	if err != nil {
		return err
	}
	found, err := findRoles(in, t, f.options)
	if err != nil {
		return err
	}
	f.roles = found
	lacking, err := f.findConditions(f.options.Where)
	if err != nil {
		return err
	}
	return f.prepare(lacking)
}

// Close closes the member of the folder that is being read.
func (f *files) Close() error {
	if f.member != nil {
		f.member.Close()
		f.member = nil
	}
	return nil
}

// advance moves to the next row that meets the conditions.
func (f *files) advance() (found bool, err error) {
	for {
		for f.table.Next() {
			if f.wanted() {
				return true, nil
			}
		}
		if f.table.Err() != nil || len(f.paths) == 0 {
			return false, f.table.Err()
		}
		f.sideNote = cmp.Or(f.sideNote, f.table.sideNote)
		if err := f.openNext(); err != nil {
			return false, err
		}
	}
}
