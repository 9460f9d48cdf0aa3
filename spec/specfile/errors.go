package specfile

import "fmt"

// A KindError means that a file has no document of the kind that was asked for.
type KindError struct {
	// Kind is that of the file's first document, and Want the one asked for.
	Kind, Want string
	// Line and Column are where Kind stands, counted from 1.
	Line, Column int
}

func (e *KindError) Error() string {
	return fmt.Sprintf("line %d, column %d: the file is of kind %.60q, want %q", e.Line, e.Column, e.Kind, e.Want)
}

// A VersionError means that a document is in a newer format than this release
// can read.
type VersionError struct {
	// Version is the document's.
	Version int
	// Line and Column are where it stands, counted from 1.
	Line, Column int
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("line %d, column %d: version %d is newer than this program reads, which is version %d; upgrade the program",
		e.Line, e.Column, e.Version, version)
}
