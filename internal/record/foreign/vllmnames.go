package foreign

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
	"loadcell/internal/secret"
)

var (
	// notTags name a result in another way, or differ between repeats.
	notTags = []string{"date", "label", "model_id", "tokenizer_id", "workload", "request_rate", "burstiness", "max_concurrency", "num_prompts", "run_number"}
	// ownFigure matches the names of what vLLM and SGLang measure.
	ownFigure = regexp.MustCompile(`^(duration|completed|failed|concurrency|rtfx|max_concurrent_requests|(mean|median|std|min|max|p[\d.]+)_\w+_ms|total_\w*tokens\w*|(spec_decode|probe|diffusion)_\w+)$|(throughput|goodput|_per_s|accept_length)$`)
	// measured matches a number with more decimals than anyone would set.
	measured = regexp.MustCompile(`^-?\d+\.\d{7}`)
	// perStart matches what differs between two starts of one SGLang server.
	perStart = regexp.MustCompile(`^(internal_states|status|random_seed|host|max_total_num_tokens|max_req_input_len)$|(^|_)(ports?|addr|pids?|time)$`)
)

func isFigure(key string, raw json.RawMessage) bool {
	return raw[0] != '"' && (ownFigure.MatchString(key) || measured.Match(raw))
}

// tags returns the texts, numbers and flags that say how a result was made.
func (v *vllmResult) tags() tags {
	own := tags{}
	for key, raw := range v.keys {
		isVariant := key == "backend" && v.tool() == sglangTool
		if raw[0] != '[' && raw[0] != '{' && !isVariant && !slices.Contains(notTags, key) && !isFigure(key, raw) {
			own.add(key, raw)
		}
	}
	return own
}

func (v *vllmResult) origin(t *ImportedTrial) origin {
	o := origin{Settings: v.tags(), Named: string(v.Workload), Date: string(v.keys["date"]), isWarmup: string(v.keys["run_number"]) == "-1"}
	maps.Copy(o.Settings, v.serverSettings())
	o.Settings["label"] = string(v.Label)
	if v.tool() == sglangTool {
		o.Settings["backend"] = string(v.Backend)
	}
	if t.Load.Arrival.Shape != 0 && t.Load.Arrival != quantity.Poisson {
		o.Settings["burstiness"] = fmt.Sprint(t.Load.Arrival.Shape)
	}
	// Python's Infinity has become null. A file without the key does not say.
	o.unpaced = t.Load.Rate == 0 && v.keys["request_rate"] != nil
	o.varies = v.RequestRate == traceRate || o.Settings["ramp_up_strategy"] != "" || (t.Load.Rate == 0 && t.TargetRateRPS.Known)
	return o
}

// serverSettings returns SGLang's server_info without its credentials, since they may become a part of a name.
func (v *vllmResult) serverSettings() tags {
	settings := tags{}
	settings.add("", json.RawMessage(new(secret.Finder).JSON(string(v.keys["server_info"]))))
	return settings
}

// add joins nested keys with dots, and a list's items with commas.
func (t tags) add(name string, raw json.RawMessage) {
	var members map[string]json.RawMessage
	var items []json.RawMessage
	var value label
	switch {
	case json.Unmarshal(raw, &members) == nil:
		for key, member := range members {
			if !perStart.MatchString(key) && !isFigure(key, member) {
				t.add(strings.TrimPrefix(name+"."+key, "."), member)
			}
		}
	case json.Unmarshal(raw, &items) == nil:
		for _, item := range items {
			t.add(name, item)
		}
	case json.Unmarshal(raw, &value) == nil && value != "":
		t[name] = strings.TrimPrefix(t[name]+","+string(value), ",")
	}
}

// Repeats of one workload have mean lengths less than these factors apart. Models count the same text differently.
const (
	SameModelLengths  = 1.1
	OtherModelLengths = 1.25
)

// tags are settings, by name.
type tags map[string]string

// unlike returns the names and values that any of the others does not share.
func (t tags) unlike(others []tags) (words []string) {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		if slices.ContainsFunc(others, func(other tags) bool { return other[key] != t[key] }) {
			words = append(words, key, t[key])
		}
	}
	return words
}

// nameServers makes separate variants of the trials whose servers have one name, but other settings.
func nameServers(trials []ImportedTrial, settings []tags) {
	namesakes := map[string][]tags{}
	for i, t := range trials {
		namesakes[t.Variant] = append(namesakes[t.Variant], settings[i])
	}
	for i, t := range trials {
		trials[i].Variant = strings.Join(append([]string{t.Variant}, settings[i].unlike(namesakes[t.Variant])...), "-")
	}
}

// traits are what tells the workload of one result in a file from another's.
type traits struct {
	name, model string
	tags        tags
	// input and output are mean lengths, or 0 where they are not known.
	input, output float64
}

// apart is the larger of the factors between two results' lengths.
func (t traits) apart(other traits) float64 {
	factor := func(a, b float64) float64 {
		if a == 0 || b == 0 {
			return 1
		}
		return max(a/b, b/a)
	}
	return max(factor(t.input, other.input), factor(t.output, other.output))
}

func (t traits) differs(other traits) bool {
	most := SameModelLengths
	if t.model != other.model {
		most = OtherModelLengths
	}
	return t.name != other.name || !maps.Equal(t.tags, other.tags) || t.apart(other) >= most
}

// workloadNames gives results one name only if they are repeats of one workload.
func workloadNames(results []traits) []string {
	var groups [][]traits
	groupOf := make([]int, len(results))
	for i, result := range results {
		nearest := -1
		for g, group := range groups {
			if !slices.ContainsFunc(group, result.differs) && (nearest < 0 || result.apart(group[0]) < result.apart(groups[nearest][0])) {
				nearest = g
			}
		}
		if nearest < 0 {
			nearest = len(groups)
			groups = append(groups, nil)
		}
		groups[nearest] = append(groups[nearest], result)
		groupOf[i] = nearest
	}
	var groupNames, names []string
	for g, group := range groups {
		name := group[0].nameAmong(groups)
		if slices.Contains(groupNames, name) {
			name = fmt.Sprintf("%s-%d", name, g+1)
		}
		groupNames = append(groupNames, name)
	}
	for _, g := range groupOf {
		names = append(names, groupNames[g])
	}
	return names
}

// nameAmong adds to a workload's name what sets it apart from the others of that name.
func (t traits) nameAmong(groups [][]traits) string {
	var namesakes []tags
	for _, g := range groups {
		if g[0].name == t.name {
			namesakes = append(namesakes, g[0].tags)
		}
	}
	parts := append([]string{t.name}, t.tags.unlike(namesakes)...)
	if slices.ContainsFunc(groups, func(g []traits) bool {
		return g[0].name == t.name && maps.Equal(g[0].tags, t.tags) && t.apart(g[0]) > 1
	}) {
		parts = append(parts, fmt.Sprintf("in-%.0f-out-%.0f", t.input, t.output))
	}
	return strings.Join(parts, "-")
}

func (v *vllmResult) traits(t *ImportedTrial) traits {
	own := traits{name: loadName(t.Load), model: t.Server.Model, tags: v.tags()}
	if v.RequestRate == traceRate {
		own.name = strings.TrimSuffix(traceRate+"-"+own.name, "-"+allAtOnce)
	}
	if v.Workload != "" {
		// Its rounds may have taken other rows of one file, so their lengths say nothing.
		own.tags["at"] = own.name
		own.name = string(v.Workload)
		return own
	}
	if own.name == allAtOnce {
		own.tags["requests"] = fmt.Sprint(v.NumPrompts.Or(float64(len(t.Requests))))
	}
	own.input = cmp.Or(meanLength(v.InputLens), v.perSuccess(v.InputTokens).Value)
	own.output = cmp.Or(meanLength(v.OutputLens), v.perSuccess(v.OutputTokens).Value)
	return own
}

// meanLength leaves out the zeros of failures.
func meanLength(lengths []record.Number) float64 {
	var sum, n float64
	for _, length := range lengths {
		if length.Value > 0 {
			sum += length.Value
			n++
		}
	}
	return sum / max(n, 1)
}

const allAtOnce = "all-at-once"

// loadName tells apart the workloads of one file.
func loadName(w record.Workload) string {
	var parts []string
	if w.Rate > 0 {
		parts = append(parts, fmt.Sprintf("rate-%g", w.Rate))
	}
	if w.Arrival.Shape != 0 && w.Arrival != quantity.Poisson {
		parts = append(parts, fmt.Sprintf("burstiness-%g", w.Arrival.Shape))
	}
	if w.Concurrency > 0 {
		parts = append(parts, fmt.Sprintf("concurrency-%d", w.Concurrency))
	}
	return cmp.Or(strings.Join(parts, "-"), allAtOnce)
}
