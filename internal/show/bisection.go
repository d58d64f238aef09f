package show

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"loadcell/internal/judge/bisection"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/escape"
	"loadcell/internal/kit/textfile"
	"loadcell/internal/record"
	"loadcell/internal/show/bisected"
	"loadcell/internal/show/sheet"
	"loadcell/internal/show/view"
)

// Bisection is one, to be shown.
type Bisection struct {
	Dir     *record.Dir
	Log     *bisection.Log
	Summary *bisection.Summary
}

// OpenBisection reads and judges the one in a directory.
func OpenBisection(dir *record.Dir) (Bisection, error) {
	log, err := bisection.Open(dir.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s was stopped before its first step; go on with --resume", dir.Path)
	}
	if err != nil {
		return Bisection{}, err
	}
	s := log.Summarize(dir.Run.Experiment)
	s.Labels = dir.Run.Labels
	return Bisection{dir, log, s}, nil
}

// Write writes it as text, markdown, junit, html or json.
func (b Bisection) Write(w io.Writer, format string) error {
	answer := view.Answer{Headline: bisected.Headline(b.Log, b.Summary.Bisection)}
	if b.Summary.Simulated {
		answer.Simulated = "the figures are those of loadcell's simulated engine."
	}
	switch format {
	case "json":
		return textfile.EncodeJSON(w, b.Summary)
	case "html":
		report := &view.Report{Answer: answer, Title: "Bisection", Lead: *b.evidence(sheet.Page)}
		return document{Report: report, Summary: b.Summary.Summary, Date: b.Dir.Run.Created, Opening: bisected.Opening(b.Log)}.write(w)
	case "markdown":
		return b.markdown(w, answer)
	case "junit":
		return b.junit(w, answer)
	}
	var t text
	t.paragraph("SIMULATED: ", answer.Simulated)
	t.blocks([]sheet.Block{{Fields: bisected.Opening(b.Log)}})
	t.blocks(b.evidence(sheet.Terminal).Blocks)
	t.paragraph("Warning: ", b.Summary.OtherWarnings...)
	t.gap()
	t.WriteString("Report: " + escape.Plain(filepath.Join(b.Dir.Path, record.ReportFile)) + "\n")
	// In one line, so that the last can be forwarded.
	t.WriteString(escape.Plain(answer.Headline) + "\n")
	return t.writeTo(w)
}

func (b Bisection) evidence(format sheet.Format) *sheet.Sheet {
	return bisected.Evidence(b.Log, b.Summary.Bisection, format)
}

func (b Bisection) markdown(w io.Writer, answer view.Answer) error {
	m := newMarkdown("loadcell bisect", answer.Simulated, bisected.Opening(b.Log), answer.Headline)
	m.list("Could not measure", b.Summary.Unmeasured)
	for _, block := range b.evidence(sheet.Markdown).Blocks {
		m.block(block)
	}
	m.folded("Warnings", b.Summary.OtherWarnings)
	return m.writeTo(w)
}

// junit has one case, which passes as the command does: if a commit is confirmed.
func (b Bisection) junit(w io.Writer, answer view.Answer) error {
	outcome := verdict.Inconclusive
	if b.Summary.Bisection.FirstBad.Known {
		outcome = verdict.Pass
	}
	suite := junitSuite{Name: "loadcell"}
	suite.add("run", "bisection", outcome, strings.Join(append([]string{answer.Headline}, b.Summary.Unmeasured...), " "))
	return suite.writeTo(w)
}
