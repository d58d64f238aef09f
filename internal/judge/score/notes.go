package score

import (
	"fmt"

	"loadcell/internal/judge/verdict"
)

const (
	// A client above busyClient of what it can use is near to timing itself.
	busyClient = 0.8
	// sharedChunkLimit is the share of chunks that may lack a time of their own.
	sharedChunkLimit = 0.01
	// noticeableLagMS changes the arrival pattern, though the trial stays valid.
	noticeableLagMS = 50
)

// note adds a doubt that changes no verdict.
func (t *Trial) note(d verdict.Doubt) { t.notes = append(t.notes, d) }

func (t *Trial) remark(format string, args ...any) {
	t.note(verdict.Raise(verdict.Remark, format, args...))
}

// addNotes says what else a reader of a trial's figures should know.
func (t *Trial) addNotes() {
	odd := t.Oddities
	for _, text := range t.Record.Server.Notes {
		t.remark("%s", text)
	}
	if why := t.Record.Server.NaturalOutput; why != "" {
		t.note(verdict.Raise(verdict.InexactLengths, "output lengths are not exact, because %s", why).Then("compare runs only where their lengths agree"))
	}
	if odd.EstimatedN > 0 {
		t.note(verdict.Raise(verdict.EstimatedTokens, "the server gave no token counts for %d of %d replies, so they are estimates (a chunk or a word for a token), as are TPOT and tokens/s", odd.EstimatedN, t.SuccessN))
	}
	if odd.InputOffN > odd.InputCutN {
		t.note(verdict.Raise(verdict.PromptsOff, "%d of %d prompts are more than 1%% and 2 tokens from the length asked for: %s", odd.InputOffN, t.SuccessN, t.whyInputIsOff()))
	}
	if odd.HiddenTokensN > 0 {
		t.note(verdict.Raise(verdict.HiddenTokens, "%d replies count reasoning tokens that were never streamed, so TTFT includes the thinking, and TPOT is that of the answer alone", odd.HiddenTokensN))
	}
	if share := float64(odd.SharedChunksN) / float64(max(odd.ChunksN, 1)); share > sharedChunkLimit && 2*odd.BurstN <= t.SuccessN {
		t.note(verdict.Raise(verdict.SharedChunks, "%.1f%% of chunks were read together with a later one and have its time, which blurs ITL", share*100).
			Then("the server sent them together, or loadcell was short of CPU"))
	}
	if t.Transport == "kernel" && float64(odd.ReadTimedChunksN) > sharedChunkLimit*float64(odd.ChunksN) {
		t.note(verdict.Raise(verdict.ReadTimed, "the kernel gave no usable time for %d of %d chunks, which were timed when read, up to 2 ms late", odd.ReadTimedChunksN, odd.ChunksN))
	}
	if made := t.Evidence.Calls; made.Unjudged() > 0 {
		text, next := made.WhyUnjudged(t.Record.ExactOutput)
		t.note(verdict.Raise(verdict.UnjudgedCalls, "%s", text).Then(next))
	}
	t.noteLoad()
}

func (t *Trial) whyInputIsOff() string {
	if overhead := t.Record.Server.Calibration.Overhead; t.InputTokens.Min.Value <= overhead+2 {
		return fmt.Sprintf("the server's template alone takes %.0f tokens", overhead)
	}
	if t.Record.Server.Calibration.PerWord == 0 {
		return "without the probe they are not calibrated"
	}
	if odd := t.Oddities; t.Terms.Workload.Text != nil {
		why := "a passage is not always split as it is within the whole text"
		if t.Record.Server.Text.Estimated {
			why = "the server does not say where its tokens begin in the text, so they were estimated"
		}
		return fmt.Sprintf("%s; prompts are off by %.1f%% on average, and by %.1f%% at most", why, 100*odd.offShare/float64(t.SuccessN), 100*odd.mostOffShare)
	}
	return "the server does not count every word alike"
}

func (t *Trial) noteLoad() {
	if n := t.Queued.N; n > 0 {
		t.note(verdict.Raise(verdict.WaitedAtCap, "%d of %d requests waited at the cap of %d, a median of %.0f ms and at most %.0f ms, which counts toward their TTFT and E2E",
			n, t.SuccessN, t.Record.Concurrency, t.Queued.P50.Value, t.Queued.Max.Value))
	}
	if load := verdict.ClientLoad(&t.Record); load > busyClient && load <= verdict.SaturatedClient {
		t.note(verdict.Raise(verdict.ClientNearLimit, "loadcell used %.0f%% of the CPU that it can", load*100).Then("at a higher load it would be the bottleneck"))
	}
	if lag := t.ScheduleLag.P99.Value; t.ScheduleValid && lag > noticeableLagMS {
		t.note(verdict.Raise(verdict.SomeLag, "the client sent requests up to %.0f ms late (p99); TTFT from the scheduled time is %.0f ms at p99", lag, t.TTFTFromScheduled.P99.Value))
	}
	// An open loop fills up over one request's length.
	if e2e := t.E2E.P50.Value / 1000; t.Record.WindowS.Known && t.Sustained.Value && !t.Record.Role.IsSearch() && e2e-t.Record.WarmupS > 0.02*t.CleanSeconds {
		t.note(verdict.Raise(verdict.ShortWarmup, "a request takes %.3g s, longer than the warm-up, so the window began before the load was full and throughput reads low", e2e).Then("raise --warmup"))
	}
}
