package record

// Forecast is what a plan would do.
type Forecast struct {
	Cells []CellForecast `json:"cells"`
	Outlook
}

// CellForecast is one cell of a Forecast.
type CellForecast struct {
	Variant  string `json:"variant"`
	Workload string `json:"workload"`
	// Trials are the fewest that it measures.
	Trials     int `json:"trials"`
	MostTrials int `json:"most_trials"`
	Time
	// The logprobs pass checks so many requests.
	FewestLogprobsN int `json:"fewest_logprobs_requests,omitempty"`
	MostLogprobsN   int `json:"most_logprobs_requests,omitempty"`
}

// Time is how long something would take.
type Time struct {
	// ExpectedS is missing unless it is within 25% of any time in the Span.
	ExpectedS Number `json:"expected_s"`
	Span
}

// Span has no MostS if it has trials of which nothing can be told.
type Span struct {
	LeastS float64 `json:"least_s"`
	MostS  Number  `json:"most_s"`
}

// Outlook is the Time of a whole run, and what is unknown of it.
type Outlook struct {
	Time
	// BySpeed divides the Span by how fast the servers are, if that matters.
	BySpeed []SpanAtSpeed `json:"by_speed,omitempty"`
	// DependsOn names what else keeps the ends of the Span apart, and Plus what is in none of the figures.
	DependsOn []string `json:"depends_on,omitempty"`
	Plus      []string `json:"plus,omitempty"`
	// From is the earlier run that it goes by.
	From string `json:"from,omitempty"`
}

// SpanAtSpeed is for servers that take so long for a token, under any load of the run.
type SpanAtSpeed struct {
	TPOTS float64 `json:"tpot_s"`
	Span
}
