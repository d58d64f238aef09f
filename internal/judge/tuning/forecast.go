package tuning

import "loadcell/internal/record"

// Forecast is what a tuning would do.
type Forecast struct {
	Combinations float64 `json:"combinations"`
	Baseline     string  `json:"baseline"`
	// Stages are as without a budget, and the Outlook is inside it.
	Stages  []StageForecast `json:"stages"`
	BudgetS record.Number   `json:"budget_s"`
	record.Outlook
}

// StageForecast is one stage of a Forecast.
type StageForecast struct {
	Stage  string `json:"stage"`
	Starts int    `json:"starts"`
	record.Time
}
