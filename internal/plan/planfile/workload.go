package planfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
	"loadcell/internal/kit/textfile"
	"loadcell/internal/measure/scenario"
	"loadcell/internal/plan"
	"loadcell/internal/record"
)

// workloadKind is one sort of workload. Every sort also has the hook and member keys.
type workloadKind struct {
	// marker is the key whose presence selects it; empty for the last, which is the default.
	marker string
	// draft returns its own keys, and what makes the workload once they are read.
	draft func(name string) (table, func() (record.Workload, error))
}

var workloadKinds = []workloadKind{
	{"scenario", draftScenario},
	{"command", draftCommand},
	// Imported runs need no command.
	{"artifacts", draftCommand},
	{"counters", draftCommand},
	{"sweep", draftSweep},
	{"", draftRequests},
}

func draftRequests(name string) (table, func() (record.Workload, error)) {
	settings := plan.NewWorkloadSettings(name)
	return keysOf(settings.List...), settings.Resolve
}

// draftSweep takes a sweep's settings beneath its key, or beside it as a search's are.
func draftSweep(name string) (table, func() (record.Workload, error)) {
	settings := plan.NewSweepSettings(name)
	own := keysOf(settings.Sweep...)
	shape := anyOf(schema{Type: []kind{boolean, nothing}}, own[0].shape, own.schema())
	sweep := key{"sweep", "measure a curve over several loads: true, a list of concurrencies, or the sweep's settings", shape, func(v *value, s scope) error {
		switch {
		case v.kind == mapping:
			return own.apply(v, s)
		case v.kind == nothing || (v.kind == boolean && strings.EqualFold(v.Value, "true")):
			return nil
		case v.kind == boolean:
			return problemAt(v.Line, "to measure one load, leave the key out")
		}
		return own[0].read(v, s)
	}}
	return slices.Concat(table{sweep}, own, keysOf(settings.Common...)), settings.Resolve
}

func workloadKeys(own table, hooks *record.Hooks) table {
	return slices.Concat(own, hookKeys(hooks, "each of the workload's trials or searches"), memberKeys)
}

func readWorkload(m member) (record.Workload, error) {
	if m.kind != mapping && m.kind != nothing {
		return record.Workload{}, m.want("a mapping, as in {rate: 2, duration: 30s}")
	}
	chosen := slices.IndexFunc(workloadKinds, func(k workloadKind) bool {
		_, marked := m.find(k.marker)
		return marked || k.marker == ""
	})
	own, resolve := workloadKinds[chosen].draft(m.name)
	var hooks record.Hooks
	if err := workloadKeys(own, &hooks).apply(m.value, m.scope); err != nil {
		return record.Workload{}, err
	}
	w, err := resolve()
	w.Hooks = hooks
	w.Labels = m.labels
	return w, blame(err, m.value, m.line)
}

// defaultNames reads a directory's name as variant-workload-repeat.
const defaultNames = `(?P<variant>.+)-(?P<workload>[^-]+)-(?P<repeat>[^-]+)`

func draftCommand(name string) (table, func() (record.Workload, error)) {
	w := record.Workload{Name: name, Kind: record.KindCommand}
	settings := append(setting.Bind(&w, plan.ForCommand), setting.New("timeout", &w.Timeout, "limit on one run of the command (default none)"))
	command := key{"command", "the program to run to its end; the word {args} stands for the variant's args, which otherwise go last", commandShape, func(v *value, s scope) (err error) {
		s.later = append(slices.Clone(s.later), "args")
		w.Command, err = s.command(v)
		if slices.ContainsFunc(w.Command, func(word string) bool { return word != "{args}" && mentions("args", word) }) {
			return problemAt(v.Line, "{args} must be a word of its own; inside a word, use a label")
		}
		return err
	}}
	return append(table{command}, keysOf(settings...)...), func() (record.Workload, error) { return w, settings.CheckBounds() }
}

func (s scope) patterns(v *value) ([]string, error) {
	return mapped(v.oneOrMany(), func(item *value) (string, error) {
		pattern, err := s.text(item)
		if err == nil && (!fs.ValidPath(path.Clean(pattern)) || !doublestar.ValidatePattern(pattern)) {
			err = problemAt(v.Line, "%q must be a file or pattern inside the directory that the command runs in", pattern)
		}
		return path.Clean(pattern), err
	})
}

func importKey(experiment *record.Plan) key {
	rules := &record.ImportRules{Names: defaultNames}
	keys := table{
		{"names", "a regular expression for a directory's name, with the groups variant, workload and repeat; other groups become labels", textShape, func(v *value, _ scope) error {
			if _, err := regexp.Compile(v.Value); err != nil || v.kind != text {
				return problemAt(v.Line, "want a regular expression, such as %s", defaultNames)
			}
			rules.Names = v.Value
			return nil
		}},
	}
	keys = append(keys, keysOf(setting.Bind(rules, plan.ForAll)...)...)
	return key{"import", "how `loadcell import DIR --experiment` reads run directories that already exist: names and time", mapOf(textShape), func(v *value, s scope) error {
		if experiment.Import = rules; v.kind != mapping {
			return v.want("a mapping with names and time")
		}
		return keys.apply(v, s)
	}}
}

const (
	defaultCallTimeout = quantity.Duration(time.Minute)
	// With keep_running, variants take turns sample by sample. Otherwise each start serves defaultSamples.
	defaultSamples      = 10
	scenarioSampleEvery = quantity.Duration(5 * time.Millisecond)
)

// draftScenario reads a workload whose Params, until expandCases, hold all its cases.
func draftScenario(name string) (table, func() (record.Workload, error)) {
	w := record.Workload{Name: name, Kind: record.KindScenario, Timeout: defaultCallTimeout, Scenario: &record.Scenario{}}
	timeout := setting.Fields(&w).Find("timeout")
	timeout.Help = "limit on the script's setup, on one sample and on its teardown"
	settings := append(setting.Bind(w.Scenario, plan.ForAll), timeout)
	return append(table{
		{"scenario", "the Starlark script, beside the experiment's file", textShape, func(v *value, s scope) error { return readScript(w.Scenario, v, s) }},
		{"cases", "parameters by name; each case becomes a workload of that name", nonEmpty(mapOf(schema{Type: []kind{mapping}})), func(v *value, s scope) error {
			return readCases(w.Scenario, v, s)
		}},
	}, keysOf(settings...)...), func() (record.Workload, error) { return w, settings.CheckBounds() }
}

func readScript(into *record.Scenario, v *value, s scope) error {
	written, err := s.text(v)
	if err != nil {
		return err
	}
	path := written
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.values[here], path)
	}
	source, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return err
	}
	into.Path = written
	into.Source = string(source)
	_, err = scenario.Load(into.Path, into.Source)
	return err
}

// namedCase is one case of a scenario, on its way from the file to a workload.
type namedCase struct {
	Name   string
	Params json.RawMessage
}

func readCases(into *record.Scenario, v *value, s scope) (err error) {
	if v.kind != mapping || len(v.fields) == 0 {
		return v.want("a mapping from each case's name to its parameters")
	}
	var cases []namedCase
	for _, f := range v.fields {
		if f.kind != mapping {
			return within(f.line, f.name, f.want("a mapping, as in {bytes: 16384}"))
		}
		params, err := s.json(f.value)
		if err != nil {
			return within(f.line, f.name, err)
		}
		cases = append(cases, namedCase{f.name, json.RawMessage(params)})
	}
	into.Params, err = json.Marshal(cases)
	return err
}

// expandCases makes a workload of each case of each scenario.
func expandCases(experiment *record.Plan) error {
	samples := defaultSamples
	if experiment.KeepRunning {
		samples = 1
	}
	var all []record.Workload
	for _, w := range experiment.Workloads {
		if w.Kind != record.KindScenario {
			all = append(all, w)
			continue
		}
		cases := []namedCase{{w.Name, json.RawMessage("{}")}}
		if w.Scenario.Params != nil {
			cases = nil
			if err := json.Unmarshal(w.Scenario.Params, &cases); err != nil {
				return err
			}
		}
		for _, c := range cases {
			one, script := w, *w.Scenario
			script.Case = c.Name
			script.Params = c.Params
			script.Samples = cmp.Or(script.Samples, samples)
			one.Name = c.Name
			one.Scenario = &script
			if len(experiment.Workloads) > 1 && c.Name != w.Name {
				one.Name = w.Name + "/" + c.Name
			}
			all = append(all, one)
		}
	}
	if experiment.Workloads = all; len(all)*len(experiment.Variants) > maxCells {
		return fmt.Errorf("with their cases, workloads make more than the limit of %d cells", maxCells)
	}
	return nil
}
