package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"loadcell/internal/experiment"
	"loadcell/internal/report"
)

// plainEvery spaces progress lines out where each one stays, as in a CI log.
const plainEvery = 5 * time.Second

// progressLine shows a run's progress: on a terminal as one line that changes,
// and elsewhere as a line now and then.
type progressLine struct {
	out io.Writer
	// terminal is nil when out is not one.
	terminal *os.File
	shownAt  time.Duration
	width    int
}

func newProgressLine(out io.Writer) *progressLine {
	p := &progressLine{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
	}
	return p
}

func (p *progressLine) Say(line string) {
	p.redraw("")
	fmt.Fprintln(p.out, report.Plain(line))
}

func (p *progressLine) Show(progress experiment.Progress) {
	switch {
	case progress.Done:
		p.redraw("")
		p.shownAt = 0
	case p.terminal != nil:
		p.redraw(describeProgress(progress))
	case progress.Elapsed-p.shownAt >= plainEvery:
		p.shownAt = progress.Elapsed.Truncate(plainEvery)
		fmt.Fprintln(p.out, describeProgress(progress))
	}
}

func (p *progressLine) redraw(line string) {
	if p.terminal == nil || (line == "" && p.width == 0) {
		return
	}
	// A line that wraps cannot be drawn over.
	if columns, _, err := term.GetSize(int(p.terminal.Fd())); err == nil && columns > 1 {
		line, p.width = line[:min(len(line), columns-1)], min(p.width, columns-1)
	}
	fmt.Fprintf(p.out, "\r%-*s\r", p.width, line)
	p.width = len(line)
}

func describeProgress(p experiment.Progress) string {
	w := p.Workload
	warmup, window := time.Duration(w.Warmup), time.Duration(w.Duration)
	var phase string
	switch measured := p.Elapsed - warmup; {
	case measured < 0:
		phase = fmt.Sprintf("Warming up %v of %v", p.Elapsed.Truncate(time.Second), warmup)
	case w.Requests > 0:
		phase = fmt.Sprintf("Measuring %d requests, %v so far", w.Requests, measured.Truncate(time.Second))
	case measured < window:
		phase = fmt.Sprintf("Measuring %v of %v", measured.Truncate(time.Second), window)
	default:
		phase = "Waiting for the last replies"
	}
	return fmt.Sprintf("%s: %d done, %d failed, %d in flight", phase, p.Ended-p.Failed, p.Failed, p.InFlight)
}
