package curve

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// Load is a point's. Only an import can have both parts, or neither.
type Load struct {
	Concurrency int     `json:"concurrency,omitempty"`
	RateRPS     float64 `json:"rate_rps,omitempty"`
}

// LoadOf returns a trial's load.
func LoadOf(t *score.Trial) Load { return Load{t.Record.Concurrency, t.Record.TargetRateRPS.Value} }

// Size is the rate of an open loop, or the concurrency of a closed one.
func (l Load) Size() float64 {
	if l.RateRPS > 0 {
		return l.RateRPS
	}
	return float64(l.Concurrency)
}

func (l Load) String() string {
	switch {
	case l.RateRPS > 0:
		return fmt.Sprintf("%.4g requests/s", l.RateRPS)
	case l.Concurrency > 0:
		return fmt.Sprint("concurrency ", l.Concurrency)
	}
	return "all at once"
}

// Figures are a point's values, or one end of their intervals.
type Figures struct {
	OutputTokensPerS record.Number `json:"output_tokens_per_s"`
	RequestsPerS     record.Number `json:"request_throughput_rps"`
	score.Yield
	TTFTP50  record.Number `json:"ttft_p50_ms"`
	TTFTP90  record.Number `json:"ttft_p90_ms"`
	TTFTP95  record.Number `json:"ttft_p95_ms"`
	TPOTP50  record.Number `json:"tpot_p50_ms"`
	TPOTP90  record.Number `json:"tpot_p90_ms"`
	E2EP50   record.Number `json:"e2e_p50_ms"`
	PassRate record.Number `json:"pass_rate"`
}

func figuresOf(m score.Metrics) Figures {
	return Figures{
		OutputTokensPerS: m.Number(metric.Output), RequestsPerS: m.Number(metric.Requests),
		Yield: score.Yield{
			UserSpeed: m.Number(metric.UserSpeed), UserSpeedP90: m.Number("tokens_per_s_per_user_p90"), TotalTokensPerS: m.Number("total_tokens_per_s"),
			InputTokensPerS: m.Number(metric.InputTokens), InputsPerS: m.Number(metric.Inputs),
			OutputPerGPU: m.Number(metric.OutputPerGPU), TotalPerGPU: m.Number("total_tokens_per_s_per_gpu"),
			CostOfMillion: m.Number(metric.CostOfMillion), JoulesOfMillion: m.Number("joules_per_million_tokens"),
		},
		TTFTP50: m.Number("ttft_ms.p50"), TTFTP90: m.Number("ttft_ms.p90"), TTFTP95: m.Number("ttft_ms.p95"),
		TPOTP50: m.Number("tpot_ms.p50"), TPOTP90: m.Number("tpot_ms.p90"), E2EP50: m.Number("e2e_ms.p50"), PassRate: m.Number(metric.PassRate),
	}
}

// combined are the metrics that Figures are made of, but for the pass rate, which is pooled.
var combined = []string{
	metric.Output, metric.Requests, metric.UserSpeed, "tokens_per_s_per_user_p90", "total_tokens_per_s", metric.OutputPerGPU, "total_tokens_per_s_per_gpu",
	metric.CostOfMillion, "joules_per_million_tokens", "joules_per_token", "input_tokens.mean", "batch_size.mean", metric.InputTokens, metric.Inputs,
	"ttft_ms.p50", "ttft_ms.p90", "ttft_ms.p95", "tpot_ms.p50", "tpot_ms.p90", "e2e_ms.p50",
}

// Throughput is output tokens/s, or requests/s where replies have no tokens.
func (f *Figures) Throughput() record.Number {
	if f.OutputTokensPerS.Value > 0 {
		return f.OutputTokensPerS
	}
	return f.RequestsPerS
}

// Point is a curve at one load.
type Point struct {
	Load
	// Figures are medians over its trials, and Low and High the ends of their 95% intervals, which one trial lacks.
	Figures
	Low       Figures       `json:"low"`
	High      Figures       `json:"high"`
	ErrorRate record.Number `json:"error_rate"`
	TrialsN   int           `json:"trials_n"`
	RequestsN int           `json:"requests_n"`
	// SLO is the verdict on the workload's, or on the default. MissesTTFT says that its limit on TTFT is enough to miss it.
	SLO        verdict.Verdict `json:"slo"`
	MissesTTFT bool            `json:"misses_ttft"`
	// LeftOut says why no recommendation or ratio rests on it, if none does.
	LeftOut string `json:"left_out,omitempty"`

	// Trials are those that stand for it, with a vote or without.
	Trials []*score.Trial `json:"-"`
	// IsBehind says that it is left out only for serving less than its rate, which a longer trial may yet clear.
	IsBehind bool `json:"-"`

	voters   []*score.Trial
	evidence *verdict.Cell
	// hasSpeed is false where TPOT was not measured, or is not the server's.
	hasSpeed bool
}

// settledE2Es is how many times a request must fit into a closed loop's window.
const settledE2Es = 2.5

// IsPilot reports whether a trial only showed how long the next at its load must be. One with failures always counts.
func IsPilot(t *score.Trial) bool {
	r, e2eS := &t.Record, t.Metric("e2e_ms.p50").Value/1000
	if r.TargetRateRPS.Known || !r.WindowS.Known || t.Terms.Plan.ImportedFrom != "" || t.SuccessN < t.CohortN {
		return false
	}
	return t.CohortN == 0 || r.WindowS.Value < settledE2Es*e2eS || (r.WarmupS < e2eS && !t.Terms.Workload.Sweep.FixedWarmup)
}

// newPoint holds the trials at one load to the rules of evidence.
func newPoint(terms verdict.Terms, name verdict.CellName, trials []*score.Trial) *Point {
	p := &Point{Load: LoadOf(trials[0]), evidence: &verdict.Cell{Terms: terms.AtOneLoad(), Name: name}}
	for i, t := range trials {
		if i+1 < len(trials) && trials[i+1].Round == t.Round && IsPilot(t) {
			continue
		}
		p.Trials = append(p.Trials, t)
		p.evidence.Trials = append(p.evidence.Trials, t.Evidence)
		if t.HasVote() {
			p.voters = append(p.voters, t)
		}
	}
	p.evidence.Examine()
	p.combine(terms.Plan.Variant(name.Variant))
	return p
}

func (p *Point) combine(variant record.Variant) {
	middle, low, high := score.Metrics{}, score.Metrics{}, score.Metrics{}
	// The interval is Student's, of the geometric mean.
	n := float64(max(len(p.voters), 2))
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1-risk/2) / math.Sqrt(n)
	for _, name := range combined {
		values := p.values(name)
		if len(values) == 0 {
			continue
		}
		middle[name] = stats.Median(values).Value
		if len(values) > 1 && slices.Min(values) > 0 {
			mean, deviation := stat.MeanStdDev(lists.Mapped(values, math.Log), nil)
			low[name] = min(math.Exp(mean-margin*deviation), middle[name])
			high[name] = max(math.Exp(mean+margin*deviation), middle[name])
		}
	}
	count, lateN := p.evidence.Requests.Count, 0
	for _, t := range p.voters {
		lateN += t.FailureReasons[score.ReasonTTFT]
	}
	if count.Sent > 0 && !p.evidence.HasReported() {
		middle[metric.PassRate] = float64(count.Passed) / float64(count.Sent)
		low[metric.PassRate], high[metric.PassRate] = stats.Wilson(count.Passed, count.Sent)
		p.MissesTTFT = !verdict.TogetherMeetSLO(count.Sent, count.Sent-lateN, p.evidence.PassNeeded())
	}
	p.Figures, p.Low, p.High = figuresOf(middle), figuresOf(low), figuresOf(high)
	// So that a reader's own arithmetic on the medians agrees.
	p.Yield = score.YieldOf(middle, variant)
	p.TrialsN, p.RequestsN = len(p.voters), count.Sent
	if len(p.values(metric.ErrorRate)) > 0 {
		p.ErrorRate = stats.Share(count.Failed(), count.Sent)
	}
}

// values returns a metric of each trial that votes, if all of them have it. Where none votes, the last is still shown.
func (p *Point) values(name string) (values []float64) {
	trials := p.voters
	if trials == nil {
		trials = p.Trials[len(p.Trials)-1:]
	}
	for _, t := range trials {
		value := t.Metric(name)
		if !value.Known {
			return nil
		}
		values = append(values, value.Value)
	}
	return values
}

// work names the metric behind Throughput.
func (p *Point) work() string {
	if p.OutputTokensPerS.Value > 0 {
		return metric.Output
	}
	return metric.Requests
}

// decide takes the point's verdicts, once it has all its doubts.
func (p *Point) decide() {
	gate, _ := p.evidence.SLOGate()
	p.SLO = gate.Verdict
	// A backlog leaves throughput true for a while, but the load is not held.
	switch against := append(p.evidence.Against(p.work()), p.evidence.Against("e2e_ms.p50").Where(isBacklog)...); {
	case len(against) > 0:
		p.LeftOut = against[0].Text
	case len(p.voters) == 0:
		p.LeftOut = "no trial counts"
	case len(p.values(p.work())) == 0 || slices.Min(p.values(p.work())) <= 0:
		p.LeftOut = "its throughput is not known"
	case p.fellBehind():
		p.IsBehind = true
		p.LeftOut = fmt.Sprintf("the server is not keeping up: it served only %.3g requests/s", p.RequestsPerS.Value)
		p.evidence.Doubts = append(p.evidence.Doubts, verdict.Raise(verdict.Remark, "at %v, %s", p.Load, p.LeftOut))
	}
	p.hasSpeed = p.UserSpeed.Known && len(p.evidence.Against(metric.UserSpeed)) == 0
	// Nothing marks a sound point, so a speed that is not the server's would be believed.
	if p.IsSound() && !p.hasSpeed {
		for _, f := range []*Figures{&p.Figures, &p.Low, &p.High} {
			f.UserSpeed, f.UserSpeedP90 = record.Number{}, record.Number{}
		}
	}
}

func isBacklog(d verdict.Doubt) bool { return d.Code == verdict.Backlog }

// IsSound reports whether its throughput can be relied on.
func (p *Point) IsSound() bool { return p.LeftOut == "" }

// IsWithin reports whether the intervals of its throughput and speed reach no further than a share of them.
func (p *Point) IsWithin(precision quantity.Share) bool {
	within := func(low, high record.Number) bool {
		return low.Known && math.Sqrt(high.Value/low.Value) <= 1+float64(precision)
	}
	return within(p.Low.Throughput(), p.High.Throughput()) && (!p.hasSpeed || within(p.Low.UserSpeed, p.High.UserSpeed))
}

// farGone is the share of its requests, or of the speed that is asked for, under which a point is far from the limits.
const farGone = 0.5

// missedBadly reports whether, in every trial, most requests failed or missed an SLO that was given.
func (p *Point) missedBadly() bool {
	return len(p.voters) > 0 && !slices.ContainsFunc(p.voters, func(t *score.Trial) bool {
		good := t.SuccessN
		if p.evidence.HasSLO() {
			good = t.PassN
		}
		return float64(good) >= min(farGone, float64(p.evidence.PassNeeded())/2)*float64(t.CohortN)
	})
}

// alwaysMissed reports whether no trial met an SLO that was given.
func (p *Point) alwaysMissed() bool {
	return p.evidence.HasSLO() && !slices.ContainsFunc(p.voters, func(t *score.Trial) bool { return t.RawSLOFeasible })
}
