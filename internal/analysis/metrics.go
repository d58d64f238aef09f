package analysis

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"loadcell/internal/record"
)

// Metrics are figures by the names that gates use, such as "ttft_ms.p95".
type Metrics map[string]float64

func (m Metrics) get(name string) (float64, bool) {
	value, ok := m[name]
	return value, ok
}

// Number returns a metric, which may be missing.
func (m Metrics) Number(name string) record.Number {
	value, ok := m[name]
	return record.Number{Value: value, Known: ok}
}

func (m Metrics) set(name string, value record.Number) {
	if value.Known && !math.IsInf(value.Value, 0) && !math.IsNaN(value.Value) {
		m[name] = value.Value
	}
}

// addSeries adds the metrics of a series, such as name.p95. An empty one has a count and a sum, and no more.
func (m Metrics) addSeries(name string, values []float64) {
	sum := 0.0
	for _, value := range values {
		sum += value
	}
	m[name+".count"] = float64(len(values))
	m.set(name+".sum", record.Some(sum))
	s := Describe(slices.Clone(values))
	for part, value := range map[string]record.Number{"min": s.Min, "mean": s.Mean, "p50": s.P50, "p90": s.P90, "p95": s.P95, "p99": s.P99, "max": s.Max} {
		m.set(name+"."+part, value)
	}
}

// The metrics that are not a key of a trial's summary.
const (
	MetricErrorRate = "error_rate"
	MetricReady     = "ready_s"
	MetricColdTTFT  = "cold_ttft_ms"
	// MetricCapacity is the lower end of a search's bracket.
	MetricCapacity = "capacity_rps"
)

// eachFigure calls visit with the dotted path of every number, flag and null in a value's JSON.
func eachFigure[T any](value T, visit func(name string, figure record.Number)) {
	data, _ := json.Marshal(value) // a summary's own types always encode
	var walk func(d *jx.Decoder, path string) error
	walk = func(d *jx.Decoder, path string) error {
		switch d.Next() {
		case jx.Object:
			return d.Obj(func(d *jx.Decoder, key string) error { return walk(d, strings.TrimPrefix(path+"."+key, ".")) })
		case jx.Number:
			number, err := d.Float64()
			visit(path, record.Some(number))
			return err
		case jx.Bool:
			flag, err := d.Bool()
			visit(path, record.Some(indicator(flag)))
			return err
		case jx.Null:
			visit(path, record.Number{})
		default:
		}
		return d.Skip()
	}
	_ = walk(jx.DecodeBytes(data), "")
}

// eachMetric names a trial's figures. Latency is that of the successful
// requests, and a resource may be named with or without "resources.".
func (t *Trial) eachMetric(visit func(name string, figure record.Number)) {
	score := t.Score
	score.TTFT, score.TPOT = score.Successful.TTFT, score.Successful.TPOT
	if t.Record.Kind == record.KindRequests {
		eachFigure(score, visit)
		visit(MetricErrorRate, ratio(record.Some(float64(t.CohortN-t.SuccessN)), record.Some(float64(t.CohortN))))
	}
	eachFigure(t.Resources, func(name string, figure record.Number) {
		visit(name, figure)
		visit("resources."+name, figure)
	})
}

func (t *Trial) collectMetrics() {
	t.metrics = Metrics{}
	t.eachMetric(t.metrics.set)
	if t.counters != nil {
		for name, values := range t.counters.Series {
			t.metrics.addSeries(name, values)
		}
	}
	maps.Copy(t.metrics, t.Figures)
}

// coldMetrics are those of a server's start, which only a cold trial has.
func (t *Trial) coldMetrics() Metrics {
	m := Metrics{}
	if t.Role == record.RoleCold {
		m.set(MetricReady, t.ReadyS)
		m.set(MetricColdTTFT, t.Successful.TTFT.P50)
	}
	return m
}

// Metric returns any of the trial's metrics by name, once its run has been summarised.
func (t *Trial) Metric(name string) record.Number { return t.metrics.Number(name) }

// Metric returns the median of any of the cell's metrics.
func (c *Cell) Metric(name string) record.Number { return c.medians.Number(name) }

// ShownMetrics lists what is worth a column for a command's trials.
func ShownMetrics(plan *record.Plan) []string { return unique(commandMetrics, namedMetrics(plan)) }

// unique joins lists, keeping the first of each name.
func unique(lists ...[]string) (names []string) {
	for _, name := range slices.Concat(lists...) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// metricNames lists the metrics that a workload of requests can have.
func metricNames() []string {
	names := append([]string{MetricReady, MetricColdTTFT, MetricCapacity}, commandFigures...)
	add := func(name string, _ record.Number) { names = append(names, name) }
	(&Trial{Score: Score{Detail: &Detail{}}}).eachMetric(add)
	eachFigure(Capacity{}, add)
	eachFigure(struct{ Frontier }{}, add)
	slices.Sort(names)
	return slices.Compact(names)
}

// comparedMetrics are judged in every comparison that has them.
var comparedMetrics = []string{
	"ttft_ms.p50", "ttft_ms.p95", "tpot_ms.p50", "e2e_ms.p50", "output_tokens_per_s", "slo_goodput_rps", "peak_rss_mb", "joules_per_token",
}

// higherIsBetter tells a metric's direction. All are costs but rates, pass rates and formulas that say otherwise.
func (s *Summary) higherIsBetter(name string) bool {
	if i := slices.IndexFunc(s.plan.Derive, func(f record.Formula) bool { return f.Name == name }); i >= 0 {
		return s.plan.Derive[i].HigherIsBetter
	}
	// Any part of the path may tell: resources.prefix_hit_rate, decode_tokens_per_s.p50, or a program's timings.tokens_per_s.
	return strings.HasPrefix(name, "pass_") || slices.ContainsFunc(strings.Split(name, "."), func(part string) bool {
		return strings.HasSuffix(part, "_per_s") || strings.HasSuffix(part, "_rps") || slices.Contains(gains, part)
	})
}

// gains are the metrics, besides rates, of which more is better.
var gains = []string{"pass_rate", "success_n", "sustained", "feasible", "valid", "sys_available_min_mb", "prefix_hit_rate"}

func isLatency(name string) bool { return strings.Contains(name, "_ms.") }

// setByOfferedRate reports whether, under a fixed rate that the server keeps up with, a metric is that rate.
func setByOfferedRate(name string) bool {
	return name == "output_tokens_per_s" || name == "request_throughput_rps" || name == "achieved_offered_rps"
}

// indicator is a flag as a figure.
func indicator(on bool) float64 {
	if on {
		return 1
	}
	return 0
}
