package trend

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/textfile"
	"loadcell/internal/record"
)

func TestASweepMustDoTheWorkOfEarlierOnes(t *testing.T) {
	t.Parallel()
	for says, c := range map[string]struct {
		change func(*night)
		want   verdict.Verdict
	}{
		"times the stable stretch": {func(*night) {}, verdict.Pass},
		"failed 3 of 100":          {func(n *night) { n.failed = 3 }, verdict.Inconclusive},
		"output length":            {func(n *night) { n.replyTokens = 80 }, verdict.Inconclusive},
	} {
		wantGate(t, NoWorse, c.want, says, nights(t, 12, func(number int, n *night) {
			n.metric, n.run.Experiment.Workloads[0].Sweep = "output_tokens_per_s", &record.Sweep{}
			from(12, c.change)(number, n)
		}))
	}
}

func TestOfASearchOnlyFailuresAtLoadsThatHeldCount(t *testing.T) {
	t.Parallel()
	for wasSustained, want := range map[bool]verdict.Verdict{false: verdict.Pass, true: verdict.Inconclusive} {
		folder := nights(t, 12, func(_ int, n *night) { n.run.Experiment.Workloads[0].Search = &record.Search{} })
		for number := 1; number <= 12; number++ {
			const trial = `{"variant": "v", "workload": "w", "role": "anchor", "status": "complete", "sustained": %v, "cohort_n": 100, "success_n": %d}`
			must(t, textfile.WriteJSON(filepath.Join(folder, fmt.Sprint("night-", number), record.SummaryFile), json.RawMessage(fmt.Sprintf(
				`{"format": 1, "doubts": [], "cells": [{"variant": "v", "workload": "w", "metrics": {"capacity_rps": {"median": 10}}}], "trials": [`+trial+`, `+trial+`]}`,
				true, 100, wasSustained, 100-4*(number/12)))))
		}
		wantGate(t, NoWorse, want, "", folder)
	}
}

func TestTheThroughputOfEmbeddingsIsFollowed(t *testing.T) {
	t.Parallel()
	for _, sweep := range []*record.Sweep{nil, {}} {
		wantGate(t, NoWorse, verdict.Fail, "inputs_per_s", nights(t, 12, func(number int, n *night) {
			n.metric, n.run.Experiment.Workloads[0].Sweep = "inputs_per_s", sweep
			from(12, func(n *night) { n.tpot /= 2 })(number, n)
		}))
	}
}
