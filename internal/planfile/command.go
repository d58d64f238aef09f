package planfile

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/bmatcuk/doublestar/v4"

	"loadcell/internal/experiment"
	"loadcell/internal/gguf"
	"loadcell/internal/record"
)

// defaultNames reads a directory's name as variant-workload-repeat.
const defaultNames = `(?P<variant>.+)-(?P<workload>[^-]+)-(?P<repeat>[^-]+)`

func draftCommand(name string) (table, func() (record.Workload, error)) {
	w, own := record.Workload{Name: name, Kind: record.KindCommand}, newFlags()
	experiment.TextVar(own, &w.Timeout, "timeout", "duration", "limit on one run of the command (default none)")
	command := key{"command", "the program to run to its end; the word {args} stands for the variant's args, which otherwise go last", commandShape, func(v *value, s scope) (err error) {
		s.later = append(slices.Clone(s.later), "args")
		w.Command, err = s.command(v)
		if slices.ContainsFunc(w.Command, func(word string) bool { return word != "{args}" && mentions("args", word) }) {
			return problemAt(v.Line, "{args} must be a word of its own; inside a word, use a label")
		}
		return err
	}}
	return slices.Concat(table{
		command,
		filesKey("artifacts", "the files that must be the same for every variant; stdout and stderr are files too", &w.Artifacts),
		filesKey("counters", "the files, of key=value lines or JSON, that the program writes its own figures to", &w.Counters),
	}, flagKeys(own)), func() (record.Workload, error) { return w, nil }
}

func filesKey(name, usage string, patterns *[]string) key {
	form := flagForm{repeats: true}
	return key{name, usage, anyOf(textShape, listOf(textShape)), func(v *value, s scope) (err error) {
		if *patterns, err = form.texts(v, s); err != nil {
			return err
		}
		for i, pattern := range *patterns {
			if (*patterns)[i] = path.Clean(pattern); !fs.ValidPath((*patterns)[i]) || !doublestar.ValidatePattern(pattern) {
				return problemAt(v.Line, "%q must be a file or pattern inside the directory that the command runs in", pattern)
			}
		}
		return nil
	}}
}

func importKey(plan *record.Plan) key {
	rules := &record.ImportRules{Names: defaultNames}
	keys := table{
		{"names", "a regular expression for a directory's name, with the groups variant, workload and repeat; other groups become labels", textShape, func(v *value, _ scope) error {
			if _, err := regexp.Compile(v.Value); err != nil || v.kind != text {
				return problemAt(v.Line, "want a regular expression, such as %s", defaultNames)
			}
			rules.Names = v.Value
			return nil
		}},
		{"time", "the file in each directory that has the output of /usr/bin/time -v", textShape, func(v *value, s scope) (err error) {
			rules.Time, err = s.text(v)
			return err
		}},
	}
	return key{"import", "how `loadcell import DIR --experiment` reads run directories that already exist: names and time", mapOf(textShape), func(v *value, s scope) error {
		if plan.Import = rules; v.kind != mapping {
			return v.want("a mapping with names and time")
		}
		return keys.apply(v, s)
	}}
}

// constantKeys are constants, and model_file, whose layout becomes more of them.
func constantKeys(into *map[string]string, notes *[]string) table {
	return table{
		{"constants", "values that derive and gates can name", mapOf(scalarShape), func(v *value, s scope) (err error) {
			if v.kind != mapping {
				return v.want("a mapping, as in {tokens: 32768}")
			}
			for _, f := range v.fields {
				text, err := s.text(f.value)
				if err = errors.Join(err, checkName(f.line, f.name)); err != nil {
					return within(f.line, f.name, err)
				}
				setIn(into, f.name, text)
			}
			return nil
		}},
		modelFileKey(into, notes),
	}
}

func modelFileKey(into *map[string]string, notes *[]string) key {
	return key{"model_file", "a GGUF file whose file_bytes, always_resident_bytes, expert_bytes_per_layer, layers and experts formulas can name", textShape, func(v *value, s scope) error {
		file, err := s.text(v)
		if err != nil {
			return err
		}
		layout, err := gguf.Inspect(file)
		for _, warning := range layout.Warnings() {
			*notes = append(*notes, file+": "+warning)
		}
		for name, figure := range map[string]int64{
			"file_bytes": layout.FileBytes, "always_resident_bytes": layout.AlwaysResidentBytes, "expert_bytes_per_layer": layout.ExpertBytesPerLayer,
			"layers": int64(layout.Layers), "experts": int64(layout.Experts),
		} {
			setIn(into, name, strconv.FormatInt(figure, 10))
		}
		return err
	}}
}

func setIn(values *map[string]string, name, text string) {
	if *values == nil {
		*values = map[string]string{}
	}
	(*values)[name] = text
}

const referenceUsage = "in place of baseline: the trial that all others are judged against singly, as one name with {workload} in it, or a name for each workload"

// readReference gives every workload the name of its reference.
func readReference(plan *record.Plan, v *value, s scope) error {
	var workloads, trials []string
	for _, w := range plan.Workloads {
		workloads = append(workloads, w.Name)
	}
	for _, f := range v.fields {
		if !slices.Contains(workloads, f.name) {
			return problemAt(f.line, "no workload is called %q; %s", f.name, advice(f.name, workloads))
		}
	}
	for i := range plan.Workloads {
		w, named := &plan.Workloads[i], v
		if f, found := v.find(w.Name); found {
			named = f.value
		}
		if !named.isScalar() || w.Kind != record.KindCommand {
			return fmt.Errorf("every workload must be a command and have the name of a trial, and %q is not so", w.Name)
		}
		s.values = map[string]string{"workload": w.Name}
		var err error
		if w.Reference, err = s.text(named); err != nil {
			return err
		}
		trials = trials[:0]
		for _, variant := range plan.Variants {
			for round := range min(plan.Rounds, 1000) {
				trials = append(trials, record.TrialName(variant.Name, w.Name, round))
			}
		}
		if plan.Import == nil && !slices.Contains(trials, w.Reference) {
			return problemAt(named.Line, "no trial will be called %q; they are named variant-workload-round, as in %s", w.Reference, trials[0])
		}
	}
	return nil
}
