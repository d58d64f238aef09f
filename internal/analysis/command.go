package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"os"

	"github.com/bmatcuk/doublestar/v4"

	"loadcell/internal/record"
)

// commandMetrics are what every command workload is compared on.
var commandMetrics = []string{"wall_s", "cpu_s", "peak_rss_mb", "energy_j"}

// commandFigures are its metrics that are not resources.
var commandFigures = []string{"wall_s", "exit_status", "peak_rss_kb", "peak_rss_bytes"}

// FindFiles returns the files in a directory that match the patterns, each of which must match one.
func FindFiles(dir string, patterns []string) (names []string, err error) {
	for _, pattern := range patterns {
		matches, err := doublestar.Glob(os.DirFS(dir), pattern, doublestar.WithFilesOnly())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("there is no %s", pattern)
		}
		names = append(names, matches...)
	}
	return names, nil
}

// judgeCommand adds a command's own figures, counters and artifacts.
func (t *Trial) judgeCommand() {
	t.Figures, t.Artifacts, t.Labels = Metrics{}, map[string]Artifact{}, maps.Clone(t.Record.Labels)
	if !t.Valid {
		return
	}
	dir := t.dir.File(record.ArtifactsDir)
	counters, err := ReadCounters(dir, t.Record.Counters)
	if err = cmp.Or(err, t.hashArtifacts(dir)); err != nil {
		t.invalidate("%s: %v", t.Dir, err)
	}
	t.counters = counters
	maps.Copy(t.Figures, counters.Numbers)
	for name, values := range counters.Series {
		if _, scalar := counters.Numbers[name]; !scalar {
			t.Figures.addSeries(name, values)
		}
	}
	if len(t.Record.Stages) == 0 {
		return
	}
	stage := t.Stages[0]
	t.Figures["wall_s"] = stage.Seconds
	t.Figures.set("exit_status", record.Number{Value: float64(stage.ExitStatus.Value), Known: stage.ExitStatus.Known})
	if peak := t.Resources.PeakRSSMB; peak.Known {
		t.Figures["peak_rss_kb"], t.Figures["peak_rss_bytes"] = peak.Value*(1<<10), peak.Value*(1<<20)
	}
}
