package study

import (
	"math"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

func TestAForecastCountsWhatSurroundsTheRounds(t *testing.T) {
	w := record.Workload{Name: "w", Rate: 4, Duration: quantity.Duration(8 * time.Second)}
	w.OutputTokens = quantity.FixedLength(90)
	f := Forecast(planOf(10, w, "a", "b"), nil)
	// A reply takes 1 s. There are 18 to compare, and one ends each of 2 warm-ups and 20 rounds.
	if want := 18 + 2*(5+1) + 20*(8+1.0); math.Abs(f.ExpectedS-want) > 1e-9 || !f.AssumedTPOTS.Known {
		t.Errorf("%+v, want %v s", f, want)
	}
}

func TestAForecastGoesByAnEarlierRun(t *testing.T) {
	plan := planOf(10, record.Workload{Name: "w", Concurrency: 2, Requests: 50}, "a")
	if f := Forecast(plan, nil); f.Cells[0].ExpectedS.Known || f.ExpectedS != 0 {
		t.Errorf("a closed loop's time is told without a measurement: %+v", f)
	}
	trial := func(role record.Role, startedS, tookS float64, status record.Status) record.Trial {
		return record.Trial{Variant: "a", Workload: "w", Role: role, StartedUnixS: startedS, EndedS: record.Some(tookS), Status: status}
	}
	f := Forecast(plan, []record.Trial{
		trial(record.RoleWarmup, 0, 4, record.Complete),
		trial(record.RoleMeasure, 5, 28, record.Complete),
		trial(record.RoleMeasure, 35, 30, record.Complete),
		trial(record.RoleMeasure, 9000, 1, record.Interrupted),
	})
	if f.ExpectedS != 5+10*30 || f.AssumedTPOTS.Known {
		t.Errorf("%+v, want 305 s and no assumption", f)
	}
}
