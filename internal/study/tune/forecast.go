package tune

import (
	"math"

	"loadcell/internal/judge/tuning"
	"loadcell/internal/record"
	"loadcell/internal/record/bouts"
	"loadcell/internal/record/logprobs"
	"loadcell/internal/study"
)

// stage has so many starts, on each of which a workload is measured.
type stage struct {
	name     string
	stage    bouts.Stage
	starts   float64
	workload record.Workload
	// tookS is its time in an earlier run that had the same starts, rounds and budget, and ended.
	tookS float64
}

// Forecast says what a tuning would do, if no finalist is ruled out. It goes by an earlier run that has measured a start.
func Forecast(plan *record.Plan, earlier study.Earlier) (tuning.Forecast, error) {
	l := tuning.NewLedger(plan, &bouts.Log{})
	if earlier.Dir != nil {
		var err error
		if l, err = tuning.Read(earlier.Dir, plan, earlier.Trials); err != nil {
			return tuning.Forecast{}, err
		}
	}
	f := tuning.Forecast{Combinations: l.Space.Size(), Baseline: plan.Baseline, BudgetS: record.NumberIf(plan.Tune.Budget > 0, plan.Tune.Budget.Seconds())}
	stages, cost := stagesOf(l), costsAfter(l, earlier.Trials)
	isRepeat := false
	if l.Log.Ended {
		was := earlier.Dir.Run.Experiment
		isRepeat = was.Rounds == plan.Rounds && was.Tune.Starts == plan.Tune.Starts && was.Tune.Budget == plan.Tune.Budget
	}
	for i := range stages {
		s := &stages[i]
		for _, bout := range l.Log.Bouts {
			if isRepeat && bout.Stage == s.stage {
				s.tookS += bout.TookS
			}
		}
		f.Stages = append(f.Stages, tuning.StageForecast{Stage: s.name, Starts: int(s.starts), Time: study.OutlookOf(func(t *study.Tally) { s.count(l, cost, t) }).Time})
	}
	f.Outlook = study.OutlookOf(func(t *study.Tally) {
		count := func() {
			for _, s := range stages {
				s.count(l, cost, t)
			}
		}
		if f.BudgetS.Known {
			t.Within(f.BudgetS.Value, count)
		} else {
			count()
		}
		t.Hooks(plan.Hooks)
	})
	if cost.start > 0 {
		f.From = earlier.Dir.Path
	}
	return f, nil
}

// costsAfter leaves the probe out of the later stages, since only a setting's first start has one.
func costsAfter(l *tuning.Ledger, trials []*record.TrialDir) costs {
	cost := costsOf(l)
	if cost.start == 0 || len(trials) == 0 {
		return cost
	}
	probeS := l.Starts[0].TookS - secondsOf(1, trials)
	if first := trials[0]; first.Role == record.RoleCold && len(trials) > 1 { // the rest is for stopping the server
		probeS = min(probeS, trials[1].StartedUnixS-first.StartedUnixS-first.EndedS.Value)
	}
	if probeS > 0 && probeS < cost.round {
		cost.round, cost.pass = cost.round-probeS, max(cost.pass-probeS, 0)
	}
	return cost
}

func stagesOf(l *tuning.Ledger) []stage {
	plan, w, allowed := l.Plan, l.Plan.Workloads[0], 0
	// A small matrix is tried whole, and the baseline again now and then.
	for point := range l.Space.Listed {
		if l.Space.Allows(point) {
			if allowed++; allowed > plan.Tune.Starts+Finalists {
				break
			}
		}
	}
	const large = 100_000 // of which the first may all be excluded
	if l.Space.Size() > large {
		allowed = large
	}
	stages := []stage{{"search", bouts.Screen, float64(min(plan.Tune.Starts, allowed+allowed/l.Space.Period())), shortened(w), 0}}
	if finalists := min(Finalists, allowed-1, plan.Tune.Starts-1); finalists > 1 {
		stages = append(stages, stage{"heats", bouts.Heats, float64((finalists + 1) * roundsOfHeats(plan)), w, 0})
	}
	return append(stages, stage{"final", bouts.Final, float64(2 * plan.Rounds), w, 0})
}

func (s stage) count(l *tuning.Ledger, cost costs, t *study.Tally) {
	if s.tookS > 0 {
		t.Seconds += s.tookS
		return
	}
	passes := 0.0
	if s.stage == bouts.Final && l.ChecksOutput() {
		passes = 2 * t.Passes()
	}
	switch {
	case cost.start > 0 && s.stage == bouts.Screen:
		t.Seconds += s.starts * cost.start
	case cost.start > 0:
		t.Seconds += s.starts*cost.round + passes*cost.pass
	default:
		work := study.Work{Starts: s.starts + min(passes, float64(2*len(logprobs.Sizes))), Trials: s.starts, Passes: passes}
		if s.workload.Search != nil {
			work.Warmups, work.Trials = s.starts, s.starts*t.SearchTrials()
		}
		switch s.stage {
		case bouts.Final:
			work.IdentityPasses = 3
		case bouts.Screen:
			if work.Probes = s.starts; l.ChecksOutput() { // the baseline, and about as many new leaders as chance would give
				work.Passes = (2 + math.Log(s.starts)) * screenPrompts / float64(logprobs.Sizes[0])
			}
		}
		t.Add(study.Cell{Plan: l.Plan, Variant: l.Plan.Variants[0], Workload: s.workload}, work)
	}
}
