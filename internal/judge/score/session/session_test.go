package session

import (
	"slices"
	"testing"

	"loadcell/internal/judge/score/flow"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

func request(conversation, turn, prompt int, from, to float64) *record.Request {
	return &record.Request{
		Conversation: record.Some(conversation), Turn: record.Some(turn), InputTokens: record.Some(prompt),
		AdmittedS: from, CompletedS: to, Success: true, ActualOutputTokens: record.Some(30),
	}
}

func TestSubAgentsAreWaitedForOnce(t *testing.T) {
	all := All{}
	all.Add(request(0, 0, 10, 0, 1), true)
	all.Add(request(0, 1, 10, 3, 4), true)
	all.Add(request(0, 1, 10, 2, 5), false)
	all.Add(request(1, 0, 10, 0, 5), true)
	f := all.Describe()
	if want := (One{RequestsN: 3, MissedN: 1, WaitS: 4, Speed: record.Some(22.5)}); *f.Worst != want {
		t.Errorf("the worst is %+v, want %+v", *f.Worst, want)
	}
	if f.WaitShare != record.Some(0.9) || f.Speed.Min != record.Some(6.0) || f.Wait.Max != record.Some(5.0) {
		t.Errorf("got %+v", f)
	}
}

func TestWhatAPromptRepeats(t *testing.T) {
	repeats := Repeats{Workload: record.Workload{Shape: record.Shape{PrefixTokens: 100, Prefixes: 1}}}
	replayed := request(2, 7, 900, 0, 1)
	replayed.SharedTokens = record.Some(640)
	var got []int
	for _, r := range []*record.Request{request(0, 0, 300, 0, 1), request(1, 0, 400, 0, 1), request(0, 1, 700, 0, 1), request(1, 1, 800, 0, 1), replayed} {
		got = append(got, repeats.Of(r))
	}
	if want := []int{0, 100, 300, 400, 640}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// steady has ten users who each had a reply every second since time 0, in conversations of 8 turns.
func steady(startS, endS float64, change func(user int, p *flow.Passage) (keep bool)) Trial {
	w := record.Workload{Turns: quantity.FixedLength(8), Search: &record.Search{Users: true, MinRequests: 60}}
	t := Trial{Trial: &verdict.Trial{Record: &record.Trial{Concurrency: 10}}, Terms: verdict.Terms{Workload: w}, StartS: startS, EndS: endS}
	t.TurnsPlanned, t.TurnsSent = 8, 8
	for at := 0.0; at < endS; at++ {
		for user := range 10 {
			p := flow.Passage{ArrivedS: at, EndedS: at + 0.5, Measured: at >= startS, Success: true, Passed: true}
			if change != nil && !change(user, &p) {
				continue
			}
			if t.Passages = append(t.Passages, p); p.Measured {
				t.Sent++
				t.Succeeded++
				if p.Passed {
					t.Passed++
				}
			}
		}
	}
	t.MeetsSLO = verdict.TogetherMeetSLO(t.Sent, t.Passed, 0.95)
	return t
}

func TestWhenAWindowMayVote(t *testing.T) {
	miss := func(when func(user int, atS float64) bool) func(int, *flow.Passage) bool {
		return func(user int, p *flow.Passage) bool {
			p.Passed = !when(user, p.ArrivedS)
			return true
		}
	}
	shallow := steady(8, 28, nil)
	shallow.TurnsSent = 6
	for name, c := range map[string]struct {
		trial Trial
		want  verdict.Code
	}{
		"settled":                        {steady(8, 28, nil), ""},
		"not yet on every turn":          {steady(5, 25, nil), verdict.ColdWindow},
		"missing before it has settled":  {steady(5, 25, miss(func(user int, _ float64) bool { return user < 3 })), ""},
		"missing in the rush of a start": {steady(0, 20, miss(func(_ int, at float64) bool { return at < 3 })), verdict.ColdWindow},
		"without the deep turns":         {shallow, verdict.ThinWindow},
		"with few requests":              {steady(8, 10, nil), verdict.ThinWindow},
		"one miss among few":             {steady(8, 9, miss(func(user int, _ float64) bool { return user == 0 })), verdict.ThinWindow},
		"getting worse":                  {steady(8, 28, miss(func(user int, at float64) bool { return at == 27 && user < 8 })), verdict.ThinWindow},
		"with a bad moment":              {steady(8, 28, miss(func(user int, at float64) bool { return at == 15 && user < 8 })), ""},
		"two users wait throughout": {steady(10, 30, func(user int, p *flow.Passage) bool {
			if user < 2 && p.ArrivedS == 9 {
				p.EndedS, p.ExcessMS, p.Passed = 31, 21_000, false
			}
			return user >= 2 || p.ArrivedS <= 9
		}), verdict.Starved},
	} {
		var got verdict.Code
		for _, d := range c.trial.Doubts() {
			got += d.Code
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAPrefixThatWasNotComputedYetIsNotLost(t *testing.T) {
	for cached, lost := range map[int]float64{5000: 0, 1000: 0, 200: 800} {
		r := request(0, 1, 6000, 0, 1)
		r.CachedTokens, r.UnsettledTokens = record.Some(cached), 4000
		if use := UseOf(r, 5000); use.Lost != lost || use.Possible != 5000 {
			t.Errorf("with %d cached: %+v", cached, use)
		}
	}
}

func TestSubAgentsThatSwapPlacesDoNotRaiseTheBest(t *testing.T) {
	first, second := request(0, 1, 6000, 0, 1), request(0, 1, 6000, 0, 1)
	first.SharedTokens, first.CachedTokens = record.Some(0), record.Some(6000)
	second.SharedTokens, second.CachedTokens, second.UnsettledTokens = record.Some(6000), record.Some(0), 6000
	use := UseOf(first, 0)
	use.Add(UseOf(second, 6000))
	if c := use.Cache(); c.HitRate.Value != 0.5 || c.BestHitRate.Value > 0.51 || use.Lost != 0 {
		t.Errorf("%+v", use)
	}
}
