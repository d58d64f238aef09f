// Package report shows a run's summary to people.
package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"loadcell/internal/record"
)

// missing stands in for a figure that was not measured.
const missing = "-"

// Plain makes text from a server or a file safe for a terminal: control
// characters, escape among them, are spelled out.
func Plain(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// figure writes a number with three significant digits, or whole from 100 up.
func figure(value float64) string {
	if value == 0 {
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(value)*1.0005)))
	return grouped(strconv.FormatFloat(value, 'f', min(max(decimals, 0), 6), 64))
}

func whole(n int) string { return grouped(strconv.Itoa(n)) }

// grouped puts commas between the thousands of a whole number.
func grouped(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func number(value record.Number, unit string) string {
	if !value.Known {
		return missing
	}
	return figure(value.Value) + unit
}

func milliseconds(ms record.Number) string {
	if ms.Value >= 9999.5 {
		return figure(ms.Value/1000) + " s"
	}
	return number(ms, " ms")
}

// percent rounds down, so that a share just short of a target never shows as meeting it.
func percent(share float64) string {
	return strconv.FormatFloat(math.Floor(share*1000+1e-9)/10, 'f', -1, 64) + "%"
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return whole(n) + " " + noun + "s"
}

const (
	pageWidth  = 80
	labelWidth = 12
)

// page builds terminal text. Everything that it is given goes through Plain.
type page struct{ strings.Builder }

func (p *page) blank() { p.WriteByte('\n') }

// paragraph wraps text after a prefix, with later lines indented to match.
func (p *page) paragraph(prefix, text string) {
	line, indent := prefix, strings.Repeat(" ", utf8.RuneCountInString(prefix))
	for i, word := range strings.Fields(Plain(text)) {
		switch {
		case i == 0:
			line += word
		case utf8.RuneCountInString(line+word) >= pageWidth:
			p.WriteString(line + "\n")
			line = indent + word
		default:
			line += " " + word
		}
	}
	p.WriteString(line + "\n")
}

// field writes a labelled paragraph.
func (p *page) field(label, format string, args ...any) {
	p.paragraph(fmt.Sprintf("%-*s", labelWidth, label), fmt.Sprintf(format, args...))
}

// list writes a paragraph for each item, under one label.
func (p *page) list(label string, items []string) {
	for _, item := range items {
		p.field(label, "%s", item)
		label = ""
	}
}

// table aligns its first columns, which hold text, left and the rest right.
func (p *page) table(textColumns int, rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			row[i] = Plain(row[i])
			widths[i] = max(widths[i], runewidth.StringWidth(row[i]))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if i < textColumns {
				line.WriteString(runewidth.FillRight(cell, widths[i]) + "  ")
			} else {
				line.WriteString(runewidth.FillLeft(cell, widths[i]) + "  ")
			}
		}
		p.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}
