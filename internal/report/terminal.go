package report

import (
	"io"

	"loadcell/internal/analysis"
	"loadcell/internal/record"
)

// Terminal writes a run's summary as text: the evidence, then the answer, which
// is where a terminal leaves the eye.
func Terminal(w io.Writer, dir *record.Dir, summary *analysis.Summary) error {
	var p page
	if summary.Simulated {
		p.paragraph("", "SIMULATED: these figures describe the built-in engine, not real hardware.")
		p.blank()
	}
	for _, trial := range summary.Trials {
		if dir.Run.Experiment.Workload(trial.Workload).Search != nil {
			continue
		}
		if trial.Record.Kind == record.KindWatch {
			p.stages(trial)
		} else {
			p.trial(&dir.Run.Experiment, trial)
		}
		p.blank()
	}
	for _, w := range dir.Run.Experiment.Workloads {
		if f := summary.Frontiers[w.Name][record.DefaultName]; f != nil {
			p.capacity(w, f, summary.Trials[0].SLO)
		}
	}
	p.conclusion(summary)
	p.WriteString("The run is in " + Plain(dir.Path) + "\n")
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) conclusion(s *analysis.Summary) {
	for _, warning := range s.Warnings {
		p.paragraph("Warning: ", warning)
	}
	if s.JudgedLater {
		p.paragraph("Note: ", "judged by other rules than the run was started with")
	}
	for _, gate := range s.Gates {
		p.paragraph(string(gate.Verdict)+": ", "gate "+gate.Name+": "+gate.Detail)
	}
	for _, reason := range s.Inconclusive {
		p.paragraph("INCONCLUSIVE: ", reason)
	}
}
