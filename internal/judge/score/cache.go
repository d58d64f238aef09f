package score

import (
	"cmp"
	"fmt"
	"slices"

	"loadcell/internal/judge/score/ledger"
	"loadcell/internal/judge/score/session"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/record"
)

// Prefixes adds up a trial's measured successes, and apart those of them that missed the SLO.
type Prefixes struct{ All, Missed session.Use }

func (p *Prefixes) add(row *Row, use session.Use) {
	if !row.Request.Success {
		return
	}
	if p.All.Add(use); !row.Passed() {
		p.Missed.Add(use)
	}
}

// addHitRates sets the cache's hit rate beside the best, where the workload says what it repeats.
// The server's counters stand in for replies that have no count.
func (t *Trial) addHitRates(p Prefixes) {
	if !t.Record.SharesPrefixes || t.Terms.Workload.IsTrace() {
		return
	}
	for _, g := range slices.Concat(t.Classes, t.Turns, t.Ramp, t.URLs, t.Replicas) {
		g.Cache = g.Use.Cache()
	}
	t.Prefixes = p
	t.Cache = p.All.Cache()
	t.HitRate = cmp.Or(t.HitRate, t.Resources.PrefixHitRate)
	t.BestHitRate.Value = max(t.BestHitRate.Value, t.HitRate.Value)
}

const (
	// prefixSlack allows for a shared prefix that is made of words, and so only about as long as asked.
	prefixSlack = 1.05
	// A file's shared start is a share of a row's bytes, so it only roughly is one of tokens.
	roughly = 0.15
	// Hits beyond the template matter if they are over fewTokens and notableShare of the prompt, or nearly all of it.
	fewTokens, notableShare, nearlyAll = 32, 0.25, 0.9
)

// judgeCache withdraws a hit rate that is not the trial's, and notes hits that the workload did not ask for.
func (t *Trial) judgeCache(prompts *ledger.Prompts) {
	if tokens, found := prompts.Leap(); found && t.Resources.PrefixHitRate.Known {
		t.Resources.PrefixHitRate = record.Number{}
		t.unmeasured(fmt.Sprintf("no prefix hit rate: the server's count of prompt tokens leapt by %.0f, far more than was sent, "+
			"as when a balancer passes scrapes to several replicas or another client sends a burst; name each replica with --metrics-url", tokens))
	}
	if t.Resources.PrefixHitRate.Known && prompts.RestsOnOneStep(t.Record.WarmupS) {
		t.Resources.PrefixHitRate = record.Number{}
		t.unmeasured("no prefix hit rate: the server's counters do not match the prompts that were sent, and the rate would rest on one scrape, " +
			"as when a balancer passes it to another replica; run for longer, or name each replica with --metrics-url")
	}
	input := t.InputTokens.Mean.Value
	// SGLang leaves a count of zero out, so the mean is over all replies.
	cached := t.CachedTokens.Mean.Value * float64(t.CachedTokens.FiniteN) / float64(max(t.InputTokens.FiniteN, 1))
	if t.isUnaskedHit(cached) {
		t.noteCached("the server found", cached)
	} else if rate := t.Resources.PrefixHitRate; rate.Known {
		if counted := prompts.OwnShare(rate.Value) * input; t.isUnaskedHit(counted) {
			t.noteCached("by its counters, the server found about", counted)
		}
	}
}

func (t *Trial) templateTokens() float64 {
	return cmp.Or(t.Record.Server.Calibration.Overhead, float64(t.Record.Server.TemplateTokens)) * t.BatchSize.Mean.Or(1)
}

// askedPrefix returns the longest prefix that the workload shares on purpose.
func (t *Trial) askedPrefix() int {
	longest := t.Terms.Workload.PrefixTokens * t.Terms.Workload.Batch()
	for _, class := range t.Terms.Workload.Mix {
		longest = max(longest, class.PrefixTokens*class.Batch())
	}
	return longest
}

// isUnaskedHit reports whether so many cached tokens a prompt matter, beyond the chat template and the prefix that was asked for.
func (t *Trial) isUnaskedHit(cached float64) bool {
	if t.Record.Conversations || (t.Record.SharesPrefixes && t.askedPrefix() == 0) { // how much these share is not known
		return false
	}
	shared := t.templateTokens() + prefixSlack*float64(t.askedPrefix())
	hit := cached - shared
	prompt := t.InputTokens.Mean.Value - shared
	return prompt > 0 && (hit > max(fewTokens, notableShare*prompt) || hit > max(nearlyAll*prompt, 1))
}

func (t *Trial) noteCached(found string, cached float64) {
	input := t.InputTokens.Mean.Value
	template := t.templateTokens()
	found = fmt.Sprintf("%s %.0f of %.0f prompt tokens in its cache", found, cached, input)
	if asked := t.askedPrefix(); asked > 0 {
		found += fmt.Sprintf(", where %d were meant to be shared", asked)
	}
	again := verdict.Raise(verdict.CachedPrompts, "%s, so TTFT is not that of a new prompt", found)
	switch shared := t.Record.SharedStart; {
	case shared > 0 && (cached-template)/(input-template) < shared+roughly:
		t.note(verdict.Raise(verdict.CachedPrompts, "%s: the file's prompts begin alike, as with a shared system prompt, so TTFT is that of the rest", found).
			Then("that is right if your traffic shares it too; --data-nonce makes each prompt wholly new"))
	case t.Terms.Workload.Data != nil && !t.Terms.Workload.Data.Nonce:
		t.note(again.Then("it has seen them before: add --data-nonce"))
	default:
		t.note(again.Then("it has seen them before: change --nonce"))
	}
}

// unaskedHits returns the share of prompt tokens that the server had cached, beyond what the workload's prompts have in common.
func (t *Trial) unaskedHits(prompts *ledger.Prompts) float64 {
	// A trace's rows may share any part.
	if t.Terms.Workload.IsTrace() || (len(t.Turns) > 0 && t.Turns[0].place > 0) {
		return 0
	}
	input, hits, row := t.InputTokens, t.CachedTokens, t.InputTokens.Mean.Value
	// A later turn repeats the earlier ones, so only the first can tell.
	if len(t.Turns) > 0 {
		input = t.Turns[0].InputTokens
		hits = t.Turns[0].CachedTokens
		row = t.Turns[len(t.Turns)-1].InputTokens.Mean.Value
	}
	cached := hits.Mean.Value * float64(hits.FiniteN) / float64(max(input.FiniteN, 1))
	if rate := t.Resources.PrefixHitRate; rate.Known && cached == 0 && !t.Record.Conversations {
		cached = prompts.OwnShare(rate.Value) * input.Mean.Value
	}
	shared := t.Record.SharedStart + min(t.Record.SharedStart, roughly)
	asked := t.templateTokens() + prefixSlack*float64(t.askedPrefix()) + shared*row
	unasked, rest := cached-asked, input.Mean.Value-asked
	if rest <= 0 || unasked <= min(fewTokens, max(nearlyAll*rest, 1)) {
		return 0
	}
	return unasked / input.Mean.Value
}
