package show

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/escape"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/curves"
	"loadcell/internal/show/describe"
	"loadcell/internal/show/sheet"
	"loadcell/internal/show/view"
)

// markdownEscapes keeps text from being markup, HTML or a link.
var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "#", `\#`, "~", `\~`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;",
)

// linkStart is where a forge makes a link of bare text: a URL, a host, an address, a mention or an issue's number.
// A backslash does not stop all of them, and a space of no width does.
var linkStart = regexp.MustCompile(`(?i)(:)(//)|(www)(\.)|(@)|(\\#|\bGH-|!)(\d)`)

func markdownText(text string) string {
	return linkStart.ReplaceAllString(markdownEscapes.Replace(escape.Plain(text)), "$1$3$5$6&#8203;$2$4$7")
}

type markdown struct{ strings.Builder }

// paragraph writes text that is not empty, after markup of its own such as a heading's.
func (m *markdown) paragraph(markup, text string) {
	if text != "" {
		m.WriteString(markup + markdownText(text) + "\n\n")
	}
}

func (m *markdown) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	m.WriteString("**" + title + "**\n\n")
	m.items(items)
}

// folded is a list that a forge shows only when it is opened.
func (m *markdown) folded(title string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(m, "<details><summary>%s (%d)</summary>\n\n", title, len(items))
		m.items(items)
		m.WriteString("</details>\n\n")
	}
}

func (m *markdown) opening(fields []sheet.Field) {
	for i, field := range fields {
		switch {
		case field.Label == "":
			m.WriteString("  - ")
		case i+1 < len(fields) && fields[i+1].Label == "":
			m.WriteString("- **" + field.Label + ":**\n  - ")
		default:
			m.WriteString("- **" + field.Label + ":** ")
		}
		m.WriteString(markdownText(field.Text) + "\n")
	}
	m.WriteByte('\n')
}

func (m *markdown) items(items []string) {
	for _, item := range items {
		m.WriteString("- " + markdownText(item) + "\n")
	}
	m.WriteByte('\n')
}

func (m *markdown) table(titles []string, textColumns int, rows [][]string) {
	write := func(row []string) {
		for _, cell := range row {
			m.WriteString("| " + markdownText(strings.TrimSpace(cell)) + " ")
		}
		m.WriteString("|\n")
	}
	write(titles)
	m.WriteString(strings.Repeat("| :-- ", textColumns) + strings.Repeat("| --: ", len(titles)-textColumns) + "|\n")
	for _, row := range rows {
		write(row)
	}
	m.WriteByte('\n')
}

// newMarkdown begins with what was tested, and the answer.
func newMarkdown(title, simulated string, opening []sheet.Field, answer string) *markdown {
	m := &markdown{}
	m.paragraph("## ", title)
	m.paragraph("> Simulated: ", simulated)
	m.opening(opening)
	m.paragraph("**Answer:** ", answer)
	return m
}

func (m *markdown) gates(gates []view.Gate) {
	m.list("Gates", lists.Mapped(gates, func(g view.Gate) string { return string(g.Verdict) + ": " + g.Text }))
}

func (m *markdown) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, escape.ForLog(m.String()))
	return err
}

func (m *markdown) block(b sheet.Block) {
	if b.Minor {
		m.paragraph("#### ", b.Heading)
	} else {
		m.paragraph("### ", b.Heading)
	}
	for _, field := range b.Fields {
		if field.Label != "" {
			m.WriteString("**" + markdownText(field.Label) + ":** ")
		}
		m.paragraph("", field.Text)
	}
	if b.Table != nil {
		m.table(b.Table.Titles(), max(b.Table.Keys, 1), b.Table.Rows)
	}
	if d := b.Difference; d != nil {
		var rows [][]string
		for _, side := range d.Sides {
			rows = append(rows, []string{side.Label, d.Before + "▶" + side.Text})
		}
		m.table([]string{"", "around the first difference"}, 1, rows)
	}
	m.paragraph("", b.Note)
}

// Markdown writes a run's summary for a pull request: the answer, then the evidence.
func Markdown(w io.Writer, dir *record.Dir, s *summary.Summary) error {
	report := view.Of(s, sheet.Markdown)
	m := newMarkdown(strings.TrimSuffix("loadcell: "+string(s.Verdict.Value), ": "), report.Simulated, describe.Opening(&dir.Run, s), strings.TrimPrefix(report.Headline, curves.Opening))
	if report.Command != "" { // indented, since no text can end such a block
		m.WriteString("    " + escape.Plain(report.Command) + "\n\n")
	}
	m.gates(report.Gates)
	m.list("Could not measure", s.Unmeasured)
	m.list("Inconclusive", s.Inconclusive)
	for _, b := range slices.Concat(report.Lead.Blocks, report.Blocks) {
		m.block(b)
	}
	m.folded("Warnings", s.OtherWarnings)
	m.folded("Likely causes of the misses", report.Causes)
	method := fmt.Sprintf("loadcell %s, %s, on %d cores; experiment %.12s", dir.Run.Version, dir.Run.Created, dir.Run.Host.Cores, dir.Run.ExperimentHash)
	if report.Remark != "" {
		method += "; " + report.Remark
	}
	m.WriteString("<sub>" + markdownText(method) + "</sub>\n")
	return m.writeTo(w)
}
