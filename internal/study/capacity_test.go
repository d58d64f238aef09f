package study

import (
	"cmp"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loadcell/internal/judge/frontier"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
	"loadcell/internal/record/journal"
)

// bench carries out a search's steps on a virtual server of 40 requests a second, into a run directory.
type bench struct {
	*testing.T
	plan *record.Plan
	run  *record.Dir
}

func newBench(t *testing.T, budget time.Duration, variants ...string) bench {
	search := defaultSearch
	search.Budget = quantity.Duration(budget)
	plan := planOf(0, record.Workload{Name: "w", Search: &search, Duration: quantity.Duration(10 * time.Second), SLO: record.DefaultSLO()}, variants...)
	run, err := record.Create(filepath.Join(t.TempDir(), "run"), record.Run{Format: record.Format, Experiment: *plan})
	if err != nil {
		t.Fatal(err)
	}
	return bench{t, plan, run}
}

func (b bench) take(spec Spec) Outcome {
	server := virtualServer{slots: 8, tokens: 20, stepS: 0.01}
	w := spec.Workload
	trial := record.Trial{Variant: spec.Variant.Name, Workload: w.Name, Role: spec.Role, Step: spec.Step, Status: record.Complete, Requests: w.Requests, Concurrency: w.Concurrency}
	var arrivals []float64
	for i := range w.Requests {
		arrivals = append(arrivals, float64(i/w.Concurrency)*server.loneE2E())
	}
	if w.Rate > 0 {
		trial.TargetRateRPS = record.Some(w.Rate)
		trial.WarmupS = w.Warmup.Seconds()
		trial.WindowS = record.Some(w.Duration.Seconds())
		for at := 0.0; at < (w.Warmup + w.Duration).Seconds(); at += 1 / w.Rate {
			arrivals = append(arrivals, at)
		}
	}
	var requests []record.Request
	trial.EndedS = record.Some(server.serve(arrivals, rand.New(rand.NewPCG(1, 1)), func(r *record.Request) bool {
		requests = append(requests, *r)
		return true
	}))
	if spec.Action != RunTrial {
		return Outcome{Action: spec.Action, Variant: trial.Variant, Burst: requests, Last: spec.Action == GiveUp}
	}
	dir, err := b.run.NewTrial(trial)
	if err != nil {
		b.Fatal(err)
	}
	logs, err := journal.OpenLogs(dir, func(error) {}) // Close returns it
	if err != nil {
		b.Fatal(err)
	}
	for _, r := range requests {
		logs.Requests.Add(r)
	}
	closeErr := logs.Close()
	outcome, err := OutcomeOf(dir, b.plan)
	if err = cmp.Or(closeErr, err); err != nil {
		b.Fatal(err)
	}
	return outcome
}

// search takes the study to its end, and returns the kinds of its steps, without repeats.
func (b bench) search(done []Outcome) (string, []Outcome) {
	var steps []string
	s := Of(b.plan, b.plan.Workloads[0], Limits{Most: 4096})
	for spec, more := s.Next(done); more && len(done) < 100; spec, more = s.Next(done) {
		name := map[Action]string{SendBurst: "burst", GiveUp: "give-up"}[spec.Action]
		if name == "" && spec.Role.IsSearch() {
			name = "rate"
		}
		steps = append(steps, spec.Variant.Name+":"+cmp.Or(name, string(spec.Role)))
		done = append(done, b.take(spec))
	}
	return strings.Join(slices.Compact(steps), " "), done
}

func bracketOf(done []Outcome) [2]float64 {
	var trials frontier.Trials
	for _, o := range done {
		if o.Trial != nil {
			trials = append(trials, o.Trial)
		}
	}
	f := frontier.Of(trials.Votes())
	return [2]float64{f.Lower.Value, f.Upper.Value}
}

func TestASearchFindsTheSameBracketWhereverItIsResumed(t *testing.T) {
	t.Parallel()
	b := newBench(t, time.Hour, "a")
	_, done := b.search(nil)
	want := bracketOf(done)
	if want[0] < 38 || want[1] > 44 || want[1] <= want[0] {
		t.Fatalf("the bracket is %v, and the server serves 40 a second", want)
	}
	recorded := slices.DeleteFunc(done, func(o Outcome) bool { return o.Action == SendBurst })
	for n := range recorded {
		if _, resumed := b.search(slices.Clone(recorded[:n])); bracketOf(resumed) != want {
			t.Errorf("resumed after %d trials: %v, want %v", n, bracketOf(resumed), want)
		}
	}
}

func TestTheOrderOfASearch(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*record.Plan){
		"a:warmup a:burst a:rate": func(*record.Plan) {},
		"a:warmup a:rate":         func(p *record.Plan) { p.Variants[0].NoProbe = true },
		"a:warmup": func(p *record.Plan) {
			p.Workloads[0].SLO.E2E = record.Limit{{UpToTokens: 1 << 30, Most: time.Millisecond}}
		},
		"a:identity a:warmup a:burst a:rate a:give-up b:identity b:warmup b:burst b:rate b:give-up": func(p *record.Plan) {
			p.Variants = []record.Variant{{Name: "b"}, {Name: "a"}}
			p.Workloads[0].Search.Budget = quantity.Duration(30 * time.Second)
		},
	} {
		b := newBench(t, time.Hour, "a")
		change(b.plan)
		if got, _ := b.search(nil); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
