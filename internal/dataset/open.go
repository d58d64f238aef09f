package dataset

import "errors"

type (
	source     struct{}
	tally      struct{}
	nextPrompt func() (Prompt, error)
)

var errUnread = errors.New("data files cannot be read yet")

// Open recognises a file.
func Open(path string) (*File, error) { return nil, errUnread }

// Reader streams a file's prompts.
type Reader struct{ next nextPrompt }

// Prompts starts at the first prompt.
func (f *File) Prompts() (*Reader, error) { return nil, errUnread }

// Next returns the next prompt, or io.EOF.
func (r *Reader) Next() (Prompt, error) { return r.next() }

// Notes says what has been passed over so far.
func (r *Reader) Notes() []string { return nil }

// Close closes the file.
func (r *Reader) Close() error { return nil }
