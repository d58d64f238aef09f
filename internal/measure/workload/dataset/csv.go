package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/table"
)

func init() { register(format{open: (*File).openCSV}, ".csv", ".tsv") }

func (f *File) openCSV(src *source, head []byte) error {
	if jsonStart.Match(head) {
		return misnamed(src, "this is JSON")
	}
	h, err := findHeader(f.Path, head)
	if err != nil {
		return src.at(1, err)
	}
	return f.openTable(src, h)
}

// openTable tells a table of prompts from a trace.
func (f *File) openTable(src *source, h header) error {
	if h.column(promptKeys...) < 0 || h.column("prompt") < 0 && h.column(traceLengthColumns...) >= 0 {
		return f.readTraceTable(src, h)
	}
	if h.column("timestamp") >= 0 {
		f.Notes = append(f.Notes, "the rows have prompts of their own, so the file is not a trace and its timestamps are not replayed")
	}
	f.Format = FormatCSV
	f.rows = h.promptRows
	return h.checkUnique(slices.Sorted(maps.Keys(h.keys()))...)
}

// keys has, for each column that is used, the key that it would have in JSON.
func (h header) keys() map[int]string {
	keys := map[int]string{}
	parts := [][]string{promptKeys, contextKeys, systemKeys, lengthKeys}
	if h.column(promptKeys...) == h.column("instruction") {
		parts = append(parts, []string{"input"})
	}
	for _, names := range slices.AppendSeq(parts, slices.Chunk(samplingKeys, 1)) {
		if i := slices.IndexFunc(names, func(name string) bool { return h.column(name) >= 0 }); i >= 0 {
			keys[h.column(names[i])] = names[i]
		}
	}
	return keys
}

func (h header) promptRows(src *source, passed *tally) nextRow {
	keys := h.keys()
	for i, name := range h.names {
		if keys[i] == "" && name != "" && name != "id" {
			passed.ignore(h.Cell(i))
		}
	}
	columns := slices.Sorted(maps.Keys(keys))
	next := h.rowsBelow(src, passed)
	return func(r *promptRow) error {
		row, err := next()
		o := object{}
		for i := 0; err == nil && i < len(columns); i++ {
			o[keys[columns[i]]], err = h.asJSON(row, columns[i], keys[columns[i]])
		}
		if err != nil {
			return err
		}
		r.Line = row.Line
		return r.readObject(o)
	}
}

func (h header) asJSON(row table.Row, column int, key string) (json.RawMessage, error) {
	switch text := row.Cell(column); {
	case text == "" && (slices.Contains(lengthKeys, key) || slices.Contains(samplingKeys, key)):
		return json.RawMessage("null"), nil
	case slices.Contains(lengthKeys, key):
		count, err := h.tokens(row, column)
		return strconv.AppendInt(nil, int64(count), 10), err
	case slices.Contains(samplingKeys, key):
		number, err := row.Number(column, strconv.Quote(h.Cell(column)))
		return strconv.AppendFloat(nil, number.Value, 'f', -1, 64), err
	case !utf8.ValidString(text):
		return nil, row.Errorf("%v", errNotUTF8)
	case column < len(row.Cells) && column == h.column(promptKeys...):
		return json.Marshal(row.Cells[column]) // a prompt keeps its spaces
	default:
		return json.Marshal(text)
	}
}

const traceHeaders = "TIMESTAMP, ContextTokens and GeneratedTokens (Azure), or Timestamp, Request tokens and Response tokens (BurstGPT)"

var errNoColumns = errors.New(`this is a table, but no header names a "prompt" column, or a trace's ` + traceHeaders + `; add or mend the header`)

// header is the row that names a table's columns.
type header struct {
	table.Row
	// names are the cells as columnName gives them.
	names []string
}

// columnName drops case, spaces and punctuation.
func columnName(cell string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, cell)
}

// column returns the place of the first of names that the header has, or -1.
func (h header) column(names ...string) int {
	for _, name := range names {
		if at := slices.Index(h.names, columnName(name)); at >= 0 {
			return at
		}
	}
	return -1
}

// checkUnique refuses a header that has any of the columns twice.
func (h header) checkUnique(columns ...int) error {
	for _, at := range columns {
		if at >= 0 && slices.Contains(h.names[at+1:], h.names[at]) {
			return h.Errorf("two columns are named %q; remove or rename one", h.Cell(at))
		}
	}
	return nil
}

func headerOf(row table.Row) header {
	h := header{Row: row}
	for _, cell := range row.Cells {
		h.names = append(h.names, columnName(cell))
	}
	return h
}

// findHeader looks for the earliest row that names known columns.
func findHeader(path string, head []byte) (header, error) {
	if bytes.ContainsRune(firstLine(head), '\r') {
		return header{}, errors.New("lines end in a bare carriage return, as on classic Mac OS; save the file with Unix or Windows line ends")
	}
	row, found := table.Find(path, head, func(row table.Row, widestAbove int) int {
		if !headerOf(row).isKnown(widestAbove) {
			return 0
		}
		return len(row.Cells)
	})
	if !found {
		return header{}, errNoColumns
	}
	return headerOf(row), nil
}

// label matches a cell that may name a column, as "Question?" would not.
var label = regexp.MustCompile(`^[\pL\d _-]+$`)

// isKnown tells a header from a row of data with a word such as "question" in it: only titles stand above a header.
func (h header) isKnown(widestAbove int) bool {
	if h.isOfTrace() {
		return true
	}
	at := h.column(promptKeys...)
	return at >= 0 && label.MatchString(h.Cell(at)) && (h.Width() > widestAbove || h.names[at] == "prompt")
}

func (h header) isOfTrace() bool { return h.column(traceLengthColumns...) >= 0 && h.Width() > 1 }

// mayBeProse is true of a line such as "Shorten this, text", and of a lone word far down a file.
func (h header) mayBeProse(head []byte) bool {
	const maxTitleLines = 4
	line := bytes.SplitN(head, newline, h.Line+1)[h.Line-1]
	spaced := bytes.Contains(line, []byte(string(h.Separator())+" "))
	return !h.isOfTrace() && (h.Line > maxTitleLines+1 || spaced && (h.column("prompt") < 0 || strings.Contains(h.Cell(0), " ")))
}

// rowsBelow returns a function that gives the rows under the header.
func (h header) rowsBelow(src *source, passed *tally) func() (table.Row, error) {
	reader := h.Rows(src)
	return func() (table.Row, error) {
		for {
			row, err := reader.Next()
			switch {
			case errors.Is(err, io.EOF):
				return row, err
			case row.Line < h.Line:
				passed.add(aboveHeader, row.Line)
			case err != nil:
				return row, err
			case row.Line == h.Line:
			case slices.Equal(row.Cells, h.Cells):
				passed.add(repeatedHeader, row.Line)
			case row.Width() > h.Width():
				return row, row.Errorf("the row has %d cells, but the header has %d; a cell with %q in it must be in quotes", row.Width(), h.Width(), h.Separator())
			default:
				return row, nil
			}
		}
	}
}

// tokens reads a cell that must hold a length.
func (h header) tokens(row table.Row, column int) (int, error) {
	if count, err := strconv.Atoi(row.Cell(column)); err == nil && count >= 0 && count <= quantity.MaxTokens {
		return count, nil
	}
	name := fmt.Sprintf("%.40q", h.Cell(column))
	number, err := row.Count(column, name)
	switch {
	case err != nil:
		return 0, err
	case !number.Known:
		return 0, row.Errorf("%s is empty; fill it in or remove the row", name)
	}
	count, err := tokenCount(number.Value, name)
	if err != nil {
		return 0, row.Errorf("%v", err)
	}
	return count, nil
}
