package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"loadcell/internal/judge/summary"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/escape"
	"loadcell/internal/kit/interrupt"
	"loadcell/internal/kit/setting"
	"loadcell/internal/kit/textfile"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/plan"
	"loadcell/internal/record"
	"loadcell/internal/show"
	"loadcell/internal/show/chart"
)

func newReportCommand() *cobra.Command {
	var how judging
	var plots, gates []string
	var plotFormat string
	leastSpeed := leastSpeedSetting(&how.options.MinUserTPS)
	cmd := &cobra.Command{
		Use:   "report RUN",
		Short: "Derive a run's figures again from its records",
		Example: `  loadcell report runs/20260101-120000
  loadcell report runs/20260101-120000 --slo 'ttft<=300ms'`,
		Args: exactArgs(1, "loadcell report runs/20260101-120000"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if how.format = strings.ToLower(how.format); formats[how.format] == nil {
				return errors.New("--format must be text, markdown, junit, html or json")
			}
			dir, err := record.Open(args[0])
			if err = cmp.Or(err, leastSpeed.CheckBounds()); err != nil {
				return err
			}
			if dir.Run.Experiment.Bisects() && slices.ContainsFunc([]string{"slo", "gate", "keep-disturbed", "plot"}, cmd.Flags().Changed) {
				return errors.New("a bisection's steps were chosen by its own rules; to judge or plot one of them, name its run in steps/")
			}
			if how.options.Gates, err = parseGates(&dir.Run.Experiment, gates); err != nil {
				return err
			}
			isCurve := func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), show.CurvePlot) }
			how.namesCharts = slices.ContainsFunc(plots, isCurve)
			if err := writePlots(cmd, dir, slices.DeleteFunc(plots, isCurve), plotFormat); err != nil {
				return err
			}
			how.stoppable = true
			return judge(cmd, dir, how)
		},
	}
	addFlags(cmd, setting.New("slo", &how.options.SLO, "judge by these latency targets in place of the run's own"))
	cmd.Flags().StringArrayVar(&gates, "gate", nil, "judge by this gate in place of the run's own; may be repeated")
	cmd.Flags().StringVar(&how.format, "format", "text", "what to print: text, markdown (for a pull request), junit (for CI), html or json")
	addFlags(cmd, setting.New("keep-disturbed", &how.options.KeepDisturbed, plan.NewSettings(plan.ForVerdicts).Find("keep-disturbed").Help))
	cmd.Flags().StringSliceVar(&plots, "plot", nil, "draw these over time, into RUN/plots: "+strings.Join(chart.ReadingNames(), ",")+" or all; "+show.CurvePlot+" names the files of a sweep's chart")
	cmd.Flags().StringVar(&plotFormat, "plot-format", "png", "png or svg")
	addJSONFlag(cmd, &how.json)
	addFlags(cmd, leastSpeed...)
	return cmd
}

func writePlots(cmd *cobra.Command, dir *record.Dir, names []string, format string) error {
	format = strings.ToLower(format)
	if format != "png" && format != "svg" {
		return errors.New("--plot-format must be png or svg")
	}
	var chosen []string
	for _, name := range names {
		switch name = strings.ToLower(strings.TrimSpace(name)); {
		case name == "all":
			chosen = append(chosen, chart.ReadingNames()...)
		case slices.Contains(chart.ReadingNames(), name):
			chosen = append(chosen, name)
		default:
			return fmt.Errorf("--plot: there is no plot called %q; choose from %s", name, strings.Join(chart.ReadingNames(), ", "))
		}
	}
	if chosen == nil {
		return nil
	}
	// A plot is replaced whole or not at all, so Ctrl-C need not wait for it.
	_, err := interrupt.Read(cmd.Context(), func() (struct{}, error) {
		return struct{}{}, show.Plots(dir, chosen, format, func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), escape.Plain(line)) })
	})
	if errors.Is(err, record.ErrNotOurs) {
		return fmt.Errorf("%w; move it, to have the plot drawn", err)
	}
	return unmeasured.Storage(err)
}

// judging says how a run is judged and shown.
type judging struct {
	options summary.Options
	json    bool
	// format is a key of formats; text if it is empty.
	format string
	// runError is what ended the run early, if anything did.
	runError error
	// stoppable lets Ctrl-C end it. A run that has just been recorded is judged even so.
	stoppable bool
	// namesCharts says where a sweep's charts are written.
	namesCharts bool
}

// judged is a run or a bisection, to be shown.
type judged struct {
	*summary.Summary
	write func(w io.Writer, format string) error
	// isOpen says that a bisection has named no commit.
	isOpen bool
}

func ofRun(dir *record.Dir, s *summary.Summary) judged {
	return judged{Summary: s, write: func(w io.Writer, format string) error { return formats[format](w, dir, s) }}
}

func derive(dir *record.Dir, options summary.Options) (judged, error) {
	if !dir.Run.Experiment.Bisects() {
		s, err := summary.Of(dir, options)
		return ofRun(dir, s), err
	}
	b, err := show.OpenBisection(dir)
	if err != nil {
		return judged{}, err
	}
	return judged{b.Summary.Summary, b.Write, !b.Summary.Bisection.FirstBad.Known}, nil
}

// judge derives a run's summary, saves and shows it, and returns the exit status.
func judge(cmd *cobra.Command, dir *record.Dir, how judging) error {
	ctx := cmd.Context()
	if !how.stoppable {
		ctx = context.WithoutCancel(ctx)
	}
	summary, err := interrupt.Read(ctx, func() (judged, error) { return derive(dir, how.options) })
	if err != nil {
		return errors.Join(how.runError, err)
	}
	if how.runError != nil && !errors.Is(cmd.Context().Err(), context.Canceled) {
		summary.CouldNotMeasure(how.runError.Error())
	}
	saveErr := save(ctx, cmd, dir, summary)
	if saveErr == nil {
		saveErr = saveCharts(cmd, dir, summary.Summary, how.namesCharts)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(saveErr, fs.ErrPermission) || errors.Is(saveErr, syscall.EROFS):
		complain(cmd.ErrOrStderr(), "the run is read-only, so its "+record.SummaryFile+" and "+record.ReportFile+" are left as they are")
	case saveErr != nil && how.runError == nil:
		summary.CouldNotMeasure(unmeasured.Storage(saveErr).Error())
	}
	if how.json {
		how.format = "json"
	}
	if err := summary.write(cmd.OutOrStdout(), cmp.Or(how.format, "text")); err != nil {
		return unmeasured.Storage(err)
	}
	for _, reason := range summary.Unmeasured {
		complain(cmd.ErrOrStderr(), reason)
	}
	return statusOf(cmd.Context(), summary.Gates, len(summary.Unmeasured) > 0, summary.isOpen || summary.Verdict.Value == verdict.Inconclusive)
}

// formats are the ways in which a summary can be shown.
var formats = map[string]func(io.Writer, *record.Dir, *summary.Summary) error{
	"text": show.Terminal, "markdown": show.Markdown, "junit": show.JUnit, "html": show.HTML,
	"json": func(w io.Writer, _ *record.Dir, summary *summary.Summary) error {
		return textfile.EncodeJSON(w, summary)
	},
}

var derivedFiles = []struct{ name, format, signature string }{
	{record.SummaryFile, "json", `"could_not_measure"`},
	{record.ReportFile, "html", "loadcell</title>"},
}

// save writes the derived files, but for one whose name a file of the user's has taken.
func save(ctx context.Context, cmd *cobra.Command, dir *record.Dir, summary judged) error {
	for _, file := range derivedFiles {
		err := record.WriteDerived(filepath.Join(dir.Path, file.name), file.signature, func(w io.Writer) error {
			// The page reads the records again. Once this is given up, its file is closed and removed.
			_, err := interrupt.Read(ctx, func() (struct{}, error) { return struct{}{}, summary.write(w, file.format) })
			return err
		})
		if errors.Is(err, record.ErrNotOurs) {
			complain(cmd.ErrOrStderr(), fmt.Sprintf("%v; `loadcell report --format %s` prints the run's own", err, file.format))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// saveCharts draws a run's curves in both formats, but for a file whose name one of the user's has taken.
func saveCharts(cmd *cobra.Command, dir *record.Dir, summary *summary.Summary, isAsked bool) error {
	for _, format := range []string{"svg", "png"} {
		files, err := show.CurvePlots(dir, summary, format)
		switch {
		case errors.Is(err, record.ErrNotOurs):
			complain(cmd.ErrOrStderr(), fmt.Sprintf("%v; move it, to have the chart drawn", err))
		case err != nil:
			return err
		case isAsked && files == nil:
			complain(cmd.ErrOrStderr(), "the run has no curve to draw")
			return nil
		case isAsked:
			fmt.Fprintln(cmd.ErrOrStderr(), escape.Plain("Wrote "+strings.Join(files, ", ")))
		}
	}
	return nil
}

// statusOf gives the exit status of anything that has been judged.
func statusOf(ctx context.Context, gates []verdict.Gate, isUnmeasured, isInconclusive bool) exitError {
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case slices.ContainsFunc(gates, func(g verdict.Gate) bool { return g.Verdict == verdict.Fail }):
		return exitGateFailed
	case isUnmeasured:
		return exitUnmeasured
	case isInconclusive:
		return exitInconclusive
	}
	return exitOK
}
