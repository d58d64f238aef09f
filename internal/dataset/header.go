package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"loadcell/internal/table"
)

var errNoColumns = errors.New(`this looks like a table, but no header names a "prompt" column, or a trace's TIMESTAMP, ContextTokens and GeneratedTokens (Azure) or Timestamp, Request tokens and Response tokens (BurstGPT); add or mend the header (over plain prompts, a first line "prompt" will do)`)

// header is the row that names a table's columns.
type header struct {
	table.Row
	separator rune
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

// firstRows returns the first rows that can be read with a separator.
func firstRows(path string, head []byte, separator rune) []table.Row {
	var rows []table.Row
	reader := table.NewSeparated(path, bytes.NewReader(head), separator)
	for range sampleRows {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err == nil {
			rows = append(rows, row)
		}
	}
	return rows
}

// findHeader looks for the earliest row that names known columns. The header
// settles the separator, since prompts are full of all of them.
func findHeader(path string, head []byte) (best header, found bool) {
	for _, separator := range table.Separators {
		rows := firstRows(path, head, separator)
		for i, row := range rows {
			h := header{Row: row, separator: separator}
			for _, cell := range row.Cells {
				h.names = append(h.names, columnName(cell))
			}
			if h.isKnown(rows[:i], rows[i+1:], isSpaced(head, row, separator)) && (!found || h.Line < best.Line || h.Line == best.Line && len(h.Cells) > len(best.Cells)) {
				best, found = h, true
			}
		}
	}
	if len(best.Cells) == 1 {
		best.separator = table.OneColumn
	}
	return best, found
}

// isKnown tells a header from a line of prose that has a column's name in it.
func (h header) isKnown(above, below []table.Row, spaced bool) bool {
	if h.column(traceLengthColumns...) >= 0 && h.Width() > 1 {
		return true
	}
	at := h.column(promptKeys...)
	if at < 0 || !label.MatchString(h.Cell(at)) {
		return false
	}
	if h.Width() == 1 {
		return len(above) == 0 || len(above) <= maxTitleRows && h.names[at] == "prompt"
	}
	if spaced && strings.Contains(h.Cell(0), " ") {
		return isHeaderOf(h.Row, below, true)
	}
	fits := len(below) == 0 || len(below[0].Cells) == len(h.Cells)
	return isLabels(h.Row) && (fits || h.names[at] == "prompt") || fits && h.names[at] == "prompt"
}

// maxTitleRows is how many rows may stand above the header of a single column.
const maxTitleRows = 3

var (
	label   = regexp.MustCompile(`^([\pL_#][\pL\d_.:#()/%\[\]-]*( [\pL\d_()/%\[\]-]+){0,2})?$`)
	figures = regexp.MustCompile(`^-?\d[\d\s.,;|:/TZ-]*$`)
)

func isLabels(row table.Row) bool {
	return !slices.ContainsFunc(row.Cells, func(cell string) bool { return !label.MatchString(strings.TrimSpace(cell)) })
}

// looksLikeTable reports whether most of the first rows are mostly figures, or
// are as wide as a row of labels above them.
func looksLikeTable(head []byte) bool {
	for _, separator := range table.Separators {
		rows, numeric := firstRows("", head, separator), 0
		for i, row := range rows {
			if 2*countFigures(row) >= row.Width() {
				numeric++
			}
			if i <= maxTitleRows && row.Width() > 1 && isLabels(row) && isHeaderOf(row, rows[i+1:], isSpaced(head, row, separator)) {
				return true
			}
		}
		if 2*numeric > len(rows) {
			return true
		}
	}
	return false
}

// isSpaced reports whether a space follows a row's separators, as in prose.
func isSpaced(head []byte, row table.Row, separator rune) bool {
	line := bytes.SplitN(head, newline, row.Line+1)[row.Line-1]
	return bytes.Contains(line, []byte(string(separator)+" "))
}

// isHeaderOf reports whether most rows are as wide as the labels.
func isHeaderOf(labels table.Row, rows []table.Row, needsFigures bool) bool {
	fitting := 0
	for _, row := range rows {
		if len(row.Cells) == len(labels.Cells) && (!needsFigures || countFigures(row) > 0) {
			fitting++
		}
	}
	return 2*fitting > len(rows) || len(rows) == 0 && !needsFigures
}

func countFigures(row table.Row) (count int) {
	for i := range row.Cells {
		if figures.MatchString(row.Cell(i)) {
			count++
		}
	}
	return count
}

// rowsBelow returns a function that gives the rows under the header.
func (h header) rowsBelow(src *source, passed *tally) func() (table.Row, error) {
	reader := table.NewSeparated(src.path, src, h.separator)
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
				return row, row.Errorf("the row has %d cells, but the header has %d; a cell with %q in it must be in quotes", row.Width(), h.Width(), h.separator)
			default:
				return row, nil
			}
		}
	}
}

// grouped matches 1.000, which is a thousand in much of the world.
var grouped = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)

// tokens reads a cell that must hold a length.
func (h header) tokens(row table.Row, column int) (int, error) {
	name := fmt.Sprintf("%.40q", h.Cell(column))
	number, err := row.Number(column, name)
	switch {
	case err != nil:
		return 0, err
	case !number.Known:
		return 0, row.Errorf("%s is empty; fill it in or remove the row", name)
	case grouped.MatchString(row.Cell(column)):
		return 0, row.Errorf("%s is %q, whose point may mark decimals or thousands; save the file with whole numbers and no thousands separators", name, row.Cell(column))
	}
	count, err := tokenCount(number.Value, name)
	if err != nil {
		return 0, row.Errorf("%v", err)
	}
	return count, nil
}
