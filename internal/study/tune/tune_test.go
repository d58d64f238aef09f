package tune

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/tuning"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/plan/planfile"
	"loadcell/internal/record"
	"loadcell/internal/record/bouts"
	"loadcell/internal/study"
)

var searches = flag.Int("searches", 20, "how many tunings of each kind are simulated; the manual's figures are from 200")

// leeway is for a quick run, in which one more miss is several percent.
func leeway() int {
	if *searches < 200 {
		return 2
	}
	return 0
}

// lab runs a tuning of a command on paper. Its machine drifts, and has noise that carries over.
type lab struct {
	// truth gives a setting's metrics, or nil if it fails.
	truth        func(a, b int, stage bouts.Stage) score.Metrics
	noise, drift float64
	seed         int
	// more is added to the experiment's file, and tune to its key of that name.
	more, tune string
	// trialS is how long a trial takes.
	trialS float64

	log *bouts.Log
}

func (lab *lab) run(t *testing.T) *tuning.Tuning {
	t.Helper()
	plan, err := planfile.Parse("e.yaml", fmt.Appendf(nil, `
variants: {v: {args: "{a} {b}", matrix: {a: [0, 1, 2, 3, 4], b: [0, 1, 2, 3]}}}
workloads: {w: {command: program, counters: out}}
tune: {maximize: speed, starts: 10, %s}
%s`, lab.tune, lab.more))
	if err != nil {
		t.Fatal(err)
	}
	plan.Workloads[0].Seed = uint64(lab.seed)
	lab.log = &bouts.Log{}
	c := &conductor{plan: &plan, log: lab.log, ledger: tuning.NewLedger(&plan, lab.log), known: plan.Variants}
	metrics := map[*record.TrialDir]score.Metrics{}
	c.ledger.Score = func(dir *record.TrialDir, plan *record.Plan) (*score.Trial, error) {
		trial := &score.Trial{
			Variant: dir.Variant, Workload: dir.Workload, Round: dir.Round, Score: score.Score{Detail: &score.Detail{}},
			Record: dir.Trial, Metrics: metrics[dir], Terms: verdict.Terms{Plan: plan, Workload: plan.Workloads[0]},
		}
		trial.Role, trial.Status, trial.Evidence = dir.Role, dir.Status, &verdict.Trial{Record: &trial.Record}
		return trial, nil
	}
	random := rand.New(rand.NewPCG(uint64(lab.seed), 7))
	level, state, spent := 1.0, random.NormFloat64(), time.Duration(0)
	left := func() time.Duration {
		if plan.Tune.Budget == 0 {
			return math.MaxInt64
		}
		return time.Duration(plan.Tune.Budget) - spent
	}
	for {
		if err := c.choose(left()); err != nil {
			t.Fatal(err)
		}
		if c.log.Ended {
			return c.ledger.Tuning()
		}
		bout := &c.log.Bouts[len(c.log.Bouts)-1]
		s := partOf(c.ledger, *bout, c.known, study.Limits{}, left).Study
		var done []study.Outcome
		var dirs []*record.TrialDir
		for spec, more := s.Next(done); more; spec, more = s.Next(done) {
			const correlation = 0.3
			level *= 1 + lab.drift
			state = correlation*state + math.Sqrt(1-correlation*correlation)*random.NormFloat64()
			dir := &record.TrialDir{Trial: record.Trial{
				Variant: spec.Variant.Name, Workload: "w", Round: spec.Round, Role: spec.Role, Bout: bout.Number, Status: record.Complete, EndedS: record.Some(lab.trialS),
			}}
			if metrics[dir] = lab.truth(number(spec.Variant.Labels["a"]), number(spec.Variant.Labels["b"]), bout.Stage); metrics[dir] == nil {
				dir.Status, dir.Error = record.Failed, "it crashed"
			} else {
				metrics[dir]["speed"] *= level * math.Exp(lab.noise*state)
			}
			took := time.Duration(lab.trialS * float64(time.Second))
			spent += took
			bout.TookS += lab.trialS
			dirs = append(dirs, dir)
			done = append(done, study.Outcome{Variant: dir.Variant, Role: dir.Role, Round: dir.Round, Took: took, Last: dir.Status == record.Failed})
		}
		bout.Done = true
		if err := c.ledger.Add(*bout, dirs); err != nil {
			t.Fatal(err)
		}
	}
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func rising(a, b int, _ bouts.Stage) score.Metrics {
	return score.Metrics{"speed": 100 + 20*float64(a) + 5*float64(b), "heat": float64(a)}
}

func TestAmongEqualSettingsAGainIsSeldomConfirmed(t *testing.T) {
	t.Parallel()
	confirmed, mattered := 0, 0
	for seed := range *searches {
		flat := func(int, int, bouts.Stage) score.Metrics { return score.Metrics{"speed": 100} }
		found := (&lab{truth: flat, noise: 0.03, drift: 0.002, seed: seed}).run(t)
		if isBetter := found.Confirmed.Verdict == paired.Better; isBetter {
			confirmed++
		} else if found.BestVariant.Value != found.Baseline {
			t.Errorf("seed %d: %v is best without a gain", seed, found.Best)
		}
		if slices.ContainsFunc(found.Axes, func(a tuning.Axis) bool { return a.Mattered }) {
			mattered++
		}
	}
	t.Logf("a gain was confirmed in %d of %d, and an axis mattered in %d", confirmed, *searches, mattered)
	if confirmed > *searches/20+leeway() || mattered > *searches/10+leeway() {
		t.Error("that is too many")
	}
}

// The gains are about as large as the noise, where the luck of a winner would show most.
func TestTheIntervalHoldsTheTrueGain(t *testing.T) {
	t.Parallel()
	held, bias := 0, 0.0
	for seed := range *searches {
		speed := func(a, b int) float64 { return 100 + 1.5*float64(a) + float64(b) }
		truth := func(a, b int, _ bouts.Stage) score.Metrics { return score.Metrics{"speed": speed(a, b)} }
		c := (&lab{truth: truth, noise: 0.03, drift: 0.002, seed: seed}).run(t).Confirmed
		gain := speed(number(c.Setting["a"]), number(c.Setting["b"])) / speed(0, 0)
		if c.Low.Value <= gain && gain <= c.High.Value {
			held++
		}
		bias += (c.Ratio.Value/gain - 1) / float64(*searches)
	}
	t.Logf("it held in %d of %d, and the ratio was %+.2f%% off on average", held, *searches, 100*bias)
	if float64(held+leeway()) < 0.93*float64(*searches) || math.Abs(bias) > 0.01 {
		t.Error("that is too far off")
	}
}

func TestTheGainComesFromTheFinalAlone(t *testing.T) {
	t.Parallel()
	found := (&lab{noise: 0.002, truth: func(a, b int, stage bouts.Stage) score.Metrics {
		if stage == bouts.Final {
			return rising(0, 0, stage)
		}
		return rising(a, b, stage)
	}}).run(t)
	if c := found.Confirmed; c.Verdict != paired.Same || c.Rounds != 6 || found.BestVariant.Value != "v-0-0" || len(found.Tried) != 10 {
		t.Errorf("%v is best after %d starts, by %+v", found.Best, len(found.Tried), c)
	}
}

func TestWhatIsBest(t *testing.T) {
	t.Parallel()
	unless := func(fails func(a, b int, stage bouts.Stage) bool) func(int, int, bouts.Stage) score.Metrics {
		return func(a, b int, stage bouts.Stage) score.Metrics {
			if fails(a, b, stage) {
				return nil
			}
			return rising(a, b, stage)
		}
	}
	for name, c := range map[string]struct {
		lab           lab
		best, verdict string
		gate          verdict.Verdict
	}{
		"the fastest":                              {lab{truth: rising}, "v-4-3", paired.Better, ""},
		"inside a gate":                            {lab{truth: rising, more: "gates: {cool: heat <= 2}"}, "v-2-3", paired.Better, verdict.Pass},
		"inside a gate on a ratio":                 {lab{truth: rising, tune: "baseline: {a: 1}", more: `gates: {cool: ratio("heat") <= 2.5}`}, "v-2-3", paired.Better, verdict.Pass},
		"inside where":                             {lab{truth: rising, tune: "where: a + b <= 5"}, "v-4-1", paired.Better, ""},
		"a baseline that is":                       {lab{truth: rising, more: "baseline: v-4-3\nsame_within: 1%"}, "v-4-3", paired.Worse, ""},
		"slower than a baseline that fails a gate": {lab{truth: rising, more: "baseline: v-4-3\ngates: {cool: heat <= 2}"}, "v-2-3", paired.Worse, verdict.Pass},
		"none that passes":                         {lab{truth: rising, more: "gates: {cool: heat < 0}"}, "", paired.Inconclusive, verdict.Fail},
		"without a baseline that runs":             {lab{truth: unless(func(a, _ int, _ bouts.Stage) bool { return a == 0 })}, "v-4-3", paired.Inconclusive, ""},
		"without a baseline, below zero": {lab{truth: func(a, b int, stage bouts.Stage) score.Metrics {
			if a == 0 {
				return nil
			}
			return score.Metrics{"speed": rising(a, b, stage)["speed"] - 300}
		}}, "v-4-3", paired.Inconclusive, ""},
		"without a baseline that lasts": {lab{truth: unless(func(a, b int, stage bouts.Stage) bool { return a+b == 0 && stage != bouts.Screen })}, "v-4-3", paired.Inconclusive, ""},
		"the next, if the first dies in its final": {
			lab{truth: unless(func(a, b int, stage bouts.Stage) bool { return a == 4 && b == 3 && stage == bouts.Final }), tune: "where: b % 3 == 0"}, "v-4-0", paired.Better, "",
		},
		"not one whose gate cannot be judged": {lab{truth: rising, more: `gates: {lean: ratio("unknown") < 1}`}, "v-0-0", paired.Inconclusive, verdict.Inconclusive},
	} {
		c.lab.noise = 0.002
		found := c.lab.run(t)
		gate := append(found.Gates, verdict.Gate{})[0].Verdict
		if found.BestVariant.Value != c.best || found.Confirmed.Verdict != c.verdict || gate != c.gate {
			t.Errorf("%s: %q is best, %s, with the gates %v", name, found.BestVariant.Value, found.Confirmed.Verdict, found.Gates)
		}
	}
}

func TestWhatMatteredNamesNoValueThatIsRuledOut(t *testing.T) {
	t.Parallel()
	hotIn := func(stages ...bouts.Stage) func(int, int, bouts.Stage) score.Metrics {
		return func(a, b int, stage bouts.Stage) score.Metrics {
			metrics := rising(a, b, stage)
			if metrics["heat"] = 0; a == 4 && slices.Contains(stages, stage) {
				metrics["heat"] = 9
			}
			return metrics
		}
	}
	for name, c := range map[string]struct {
		lab lab
		out string
	}{
		"the fastest, in the search": {lab{truth: hotIn(bouts.Screen, bouts.Heats, bouts.Final), more: "gates: {cool: heat < 5}"}, "4"},
		"the fastest, in its final":  {lab{truth: hotIn(bouts.Final), more: "gates: {cool: heat < 5}"}, "4"},
		"the slowest":                {lab{truth: rising, more: "gates: {warm: heat > 0}"}, "0"},
	} {
		c.lab.noise = 0.002
		if a := c.lab.run(t).Axes[0]; !a.Mattered || a.Best.Value == c.out || a.Worst.Value == c.out {
			t.Errorf("%s: %+v", name, a)
		}
	}
}

func TestTheTimeBetweenBoutsCountsAlsoAfterResuming(t *testing.T) {
	t.Parallel()
	plan := record.Plan{Workloads: []record.Workload{{}}, Tune: &record.Tune{Budget: quantity.Duration(1000 * time.Second)}}
	dir, err := record.Create(t.TempDir(), record.Run{Experiment: plan})
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		for _, want := range []float64{100, 200} {
			c := &conductor{lab: study.Lab{Dir: dir}, plan: &plan, began: time.Now()}
			if err := c.catchUp(); err != nil {
				t.Fatal(err)
			}
			time.Sleep(100 * time.Second)
			if err := c.save(); err != nil || c.log.TookS() != want || c.left().Seconds() != 980-want {
				t.Errorf("it took %v s, want %v, and has %v left: %v", c.log.TookS(), want, c.left(), err)
			}
		}
	})
}

func TestABudgetLeavesTheFinalItsTime(t *testing.T) {
	t.Parallel()
	for _, minutes := range []int{12, 20, 30} {
		found := (&lab{truth: rising, noise: 0.002, trialS: 60, tune: fmt.Sprintf("budget: %dm1s", minutes)}).run(t)
		if found.TookS > float64(60*minutes+1) || found.Confirmed.Verdict != paired.Better || len(found.Tried) < 4 {
			t.Errorf("in %d minutes it took %v s for %d starts and %+v", minutes, found.TookS, len(found.Tried), found.Confirmed)
		}
	}
}

func TestAStartIsShorterThanARound(t *testing.T) {
	t.Parallel()
	seconds := func(n time.Duration) quantity.Duration { return quantity.Duration(n * time.Second) }
	for _, c := range []struct{ full, short record.Workload }{
		{record.Workload{Duration: seconds(60)}, record.Workload{Duration: seconds(20)}},
		{record.Workload{Duration: seconds(2)}, record.Workload{Duration: seconds(2)}},
		{record.Workload{Duration: seconds(60), Rate: 0.5}, record.Workload{Duration: seconds(40)}},
		{record.Workload{Requests: 300, Concurrency: 8}, record.Workload{Requests: 100}},
		{record.Workload{Requests: 300, Concurrency: 64}, record.Workload{Requests: 256}},
	} {
		if got := shortened(c.full); got.Duration != c.short.Duration || got.Requests != c.short.Requests {
			t.Errorf("%v and %d requests became %v and %d", c.full.Duration, c.full.Requests, got.Duration, got.Requests)
		}
	}
}
