package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/analysis"
	"loadcell/internal/record"
)

// phrases is a list of figures that leaves out the ones not measured.
type phrases []string

func (p *phrases) add(before string, value record.Number, after string) {
	if value.Known {
		*p = append(*p, before+figure(value.Value)+after)
	}
}

func (p *page) phrases(label string, list phrases) {
	if len(list) > 0 {
		p.field(label, "%s", strings.Join(list, ", "))
	}
}

func inPercent(share record.Number) record.Number {
	share.Value *= 100
	return share
}

func processPhrases(r analysis.Resources) (list phrases) {
	list.add("", r.MeanCPUPct, "% of a core")
	list.add("at most ", r.PeakRSSMB, " MB resident")
	list.add("", r.PeakRSSAnonMB, " MB anonymous")
	list.add("", r.PeakRSSFileMB, " MB file-backed")
	if r.DiskReadMB.Value >= 1 {
		list.add("", r.DiskReadMB, " MB read from disk")
	}
	return list
}

func enginePhrases(r analysis.Resources) (list phrases) {
	if r.PeakRunning.Known && r.PeakWaiting.Known {
		list = append(list, "at most "+whole(int(r.PeakRunning.Value))+" running and "+whole(int(r.PeakWaiting.Value))+" waiting")
	}
	list.add("KV cache up to ", inPercent(r.PeakKVCache), "% full")
	list.add("", inPercent(r.PrefixHitRate), "% prefix hits")
	return list
}

func gpuPhrases(r analysis.Resources) (list phrases) {
	list.add("", r.GPUUtilPct, "% busy")
	list.add("at most ", r.PeakGPUMemMB, " MB")
	list.add("", r.GPUPowerW, " W")
	list.add("about ", r.EnergyJ, " J")
	list.add("", r.JoulesPerToken, " J per output token")
	if r.GPUPowerCapped {
		list = append(list, "at its power cap")
	}
	return list
}

func hostPhrases(r analysis.Resources) (list phrases) {
	list.add("at most ", r.SysUsedMB, " MB used")
	list.add("", r.SysUsedDeltaMB, " MB over the baseline")
	list.add("", r.SysAvailableMinMB, " MB still available")
	if r.PressureMeasured {
		list = append(list, "memory pressure "+string(r.MemPressureMax))
	}
	return list
}

func (p *page) resources(t *analysis.Trial) {
	p.phrases("Process", processPhrases(t.Resources))
	p.phrases("Engine", enginePhrases(t.Resources))
	p.machine(t)
}

// machine shows the GPUs and the host, and what could not be measured.
func (p *page) machine(t *analysis.Trial) {
	host := hostPhrases(t.Resources)
	if t.Resources.ThrottleMeasured && !t.Resources.Throttled {
		host = append(host, "not throttled")
	}
	p.phrases("GPU", gpuPhrases(t.Resources))
	p.phrases("Host", host)
	p.list("Unmeasured", t.NotMeasured)
}

// stageRows has a row for each stage of a watch.
func stageRows(t *analysis.Trial) [][]string {
	hasGPU := t.Resources.GPUUtilPct.Known || t.Resources.PeakGPUMemMB.Known || t.Resources.EnergyJ.Known
	rows := [][]string{
		{"", "time", "CPU", "CPU", "peak", "disk", "disk", "net", "net"},
		{"stage", "s", "s", "%", "MB", "read MB", "write MB", "in MB", "out MB"},
	}
	if hasGPU {
		rows[0], rows[1] = append(rows[0], "GPU", "GPU", "GPU"), append(rows[1], "%", "MB", "J")
	}
	for _, stage := range t.Stages {
		r := stage.Resources
		row := []string{stageLabel(stage, t.Status), amount(record.Some(stage.Seconds)), amount(r.CPUS), amount(r.MeanCPUPct), amount(r.PeakRSSMB),
			amount(r.DiskReadMB), amount(r.DiskWriteMB), amount(cmp.Or(r.NetInMB, r.SysNetInMB)), amount(cmp.Or(r.NetOutMB, r.SysNetOutMB))}
		if hasGPU {
			row = append(row, amount(r.GPUUtilPct), amount(r.PeakGPUMemMB), amount(r.EnergyJ))
		}
		rows = append(rows, row)
	}
	return rows
}

func (p *page) stages(t *analysis.Trial) {
	// A process has no network counters of its own.
	hostNetwork := !slices.ContainsFunc(t.Stages, func(s analysis.Stage) bool { return s.Resources.NetInMB.Known })
	p.table(1, stageRows(t))
	legend := "100% is one core, and " + missing + " is not measured."
	if hostNetwork && t.Resources.SysNetInMB.Known {
		legend += " Network is the whole host's."
	}
	p.paragraph("", legend)
	p.blank()
	p.machine(t)
}

func stageLabel(stage analysis.Stage, watch record.Status) string {
	switch {
	case stage.Kind == analysis.StageMark:
		return "  from " + stage.Name
	case stage.Kind == analysis.StageIdle:
		return "(" + stage.Name + ")"
	case stage.Failure != "" && watch == record.Interrupted:
		return stage.Name + " (interrupted)"
	case !stage.ExitStatus.Known && watch == record.Running:
		return stage.Name + " (unfinished)"
	case stage.Failure != "":
		return stage.Name + " (failed)"
	}
	return stage.Name
}

// amount is a figure in a column where hundredths are the least that matters.
func amount(value record.Number) string {
	if value.Known && value.Value < 1 {
		return strconv.FormatFloat(value.Value, 'f', 2, 64)
	}
	return number(value, "")
}
