package foreign

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/analysis"
	"loadcell/internal/record"
	"loadcell/internal/report"
)

// WriteCSV writes a row for each request of a run, or for each stage of a watch.
// What is missing is an empty cell.
func WriteCSV(w io.Writer, dir *record.Dir) error {
	out := csv.NewWriter(w)
	var err error
	if slices.ContainsFunc(dir.Run.Experiment.Workloads, func(w record.Workload) bool { return w.Kind == record.KindWatch }) {
		err = writeStages(out, dir)
	} else {
		err = writeRequests(out, dir)
	}
	out.Flush()
	return errors.Join(err, out.Error())
}

// Errors in writing stay in the writer, which WriteCSV asks at the end.

func writeRequests(out *csv.Writer, dir *record.Dir) error {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = column.name
	}
	_ = out.Write(cells)
	return eachRow(dir, func(r *analysis.Row) {
		for i, column := range columns {
			cells[i] = column.cell(r)
		}
		_ = out.Write(cells)
	})
}

func writeStages(out *csv.Writer, dir *record.Dir) error {
	summary, err := analysis.Summarize(dir, analysis.Options{})
	if err != nil {
		return err
	}
	_ = out.Write([]string{"stage", "kind", "exit_status", "start_s", "seconds", "cpu_s", "mean_cpu_pct", "peak_rss_mb",
		"disk_read_mb", "disk_write_mb", "net_in_mb", "net_out_mb", "sys_net_in_mb", "sys_net_out_mb", "gpu_mean_util_pct", "peak_gpu_mem_mb", "energy_j"})
	for _, trial := range summary.Trials {
		for _, stage := range trial.Stages {
			r := stage.Resources
			cells := []string{textCell(stage.Name), stage.Kind, countCell(stage.ExitStatus)}
			for _, n := range []record.Number{record.Some(stage.StartS), record.Some(stage.Seconds), r.CPUS, r.MeanCPUPct, r.PeakRSSMB,
				r.DiskReadMB, r.DiskWriteMB, r.NetInMB, r.NetOutMB, r.SysNetInMB, r.SysNetOutMB, r.GPUUtilPct, r.PeakGPUMemMB, r.EnergyJ} {
				cells = append(cells, numberCell(n))
			}
			_ = out.Write(cells)
		}
	}
	return nil
}

func (c column) cell(r *analysis.Row) string {
	switch {
	case c.text != nil:
		return textCell(c.text(r))
	case c.number != nil:
		return numberCell(c.number(r))
	case c.count != nil:
		return countCell(c.count(r))
	}
	return strconv.FormatBool(c.flag(r))
}

// textCell keeps a spreadsheet from taking text for a formula, and a terminal from obeying it.
func textCell(text string) string {
	text = report.Plain(text)
	if strings.ContainsAny(cmp.Or(strings.TrimSpace(text), " ")[:1], "=+-@") {
		return "'" + text
	}
	return text
}

func numberCell(n record.Number) string {
	if !n.Known {
		return ""
	}
	return strconv.FormatFloat(tidy(n).Value, 'f', -1, 64)
}

func countCell(n record.Count) string {
	if !n.Known {
		return ""
	}
	return strconv.Itoa(n.Value)
}
