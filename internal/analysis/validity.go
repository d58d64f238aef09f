package analysis

import (
	"fmt"

	"loadcell/internal/record"
)

const (
	// A client above busyClient of what it can use may be timing itself.
	busyClient      = 0.8
	saturatedClient = 0.95
	// sharedChunkLimit is the share of chunks that may lack a time of their own.
	sharedChunkLimit = 0.01
	// One reply in burstShare may come at once by chance, from a server that was held up.
	burstShare = 20
	// noticeableLagMS changes the arrival pattern, though the trial stays valid.
	noticeableLagMS = 50
)

// InvariantMeaning says what it means that an invariant is broken.
var InvariantMeaning = map[string]string{
	InvariantCohort:     "no request was sent inside the window",
	InvariantWindow:     "the window has no length",
	InvariantTimestamps: "a request's times are not in the order scheduled, admitted, completed",
	InvariantLatencies:  "a request has a negative TTFT or TPOT",
	InvariantExact:      "a successful reply is not as long as was asked",
}

func (t *Trial) invalidate(format string, args ...any) {
	t.InvalidBecause = append(t.InvalidBecause, fmt.Sprintf(format, args...))
	t.Valid, t.Feasible, t.Sustained.Value = false, false, false
}

func (t *Trial) blameClient(format string, args ...any) {
	t.invalidate(format, args...)
	t.ClientLimited = true
}

func (t *Trial) warn(format string, args ...any) {
	t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
}

// judgeValidity words what the score found, and adds what only a live trial knows.
func (t *Trial) judgeValidity(clientErrors Failure) {
	t.judgeStart()
	t.judgeShards()
	t.judgeCompleteness()
	t.judgeInvariants()
	if t.TargetExit != nil {
		t.invalidate("%s; see the server's log", t.TargetExit)
	}
	sender, startedLate := t.latestSender()
	if !t.ScheduleValid && !startedLate {
		t.blameClient("%s sent a request more than 1 s late; lower the load, or give the client a core of its own", sender)
	}
	if !t.OfferedRateValid && t.CohortN > 0 && !startedLate {
		t.blameClient("loadcell offered %.4g requests/s, more than 5%% from its schedule; lower the rate, or give loadcell a core of its own", t.AchievedOfferedRPS.Value)
	}
	if clientErrors.N > 0 {
		t.blameClient("%d requests failed on this machine, not on the server (%s); %s", clientErrors.N, clientErrors.Example, record.ClientStep(clientErrors.Example))
	}
	if t.clientLoad() > saturatedClient {
		t.blameClient("loadcell used %.0f%% of the CPU that it can, so these are its times and not the server's; lower the load", t.clientLoad()*100)
	}
	if n := t.Doubts.InputCutN; n > 0 {
		t.invalidate("the server cut %d of %d prompts short without saying so (it counted at most %.0f tokens); raise its context length, or lower --input-tokens", n, t.SuccessN, t.InputTokens.Max.Value)
	}
}

func (t *Trial) judgeCompleteness() {
	covered := fmt.Sprintf("the figures cover the %.1f s in which every request was followed to its end", t.CleanSeconds)
	if t.CohortN == 0 {
		covered = "no measured request had ended yet"
	}
	switch sent := t.Record.SentN; t.Status {
	case record.Complete, record.StoppedEarly:
		// Only under a looser SLO than the run's own can this be so.
		if t.StoppedEarly && t.CohortN-t.PassN <= MissesAllowed(JudgeOf(&t.Record, t.SLO).Loosest(), t.TargetRateRPS.Value, t.Record.WindowS.Value) {
			t.invalidate("the trial was stopped early under another SLO, and might have met this one")
		}
		if sent.Known && sent.Value != t.RecordedN {
			t.invalidate("%d requests were sent, but %s has %d; the file was changed or not copied whole", sent.Value, record.RequestsFile, t.RecordedN)
		}
	case record.Interrupted:
		t.invalidate("the trial was interrupted; %s", covered)
	case record.Overwhelmed:
		t.blameClient("%s", t.Record.Error)
	case record.Failed:
		t.invalidate("%s", t.Record.Error)
	default:
		t.invalidate("the trial did not finish: loadcell was killed, or is still running; %s", covered)
	}
}

func (t *Trial) judgeInvariants() {
	for _, name := range t.Invariants.Broken() {
		switch {
		case name == InvariantExact:
			t.invalidate("%d of %d replies are not as long as was asked (the shortest has %.0f tokens), which breaks the invariant %s; if the context filled up, raise it, or else accept any length with --natural-output",
				t.SuccessN-t.ExactOutputN, t.SuccessN, t.OutputTokens.Min.Value, name)
		case (t.Status != record.Complete || t.lacksShard()) && (name == InvariantCohort || name == InvariantWindow):
			// Said already.
		case name == InvariantCohort:
			t.invalidate("%s (%s); make --duration longer than one request takes", InvariantMeaning[name], name)
		default:
			t.invalidate("%s (%s)", InvariantMeaning[name], name)
		}
	}
}

// clientLoad is the share of its CPU that the client used.
func (t *Trial) clientLoad() float64 {
	// Over a moment, start-up is all that would be measured.
	if t.Client.CPULimitPct == 0 || t.Record.EndedS.Value < 1 {
		return 0
	}
	return t.Client.CPUPct.Value / t.Client.CPULimitPct
}

func (t *Trial) addWarnings() {
	d := t.Doubts
	t.Warnings = append(t.Warnings, t.Record.Server.Notes...)
	if why := t.Record.Server.NaturalOutput; why != "" {
		t.warn("output lengths are not exact, because %s; compare runs only where their lengths agree", why)
	}
	if d.EstimatedN > 0 {
		t.warn("the server gave no token counts for %d of %d replies, so they are estimates (a chunk or a word for a token), as are TPOT and tokens/s", d.EstimatedN, t.SuccessN)
	}
	if d.InputOffN > d.InputCutN {
		t.warn("%d of %d prompts are more than 1%% and 2 tokens from the length asked for: %s", d.InputOffN, t.SuccessN, t.whyInputIsOff())
	}
	if d.HiddenTokensN > 0 {
		t.warn("%d replies count reasoning tokens that were never streamed, so TTFT includes the thinking and TPOT reads low", d.HiddenTokensN)
	}
	if d.BurstN*burstShare > t.SuccessN {
		t.warn("%d of %d replies arrived in one burst, so their TTFT is the whole wait and their TPOT means nothing; a proxy may be buffering the stream", d.BurstN, t.SuccessN)
	} else if share := float64(d.SharedChunksN) / float64(max(d.ChunksN, 1)); share > sharedChunkLimit {
		t.warn("%.1f%% of chunks were read together with a later one and have its time, which blurs ITL; the server sent them together, or loadcell was short of CPU", share*100)
	}
	if t.Transport == "kernel" && float64(d.ReadTimedChunksN) > sharedChunkLimit*float64(d.ChunksN) {
		t.warn("the kernel gave no usable time for %d of %d chunks, which were timed when read, up to 2 ms late", d.ReadTimedChunksN, d.ChunksN)
	}
	if cached := t.CachedTokens.Mean.Value; !t.Record.SharesPrefixes && cached > max(t.InputTokens.Mean.Value/2, 32) {
		t.warn("the server found %.0f of %.0f prompt tokens in its cache, so TTFT is not that of a new prompt; it has seen them before: change --nonce or, with --data, add --data-nonce", cached, t.InputTokens.Mean.Value)
	}
	t.warnOfLoad()
}

func (t *Trial) whyInputIsOff() string {
	if overhead := t.Record.Server.Calibration.Overhead; t.InputTokens.Min.Value <= overhead+2 {
		return fmt.Sprintf("the server's template alone takes %.0f tokens", overhead)
	}
	if t.Record.Server.Calibration.PerWord == 0 {
		return "without the probe they are not calibrated"
	}
	return "the server does not count every word alike"
}

func (t *Trial) warnOfLoad() {
	if n := t.Queued.N; n > 0 {
		t.warn("%d of %d requests waited at the cap of %d, a median of %.0f ms and at most %.0f ms, which counts toward their TTFT and E2E", n, t.SuccessN, t.Record.Concurrency, t.Queued.P50.Value, t.Queued.Max.Value)
	}
	if load := t.clientLoad(); load > busyClient && load <= saturatedClient {
		t.warn("loadcell used %.0f%% of the CPU that it can; at a higher load it would be the bottleneck", load*100)
	}
	if lag := t.ScheduleLag.P99.Value; t.ScheduleValid && lag > noticeableLagMS {
		t.warn("loadcell sent requests up to %.0f ms late (p99); TTFT from the scheduled time is %.0f ms at p99", lag, t.TTFTFromScheduled.P99.Value)
	}
	if t.Feasible && t.Sustained == record.Some(false) && !t.Role.IsSearch() {
		t.warn("%s", t.backlogMessage())
	}
	e2e := t.E2E.P50.Value / 1000
	// An open loop fills up over one request's length; a closed one is full from the start.
	if t.Record.WindowS.Known && t.Sustained.Value && !t.Role.IsSearch() && e2e-t.Record.WarmupS > 0.02*t.CleanSeconds {
		t.warn("a request takes %.3g s, longer than the warm-up, so the window began before the load was full and throughput reads low; raise --warmup", e2e)
	}
}

func (t *Trial) backlogMessage() string {
	return fmt.Sprintf("the server is not keeping up: latency grows by %.0f ms every second, so a longer trial at this rate would miss the SLO; `loadcell capacity` finds the rate that it sustains", t.BacklogGrowth.Value*1000)
}
