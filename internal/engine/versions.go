package engine

import "github.com/weighvane/weighvane/internal/engine/entries"

// The newest version of each kind of entry. Version 1 of each is frozen, and must always be read.
const (
	keyVersion        = entries.Version2
	roundVersion      = entries.Version2
	assignmentVersion = entries.Version2
	traceVersion      = entries.Version1
	rejectionsVersion = entries.Version1
	metaVersion       = entries.Version1 + 1
)

// FormatVersion is the newest version of any entry. There is a set of fixtures for each up to it.
const FormatVersion = int(max(keyVersion, roundVersion, assignmentVersion, traceVersion, rejectionsVersion, metaVersion))

// Verify returns an *entries.StateError if a stored value is damaged, or too new for this program.
// It does not decode the value. Entries that are not the engine's have only version 1.
func Verify(name string, value []byte) error {
	newest := entries.Version1
	if name == MetaName {
		newest = metaVersion
	} else if entry := newPlaceholder(name, nil); entry != nil {
		newest = entry.Newest()
	}
	_, _, err := entries.Unseal(name, value, newest)
	return err
}
