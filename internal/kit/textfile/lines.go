// Package textfile reads files of text, JSON and JSON Lines as users save them,
// with errors that give the line, and replaces files atomically.
package textfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrBrokenJSON marks a line that is not JSON, as a crash leaves the last one.
var ErrBrokenJSON = errors.New("not a whole JSON object")

// Decode undoes a byte-order mark, and the UTF-16 that one may announce.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Read returns a whole text file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(Decode(file), limit+1))
	if err == nil && int64(len(data)) > limit {
		err = fmt.Errorf("%s: larger than the limit of %d MiB", path, limit>>20)
	}
	return data, err
}

// EachLine calls visit with every line of a file that is not blank; the bytes
// are only valid during the call. An error gets the file and line. A last line
// that has no line end and gives ErrBrokenJSON was torn by a crash: it is
// skipped, and torn is true.
func EachLine(path string, visit func(line []byte) error) (torn bool, err error) {
	return ScanLines(path, visit, func(err error) error { return err })
}

// ScanLines gives the error of a line to failed, and stops if that returns one.
func ScanLines(path string, visit func(line []byte) error, failed func(error) error) (torn bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	lines := bufio.NewScanner(Decode(file))
	lines.Buffer(make([]byte, 256<<10), MaxLineBytes+len("\r\n"))
	ended, searched := true, 0
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		// A long line comes in many reads, and must not be searched from its start after each.
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		advance, line, err := bufio.ScanLines(data, atEOF)
		ended, searched = advance > 0 && data[advance-1] == '\n', 0
		return advance, line, err
	})
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if err := visit(line); err != nil {
			if !ended && errors.Is(err, ErrBrokenJSON) {
				return true, nil
			}
			if err := failed(fmt.Errorf("%s:%d: %w", path, number, err)); err != nil {
				return false, err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return false, failed(fmt.Errorf("%s:%d: the line is over the limit of %d MiB", path, number, MaxLineBytes>>20))
	}
	return false, lines.Err()
}

// EachJSON calls visit with every line of a JSON Lines file, decoded as a T.
func EachJSON[T any](path string, visit func(*T) error) (torn bool, err error) {
	return EachLine(path, func(line []byte) error {
		var item T
		if err := DecodeJSON(line, &item); err != nil {
			return err
		}
		return visit(&item)
	})
}

// ReadJSON decodes a file that holds one JSON value.
func ReadJSON[T any](path string) (T, error) {
	var item T
	data, err := Read(path, 4*MaxLineBytes)
	if err != nil {
		return item, err
	}
	if err = json.Unmarshal(data, &item); err == nil {
		return item, nil
	}
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = wrong.Offset
	}
	line := 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
	return item, fmt.Errorf("%s:%d: %w", path, line, explainJSON(err))
}

// explainJSON words a decoding error without Go's type names.
func explainJSON(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("a JSON %s is not what belongs here", wrong.Value)
		}
		return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%w: %w", ErrBrokenJSON, err)
	}
	return err
}

// RequireKeys names the first of a JSON object's keys that is not present.
func RequireKeys(names []string, present ...bool) error {
	if i := slices.Index(present, false); i >= 0 {
		return fmt.Errorf("the key %q is missing or null", names[i])
	}
	return nil
}

// DecodeJSON is json.Unmarshal with errors worded for the file's owner.
func DecodeJSON[T any](data []byte, into *T) error { return explainJSON(json.Unmarshal(data, into)) }

// MaxLineBytes limits one line of any input file.
const MaxLineBytes = 16 << 20

// StrictJSON turns the NaN and Infinity that Python writes, which JSON lacks, into null.
func StrictJSON(data []byte) []byte {
	var strict []byte
	copied, inText := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inText = !inText
		case inText && c == '\\':
			i++
		case !inText && (c == 'N' || c == 'I' || c == '-'):
			for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
				if bytes.HasPrefix(data[i:], []byte(word)) {
					strict = append(append(strict, data[copied:i]...), "null"...)
					copied = i + len(word)
					i = copied - 1
					break
				}
			}
		}
	}
	if copied == 0 {
		return data
	}
	return append(strict, data[copied:]...)
}
