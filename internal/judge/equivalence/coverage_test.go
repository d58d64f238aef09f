package equivalence

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"loadcell/internal/record/logprobs"
)

const longReply = 400

// deepServer gives six prompts of 96 a long reply. Drift parts its texts from another's within some dozens of tokens.
type deepServer struct {
	drift float64
	// It turns into another model past a token of the text, or after so many that it has made itself in the condition `when`.
	pastToken, afterMaking int
	when                   logprobs.Condition
	cannotResume           bool
}

func (s deepServer) goOn(prompt int, given []logprobs.Place, tokens int, condition logprobs.Condition) logprobs.Reply {
	r := logprobs.Reply{Prompt: prompt, PromptSHA256: fmt.Sprint(prompt), Condition: condition, IsWhole: prompt%16 == 0, From: len(given)}
	state := uint64(prompt)
	follow := func(p logprobs.Place) { state, r.Text = 31*state+uint64(p.Token[0]), r.Text+p.Token }
	for _, p := range given {
		follow(p)
	}
	for i := range tokens {
		model := server{drift: s.drift}
		if (s.pastToken > 0 && len(given)+i >= s.pastToken) || (s.afterMaking > 0 && i >= s.afterMaking && (s.when == "" || s.when == condition)) {
			model.weights = 1
		}
		if condition == logprobs.Loaded {
			model.drift *= 2
		}
		r.Places = append(r.Places, model.reply(int(state>>1), logprobs.Idle, 0, rand.New(rand.NewPCG(1, 1))).Places[0])
		follow(r.Places[i])
	}
	return r
}

func (s deepServer) pass(baseline ...logprobs.Reply) []logprobs.Pass {
	pass := logprobs.Pass{InFlight: 4, Scope: &logprobs.Scope{ReplyTokens: longReply}}
	for prompt := range 96 {
		tokens := 2
		if prompt%16 == 0 {
			tokens = longReply
		}
		for _, condition := range []logprobs.Condition{logprobs.Idle, logprobs.Cached, logprobs.Loaded, logprobs.Repeat}[:3+prompt%2] {
			pass.Replies = append(pass.Replies, s.goOn(prompt, nil, tokens, condition))
		}
	}
	for _, r := range slices.Concat(pass.Replies, baseline) {
		if r.IsWhole && r.Condition != logprobs.Resumed && !s.cannotResume {
			end := s.goOn(r.Prompt, r.Places[:longReply-8], 8, logprobs.Resumed)
			end.Text = spell(&r, 0, end.From)
			pass.Replies = append(pass.Replies, end)
		}
	}
	return []logprobs.Pass{pass}
}

func TestCorruptionDeepInAReplyIsFoundAfterTheTextsHaveParted(t *testing.T) {
	const drift = 0.08
	baseline := deepServer{}.pass()
	for name, c := range map[string]struct {
		variant deepServer
		want    Verdict
		says    string
	}{
		"sound":                  {deepServer{drift: drift}, Equivalent, ""},
		"after 32, not resumed":  {deepServer{afterMaking: 32, cannotResume: true}, Different, "against A, 6 of 96 replies are corrupt"},
		"a spoiled cache":        {deepServer{drift: drift, afterMaking: 380}, Different, "against A, "},
		"a wrong window":         {deepServer{drift: drift, pastToken: 380}, Different, "against A, "},
		"only under load":        {deepServer{drift: drift, afterMaking: 380, when: logprobs.Loaded}, Different, "against itself, under load"},
		"parted and not resumed": {deepServer{drift: drift, afterMaking: 380, cannotResume: true}, Inconclusive, "replies of 400 tokens were compared only to token"},
	} {
		r := Of("A", "B", baseline, c.variant.pass(baseline[0].Replies...), limit)
		if r.Verdict != c.want || !strings.Contains(r.Note, c.says) || (c.want == Equivalent && r.Coverage.Depth.Value != longReply) {
			t.Errorf("%s: got %s, %q, %+v", name, r.Verdict, r.Note, r.Coverage)
		}
	}
}

func TestNoPartOfAWorkloadHidesInTheMean(t *testing.T) {
	// Eight prompts are of a rare class, and the longest.
	isRare := func(r *logprobs.Reply) bool { return r.Prompt%12 == 0 }
	with := func(change func(*logprobs.Reply)) server {
		return server{change: func(r *logprobs.Reply) {
			if isRare(r) {
				change(r)
			}
			r.Class, r.IsLongest, r.DataLine = map[bool]string{true: "rare", false: "common"}[isRare(r)], isRare(r), r.Prompt+1
		}}
	}
	sound, fails := with(func(*logprobs.Reply) {}), with(func(r *logprobs.Reply) { r.Error = "HTTP 400" })
	blurred := with(func(r *logprobs.Reply) {
		for _, p := range r.Places {
			p.Logprobs[0] -= 0.1
		}
	})
	tooLong := server{change: func(r *logprobs.Reply) {
		if r.IsLongest = isRare(r); r.IsLongest {
			r.Error = "HTTP 400"
		}
	}}
	oneFails := server{change: func(r *logprobs.Reply) {
		if r.IsLongest = r.Prompt == 0; r.IsLongest {
			r.Error = "HTTP 400"
		}
	}}
	oneIsLongest := server{change: func(r *logprobs.Reply) { r.IsLongest = r.Prompt == 0 }}
	for name, c := range map[string]struct {
		baseline, variant server
		classes           int
		want              Verdict
		says              string
	}{
		"sound":                      {sound, sound, 2, Equivalent, ""},
		"a class is off":             {sound, blurred, 2, Different, `the prompts of class "rare" have a mean KL`},
		"a class fails on both":      {fails, fails, 2, Inconclusive, "only 1 of the mix's 2 classes"},
		"a class was not sent":       {sound, sound, 3, Inconclusive, "only 2 of the mix's 3 classes"},
		"too long for both":          {tooLong, tooLong, 0, Equivalent, "8 more could not be compared"},
		"too long for only this one": {oneIsLongest, oneFails, 0, Inconclusive, "1 of 1 of the longest requests could not be compared"},
	} {
		passes := func(s server) []logprobs.Pass {
			pass := s.pass(0, 96, 1, rand.New(rand.NewPCG(1, 1)))
			pass.Scope = &logprobs.Scope{Rows: 500, Classes: c.classes}
			return []logprobs.Pass{pass}
		}
		r := Of("A", "B", passes(c.baseline), passes(c.variant), limit)
		if r.Verdict != c.want || !strings.Contains(r.Note, c.says) {
			t.Errorf("%s: got %s, %q", name, r.Verdict, r.Note)
		}
		if got := r.Coverage; name == "sound" && (got.RowsN.Value != 96 || got.RowsInFile.Value != 500 || got.ClassesN.Value != 2 || got.Depth.Value != 8) {
			t.Errorf("covered %+v", got)
		}
	}
}

func TestTimedRepliesThatDifferCountWhereNothingRounds(t *testing.T) {
	timed := func(requestsAndOutputs ...string) (all []logprobs.Timed) {
		for i, both := range requestsAndOutputs {
			all = append(all, logprobs.Timed{Request: both[:1], Output: both[1:], DataLine: i + 1})
		}
		return all
	}
	for name, c := range map[string]struct {
		variant   server
		base, own []logprobs.Timed
		want      Verdict
	}{
		"alike":                 {server{}, timed("ax", "ax", "by"), timed("ax", "by", "cz"), Equivalent},
		"one differs":           {server{}, timed("ax", "ax", "by"), timed("ax", "bz"), Inconclusive},
		"rounding may do that":  {server{drift: 0.001}, timed("ax", "ax", "by"), timed("ax", "bz"), Equivalent},
		"an unsteady baseline":  {server{}, timed("ax", "aw", "by"), timed("ax", "bz"), Equivalent},
		"not seen to be steady": {server{}, timed("ax", "by"), timed("ax", "bz"), Equivalent},
	} {
		a, b := server{}.pass(0, 96, 1, rand.New(rand.NewPCG(1, 1))), c.variant.pass(0, 96, 1, rand.New(rand.NewPCG(1, 1)))
		a.Scope, b.Scope = &logprobs.Scope{Timed: c.base}, &logprobs.Scope{Timed: c.own}
		if r := Of("A", "B", []logprobs.Pass{a}, []logprobs.Pass{b}, limit); r.Verdict != c.want || (c.want == Inconclusive) != strings.Contains(r.Note, "line 2 of the data") {
			t.Errorf("%s: got %s, %q", name, r.Verdict, r.Note)
		}
	}
}

func TestEnginesMayForceALengthInDifferentWays(t *testing.T) {
	goesOn := *placeOf(map[string]float64{"<eos>": .999, "a": .0005})
	bars := goesOn
	goesOn.Token, bars.Token = "<eos>", "a"
	for _, isWhole := range []bool{true, false} {
		if p := pairOf(&logprobs.Reply{IsWhole: isWhole, Places: []logprobs.Place{goesOn}}, &logprobs.Reply{Text: "a", Places: []logprobs.Place{bars}}); p.ruledOut == isWhole {
			t.Errorf("whole %v: got %+v", isWhole, p)
		}
	}
}

func TestNoURLGoesUnchecked(t *testing.T) {
	for _, c := range []struct {
		urls, prompts int
		want          Verdict
	}{{48, 96, Equivalent}, {49, 96, Inconclusive}, {49, 192, Equivalent}} {
		passOf := func(urls int) []logprobs.Pass {
			pass := server{}.pass(0, c.prompts, 1, rand.New(rand.NewPCG(1, 1)))
			pass.Scope = &logprobs.Scope{URLs: urls}
			return []logprobs.Pass{pass}
		}
		r := Of("A", "B", passOf(1), passOf(c.urls), limit)
		if r.Verdict != c.want || r.Open != (c.want == Inconclusive) || r.Open != strings.Contains(r.Note, "only 48 of the 49 URLs") {
			t.Errorf("%+v: got %s, %q", c, r.Verdict, r.Note)
		}
	}
}
