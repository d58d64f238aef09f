package equivalence

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

const limit = 0.01

var words = strings.Fields("amber basin cedar delta ember flint grove heron ivory jetty kelp larch")

// server is a model with four likely words at each of eight places.
type server struct {
	// weights chooses the model. Drift is a fixed error in its logits; noise and batchNoise are fresh ones.
	weights                  uint64
	drift, noise, batchNoise float64
	// corrupt is the share of replies in the condition `when` that turn into another model's part-way.
	corrupt float64
	when    logprobs.Condition
	change  func(*logprobs.Reply)
}

func (s server) reply(prompt int, condition logprobs.Condition, seed uint64, random *rand.Rand) logprobs.Reply {
	const places, listed = 8, 4
	r := logprobs.Reply{Prompt: prompt, PromptSHA256: fmt.Sprint(prompt), Condition: condition, InputTokens: record.Some(100 + prompt%50)}
	source := rand.NewPCG(0, 0)
	model, state, noise, corruptAt := rand.New(source), seed<<32+s.weights<<16+uint64(prompt), s.noise, -1
	if condition == logprobs.Loaded {
		noise += s.batchNoise
	}
	if condition == s.when && random.Float64() < s.corrupt {
		corruptAt = random.IntN(places)
	}
	for i := range places {
		if i == corruptAt {
			state = random.Uint64()
		}
		source.Seed(state, uint64(i))
		first := model.IntN(len(words))
		place := logprobs.Place{Top: make([]string, listed), Logprobs: make([]float32, listed)}
		var logits [listed]float64
		var logit, total float64
		for rank := range listed {
			logits[rank] = logit + s.drift*model.NormFloat64() + noise*random.NormFloat64()
			total += math.Exp(logits[rank])
			logit -= 2 * model.ExpFloat64()
		}
		for rank := range listed {
			place.Top[rank], place.Logprobs[rank] = words[(first+rank)%len(words)], float32(logits[rank]-math.Log(total))
		}
		chosen := slices.Index(place.Logprobs, slices.Max(place.Logprobs))
		place.Token = place.Top[chosen]
		state += uint64(chosen) << 56
		r.Text += place.Token
		r.Places = append(r.Places, place)
	}
	if s.change != nil {
		s.change(&r)
	}
	return r
}

func (s server) pass(first, prompts int, seed uint64, random *rand.Rand) logprobs.Pass {
	pass := logprobs.Pass{InFlight: 16}
	for prompt := first; prompt < first+prompts; prompt++ {
		for _, condition := range []logprobs.Condition{logprobs.Idle, logprobs.Cached, logprobs.Loaded, logprobs.Repeat}[:3+prompt%2] {
			pass.Replies = append(pass.Replies, s.reply(prompt, condition, seed, random))
		}
	}
	return pass
}

// settle takes passes as the study does.
func settle(baseline, variant server, seed uint64, limit float64) (r *Result) {
	random, first := rand.New(rand.NewPCG(seed, 1)), 0
	var a, b []logprobs.Pass
	for _, prompts := range logprobs.Sizes {
		a, b = append(a, baseline.pass(first, prompts, seed, random)), append(b, variant.pass(first, prompts, seed, random))
		if r = Of("A", "B", a, b, limit); !r.Open {
			break
		}
		first += prompts
	}
	return r
}

func TestSeededSimulations(t *testing.T) {
	const runs = 200
	sound := server{batchNoise: 0.1}
	for name, c := range map[string]struct {
		variant server
		want    Verdict
		says    string
		least   int
	}{
		"sound":          {sound, Equivalent, "", 196},
		"under load":     {server{batchNoise: 0.1, corrupt: 0.05, when: logprobs.Loaded}, Different, "against itself, under load (16 in flight), ", 190},
		"on a cache hit": {server{batchNoise: 0.1, corrupt: 0.05, when: logprobs.Cached}, Different, "against itself, on a cache hit, ", 190},
	} {
		right := 0
		for seed := range uint64(runs) {
			if r := settle(sound, c.variant, seed, limit); r.Verdict == c.want && strings.HasPrefix(r.Note, c.says) {
				right++
			}
		}
		if t.Logf("%s: %s in %d of %d", name, c.want, right, runs); right < c.least {
			t.Errorf("%s: want at least %d", name, c.least)
		}
	}
}

func placeOf(probabilities map[string]float64) *logprobs.Place {
	p := &logprobs.Place{}
	for token, probability := range probabilities {
		p.Top, p.Logprobs = append(p.Top, token), append(p.Logprobs, float32(math.Log(probability)))
	}
	return p
}

func TestDivergence(t *testing.T) {
	type top = map[string]float64
	for name, c := range map[string]struct {
		p, q top
		want float64
	}{
		"the same":       {top{"a": .6, "b": .3}, top{"a": .6, "b": .3}, 0},
		"all listed":     {top{"a": .5, "b": .5}, top{"a": .9, "b": .1}, .5*math.Log(.5/.9) + .5*math.Log(.5/.1)},
		"a lump":         {top{"a": .5, "b": .2}, top{"a": .6, "b": .3}, .5*math.Log(.5/.6) + .2*math.Log(.2/.3) + .3*math.Log(.3/.1) + .3*math.Pow(math.Log(.5/.6)-math.Log(.2/.3), 2)/4},
		"the last swaps": {top{"a": .8, "b": .01}, top{"a": .8, "c": .01}, 0},
		"none shared":    {top{"a": .9, "b": .05}, top{"c": .8, "d": .01}, .9*math.Log(.9/.01) + .05*math.Log(.05/.01) + .05*math.Log(.05/.98)},
	} {
		if got := divergence(placeOf(c.p), placeOf(c.q)); math.Abs(got-c.want) > 1e-4 {
			t.Errorf("%s: got %g, want %g", name, got, c.want)
		}
	}
}

func TestDivergenceFromTheTopIsNearThatOfTheWholeVocabulary(t *testing.T) {
	const vocabulary, listed = 1000, 20
	random := rand.New(rand.NewPCG(1, 1))
	// Zipf's law leaves half the probability outside the top.
	withError := func(spread float64) (all []float64, top *logprobs.Place) {
		for rank := range vocabulary {
			all = append(all, math.Exp(spread*random.NormFloat64())/float64(rank+1))
		}
		floats.Scale(1/floats.Sum(all), all)
		sorted, order, likeliest := slices.Clone(all), make([]int, vocabulary), map[string]float64{}
		floats.Argsort(sorted, order)
		for _, token := range order[vocabulary-listed:] {
			likeliest[fmt.Sprint(token)] = all[token]
		}
		return all, placeOf(likeliest)
	}
	p, topP := withError(0)
	for _, spread := range []float64{0.03, 0.15, 0.5} {
		var got, want float64
		for range 100 {
			q, topQ := withError(spread)
			got, want = got+divergence(topP, topQ), want+stat.KullbackLeibler(p, q)
		}
		if got < 0.8*want || got > 1.1*want {
			t.Errorf("errors of %g: got %.2f of the true KL", spread, got/want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	without := func(r *logprobs.Reply) { r.Places = nil }
	fewPlain := func(r *logprobs.Reply) { r.Places, r.PromptSHA256 = nil, fmt.Sprint(r.Prompt%3) }
	everyPlace := func(change func(*logprobs.Place)) func(*logprobs.Reply) {
		return func(r *logprobs.Reply) {
			for i := range r.Places {
				change(&r.Places[i])
			}
		}
	}
	underLoad := func(every int, change func(*logprobs.Reply)) server {
		return server{change: func(r *logprobs.Reply) {
			if r.Condition == logprobs.Loaded && r.Prompt%every == 0 {
				change(r)
			}
		}}
	}
	garble := func(r *logprobs.Reply) {
		*r = server{weights: 9}.reply(r.Prompt, r.Condition, 1, rand.New(rand.NewPCG(1, 1)))
	}
	for name, c := range map[string]struct {
		baseline, variant server
		limit             float64
		want              Verdict
		says              string
	}{
		"the same":                 {server{}, server{}, limit, Equivalent, "mean KL 0 "},
		"slight drift":             {server{}, server{drift: 0.05}, limit, Equivalent, "with 0.01 allowed"},
		"much drift":               {server{}, server{drift: 0.4}, limit, Different, "against A, mean KL"},
		"much drift, allowed":      {server{}, server{drift: 0.4}, 0.1, Equivalent, "with 0.1 allowed"},
		"other weights":            {server{}, server{weights: 1}, limit, Different, "against A"},
		"within the floor":         {server{noise: 0.2}, server{noise: 0.2}, limit, Equivalent, ""},
		"a floor that hides all":   {server{noise: 1}, server{noise: 1}, limit, Inconclusive, "differs from itself"},
		"a mended baseline":        {server{corrupt: 0.2, when: logprobs.Loaded}, server{}, limit, Equivalent, ""},
		"corrupt repeats":          {server{corrupt: 0.2, when: logprobs.Repeat}, server{drift: 0.4}, limit, Different, "with 0.01"},
		"corrupt, whatever limit":  {server{}, underLoad(30, garble), 5, Different, "4 of 96 replies are corrupt"},
		"one corrupt reply":        {server{}, underLoad(1000, garble), 5, Inconclusive, "1 of 384 replies is corrupt"},
		"failures under load":      {server{}, underLoad(10, func(r *logprobs.Reply) { r.Error = "HTTP 500" }), limit, Inconclusive, "HTTP 500"},
		"logprobs lost under load": {server{}, underLoad(10, without), limit, Inconclusive, "a reply has no logprobs"},
		"no logprobs, same text":   {server{}, server{change: without}, limit, Equivalent, "B gives no logprobs, but all 96 texts"},
		"no logprobs, noise":       {server{}, server{batchNoise: 0.1, change: without}, limit, Inconclusive, "rounding alone"},
		"no logprobs, other model": {server{}, server{weights: 1, change: without}, limit, Different, "part at once"},
		"zeros":                    {server{}, server{drift: 0.3, change: everyPlace(func(p *logprobs.Place) { clear(p.Logprobs) })}, limit, Inconclusive, "made up"},
		"constants": {
			server{}, server{drift: 0.3, change: everyPlace(func(p *logprobs.Place) { p.Logprobs = []float32{-1, -2, -3, -4} })}, limit, Inconclusive, "made up",
		},
		"the same at each position": {
			server{}, server{drift: 0.3, change: func(r *logprobs.Reply) {
				for i := range r.Places {
					r.Places[i].Logprobs = []float32{-1, -2, -3, -4 - float32(i)}
				}
			}}, limit, Inconclusive, "made up",
		},
		"not those of its tokens": {
			server{}, server{drift: 0.3, change: everyPlace(func(p *logprobs.Place) { p.Top = []string{"0", "1", "2", "3"} })}, limit, Inconclusive, "made up",
		},
		"no logprobs, few prompts": {server{change: fewPlain}, server{change: fewPlain}, limit, Inconclusive, "8 different prompts"},
		"no text":                  {server{change: func(r *logprobs.Reply) { r.Text, r.Places = "", nil }}, server{change: func(r *logprobs.Reply) { r.Text, r.Places = "", nil }}, limit, Inconclusive, "no text"},
		"other prompts":            {server{}, server{change: func(r *logprobs.Reply) { r.PromptSHA256 += "x" }}, limit, Inconclusive, "different prompts"},
		"another template":         {server{}, server{change: func(r *logprobs.Reply) { r.InputTokens.Value += 7 }}, limit, Equivalent, ""},
		"other counts":             {server{}, server{weights: 1, change: func(r *logprobs.Reply) { r.InputTokens.Value *= 2 }}, limit, Inconclusive, "different tokenizers"},
		"other pieces":             {server{}, server{change: everyPlace(func(p *logprobs.Place) { p.Token = p.Token[:2] })}, limit, Inconclusive, "different tokenizers"},
		"never cold":               {server{}, server{change: func(r *logprobs.Reply) { r.CachedTokens = r.InputTokens }}, limit, Inconclusive, "in its cache already"},
	} {
		if r := settle(c.baseline, c.variant, 1, c.limit); r.Verdict != c.want || !strings.Contains(r.Note, c.says) {
			t.Errorf("%s: got %s, %q; want %s, with %q", name, r.Verdict, r.Note, c.want, c.says)
		}
	}
}

func TestAPassThatIsMissingOrNotWholeNeverPasses(t *testing.T) {
	whole := []logprobs.Pass{server{}.pass(0, 96, 1, rand.New(rand.NewPCG(1, 1)))}
	broken := append(slices.Clone(whole), logprobs.Pass{Fault: "it broke"})
	for _, sides := range [][2][]logprobs.Pass{{whole, broken}, {broken, whole}, {whole, nil}, {nil, whole}} {
		if r := Of("A", "B", sides[0], sides[1], limit); r.Verdict != Inconclusive || r.Open {
			t.Errorf("got %s, %q", r.Verdict, r.Note)
		}
	}
}

func TestWhatTheReferenceRulesOutIsCorruptWithoutAnyKL(t *testing.T) {
	sure := *placeOf(map[string]float64{"a": .999, "b": .0005})
	sure.Token = "a"
	sampledWrongly, notANumber, joined := sure, logprobs.Place{Token: "!"}, sure
	sampledWrongly.Token, joined.Token = "z", "é"
	reference := &logprobs.Reply{Text: "aa", Places: []logprobs.Place{sure, sure}}
	for name, c := range map[string]struct {
		rest []logprobs.Place
		want bool
	}{
		"sampled wrongly": {[]logprobs.Place{sampledWrongly}, true}, "not a number": {[]logprobs.Place{notANumber}, true}, "cut off": {nil, true},
		"the same": {[]logprobs.Place{sure}, false}, "several tokens as one": {[]logprobs.Place{joined}, false},
	} {
		other := &logprobs.Reply{Places: append([]logprobs.Place{sure}, c.rest...)}
		other.Text = spell(other, 0, 2)
		if p := pairOf(reference, other); corruptAmong([]pair{p})(p) != c.want {
			t.Errorf("%s: got %+v", name, p)
		}
	}
}

func TestRepeatedPromptsGiveNoInterval(t *testing.T) {
	few := server{change: func(r *logprobs.Reply) { r.PromptSHA256 = fmt.Sprint(r.Prompt % 3) }}
	if r := settle(few, few, 1, limit); r.Verdict != Inconclusive || r.High.Known {
		t.Errorf("got %s, %q", r.Verdict, r.Note)
	}
}

func TestLimitsAreThoseOfTheGates(t *testing.T) {
	plan := &record.Plan{Gates: []record.Gate{{Expr: "equivalent(kl=0.05) or equivalent(kl=1)"}, {Expr: "True", When: "equivalent()"}}}
	if got := Limits(plan); !slices.Equal(got, []float64{0.01, 0.05, 1}) || IsAsked(&record.Plan{Gates: []record.Gate{{Expr: "identical()"}}}, record.Workload{}) {
		t.Errorf("got %v", got)
	}
}

func TestScoredTextIsComparedAsFarAsItIsTheReferences(t *testing.T) {
	// places has a token for each letter, and the probability of "a" at each.
	places := func(text string, ofA ...float64) (all []logprobs.Place) {
		for i, p := range ofA {
			all = append(all, *placeOf(map[string]float64{"a": p, "b": 1 - p}))
			all[i].Token = text[i : i+1]
		}
		return all
	}
	reference, other := &logprobs.Reply{Places: places("aaaa", .9, .51, .9, .9)}, &logprobs.Reply{Places: places("abbb", .9, .49, .1, .1)}
	for name, c := range map[string]struct {
		scored []logprobs.Place
		want   string
	}{
		"to the end":         {places("aaab", .9, .49, .9, .2), "4 places, 2 alike, worst 3: b"},
		"split otherwise":    {places("aaba", .9, .49, .9, .2), "3 places, 2 alike, worst 1: bbb"},
		"another baseline's": {places("abaa", .9, .49, .9, .2), "2 places, 1 alike, worst 1: bbb"},
		"in another setting": {places("aaaa", .9, .99, .9, .2), "2 places, 1 alike, worst 1: bbb"},
		"none":               {nil, "2 places, 1 alike, worst 1: bbb"},
	} {
		p := pairOf(reference, other)
		p.goOn(c.scored)
		if got := fmt.Sprintf("%d places, %d alike, worst %d: %s", p.places, p.sameTop, p.worst, p.instead()); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
