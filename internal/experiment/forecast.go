package experiment

import (
	"loadcell/internal/record"
)

// searchTrials is about how many trials a capacity search takes.
const searchTrials = 10

// Forecast is what a plan would do.
type Forecast struct {
	Cells []CellForecast `json:"cells"`
	// ExpectedS adds up the cells whose time can be told. It leaves out the
	// servers' starts, the probes and the wait for each trial's last replies.
	ExpectedS float64 `json:"expected_s"`
}

// CellForecast is one cell of a Forecast.
type CellForecast struct {
	Variant  string `json:"variant"`
	Workload string `json:"workload"`
	Trials   int    `json:"trials"`
	// ExpectedS is missing where the time depends on the system under test.
	ExpectedS record.Number `json:"expected_s"`
}

// ForecastOf lists a plan's cells and how long they would take.
func ForecastOf(plan *record.Plan) Forecast {
	var f Forecast
	for _, w := range plan.Workloads {
		for _, v := range plan.Variants {
			c := CellForecast{Variant: v.Name, Workload: w.Name, Trials: plan.Rounds, ExpectedS: trialSeconds(w)}
			if w.Search != nil {
				c.Trials = searchTrials
			}
			if c.ExpectedS.Value *= float64(c.Trials); w.Search == nil {
				c.ExpectedS.Value += trialSeconds(warmupOf(w)).Value
			}
			f.Cells, f.ExpectedS = append(f.Cells, c), f.ExpectedS+c.ExpectedS.Value
		}
	}
	return f
}

func trialSeconds(w record.Workload) record.Number {
	switch {
	case w.Duration > 0:
		return record.Some((w.Warmup + w.Duration).Seconds())
	case w.Rate > 0 && w.Requests > 0:
		return record.Some(w.Warmup.Seconds() + float64(w.Requests)/w.Rate)
	}
	return record.Number{}
}
