package dataset

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"loadcell/internal/record"
)

// sampleRows is how many of the first rows tell a file's format.
const sampleRows = 20

// jsonRemains matches a line of JSON, even one that has lost its start.
var jsonRemains = regexp.MustCompile(`^\[?\{\s*["']\w+["']\s*:|"(prompt|messages|conversations|input_length|hash_ids)"\s*:.*[}\[],?$`)

// openText takes a file that is in no other format as a prompt a line, unless
// it looks like a damaged file of another.
func (f *File) openText(src *source, head []byte) error {
	lines, quoted, number, first := 0, 0, 0, 0
	for line := range bytes.Lines(head) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if lines++; lines == 1 {
			first = number
		} else if lines > sampleRows {
			lines--
			break
		}
		if jsonRemains.Match(line) {
			return src.at(first, errors.New(`the file holds JSON, but this line is not a JSON object; mend or remove it (a prompt that is itself JSON goes in a row such as {"prompt": "..."})`))
		}
		if line[0] == '"' && json.Valid(line) {
			quoted++
		}
	}
	if quoted == lines {
		return f.openJSON(src)
	}
	if looksLikeTable(head) {
		return src.at(first, errNoColumns)
	}
	f.Format, f.rows = FormatText, textPrompts
	return nil
}

func textPrompts(src *source, _ *tally) nextPrompt {
	lines := bufio.NewScanner(src)
	lines.Buffer(make([]byte, 64<<10), record.MaxLineBytes+len("\r\n"))
	number := 0
	return func() (Prompt, error) {
		// A failed read leaves part of a line, which is no prompt.
		for number++; lines.Scan() && lines.Err() == nil; number++ {
			switch line := lines.Bytes(); {
			case slices.ContainsFunc(line, isBinary):
				return Prompt{}, src.at(number, errBinary)
			case !utf8.Valid(line):
				return Prompt{}, src.at(number, errNotUTF8)
			case len(bytes.TrimSpace(line)) > 0:
				return Prompt{Line: number, Text: string(line)}, nil
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return Prompt{}, src.at(number, errTooLong)
		} else if lines.Err() != nil {
			return Prompt{}, src.at(number, lines.Err())
		}
		return Prompt{}, io.EOF
	}
}
