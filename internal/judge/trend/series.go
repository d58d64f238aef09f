package trend

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/trend/history"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/judge/verdict/formula"
	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/suggest"
	"loadcell/internal/record"
)

// Series is the runs of one variant and model under one load, oldest first.
type Series struct {
	verdict.CellName
	Model   string    `json:"model,omitempty"`
	Load    string    `json:"load_sha256"`
	Runs    []Point   `json:"runs"`
	Metrics []*Metric `json:"metrics"`

	Cells []*history.Cell `json:"-"`
	// checksum is that of its file of requests.
	checksum string
}

// Point is one run of a series.
type Point struct {
	Run
	Host    string                   `json:"host"`
	Engine  string                   `json:"engine,omitempty"`
	Figures map[string]record.Number `json:"metrics"`
	// LeftOut says why each metric that does not count does not.
	LeftOut map[string]string `json:"left_out,omitempty"`
}

func (s *Series) newest() *history.Cell { return s.Cells[len(s.Cells)-1] }

func (s *Series) has(name string) bool {
	return slices.ContainsFunc(s.Cells, func(c *history.Cell) bool { return c.Figures.Number(name).Known })
}

// seriesOf sorts the cells into series, which are in the order of their first runs. A run that never learnt its model,
// or is from before files had checksums, goes with the latest series that it may be of.
func seriesOf(runs []*history.Run, o Options) (all []*Series) {
	type key struct {
		verdict.CellName
		load, importedFrom, sweptLoads string
	}
	alike := map[key][]*Series{}
	mayBeSame := func(a, b string) bool { return a == b || a == "" || b == "" }
	for _, run := range runs {
		loads := o.Loads(settingsOf(run.Run.Experiment))
		for _, c := range run.Cells {
			k := key{c.Name, loads[c.Name.Workload].SHA256, run.Run.Experiment.ImportedFrom, sweptLoads(c.Workload)}
			checksum := run.Run.Loads[c.Name.Workload].DataChecksum
			s := &Series{CellName: c.Name, Load: k.load}
			if i := slices.IndexFunc(alike[k], func(s *Series) bool { return mayBeSame(s.Model, c.Model) && mayBeSame(s.checksum, checksum) }); i >= 0 {
				s = alike[k][i]
				alike[k] = slices.Delete(alike[k], i, i+1)
			} else {
				all = append(all, s)
			}
			alike[k] = slices.Insert(alike[k], 0, s)
			s.Cells = append(s.Cells, c)
			s.Model = cmp.Or(s.Model, c.Model)
			s.checksum = cmp.Or(s.checksum, checksum)
		}
	}
	return all
}

// sweptLoads names those that a sweep was given. Two runs are compared on the loads that they share, but a series follows the whole curve's figures.
func sweptLoads(w record.Workload) string {
	switch {
	case w.Sweep == nil:
		return ""
	case len(w.Sweep.Rate) > 0:
		return "the rates " + w.Sweep.Rate.String()
	case len(w.Sweep.Concurrency) > 0:
		return "the concurrencies " + w.Sweep.Concurrency.String()
	}
	return "loads of its own choice"
}

// settingsOf returns the plan without what only some runs record, so that today's rule gives the load of every run.
func settingsOf(plan record.Plan) *record.Plan {
	plan.ImportedFrom = ""
	plan.Workloads = slices.Clone(plan.Workloads)
	for i, w := range plan.Workloads {
		if w.Data != nil {
			plan.Workloads[i].Data = new(*w.Data)
			plan.Workloads[i].Data.Checksum = ""
		}
	}
	return &plan
}

// usual lists the metrics that are followed unless others are named: medians and rates, whose noise is small.
func (s *Series) usual() (names []string) {
	throughput := metric.Output
	if !s.has(throughput) && s.has(metric.Inputs) {
		throughput = metric.Inputs
	}
	switch w := s.newest().Workload; {
	case w.Search != nil:
		return []string{metric.CapacityOf(w)}
	case w.Sweep != nil && s.has(throughput):
		return []string{throughput}
	case w.Sweep != nil:
		return []string{metric.Requests}
	case w.Kind == record.KindScenario:
		for _, c := range s.Cells {
			names = lists.Union(names, slices.Sorted(maps.Keys(c.Figures))...)
		}
		return slices.DeleteFunc(names, func(name string) bool { return metric.Of(name).Statistic != "p50" })
	case w.Kind != record.KindRequests:
		return []string{"wall_s"}
	case w.Rate == 0: // under a rate, throughput is that rate
		names = []string{throughput}
	}
	names = slices.DeleteFunc(append([]string{"ttft_ms.p50", "tpot_ms.p50"}, names...), func(name string) bool { return !s.has(name) })
	if !s.has("tpot_ms.p50") {
		names = append(names, "e2e_ms.p50")
	}
	return names
}

// named lists the metrics that the options name.
func (o Options) named() []string {
	names := lists.Union(nil, o.Metrics...)
	for _, gate := range o.Gates {
		if gate != NoWorse {
			names = lists.Union(names, formula.Uses(gate).Metrics...)
		}
	}
	return names
}

// follow chooses the metrics, and fits each.
func (s *Series) follow(o Options) {
	names := slices.DeleteFunc(o.named(), func(name string) bool { return !s.has(name) })
	if len(o.Metrics) == 0 {
		names = lists.Union(s.usual(), names...)
	}
	for _, c := range s.Cells {
		s.Runs = append(s.Runs, Point{Run: nameOf(c.Run), Host: c.Run.Run.Host.Name, Engine: c.Engine, Figures: map[string]record.Number{}, LeftOut: map[string]string{}})
	}
	s.Metrics = []*Metric{}
	for _, name := range names {
		s.Metrics = append(s.Metrics, newMetric(s, name))
	}
}

func suggestion(name string) string {
	if nearest := suggest.Nearest(name, score.MetricNames()); nearest != "" && nearest != name {
		return "; did you mean " + nearest + "?"
	}
	return "; the usual ones are ttft_ms.p50, tpot_ms.p50 and output_tokens_per_s"
}

// Difference is something besides the figures that changed between two runs.
type Difference struct {
	What string `json:"what"`
	From string `json:"from"`
	To   string `json:"to"`
}

func (d Difference) String() string { return fmt.Sprintf("%s %s → %s", d.What, d.From, d.To) }

// Differences lists what changed in the machine, the engine and loadcell, as far as both runs say.
func Differences(before, after *history.Cell) []Difference {
	facts := func(c *history.Cell) [][2]string {
		run := &c.Run.Run
		cores := strings.TrimPrefix(fmt.Sprint(run.Host.Cores), "0")
		return [][2]string{{"engine", c.Engine}, {"host", run.Host.Name}, {"CPU", run.Host.CPU}, {"cores", cores}, {"kernel", run.Host.Kernel}, {"loadcell", run.Version}}
	}
	differences := []Difference{}
	was := facts(before)
	for i, is := range facts(after) {
		if from := was[i][1]; from != is[1] && from != "" && is[1] != "" {
			differences = append(differences, Difference{is[0], from, is[1]})
		}
	}
	return differences
}
