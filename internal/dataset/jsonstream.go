package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"loadcell/internal/record"
)

// jsonStart matches the start of JSON, sound or not, but not prompts such as
// "[INST] hello" and "{name} is here".
var jsonStart = regexp.MustCompile(`^\s*(\{\s*(["'}]|\w+\s*:|$)|\[\s*([{"'\[\]]|$|[\d.]+\s*,))`)

// jsonStream gives the rows of JSON Lines, or the elements of one array.
type jsonStream struct {
	src     *source
	meter   *meter
	decoder *json.Decoder
	inArray bool
	// count is the number of the last row, and line is where it began.
	count, line int
}

// meter counts the lines that a decoder has taken, and bounds its buffer.
type meter struct {
	text             io.Reader
	newlines, budget int
}

// readAhead bounds how far the decoder may be beyond a row's end.
const readAhead = 16 << 10

func (m *meter) Read(p []byte) (int, error) {
	if m.budget <= 0 {
		return 0, errTooLong
	}
	n, err := m.text.Read(p[:min(len(p), readAhead)])
	m.budget -= n
	m.newlines += bytes.Count(p[:n], newline)
	return n, err
}

func newJSONStream(src *source) *jsonStream {
	m := &meter{text: src}
	return &jsonStream{src: src, meter: m, decoder: json.NewDecoder(m)}
}

// lineCounter counts line ends, leaving out leading ones if it is told to.
type lineCounter struct {
	skip     string
	newlines int
}

func (c *lineCounter) Write(p []byte) (int, error) {
	c.newlines += bytes.Count(bytes.TrimLeft(p, c.skip), newline)
	return len(p), nil
}

// lineAhead is the line of the first undecoded byte that is not in skip.
func (s *jsonStream) lineAhead(skip string) int {
	ahead := lineCounter{skip: skip}
	_, _ = io.Copy(&ahead, s.decoder.Buffered()) // from memory to a counter
	return 1 + s.meter.newlines - ahead.newlines
}

// next returns the next row, which the caller owns, or io.EOF.
func (s *jsonStream) next() (json.RawMessage, error) {
	s.meter.budget = record.MaxLineBytes + readAhead
	if s.count++; s.count == 1 && s.decoder.More() {
		var first [1]byte
		if _, err := s.decoder.Buffered().Read(first[:]); err == nil && first[0] == '[' {
			_, err = s.decoder.Token()
			s.inArray = err == nil
		}
	}
	if s.inArray && !s.decoder.More() {
		return nil, s.endArray()
	}
	var row json.RawMessage
	err := s.decoder.Decode(&row)
	if errors.Is(err, io.EOF) && !s.inArray {
		return nil, io.EOF
	} else if err != nil {
		return nil, s.broken(err)
	}
	s.line = s.lineAhead("") - bytes.Count(row, newline)
	switch {
	case len(row) > record.MaxLineBytes:
		return nil, s.fault(errTooLong)
	case !utf8.Valid(row):
		return nil, s.fault(errNotUTF8)
	}
	return row, nil
}

func (s *jsonStream) endArray() error {
	if _, err := s.decoder.Token(); err != nil {
		return s.broken(err)
	}
	s.inArray = false
	if s.decoder.More() {
		return s.broken(errors.New("more follows the end of the array; use one array, or one object a line"))
	}
	if _, err := s.decoder.Token(); !errors.Is(err, io.EOF) {
		return s.broken(err)
	}
	return io.EOF
}

// broken explains why the row that is ahead cannot be decoded.
func (s *jsonStream) broken(err error) error {
	s.line = s.lineAhead(" \t\r\n")
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the JSON is cut short; copy the file again, or mend its end")
	} else if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("not valid JSON (%w); mend or remove the row", err)
	}
	return s.fault(err)
}

// fault places an error at the last row. An array may be all on one line.
func (s *jsonStream) fault(err error) error {
	if s.inArray {
		err = fmt.Errorf("element %d: %w", s.count, err)
	}
	return s.src.at(s.line, err)
}
