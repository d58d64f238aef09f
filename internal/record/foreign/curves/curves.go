// Package curves groups other tools' results into curves: by folder, by shape of request and by load.
package curves

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/record/foreign"
)

// result is a trial on its way to being a point.
type result struct {
	foreign.ImportedTrial
	file string
	// folders lead to it from the one that was named.
	folders []string
	// hasSummaries says that its tool writes other files beside it.
	hasSummaries bool
	lengths      lengths
	shape        int
}

// load is a closed loop's concurrency, or an open loop's rate and cap.
type load struct {
	rate        float64
	concurrency int
}

func (r *result) load() load { return load{r.TargetRateRPS.Value, r.Concurrency} }

// takeResults moves the trials out of a file's import.
func takeResults(im *foreign.Imported, file string) (results []*result) {
	if len(im.Trials) == 0 {
		return nil
	}
	// GuideLLM's benchmarks and inference-perf's stages all draw on one dataset.
	isOneDataset := im.Format == "guidellm" || im.Format == "inference-perf"
	together := lengthsOf(im.Trials...)
	for _, t := range im.Trials {
		r := &result{ImportedTrial: t, file: file, hasSummaries: isOneDataset || im.Format == "aiperf", lengths: together}
		if !isOneDataset {
			r.lengths = lengthsOf(t)
		}
		results = append(results, r)
	}
	im.Trials = nil
	return results
}

// OfFile returns a lone file's curves, if each of its results has a load, and they are not all of one. Otherwise it returns the import as it is.
func OfFile(im *foreign.Imported, file string) *foreign.Imported {
	curves := im.WithLoads()
	results := takeResults(curves, file)
	for _, r := range results {
		r.Variant = cmp.Or(r.Variant, record.DefaultName)
	}
	addCurves(curves, results)
	isCurve := slices.ContainsFunc(curves.Trials, func(t foreign.ImportedTrial) bool { return t.Step > 0 })
	if !isCurve || len(curves.Experiment.Skipped) > 0 {
		return im
	}
	return curves
}

// fingerprint is the same for two copies of a result, and for no two measurements.
type fingerprint struct {
	load                load
	settings, figures   string
	startedS, durationS float64
}

func (r *result) fingerprint() fingerprint {
	f := fingerprint{load: r.load(), settings: fmt.Sprint(r.Date, r.Settings), figures: fmt.Sprint(r.Reported), startedS: r.StartedUnixS, durationS: r.WindowS.Value}
	for _, request := range r.Requests {
		f.durationS += request.CompletedS
	}
	return f
}

// loadsOf returns the distinct loads in order: closed loops, then rates.
func loadsOf(results []*result) (loads []load) {
	for _, r := range results {
		loads = append(loads, r.load())
	}
	slices.SortFunc(loads, func(a, b load) int {
		return cmp.Or(cmp.Compare(a.rate, b.rate), cmp.Compare(a.concurrency, b.concurrency))
	})
	return slices.Compact(loads)
}

// addCurves makes trials of results whose Variant names their source.
func addCurves(im *foreign.Imported, results []*result) {
	shapes := findShapes(im, results)
	results = lists.Where(results, func(r *result) bool { return r.shape >= 0 })
	var variants []string
	for _, source := range bySource(results) {
		splitVariants(im, source)
	}
	for _, r := range results {
		variants = lists.Union(variants, r.Variant)
	}
	for shape, name := range shapes {
		for _, variant := range variants {
			curve := lists.Where(results, func(r *result) bool { return r.shape == shape && r.Variant == variant })
			for step, at := range loadsOf(curve) {
				for round, r := range lists.Where(curve, func(r *result) bool { return r.load() == at }) {
					t := r.ImportedTrial
					t.Workload = name
					t.Role = record.RolePoint
					t.Step, t.Round = step, round
					t.Load = record.Workload{Sweep: &record.Sweep{}}
					im.Trials = append(im.Trials, t)
				}
			}
		}
	}
	for _, name := range variants {
		first := lists.Where(results, func(r *result) bool { return r.Variant == name })[0]
		im.Experiment.Variants = append(im.Experiment.Variants, record.Variant{Name: name, Model: first.Server.Model})
	}
	if len(variants) > 1 {
		im.Experiment.Baseline = variants[0]
		im.Experiment.NotInterleaved = true
	}
}

func bySource(results []*result) (sources [][]*result) {
	for i, r := range results {
		if !slices.ContainsFunc(results[:i], func(other *result) bool { return other.Variant == r.Variant }) {
			sources = append(sources, lists.Where(results, func(other *result) bool { return other.Variant == r.Variant }))
		}
	}
	return sources
}

var (
	// repeatName matches what tells repeats apart in a folder's name: a number or a time.
	repeatName = regexp.MustCompile(`(?i)(^|[-_. ])(run|trial|rep|repeat|round|seed)[-_= ]?\d+|\d{4}-?\d\d-?\d\d([-_T ]?\d\d[-:]?\d\d[-:]?\d\d)?|^\d+$`)
	// notServers are the tags that a repeat or a load changes.
	notServers = regexp.MustCompile(`seed|^(num-prompts|max-concurrency|request-rate)$`)
)

// Keys of what is not a tag in a result. A variant's name has their values alone.
const modelKey, folderKey = "/model", "/folder"

// marks returns what may set a result's server apart from others in its source.
func (r *result) marks(source []*result) map[string]string {
	marks := map[string]string{modelKey: r.Server.Model}
	maps.Copy(marks, r.Settings)
	maps.DeleteFunc(marks, func(key, _ string) bool { return notServers.MatchString(key) })
	// A folder with a curve of its own is not a repeat of another, unless its name says so.
	for depth, name := range r.folders {
		beneath := lists.Where(source, func(other *result) bool {
			return other.shape == r.shape && len(other.folders) > depth && slices.Equal(other.folders[:depth+1], r.folders[:depth+1])
		})
		if name != "." && len(loadsOf(beneath)) > 1 {
			marks[fmt.Sprint(folderKey, depth)] = strings.Trim(repeatName.ReplaceAllString(name, ""), "-_. ")
		}
	}
	return marks
}

// splitVariants keeps results from passing for repeats when their settings differ. It names
// the variants by as few of those as will do, and always by the model, if there are several.
func splitVariants(im *foreign.Imported, source []*result) {
	name := source[0].Variant
	marks := make([]map[string]string, len(source))
	keys := map[string]bool{}
	for i, r := range source {
		marks[i] = r.marks(source)
		for key := range marks[i] {
			keys[key] = true
		}
	}
	counts := map[string]int{}
	for key := range keys {
		values := map[string]bool{}
		for _, m := range marks {
			values[m[key]] = true
		}
		counts[key] = len(values)
	}
	for _, key := range slices.SortedFunc(maps.Keys(keys), func(a, b string) int { return cmp.Or(cmp.Compare(counts[a], counts[b]), cmp.Compare(a, b)) }) {
		atOneLoad, alongCurve := differs(source, marks, key)
		if !atOneLoad && (key != modelKey || counts[key] == 1) {
			// One that has a value for each load only names that.
			if alongCurve && key[0] != '/' && counts[key] < len(loadsOf(source)) {
				im.Note("in %s, %s changes along a curve", name, key)
			}
			continue
		}
		for i, r := range source {
			if value := marks[i][key]; value != "" && key[0] == '/' {
				r.Variant += "/" + value
			} else if value != "" {
				r.Variant += "/" + key + "-" + value
			}
		}
	}
}

// differs reports whether a mark differs between two results of one curve.
func differs(source []*result, marks []map[string]string, key string) (atOneLoad, anywhere bool) {
	for i, a := range source {
		for j, b := range source[:i] {
			if a.Variant == b.Variant && a.shape == b.shape && marks[i][key] != marks[j][key] {
				anywhere = true
				atOneLoad = atOneLoad || a.load() == b.load()
			}
		}
	}
	return atOneLoad, anywhere
}
