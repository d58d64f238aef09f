package dataset

import (
	"strings"
	"unicode/utf8"
)

// openTable tells a table of prompts from a trace.
func (f *File) openTable(src *source, h header) error {
	columns := promptColumns{header: h, prompt: h.column(promptKeys...), input: -1, length: h.column(lengthKeys...)}
	if columns.prompt < 0 || h.column("prompt") < 0 && h.column(traceLengthColumns...) >= 0 {
		return f.readTraceTable(src, h)
	}
	if columns.prompt == h.column("instruction") {
		columns.input = h.column("input")
	}
	if h.column("timestamp") >= 0 {
		f.Notes = append(f.Notes, "the rows have prompts of their own, so the file is not a trace and its timestamps are not replayed")
	}
	f.Format, f.rows = FormatCSV, columns.prompts
	return h.checkUnique(columns.prompt, columns.input, columns.length)
}

// promptColumns places the parts of a prompt; one that is absent is at -1.
type promptColumns struct {
	header
	prompt, input, length int
}

func (c promptColumns) prompts(src *source, passed *tally) nextPrompt {
	for i, name := range c.names {
		if i != c.prompt && i != c.input && i != c.length && name != "" && name != "id" {
			passed.ignore(c.Cell(i))
		}
	}
	next := c.rowsBelow(src, passed)
	return func() (Prompt, error) {
		for {
			row, err := next()
			if err != nil {
				return Prompt{}, err
			}
			prompt := Prompt{Line: row.Line}
			if c.prompt < len(row.Cells) {
				prompt.Text = withInput(row.Cells[c.prompt], row.Cell(c.input))
			}
			if !utf8.ValidString(prompt.Text) {
				return Prompt{}, src.at(row.Line, errNotUTF8)
			}
			if row.Cell(c.length) != "" {
				prompt.OutputTokens, err = c.tokens(row, c.length)
			}
			if err != nil || strings.TrimSpace(prompt.Text) != "" {
				return prompt, err
			}
			passed.add(emptyPrompt, row.Line)
		}
	}
}
