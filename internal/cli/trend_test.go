package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadcell/internal/judge/trend"
	"loadcell/internal/kit/textfile"
	"loadcell/internal/record"
)

// night is a run of which only run.json and summary.json were kept.
type night struct {
	tpot   float64
	engine string
}

// writeNights writes a history with 1% of noise, and lets each night be changed. They count from 1.
func writeNights(t testing.TB, n int, change func(number int, n *night)) string {
	t.Helper()
	folder := t.TempDir()
	for i := 1; i <= n; i++ {
		one := night{tpot: 10 + 0.1*float64(i*7%3-1), engine: "1.0"}
		change(i, &one)
		dir, err := record.Create(filepath.Join(folder, fmt.Sprint("night-", i)), record.Run{
			Format: record.Format, Created: time.Now().AddDate(0, 0, i-n).Format(time.RFC3339), Labels: map[string]string{"night": fmt.Sprint(i), "note": "<b>|\x1b[2J"},
			Experiment: record.Plan{Variants: []record.Variant{{Name: "v"}}, Workloads: []record.Workload{{Name: "w", Concurrency: 4}}},
		})
		if err == nil {
			err = textfile.WriteJSON(filepath.Join(dir.Path, record.SummaryFile), json.RawMessage(fmt.Sprintf(`{"format": 1, "doubts": [],
				"cells": [{"variant": "v", "workload": "w", "metrics": {"tpot_ms.p50": {"median": %v}}}],
				"trials": [{"variant": "v", "workload": "w", "role": "measure", "status": "complete", "engine": "e", "engine_version": %q, "cohort_n": 100, "success_n": 100,
					"output_tokens": {"mean": 100, "finite_n": 100}, "successful": {"tpot_ms": {"p90": %[1]v}}}]}`,
				one.tpot, one.engine)))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func from(first int, change func(*night)) func(int, *night) {
	return func(number int, n *night) {
		if number >= first {
			change(n)
		}
	}
}

func TestTrendNamesTheFirstSlowNight(t *testing.T) {
	t.Parallel()
	folder := writeNights(t, 10, from(7, func(n *night) {
		n.tpot *= 1.12
		n.engine = "1.1"
	}))
	for _, metric := range []string{"tpot_ms.p50", "tpot_ms.p90"} {
		changes := decodeJSON[trend.Trend](t, loadcell(t, "trend", folder, "--json", "--metric", metric).wantStatus(0).stdout).Changes
		if len(changes) != 1 || changes[0].Labels["night"] != "7" || changes[0].Verdict != "worse" || changes[0].Ratio.Value < 1.11 || changes[0].Ratio.Value > 1.13 {
			t.Fatalf("%s: got %+v", metric, changes)
		}
	}
	text := loadcell(t, "trend", folder).wantStatus(0).wantStdout("It got worse at night-7", "1.1").stdout
	page, markdown := readFile(t, folder, "trend.html"), readFile(t, folder, "trend.md")
	wantPhrases(t, markdown, "engine e 1.0 → e 1.1", `&lt;b&gt;\|`)
	if strings.Contains(text+page+markdown, "\x1b") || strings.Contains(page, "<b>|") {
		t.Error("a label is not shown as text")
	}
	loadcell(t, "trend", folder, "--metric", "tpot_ms.p5O").wantStatus(2).wantStderr("did you mean")
	loadcell(t, "trend", folder, "--since", "night=7", "--gate").wantStatus(3)
}

func TestTrendExitsWithItsGate(t *testing.T) {
	t.Parallel()
	for nights, status := range map[int]int{5: 3, 11: 0, 12: 1} {
		folder := writeNights(t, nights, from(12, func(n *night) { n.tpot *= 1.2 }))
		loadcell(t, "trend", folder, "--gate").wantStatus(status)
		loadcell(t, "trend", "--gate", `ratio("tpot_ms.p50") <= 1.05`, folder).wantStatus(status)
	}
}

func TestTrendDoesNotPassAfterANightThatCouldNotBegin(t *testing.T) {
	t.Parallel()
	folder := writeNights(t, 11, func(int, *night) {})
	tonight := filepath.Join(folder, "night-12")
	loadcell(t, "bench", "localhost:1", "--out", tonight).wantStatus(exitUnmeasured)
	loadcell(t, "trend", folder, "--gate").wantStatus(exitInconclusive).wantStdout("is empty")
	loadcell(t, "bench", startSim(t), "--requests", "2", "--output-tokens", "2", "--out", tonight).wantStatus(exitOK)
}

func TestTrendReadsRunsOfEarlierReleases(t *testing.T) {
	t.Parallel()
	got := decodeJSON[trend.Trend](t, loadcell(t, "trend", "testdata/format1", "--json", "--out", t.TempDir()).wantStatus(0).stdout)
	if got.RunsN != 5 || len(got.Skipped) > 0 {
		t.Errorf("got %d runs, and skipped %v", got.RunsN, got.Skipped)
	}
}

func TestLabelsAreKeptWithoutCredentials(t *testing.T) {
	t.Parallel()
	const key, commit = "hf_abcdefghij0123456789ABCDEFGH", "commit=3f786850e387550fdab836ed7e6dc881de23001b"
	run := newRunPath(t)
	loadcell(t, "bench", startSim(t), "--requests", "2", "--output-tokens", "2", "--out", run, "--label", commit, "--label", "flags=a=1,b", "--label", "hf_token="+key)
	for _, name := range []string{record.RunFile, record.SummaryFile, record.ReportFile} {
		text := readFile(t, run, name)
		wantPhrases(t, text, strings.TrimPrefix(commit, "commit="), "a=1,b")
		if strings.Contains(text, key) {
			t.Errorf("%s has the key", name)
		}
	}
	loadcell(t, "bench", "localhost:1", "--label", "commit").wantStatus(2).wantStderr("want KEY=VALUE")
}

// BenchmarkTrend gives the time for 1,000 runs over that for 100. Each is a real run's summary with other figures.
func BenchmarkTrend(b *testing.B) {
	source := filepath.Join(b.TempDir(), "run")
	if err := os.CopyFS(source, os.DirFS("testdata/format1/bench")); err != nil {
		b.Fatal(err)
	}
	Run(b.Context(), []string{"report", source}, io.Discard, io.Discard)
	dir, _ := record.Open(source)
	summary, err := os.ReadFile(filepath.Join(source, record.SummaryFile))
	folders, took := [2]string{b.TempDir(), b.TempDir()}, [2]time.Duration{}
	for i, n := range []int{100, 1000} {
		for number := 0; number < n && err == nil; number++ {
			dir.Run.Created = time.Unix(int64(number)*86400, 0).Format(time.RFC3339)
			path := filepath.Join(folders[i], fmt.Sprint(number))
			if _, err = record.Create(path, dir.Run); err == nil {
				err = os.WriteFile(filepath.Join(path, record.SummaryFile), []byte(strings.ReplaceAll(string(summary), `"median": 1.87`, fmt.Sprintf(`"median": 1.8%d`, number*7%10))), 0o666)
			}
		}
	}
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		for i, folder := range folders {
			start := time.Now()
			if status := Run(b.Context(), []string{"trend", folder}, io.Discard, io.Discard); status != 0 {
				b.Fatal("exit status ", status)
			}
			took[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(took[1])/float64(took[0]), "times-as-long")
}
