package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
	"loadcell/internal/record"
)

// flatSettings has the JSON of each setting that makes a load, under its key in
// run.json, such as "rate" or "data.nonce". Those that are not set are absent.
type flatSettings map[string]string

// checksumSetting stands for the whole of a workload's file.
const checksumSetting = "data.checksum"

// loadSettings returns what makes the load of one of the plan's workloads: every field that is not declared to be no part of it.
func loadSettings(p *record.Plan, w record.Workload) flatSettings {
	leftOut := map[string]bool{
		"no": true,
		// How much of a load is sent says what is sent, too, only with a file.
		"with-data": w.Data == nil,
		// Requests start no program but their hooks.
		"with-programs": w.Kind == record.KindRequests,
	}
	w = plainForm(w)
	var paths []string
	setting.Walk(&w, func(path string, field *setting.Setting) {
		if leftOut[field.Tag.Get("load")] {
			field.Value.SetZero()
			paths = append(paths, path)
		}
	})
	settings := flatSettings{}
	settings.add("", encode(w))
	maps.DeleteFunc(settings, func(key, _ string) bool { return slices.Contains(paths, key) })
	if w.Data != nil && w.Data.Checksum != "" {
		settings[checksumSetting] = w.Data.Checksum
	}
	if w.Kind == record.KindRequests {
		for i := range p.Variants {
			for _, field := range setting.Fields(&p.Variants[i]) {
				if !field.Value.IsZero() && field.Tag.Get("load") == "yes" {
					settings[field.Key()] = field.String()
				}
			}
		}
	}
	// The same experiment in another folder, as in another checkout, is the same load.
	if here := strings.Trim(string(encode(p.Here)), `"`); len(here) > 1 {
		for key, value := range settings {
			settings[key] = withPlaceholder(value, here)
		}
	}
	return settings
}

// withPlaceholder puts {here} back wherever a JSON text has that folder, and not just a longer name.
func withPlaceholder(text, here string) string {
	for _, next := range []string{"/", `\`, `"`, " ", "'", ":", ";"} {
		text = strings.ReplaceAll(text, here+next, "{here}"+next)
	}
	return text
}

// plainForm writes alike the workloads that differ only in how they were put.
func plainForm(w record.Workload) record.Workload {
	if !w.HasConversations() {
		w.Turns = quantity.Length{}
	}
	// Zero is the default, but given with a file it replaces the rows' own.
	if w.Temperature.Value == 0 && w.Data == nil {
		w.Temperature = record.Number{}
	}
	w.Mix = slices.SortedFunc(slices.Values(w.Mix), func(a, b record.Class) int { return strings.Compare(a.Name, b.Name) })
	total := 0.0
	for _, class := range w.Mix {
		total += class.Weight
	}
	for i := range w.Mix {
		w.Mix[i].Weight = math.Round(w.Mix[i].Weight/total*1e9) / 1e9
	}
	return w
}

func encode[T record.Plan | record.Variant | record.Workload | flatSettings | string | []string](value T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a plan that does not encode is refused when it is hashed
	return bytes.TrimSpace(text.Bytes())
}

// add adds a value, or each member of an object.
func (s flatSettings) add(key string, value json.RawMessage) {
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) != nil || members == nil {
		s[key] = string(value)
		return
	}
	for name, member := range members {
		s.add(strings.TrimPrefix(key+"."+name, "."), member)
	}
}

// Loads returns the identity of each workload, by name. An import has none: it knows too little of its load.
func Loads(p *record.Plan) map[string]record.Load {
	if p.ImportedFrom != "" {
		return nil
	}
	loads := map[string]record.Load{}
	for _, w := range p.Workloads {
		settings := loadSettings(p, w)
		loads[w.Name] = record.Load{SHA256: fmt.Sprintf("%x", sha256.Sum256(encode(settings))), DataChecksum: settings[checksumSetting]}
	}
	return loads
}

// longestShown is the length of a setting's value past which a message only names it.
const longestShown = 160

// contentSettings together stand for what a file holds.
var contentSettings = []string{"data.bytes", "data.head_sha256", checksumSetting}

// CheckSameLoad refuses two runs whose loads under a workload's name are known
// to differ. Its notes say what could not be checked, or may matter too.
func CheckSameLoad(runs [2]*record.Dir, name string) (notes []string, err error) {
	a, b := &runs[0].Run.Experiment, &runs[1].Run.Experiment
	x, y := loadSettings(a, a.Workload(name)), loadSettings(b, b.Workload(name))
	keys := slices.DeleteFunc(differingKeys(x, y), func(key string) bool {
		return !knows(a, name, key) || !knows(b, name, key) || isSameAsWritten(a, b, name, key)
	})
	if len(keys) > 0 {
		under := ""
		if name != record.DefaultName {
			under = " under " + name
		}
		return nil, fmt.Errorf("%s and %s had different loads%s, so their figures cannot be compared: %s. Run one again with the other's settings",
			runs[0].Path, runs[1].Path, under, describeDifferences(keys, x, y))
	}
	for _, run := range runs {
		plan := &run.Run.Experiment
		switch data := plan.Workload(name).Data; {
		case plan.ImportedFrom != "":
			notes = append(notes, run.Path+" was imported and does not record its whole load, so the two may have had different loads, which would explain any difference")
		case data != nil && data.Checksum == "" && data.Bytes > record.HeadBytes:
			notes = append(notes, fmt.Sprintf("%s has no checksum of %s, so only the files' sizes and first MiB were found to be the same", run.Path, data.Path))
		}
	}
	// These may be what each server needs, or the very thing that is being compared.
	if v, w := a.Variants[0], b.Variants[0]; a.ImportedFrom == "" && b.ImportedFrom == "" && (v.API != w.API || v.ExtraBody != w.ExtraBody) {
		notes = append(notes, "the two runs differ in --api or --extra-body, which may have changed the work that was asked for")
	}
	return notes, nil
}

// knows reports whether a run recorded a setting. An import leaves out what its
// file did not say, where any other run leaves out only what was not set.
func knows(plan *record.Plan, name, key string) bool {
	w := plan.Workload(name)
	switch {
	case key == checksumSetting:
		return w.Data == nil || w.Data.Checksum != ""
	case plan.ImportedFrom == "":
		return true
	case key == "rate" || key == "concurrency":
		return w.Rate > 0 || w.Concurrency > 0
	}
	return loadSettings(plan, w)[key] != ""
}

// isSameAsWritten is for a path that lies in the folder of only one of two experiments.
func isSameAsWritten(a, b *record.Plan, name, key string) bool {
	asWritten := func(plan record.Plan) string {
		plan.Here = ""
		return loadSettings(&plan, plan.Workload(name))[key]
	}
	return asWritten(*a) == asWritten(*b)
}

func describeDifferences(keys []string, x, y flatSettings) string {
	if (x["data.format"] == "") != (y["data.format"] == "") {
		return "only one has data from a file"
	}
	var parts []string
	for _, key := range keys {
		part := fmt.Sprintf("%s is %s in the first and %s in the second", key, shownSetting(x[key]), shownSetting(y[key]))
		switch {
		case slices.Contains(contentSettings, key):
			part = "the content of data differs"
		case key == "text.sha256" && x[key] != "" && y[key] != "":
			part = "the content of text differs"
		case key == "text.sha256":
			part = "only one has prompts from --text"
		case max(len(x[key]), len(y[key])) > longestShown:
			part = key + " differs"
		}
		parts = lists.Union(parts, part)
	}
	return strings.Join(parts, "; ")
}

func shownSetting(value string) string {
	if value == "" {
		return "not set"
	}
	return strings.Trim(value, `"`)
}
