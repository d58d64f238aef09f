package chart

import (
	"slices"

	"loadcell/internal/judge/sampled"
	"loadcell/internal/record"
)

// quantity is something that can be drawn over time.
type quantity struct {
	name, title, unit string
	// lines are drawn together; fallback takes their place when none was measured.
	lines, fallback []series
}

type series struct {
	label   string
	reading *record.Series
}

var quantities = []quantity{
	{"cpu", "CPU", "% of one core", []series{{"process", record.ServerCPUPct}}, []series{{"whole host", record.SysCPUPct}}},
	{"memory", "Memory", "MB", []series{{"resident", record.ServerRSSMB}, {"anonymous", record.ServerRSSAnonMB}, {"file-backed", record.ServerRSSFileMB}}, []series{{"whole host, used", record.SysUsedMB}}},
	{"disk_read", "Read from disk", "MB so far", []series{{"process", record.ServerDiskReadMB}}, []series{{"whole host", record.SysDiskReadMB}}},
	{"disk_write", "Written to disk", "MB so far", []series{{"process", record.ServerDiskWriteMB}}, []series{{"whole host", record.SysDiskWriteMB}}},
	{"net_in", "Received from the network", "MB so far", []series{{"container", record.ServerNetInMB}}, []series{{"whole host", record.SysNetInMB}}},
	{"net_out", "Sent to the network", "MB so far", []series{{"container", record.ServerNetOutMB}}, []series{{"whole host", record.SysNetOutMB}}},
	{"gpu", "GPU", "% busy", []series{{"mean of the GPUs", record.GPUUtilPct}}, nil},
	{"gpu_memory", "GPU memory", "MB", []series{{"all GPUs", record.GPUMemUsedMB}}, nil},
	{"gpu_power", "GPU power", "W", []series{{"all GPUs", record.GPUPowerW}}, nil},
	{"queue", "Requests in the server", "requests", []series{{"running", record.RequestsRunning}, {"waiting", record.RequestsWaiting}}, nil},
}

// ReadingNames lists what can be drawn over time.
func ReadingNames() (names []string) {
	for _, q := range quantities {
		names = append(names, q.name)
	}
	return names
}

// AddReading draws a series, broken where it was not read.
func (c *Chart) AddReading(label, colour string, samples *sampled.Timeline, reading *record.Series, points int) {
	drawn := len(c.Lines)
	if c.Add(label, Plain, colour, samples.Column(reading).Thin(points)); len(c.Lines) > drawn {
		c.Lines[drawn].Breaks = samples.Gaps(reading, points)
	}
}

// OutagesOf shades the stretches in which the source of one of ReadingNames was down, or so many of the first.
func OutagesOf(name string, samples *sampled.Timeline, most int) (bands []Band) {
	q := quantities[slices.Index(ReadingNames(), name)]
	for _, line := range slices.Concat(q.lines, q.fallback) {
		if outages := samples.Outages(line.reading); len(samples.Column(line.reading)) > 0 {
			for _, outage := range outages[:min(len(outages), most)] {
				bands = append(bands, Band{Colour: Missed, From: outage[0], To: outage[1]})
			}
			break
		}
	}
	return bands
}

// OfReading draws one of ReadingNames, with at most about so many points to a line.
func OfReading(name string, samples *sampled.Timeline, points int) Chart {
	q := quantities[slices.Index(ReadingNames(), name)]
	c := Chart{Title: q.title, Unit: q.unit}
	for _, lines := range [][]series{q.lines, q.fallback} {
		for i, line := range lines {
			c.AddReading(line.label, Colour(i), samples, line.reading, points)
		}
		if c.Lines != nil {
			break
		}
	}
	return c
}
