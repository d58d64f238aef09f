package study

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"loadcell/internal/plan/planfile"
	"loadcell/internal/record"
)

func forecastOf(t *testing.T, experiment string, earlier ...record.Trial) record.Forecast {
	t.Helper()
	plan, err := planfile.Parse("e.yaml", []byte(experiment))
	if err != nil {
		t.Fatal(err)
	}
	var before Earlier
	for _, trial := range earlier {
		before.Dir = &record.Dir{Path: "before", Run: record.Run{Experiment: plan}}
		before.Trials = append(before.Trials, &record.TrialDir{Trial: trial})
	}
	return Forecast(&plan, before)
}

const one, two = "variants: {a: localhost:1}\n", "variants: {a: localhost:1, b: localhost:2}\n"

func TestAForecastCountsWhatSurroundsTheRounds(t *testing.T) {
	const replies = "input_tokens: 100, output_tokens: 99" // 1 s at 10 ms a token
	const probe, between = 0.5 + 0.64 + 1, 0.1
	for experiment, want := range map[string]float64{
		// 18 replies are compared, one ends each of 2 warm-ups, and one and a half each of 20 rounds.
		two + "workloads: {w: {rate: 4, duration: 8s, warmup: 0s, %s}}":                            2*probe + 18 + 2*(5+1) + 20*(8+1.5) + 27*between,
		one + "rounds: 1\nworkloads: {w: {concurrency: 4, requests: 40, %s}}":                      probe + 3 + 10 + 3*between,
		one + "rounds: 1\nworkloads: {w: {rate: 2, requests: 40, %s}}":                             probe + (5 + 1) + (20 + 1) + 3*between,
		one + "rounds: 1\nworkloads: {w: {rate: 4, concurrency: 2, duration: 5s, warmup: 0s, %s}}": probe + (10 + 1) + (10 + 1.5) + 3*between,
		// Each user has three replies and two pauses, and pauses before the next conversation.
		one + "rounds: 1\nworkloads: {w: {concurrency: 2, requests: 4, turns: 3, think_time: 2s, %s}}": probe + 2*(7+2+7) + 3*between,
		// 240 replies of 32 tokens come alone, and 96 four at a time. 24 prompts get whole replies, and two ends of 8 tokens.
		one + "rounds: 1\ncheck_output: true\nworkloads: {w: {concurrency: 8, duration: 5s, warmup: 0s, %s}}": probe + 6 + 6.5 + 264*0.33 + 24*(2.25*(1-0.33)+2*0.09) + 4*between,
	} {
		if usual := forecastOf(t, fmt.Sprintf(experiment, replies)).BySpeed[1]; math.Abs(usual.LeastS-want) > 1e-6 {
			t.Errorf("%s\ntakes %+v, want %v s", experiment, usual, want)
		}
	}
}

func TestOneTimeIsGivenOnlyIfItHoldsWhateverIsUnknown(t *testing.T) {
	for experiment, want := range map[string]string{
		two + "workloads: {w: {duration: 30s}}":                                             "sure",
		two + "workloads: {w: {duration: 30s, output_tokens: 2000}}":                        "speed",
		one + "workloads: {w: {requests: 100}}":                                             "speed",
		one + "workloads: {w: {capacity: true}}":                                            "capacity",
		one + "workloads: {w: {capacity: true, turns: 4, think_time: 2s}}":                  "capacity",
		one + "workloads: {w: {capacity: true, budget: 2m, output_tokens: 8}}":              "sure",
		one + `workloads: {w: {sweep: {concurrency: "1,4"}}}`:                               "precision",
		one + "rounds: 3\n" + `workloads: {w: {sweep: {concurrency: "1,4"}, duration: 2m}}`: "sure",
		two + "gates: {same: equivalent()}":                                                 "check of output",
		"variants: {a: {args: x}}\nworkloads: {w: {command: prog}}":                         "commands",
		"variants: {a: {serve: 'server {port}'}}\nsetup: make":                              "sure [11 starts of a server the setups and teardowns]",
	} {
		f := forecastOf(t, experiment)
		got := fmt.Sprint(f.DependsOn)
		if expected := f.ExpectedS.Value; f.ExpectedS.Known {
			if got = fmt.Sprint("sure ", f.Plus); expected > 1.25*f.LeastS || expected < 0.75*f.MostS.Value || !f.MostS.Known {
				t.Errorf("%s\nis expected to take %+v", experiment, f.Time)
			}
		} else if f.BySpeed != nil {
			got += " speed"
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\nis %s (%+v), want %s", experiment, got, f.Time, want)
		}
	}
}

func TestAForecastGoesByAnEarlierRun(t *testing.T) {
	trial := func(role record.Role, startedS, tookS float64, status record.Status) record.Trial {
		return record.Trial{Variant: "a", Workload: "w", Role: role, StartedUnixS: startedS, EndedS: record.Some(tookS), Status: status}
	}
	// The probe follows only the first of 11 starts.
	f := forecastOf(t, "variants: {a: {serve: 'server {port}'}}\nworkloads: {w: {requests: 50}}",
		trial(record.RoleCold, 0, 20, record.Complete), trial(record.RoleWarmup, 50, 4, record.Complete),
		trial(record.RoleCold, 55, 20, record.Complete), trial(record.RoleMeasure, 75, 30, record.Complete), trial(record.RoleCold, 9000, 1, record.Interrupted))
	if f.ExpectedS.Value != 50+5+10*(20+30) || f.Plus != nil || f.BySpeed != nil || f.From != "before" {
		t.Errorf("%+v, want 555 s and nothing unknown", f)
	}
	search := []record.Trial{trial(record.RoleWarmup, 0, 4, record.Complete), trial(record.RoleAnchor, 5, 30, record.Complete), trial(record.RoleBoundary, 35, 30, record.Complete)}
	if f := forecastOf(t, one+"workloads: {w: {capacity: true}}", search...); f.ExpectedS.Known || f.LeastS != 5+fewestSearchTrials*30 {
		t.Errorf("one search says how many trials the next needs: %+v", f.Time)
	}
}
