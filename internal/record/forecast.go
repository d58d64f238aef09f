package record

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
	ExpectedS Number `json:"expected_s"`
}
