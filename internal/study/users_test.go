package study

import (
	"cmp"
	"container/list"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/frontier"
	"loadcell/internal/judge/sampled"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/workload"
	"loadcell/internal/record"
)

var firstSeed = flag.Uint64("first-seed", 0, "of the searches for users; the search was tuned on those below 200")

// cachingServer computes prompts one at a time, but for what its cache has, and decodes
// more slowly the more replies are under way. It runs in virtual time.
type cachingServer struct {
	cacheTokens                  int
	prefillS, stepS, perRequestS float64
}

// lru holds a prefix of each conversation, and cuts the least recently used from its end.
type lru struct {
	room    int
	byAge   list.List
	entries map[int]*list.Element
}

type prefix struct{ conversation, tokens int }

// swap stores a conversation's prompt, and returns how much of its last one was there.
func (c *lru) swap(conversation, tokens int) (had int) {
	if entry := c.entries[conversation]; entry != nil {
		had = c.byAge.Remove(entry).(*prefix).tokens
	}
	c.entries[conversation] = c.byAge.PushFront(&prefix{conversation, tokens})
	for c.room += had - tokens; c.room < 0; {
		oldest := c.byAge.Back().Value.(*prefix)
		cut := min(oldest.tokens, -c.room)
		c.room += cut
		if oldest.tokens -= cut; oldest.tokens == 0 {
			c.byAge.Remove(c.entries[oldest.conversation])
			delete(c.entries, oldest.conversation)
		}
	}
	return had
}

type virtualUser struct {
	dueS                              float64
	conversation, turn, turns, prompt int
}

// play runs a closed loop as the driver does: users start apart, and their first conversations are cut short.
func (s cachingServer) play(w record.Workload, random *rand.Rand, ended func(record.Request)) (lastS float64) {
	draw := func(l quantity.Length) int { return l.Low + random.IntN(l.High-l.Low+1) }
	starts := workload.New(w, workload.Key{Step: random.Int()}, record.Calibration{})
	byDue := func(a, b virtualUser) int { return cmp.Compare(b.dueS, a.dueS) }
	var users []virtualUser
	for n := range w.Concurrency {
		turns := max(draw(w.Turns), 1)
		_, share := math.Modf(float64(n) * math.Phi)
		users = append(users, virtualUser{dueS: starts.StartOf(n).Seconds(), conversation: n, turns: turns - int(share*float64(turns))})
	}
	slices.SortFunc(users, byDue)
	cache := lru{room: s.cacheTokens, entries: map[int]*list.Element{}}
	var ends []float64
	freeS, speed, begun := 0.0, 1+0.01*random.NormFloat64(), len(users)
	for sent := 0; ; sent++ {
		u := users[len(users)-1]
		if (w.IsTimed() && u.dueS >= w.WindowEnd().Seconds()) || (!w.IsTimed() && sent == w.Requests) {
			return lastS
		}
		u.prompt += draw(w.InputTokens)
		tokens, cached := draw(w.OutputTokens), cache.swap(u.conversation, u.prompt)
		freeS = max(freeS, u.dueS) + (s.stepS+s.prefillS*float64(u.prompt-cached))*speed
		ends = ends[stats.CountUpTo(ends, freeS):]
		endS := freeS + float64(tokens-1)*(s.stepS+s.perRequestS*float64(len(ends)))*speed
		ends = slices.Insert(ends, stats.CountUpTo(ends, endS), endS)
		lastS = max(lastS, endS)
		r := record.Request{
			Index: sent, ScheduledS: record.Some(u.dueS), AdmittedS: u.dueS, FirstTokenS: record.Some(freeS), CompletedS: endS, Success: true,
			InputTokens: record.Some(u.prompt), CachedTokens: record.Some(cached), RequestedOutputTokens: record.Some(tokens), ActualOutputTokens: record.Some(tokens),
		}
		if w.HasConversations() {
			r.Conversation = record.Some(u.conversation)
			r.Turn = record.Some(u.turn)
		}
		ended(r)
		u.prompt += tokens
		if u.turn++; u.turn == u.turns {
			u = virtualUser{conversation: begun, turns: max(draw(w.Turns), 1)}
			begun++
		}
		think := w.ThinkTime
		u.dueS = endS + think.ExpMean.Seconds()*random.ExpFloat64() + think.Low.Seconds() + (think.High-think.Low).Seconds()*random.Float64()
		users = users[:len(users)-1]
		i, _ := slices.BinarySearchFunc(users, u, byDue)
		users = slices.Insert(users, i, u)
	}
}

// holdsForLong plays twenty conversations' time or 20,000 requests, whichever is more, after a warm-up of five conversations.
func (s cachingServer) holdsForLong(w record.Workload, users float64, random *rand.Rand) bool {
	cycleS := w.ThinkTime.Mean().Seconds() + float64(w.OutputTokens.High)*s.stepS*2
	w.Concurrency = int(users)
	w.Warmup = durationOf(5 * float64(w.Turns.Most()) * cycleS)
	w.Duration = durationOf(max(20*float64(w.Turns.Most()), 20_000/users) * cycleS)
	var sent, passed int
	var reasons []string
	s.play(w, random, func(r record.Request) {
		if r.AdmittedS >= w.Warmup.Seconds() {
			sent++
			if reasons = (score.Judge{SLO: w.SLO}).Reasons(reasons[:0], &r, score.LatencyOf(&r)); len(reasons) == 0 {
				passed++
			}
		}
	})
	return verdict.TogetherMeetSLO(sent, passed, w.SLO.Pass)
}

// searchUsers takes the real study to its end, with every trial scored as a run's is.
func (s cachingServer) searchUsers(t *testing.T, w record.Workload, limits Limits, random *rand.Rand) (*frontier.Frontier, frontier.Trials) {
	t.Helper()
	plan := planOf(0, w, "a")
	var done []Outcome
	var trials frontier.Trials
	for study := Of(plan, w, limits); ; {
		spec, more := study.Next(done)
		if !more || spec.Action == GiveUp {
			trials[len(trials)-1].Record.OutOfBudget = more
			return frontier.OfSearch(w, trials), trials
		}
		load, requests := spec.Workload, []record.Request{}
		endedS := s.play(load, random, func(r record.Request) { requests = append(requests, r) })
		outcome := Outcome{Action: spec.Action, Variant: "a", Role: spec.Role, Took: time.Duration(endedS * 1e9), Burst: requests}
		if spec.Action == RunTrial {
			dir := &record.TrialDir{Trial: record.Trial{
				Variant: "a", Workload: w.Name, Role: spec.Role, Step: spec.Step, Status: record.Complete, EndedS: record.Some(endedS), ExactOutput: true,
				Concurrency: load.Concurrency, Requests: load.Requests, WarmupS: load.Warmup.Seconds(), WindowS: record.NumberIf(load.IsTimed(), load.Duration.Seconds()),
				Conversations: load.HasConversations(), SharesPrefixes: load.HasConversations(), MostTurns: load.Turns.Most(), ThinkS: load.ThinkTime.Mean().Seconds(),
			}}
			var err error
			if outcome.Trial, err = score.From(dir, plan, score.Source{Timeline: &sampled.Timeline{}, Requests: requests}); err != nil {
				t.Fatal(err)
			}
			trials = append(trials, outcome.Trial)
		}
		done = append(done, outcome)
	}
}

func within(seconds float64) record.Limit {
	return record.Limit{{UpToTokens: math.MaxInt, Most: time.Duration(seconds * 1e9)}}
}

// chatOf has the default search and trial.
func chatOf(turns quantity.Length, think quantity.Pause) record.Workload {
	return record.Workload{
		Name: "w", Turns: turns, ThinkTime: think, Duration: quantity.Duration(30 * time.Second), Warmup: quantity.Duration(5 * time.Second),
		Shape:  record.Shape{InputTokens: quantity.Length{Low: 500, High: 1500}, OutputTokens: quantity.Length{Low: 50, High: 150}},
		Search: &record.Search{Users: true, MaxUsers: 10_000, Precision: 0.05, MinRequests: 60, Budget: quantity.Duration(8 * time.Hour)},
		SLO:    record.SLO{TTFT: within(1), TPOT: within(0.05), Pass: 0.95},
	}
}

// randomChat draws conversations of 3 to 16 turns, and a server whose cache has room for 4 to 200 of them.
func randomChat(random *rand.Rand) (cachingServer, record.Workload) {
	turns := quantity.FixedLength(3 + random.IntN(14))
	if random.IntN(3) == 0 {
		turns.Low = (turns.High + 1) / 2
	}
	mean := durationOf(2 + 18*random.Float64())
	think := quantity.Pause{Low: mean / 2, High: mean * 3 / 2}
	if random.IntN(2) == 0 {
		think = quantity.Pause{ExpMean: mean}
	}
	w := chatOf(turns, think)
	s := cachingServer{
		cacheTokens: int(4 * math.Pow(50, random.Float64()) * 1100 * float64(turns.High+1) / 2),
		prefillS:    40e-6 * math.Pow(5, random.Float64()), stepS: 0.01, perRequestS: 0.002 * random.Float64(),
	}
	w.SLO.TTFT = within(s.prefillS * 1600 * (2 + 6*random.Float64()))
	return s, w
}

func TestSearchForUsersFindsTheLongRunAnswer(t *testing.T) {
	t.Parallel()
	var right, held, heldBelow, short int
	var trialCounts, minutes, answers []float64
	for seed := *firstSeed; seed < *firstSeed+uint64(*searches); seed++ {
		random := rand.New(rand.NewPCG(seed, 3))
		s, w := randomChat(random)
		f, trials := s.searchUsers(t, w, Limits{Most: 4096}, random)
		lower, upper := f.Lower.Value, f.Upper.Value
		if !f.Bracketed || !frontier.AreAdjacent(lower, upper, *w.Search) {
			t.Fatalf("seed %d: no bracket within 5%% or one user: %g to %g: %s", seed, lower, upper, f.Unbracketed)
		}
		trialCounts = append(trialCounts, float64(f.TrialsN))
		minutes = append(minutes, f.ServerTimeS/60)
		answers = append(answers, lower)
		short += f.TrialsN - len(trials.Votes())
		if s.holdsForLong(w, lower, random) {
			held++
		}
		if s.holdsForLong(w, max(min(math.Floor(lower*0.95), lower-1), 1), random) {
			heldBelow++
		}
		// Both ends are near the most users that a long trial holds exactly when that lies between these two.
		least, most := min(math.Ceil(upper/1.1), upper-1), max(math.Floor(lower/0.9), lower+1)
		if s.holdsForLong(w, least, random) && !s.holdsForLong(w, most+1, random) {
			right++
		} else {
			t.Logf("seed %d: %g to %g is off, for %+v with %v turns, %v and %v", seed, lower, upper, s, w.Turns, w.ThinkTime, w.SLO)
		}
	}
	slices.Sort(minutes)
	trials, users := stats.Describe(trialCounts), stats.Describe(answers)
	t.Logf("%d of %d within 10%% or one user, from %g to %g users; a median of %g trials in %.0f minutes, and %d searches over two hours; %d trials in all were too short",
		right, *searches, users.Min.Value, users.Max.Value, trials.P50.Value, stats.Describe(minutes).P50.Value, len(minutes)-stats.CountUpTo(minutes, 120), short)
	t.Logf("the long trial held at the lower end in %d, and 5%% or one user below it in %d", held, heldBelow)
	if right*10 < *searches*9 {
		t.Error("want at least 90% within 10%, or one user")
	}
}

func TestHowASearchForUsersEnds(t *testing.T) {
	t.Parallel()
	server := cachingServer{cacheTokens: 100_000, prefillS: 200e-6, stepS: 0.01, perRequestS: 0.001}
	for name, c := range map[string]struct {
		change func(*record.Workload, *Limits)
		want   string
	}{
		"a warm-up that is given and too short has no vote": {func(w *record.Workload, _ *Limits) {
			w.Search.FixedWarmup = true
			w.Warmup = quantity.Duration(12 * time.Second)
			w.Search.MaxUsers = 12
		}, "too short to count: the window opened when"},
		"at the cap":        {func(w *record.Workload, _ *Limits) { w.Search.MaxUsers = 5 }, "it sustains --max-users, 5 users"},
		"within its budget": {func(w *record.Workload, _ *Limits) { w.Search.Budget = quantity.Duration(5 * time.Minute) }, "the time budget of 5m"},
		"at one user":       {func(w *record.Workload, _ *Limits) { w.SLO.TTFT = within(0.05) }, "it does not hold even 1 user:"},
	} {
		t.Run(name, func(t *testing.T) {
			w, limits := chatOf(quantity.FixedLength(8), quantity.Pause{ExpMean: quantity.Duration(5 * time.Second)}), Limits{Most: 4096}
			c.change(&w, &limits)
			f, _ := server.searchUsers(t, w, limits, rand.New(rand.NewPCG(1, 1)))
			if f.Bracketed || !strings.Contains(f.Unbracketed, c.want) || f.ServerTimeS > w.Search.Budget.Seconds()+10 {
				t.Errorf("got %q after %.0f s, want %q", f.Unbracketed, f.ServerTimeS, c.want)
			}
		})
	}
}

func TestEveryShardHasAUser(t *testing.T) {
	w := chatOf(quantity.FixedLength(3), quantity.Pause{})
	w.SLO.TTFT = within(0.01)
	_, trials := cachingServer{prefillS: 200e-6, stepS: 0.01}.searchUsers(t, w, Limits{Fewest: 3, Most: 64}, rand.New(rand.NewPCG(1, 1)))
	for _, trial := range trials.Tried() {
		if trial.Record.Concurrency < 3 {
			t.Errorf("three shards were given %d users", trial.Record.Concurrency)
		}
	}
	if last := trials[len(trials)-1].Record; last.Concurrency != 3 {
		t.Errorf("the search ended at %d users, want 3", last.Concurrency)
	}
}

func TestHalfTheCacheHoldsFewerUsersAndIsJudgedSo(t *testing.T) {
	t.Parallel()
	w := chatOf(quantity.FixedLength(8), quantity.Pause{ExpMean: quantity.Duration(10 * time.Second)})
	w.SLO.TTFT = within(0.4)
	plan := planOf(0, w, "a", "b")
	plan.Variants[0].GPUCount, plan.Variants[0].CostPerHour = 2, 6
	var all []*score.Trial
	for i, cacheTokens := range []int{200_000, 100_000} {
		_, trials := cachingServer{cacheTokens, 100e-6, 0.01, 0.0001}.searchUsers(t, w, Limits{Most: 64}, rand.New(rand.NewPCG(1, 1)))
		for _, trial := range trials {
			trial.Variant, trial.Terms.Plan = plan.Variants[i].Name, plan
		}
		f := frontier.OfSearch(w, trials)
		written, err := json.Marshal(f)
		if want := fmt.Sprintf(`"lower_users":%g,"upper_users":%g`, f.Lower.Value, f.Upper.Value); err != nil || !strings.Contains(string(written), want) ||
			!strings.Contains(string(written), `"lower_feasible_rps":null`) || strings.Contains(string(written), `"rate_rps"`) {
			t.Errorf("want %s and no rate: %s, %v", want, written, err)
		}
		if i == 0 && (f.UsersPerGPU.Value != f.Lower.Value/2 || f.CostPerUserHour.Value != 6/f.Lower.Value || f.PerGPURPS.Known) {
			t.Errorf("%g users on 2 GPUs at 6 an hour: %+v", f.Lower.Value, f.Users)
		}
		all = append(all, trials...)
	}
	plan.Gates = []record.Gate{{Expr: "capacity_users >= 5"}, {Expr: "ratio(\"capacity_users\") >= 0.9"}, {Expr: "capacity_rps >= 1"}}
	run, err := compare.Of(plan, all)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []verdict.Verdict{verdict.Pass, verdict.Fail, verdict.Inconclusive} {
		if gate, _ := verdict.JudgeGate(plan.Gates[i], run.Subjects); gate.Verdict != want {
			t.Errorf("%s is %s, want %s: %s", gate.Expr, gate.Verdict, want, gate.Detail)
		}
	}
}
